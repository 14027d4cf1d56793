#include "runtimes/hotspot/tasks/task_state.h"

#include "base/duration.h"

#define MAX_CHUNKS 1024

/* The values of VirtualThread.state. Later releases have only added to them. */
enum {
	STARTED = 1,
	RUNNING,
	PARKING,
	PARKED,
	PINNED,
	TIMED_PARKING,
	TIMED_PARKED,
	TIMED_PINNED,
	UNPARKED,
	YIELDING,
	YIELDED,
	BLOCKING,
	BLOCKED,
	UNBLOCKED,
	WAITING,
	WAIT,
	TIMED_WAITING,
	TIMED_WAIT,
	SUSPENDED = 1 << 8,
};

/* Bits of a platform thread's status, as JVMTI defines them. */
#define STATUS_WAITING 0x80
#define STATUS_TIMED 0x20

/* An ObjectWaiter is in none of the VM's tables, so we check that it points back at its task. */
#define OBJECT_WAITER_NEXT 0
#define OBJECT_WAITER_TASK 24
#define OBJECT_WAITER_MONITOR 32

/*
 * From JDK 25 on, the timer that ends a sleep is itself a job for the scheduler. While it waits
 * in the queue, its task still looks parked.
 */
static bool timer_is_queued(struct heap *heap, oop task)
{
	oop timer = heap_field(heap, task, "timeoutTask");
	uint64_t due;

	if (heap_integer(heap, timer, "heapIndex") >= 0 ||
	    heap_integer(heap, timer, "status") < 0 ||
	    !heap_is_a(heap, timer, "java.util.concurrent.DelayScheduler$ScheduledForkJoinTask"))
		return false;
	due = heap_integer(heap, timer, "when");
	due -= heap_static_integer(heap, "java.util.concurrent.DelayScheduler", "nanoTimeOffset");
	return due < monotonic_ns();
}

enum task_state task_state(struct heap *heap, oop task)
{
	if (!task_is_virtual(heap, task))
		return TASK_ABSENT;
	switch (heap_integer(heap, task, "state") & ~SUSPENDED) {
	case RUNNING:
	case PARKING:
	case PINNED:
	case TIMED_PARKING:
	case TIMED_PINNED:
	case YIELDING:
	case BLOCKING:
	case WAITING:
	case TIMED_WAITING:
		return TASK_MOUNTED;
	case STARTED:
	case UNPARKED:
	case YIELDED:
	case UNBLOCKED:
		return TASK_RUNNABLE;
	case PARKED:
		return TASK_PARKED;
	case TIMED_PARKED:
		return timer_is_queued(heap, task) ? TASK_RUNNABLE : TASK_PARKED;
	case BLOCKED:
		return TASK_BLOCKED;
	case WAIT:
	case TIMED_WAIT:
		return TASK_WAITING;
	default:
		return TASK_ABSENT;
	}
}

bool task_has_yielded(struct heap *heap, oop task)
{
	return (heap_integer(heap, task, "state") & ~SUSPENDED) == YIELDED;
}

static int64_t platform_status(struct heap *heap, oop thread)
{
	return heap_integer(heap, heap_field(heap, thread, "holder"), "threadStatus");
}

bool task_is_asleep(struct heap *heap, oop thread)
{
	int64_t state = heap_integer(heap, thread, "state");

	if (!task_is_virtual(heap, thread))
		return platform_status(heap, thread) & STATUS_WAITING;
	return state == PARKED || state == PINNED || state == WAIT || task_is_timed(heap, thread);
}

bool task_is_timed(struct heap *heap, oop thread)
{
	int64_t state = heap_integer(heap, thread, "state");

	if (!task_is_virtual(heap, thread))
		return platform_status(heap, thread) & STATUS_TIMED;
	return state == TIMED_PARKED || state == TIMED_PINNED || state == TIMED_WAIT;
}

static uint64_t waiter_word(struct heap *heap, uint64_t address)
{
	uint64_t word = 0;

	heap_read(heap, address, &word, sizeof(word));
	return word;
}

uint64_t task_monitor(struct heap *heap, oop task)
{
	uint64_t waiter = task_waiter(heap, task);

	if (!waiter || heap_handle(heap, waiter + OBJECT_WAITER_TASK) != task)
		return 0;
	return waiter_word(heap, waiter + OBJECT_WAITER_MONITOR);
}

uint64_t task_next_waiter(struct heap *heap, uint64_t waiter)
{
	return waiter_word(heap, waiter + OBJECT_WAITER_NEXT);
}

uint64_t task_stack_bytes(struct heap *heap, oop task)
{
	oop chunk = task_chunk(heap, task);
	uint64_t words = 0;

	for (int i = 0; chunk && i < MAX_CHUNKS; i++, chunk = heap_field(heap, chunk, "parent"))
		words += (uint32_t)heap_integer(heap, chunk, "size");
	return words * sizeof(uint64_t);
}
