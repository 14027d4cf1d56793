#include "runtimes/hotspot/tasks/task_state.h"

#include "base/duration.h"

#define MAX_CHUNKS 1024

#define SUSPENDED (1 << 8) /* added to a state, up to JDK 26 */

/* What a value of VirtualThread.state says: an enum task_state, and these. */
#define STATE_MASK 0x0f
#define IS_ASLEEP 0x10
#define IS_TIMED 0x20
#define HAS_YIELDED 0x40

/* By the names of the class's constants, as their values have changed within one release. */
static const struct {
	const char *name;
	uint8_t meaning;
} states[] = {
	{ "STARTED", TASK_RUNNABLE },
	{ "RUNNABLE", TASK_RUNNABLE },
	{ "UNPARKED", TASK_RUNNABLE },
	{ "UNBLOCKED", TASK_RUNNABLE },
	{ "YIELDED", TASK_RUNNABLE | HAS_YIELDED },
	{ "RUNNING", TASK_MOUNTED },
	{ "PARKING", TASK_MOUNTED },
	{ "TIMED_PARKING", TASK_MOUNTED },
	{ "YIELDING", TASK_MOUNTED },
	{ "BLOCKING", TASK_MOUNTED },
	{ "WAITING", TASK_MOUNTED },
	{ "TIMED_WAITING", TASK_MOUNTED },
	{ "PINNED", TASK_MOUNTED | IS_ASLEEP },
	{ "TIMED_PINNED", TASK_MOUNTED | IS_ASLEEP | IS_TIMED },
	{ "PARKED", TASK_PARKED | IS_ASLEEP },
	{ "TIMED_PARKED", TASK_PARKED | IS_ASLEEP | IS_TIMED },
	{ "BLOCKED", TASK_BLOCKED },
	{ "WAIT", TASK_WAITING | IS_ASLEEP },
	{ "TIMED_WAIT", TASK_WAITING | IS_ASLEEP | IS_TIMED },
};

#define PARK_DEPTH 4 /* frames, from the top of a stack */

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

bool task_states_describe(struct heap *heap, GError **error)
{
	const struct java_class *class = heap_decode_class(heap, heap->vm->layout.task_class);
	uint8_t *meanings = heap->vm->task_states;
	unsigned seen = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
		uint64_t value = heap_static_integer_of(heap, class, states[i].name);

		if (!value)
			continue;
		if (value >= G_N_ELEMENTS(heap->vm->task_states) || meanings[value])
			return fail(error, "its virtual threads have other states");
		meanings[value] = states[i].meaning;
		seen |= 1U << (states[i].meaning & STATE_MASK);
	}
	if (!(seen & 1U << TASK_MOUNTED && seen & 1U << TASK_RUNNABLE && seen & 1U << TASK_PARKED))
		return fail(error, "its virtual threads have other states");
	return true;
}

static uint8_t meaning_of(struct heap *heap, oop task)
{
	uint64_t value = heap_integer(heap, task, "state") & ~SUSPENDED;

	return value < G_N_ELEMENTS(heap->vm->task_states) ? heap->vm->task_states[value] : 0;
}

enum task_state task_state(struct heap *heap, oop task)
{
	uint8_t meaning = task_is_virtual(heap, task) ? meaning_of(heap, task) : TASK_ABSENT;

	if (meaning == (TASK_PARKED | IS_ASLEEP | IS_TIMED) && timer_is_queued(heap, task))
		return TASK_RUNNABLE;
	return meaning & STATE_MASK;
}

/* Up to JDK 21.0.3 only the stack tells a yield from a wake-up, or a timed park from another. */
static bool is_in(const struct stack *stack, const char *function)
{
	for (unsigned i = 0; i < MIN(stack->frame_count, PARK_DEPTH); i++) {
		if (!g_strcmp0(stack->frames[i]->function, function))
			return true;
	}
	return false;
}

bool task_has_yielded(struct heap *heap, oop task, const struct stack *stack)
{
	return meaning_of(heap, task) & HAS_YIELDED ||
	       is_in(stack, "java.lang.VirtualThread.tryYield");
}

static int64_t platform_status(struct heap *heap, oop thread)
{
	return heap_integer(heap, heap_field(heap, thread, "holder"), "threadStatus");
}

bool task_is_asleep(struct heap *heap, oop thread)
{
	return task_is_virtual(heap, thread) ? meaning_of(heap, thread) & IS_ASLEEP
					     : platform_status(heap, thread) & STATUS_WAITING;
}

bool task_is_timed(struct heap *heap, oop thread, const struct stack *stack)
{
	if (!task_is_virtual(heap, thread))
		return platform_status(heap, thread) & STATUS_TIMED;
	return meaning_of(heap, thread) & IS_TIMED ||
	       (task_is_asleep(heap, thread) && is_in(stack, "java.lang.VirtualThread.parkNanos"));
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
