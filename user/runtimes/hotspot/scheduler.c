/* The scheduler of virtual threads is a ForkJoinPool. */
#include "runtimes/hotspot/heap.h"
#include "runtimes/hotspot/tasks.h"

#define CTL_WORKERS_SHIFT 32 /* a 16-bit count in ForkJoinPool.ctl */
#define MAX_QUEUES (1 << 16)

static int64_t count_queued(struct vm *vm, oop pool)
{
	oop queues = heap_field(vm, pool, "queues");
	uint32_t count = MIN(heap_length(vm, queues), MAX_QUEUES);
	int64_t queued = 0;

	for (uint32_t i = 0; i < count; i++) {
		oop queue = heap_element(vm, queues, i);
		/* Both wrap around. Read in this order, a race can only make the depth too low. */
		uint32_t top = heap_integer(vm, queue, "top");
		int32_t depth = (int32_t)(top - (uint32_t)heap_integer(vm, queue, "base"));

		queued += MAX(depth, 0);
	}
	return queued;
}

void scheduler_read(struct runtime *runtime, struct scheduler_event *scheduler)
{
	struct vm *vm = vm_of(runtime);
	struct scheduler_event now = { .pid = scheduler->pid };
	oop pool;

	heap_begin(vm);
	pool = heap_static(vm, "java.lang.VirtualThread", "DEFAULT_SCHEDULER");
	now.carriers = (uint16_t)(heap_integer(vm, pool, "ctl") >> CTL_WORKERS_SHIFT);
	now.parallelism = heap_integer(vm, pool, "parallelism");
	now.queued = count_queued(vm, pool);

	/* No task comes or goes during a collection, so the previous reading stands. */
	if (heap_is_sound(vm))
		vm->scheduler = now;
	*scheduler = vm->scheduler;
	scheduler->pid = now.pid;
}
