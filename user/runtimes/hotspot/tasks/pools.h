/* The connection pools that we know, by their frames. */
#pragma once

#include "trace/catalog.h"

/* Each string but the name is the start of a function's name. */
struct pool {
	const char *name;
	const char *package; /* the innermost frame of a waiter that is not the JDK's */
	const char *borrows; /* one of its frames */
	const char *uses[3]; /* a frame of a task that works with what it has borrowed */
};

/* The pool that a parked task with @stack waits for, or NULL. */
const struct pool *pool_awaited(const struct stack *stack);

/* The index of the first frame that is neither the JDK's nor the pool's own. */
unsigned pool_first_caller(const struct pool *pool, const struct stack *stack);

bool pool_is_used(const struct pool *pool, const struct stack *stack);
