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

enum task_state task_state(struct heap *heap, oop task);

/* The ObjectMonitor of a task that is blocked or waiting; 0 if it is unknown. */
uint64_t task_monitor(struct heap *heap, oop task);

/* The heap memory that holds its frames. */
uint64_t task_stack_bytes(struct heap *heap, oop task);
