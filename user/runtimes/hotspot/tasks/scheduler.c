#include "runtimes/hotspot/tasks/scheduler.h"

/* Two 16-bit counts in ForkJoinPool.ctl. A worker that a spare replaced is not active. */
#define CTL_WORKERS_SHIFT 32
#define CTL_ACTIVE_SHIFT 48
#define MAX_QUEUES (1 << 16)

static int64_t depth_of(struct heap *heap, oop queue)
{
	/* Both wrap around. Read in this order, a race can only make the depth too low. */
	uint32_t top = heap_integer(heap, queue, "top");
	int32_t depth = (int32_t)(top - (uint32_t)heap_integer(heap, queue, "base"));

	return MAX(depth, 0);
}

static bool has_idle_worker(struct heap *heap, oop queue)
{
	return heap_field(heap, queue, "owner") &&
	       (heap_integer(heap, queue, "phase") & heap->vm->jdk.idle_worker_mask);
}

/*
 * A spare worker lives on for a while after the block that it was made for, but the pool wakes
 * none while it has as many active ones as it aims for. Such a worker cannot end a hang, so it
 * does not count as a carrier.
 */
static void read_pool(struct heap *heap, oop pool, struct scheduler_event *scheduler)
{
	oop queues = heap_field(heap, pool, "queues");
	uint32_t count = MIN(heap_length(heap, queues), MAX_QUEUES);
	uint64_t ctl = heap_integer(heap, pool, "ctl");
	int workers = (int16_t)(ctl >> CTL_WORKERS_SHIFT),
	    active = (int16_t)(ctl >> CTL_ACTIVE_SHIFT);
	int parallelism = (int16_t)heap_integer(heap, pool, "parallelism"), idle = 0;

	for (uint32_t i = 0; i < count; i++) {
		oop queue = heap_element(heap, queues, i);

		scheduler->queued += depth_of(heap, queue);
		idle += workers > parallelism && has_idle_worker(heap, queue);
	}
	scheduler->parallelism = MAX(parallelism, 0);
	scheduler->carriers =
		MAX(MIN(workers, MAX(parallelism, workers - idle + parallelism - active)), 0);
}

void scheduler_read(struct heap *heap, struct scheduler_event *scheduler)
{
	struct scheduler_event now = { .pid = scheduler->pid };

	heap_begin(heap);
	read_pool(heap, heap_static(heap, "java.lang.VirtualThread", "DEFAULT_SCHEDULER"), &now);
	if (heap_is_valid(heap))
		*scheduler = now;
}
