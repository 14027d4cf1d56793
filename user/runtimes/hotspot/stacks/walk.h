/* Java stacks: from a sample, from a sleeping thread, and from a task in the heap. */
#pragma once

#include "native/native.h"
#include "runtimes/hotspot/stacks/unwind.h"
#include "runtimes/hotspot/vm/threads.h"

/* @libraries is the JDK's directory of them, as the target sees it. */
struct walker *walker_create(struct heap *heap, struct code *code, struct native *native,
			     const char *libraries);
void walker_destroy(struct walker *walker);

/* Drops the frames of the last walk. */
void walker_clear(struct walker *walker);

/* These come after heap_begin(). A stack is the catalog's, and never NULL. */

/*
 * An unmounted VirtualThread. One that has not started has no frames. @monitor is the ObjectMonitor
 * that it waits for, and so does not hold; or 0.
 */
const struct stack *walk_task(struct walker *walker, oop task, uint64_t monitor);

/* Whether an unmounted VirtualThread has @object on its lock stack, which is cheap to ask. */
bool walk_task_holds(struct heap *heap, oop task, oop object);

/*
 * A platform thread, or the task on it if there is one. The stack is STACK_UNREADABLE if the
 * thread runs Java code, or moves while it is read.
 */
const struct stack *walk_thread(struct walker *walker, const struct java_thread *thread);

/* The frames of the latest of those two, with their call sites. */
const struct java_stack *walk_latest(const struct walker *walker);

/* The frames of a sample, which stay until the next walk. */
struct java_stack *walk_sample(struct walker *walker, const struct sample *sample);

/* The frames of the native code that a sample's innermost Java frame has called. */
const struct stack *walk_native(struct walker *walker, const struct sample *sample);

/* The object as it is now. That is only right if the heap has not moved since the copy. */
oop walk_locked_object(struct heap *heap, const struct locked *locked);

/*
 * Names the locks of a stack that was copied at @epoch, and interns it under @native frames of a
 * JNI call, if there are any. Clears @whole_ret if a later copy might name more.
 */
const struct stack *walk_finish(struct walker *walker, const struct java_stack *stack,
				uint64_t epoch, const struct stack *native, bool *whole_ret);

/*
 * Returns the @name that was read for the @nth lock of @frame if it can be trusted, else NULL.
 * Unless it is @certain, the object may have moved, and that lock must always have had this name.
 */
const char *walk_check_lock(struct walker *walker, const struct frame *frame, int nth,
			    const char *name, bool certain);
