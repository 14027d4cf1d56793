/* Java stacks: from a sample, from a thread that stands still, and from a task in the heap. */
#pragma once

#include "runtimes/hotspot/threads.h"

struct walker *walker_create(void);
void walker_destroy(struct walker *walker);

/* These three come after heap_begin(). A stack is the catalog's, and never NULL. */

/* An unmounted VirtualThread. One that has not started has no frames. */
const struct stack *walk_task(struct vm *vm, oop task);

/* Whether an unmounted VirtualThread has @object on its lock stack, which is cheap to ask. */
bool walk_task_holds(struct vm *vm, oop task, oop object);

/*
 * A platform thread, or the task on it if there is one. The stack is STACK_UNREADABLE if the
 * thread runs Java code, or moves while it is read.
 */
const struct stack *walk_thread(struct vm *vm, const struct java_thread *thread);
