/* Who probably has what records no owner: a permit, a pool's connection, or a future's result. */
#pragma once

#include "runtimes/census.h"
#include "runtimes/hotspot/stacks/bytecode.h"
#include "runtimes/hotspot/stacks/walk.h"

/* What a waiter's stack says about those that it waits for. */
struct holder_signs {
	oop blocker;
	enum wait_kind kind;
	const struct pool *pool;
	struct guard guard;
	const struct java_class *runnable; /* the waiter's own */
};

/* In all three, @frames are those of the task's stack. They come after heap_begin(). */
struct holder_signs holders_read_signs(struct heap *heap, const struct examined_task *waiter,
				       oop thread, const struct java_stack *frames);
enum holding holders_match(struct heap *heap, const struct holder_signs *signs,
			   const struct examined_task *task, oop thread,
			   const struct java_stack *frames, GArray *loans);

/* Whether a waiter will come back to its wait once it has got past it. */
bool holders_waiter_repeats(const struct vm *vm, const struct java_stack *frames);
