/* Fiber stacks: all of one size, guarded, and kept for the next fiber. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "spin.h"

struct stack {
	struct stack *next;
	char *low, *high;
};

/* A carrier's cache, or one of the pool's lists. */
struct stack_list {
	struct stack *first;
	size_t count;
};

struct stack_pool {
	size_t stack_size, guard_size, max_mapped_guards;
	bool has_guard_regions, allow_unguarded;
	atomic_size_t stacks, unguarded, mapped_guards;

	struct spin lock;
	struct stack_list warm;	 /* used before, and still backed by memory */
	struct stack_list cold;	 /* used before, with the memory given back */
	struct stack_list fresh; /* never used, and not guarded yet */
	struct slab *slabs;
};

void fiber_stacks_init(struct stack_pool *pool, size_t stack_size, bool allow_unguarded);
void fiber_stacks_deinit(struct stack_pool *pool);
/* `cache` is the calling carrier's, or NULL. Returns NULL if there is no memory. */
struct stack *fiber_stack_take(struct stack_pool *pool, struct stack_list *cache);
void fiber_stack_give(struct stack_pool *pool, struct stack_list *cache, struct stack *stack);
