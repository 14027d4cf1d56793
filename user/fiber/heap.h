/* A pairing heap of times. Its nodes are inside their owners, so it never allocates. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct heap_node {
	uint64_t time;
	struct heap_node *child, *next;
	struct heap_node *previous; /* the parent, for a first child */
};

struct heap {
	struct heap_node *earliest;
};

static inline bool heap_contains(const struct heap *heap, const struct heap_node *node)
{
	return node->previous || heap->earliest == node;
}

void fiber_heap_insert(struct heap *heap, struct heap_node *node);
void fiber_heap_remove(struct heap *heap, struct heap_node *node);
