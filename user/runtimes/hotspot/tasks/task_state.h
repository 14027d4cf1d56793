/* What a VirtualThread object says of itself. All of it comes after heap_begin(). */
#pragma once

#include "runtimes/hotspot/vm/heap.h"

enum task_state {
	TASK_ABSENT,   /* not started, ended, or unreadable */
	TASK_MOUNTED,  /* or on its way on or off a carrier */
	TASK_RUNNABLE, /* it lacks only a carrier */
	TASK_PARKED,
	TASK_BLOCKED, /* on entering a monitor, from JDK 24 on */
	TASK_WAITING, /* in Object.wait, from JDK 24 on */
};

static inline bool task_is_virtual(struct heap *heap, oop thread)
{
	return heap_is_a(heap, thread, "java.lang.VirtualThread");
}

#define THREAD_BYTES 224 /* about those of a VirtualThread */

/* Fills in vm->task_states, once. */
bool task_states_describe(struct heap *heap, GError **error);

enum task_state task_state(struct heap *heap, oop task);

/* Whether a runnable task is so because it yielded. */
bool task_has_yielded(struct heap *heap, oop task, const struct stack *stack);

/* For any Thread, mounted or not: whether it is parked or waits, and whether with a timeout. */
bool task_is_asleep(struct heap *heap, oop thread);
bool task_is_timed(struct heap *heap, oop thread, const struct stack *stack);

/* The ObjectMonitor of a task that is blocked, waiting, or just woken for it; else 0. */
uint64_t task_monitor(struct heap *heap, oop task);

/* The ObjectWaiter by which it is in that monitor's list, and the next one there. */
static inline uint64_t task_waiter(struct heap *heap, oop task)
{
	return heap_integer(heap, task, "objectWaiter");
}

uint64_t task_next_waiter(struct heap *heap, uint64_t waiter);

static inline oop task_chunk(struct heap *heap, oop task)
{
	return heap_field(heap, heap_field(heap, task, "cont"), "tail");
}

/* The heap memory that holds its frames. */
uint64_t task_stack_bytes(struct heap *heap, oop task);
