/* The scheduler of virtual threads is a ForkJoinPool. */
#include "runtimes/hotspot/heap.h"
#include "runtimes/hotspot/tasks.h"

/* Two 16-bit counts in ForkJoinPool.ctl. A worker that has been stood in for is not active. */
#define CTL_WORKERS_SHIFT 32
#define CTL_ACTIVE_SHIFT 48
#define MAX_QUEUES (1 << 16)

static int64_t depth_of(struct vm *vm, oop queue)
{
	/* Both wrap around. Read in this order, a race can only make the depth too low. */
	uint32_t top = heap_integer(vm, queue, "top");
	int32_t depth = (int32_t)(top - (uint32_t)heap_integer(vm, queue, "base"));

	return MAX(depth, 0);
}

static bool has_idle_worker(struct vm *vm, oop queue)
{
	return heap_field(vm, queue, "owner") &&
	       (heap_integer(vm, queue, "phase") & vm->jdk.idle_worker_mask);
}

/*
 * A spare worker lives on for a while after the block that it was made for, but the pool wakes
 * none while it has as many active ones as it aims for. Such a worker cannot end a hang, so it
 * does not count as a carrier.
 */
static void read_pool(struct vm *vm, oop pool, struct scheduler_event *scheduler)
{
	oop queues = heap_field(vm, pool, "queues");
	uint32_t count = MIN(heap_length(vm, queues), MAX_QUEUES);
	uint64_t ctl = heap_integer(vm, pool, "ctl");
	int workers = (int16_t)(ctl >> CTL_WORKERS_SHIFT),
	    active = (int16_t)(ctl >> CTL_ACTIVE_SHIFT);
	int parallelism = (int16_t)heap_integer(vm, pool, "parallelism"), idle = 0;

	for (uint32_t i = 0; i < count; i++) {
		oop queue = heap_element(vm, queues, i);

		scheduler->queued += depth_of(vm, queue);
		idle += workers > parallelism && has_idle_worker(vm, queue);
	}
	scheduler->parallelism = MAX(parallelism, 0);
	scheduler->carriers =
		MAX(MIN(workers, MAX(parallelism, workers - idle + parallelism - active)), 0);
}

void scheduler_read(struct runtime *runtime, struct scheduler_event *scheduler)
{
	struct vm *vm = vm_of(runtime);
	struct scheduler_event now = { .pid = scheduler->pid };

	heap_begin(vm);
	read_pool(vm, heap_static(vm, "java.lang.VirtualThread", "DEFAULT_SCHEDULER"), &now);

	/* No task comes or goes during a collection, so the previous reading stands. */
	if (heap_is_sound(vm))
		vm->scheduler = now;
	*scheduler = vm->scheduler;
	scheduler->pid = now.pid;
}
