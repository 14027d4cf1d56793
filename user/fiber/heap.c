#include "heap.h"

#include <stddef.h>

/* Joins two roots, of which either may be NULL. */
static struct heap_node *meld(struct heap_node *a, struct heap_node *b)
{
	if (!a || !b)
		return a ? a : b;

	struct heap_node *root = b->time < a->time ? b : a;
	struct heap_node *child = root == a ? b : a;

	child->previous = root;
	child->next = root->child;
	if (child->next)
		child->next->previous = child;
	root->child = child;
	return root;
}

static struct heap_node *take_first(struct heap_node **siblings)
{
	struct heap_node *node = *siblings;

	if (node) {
		*siblings = node->next;
		node->next = node->previous = NULL;
	}
	return node;
}

/* In pairs from the left, then into one from the right: that keeps removal logarithmic. */
static struct heap_node *meld_siblings(struct heap_node *siblings)
{
	struct heap_node *pairs = NULL, *root = NULL;

	while (siblings) {
		struct heap_node *first = take_first(&siblings);
		struct heap_node *pair = meld(first, take_first(&siblings));

		pair->next = pairs;
		pairs = pair;
	}
	while (pairs)
		root = meld(root, take_first(&pairs));
	return root;
}

void fiber_heap_insert(struct heap *heap, struct heap_node *node)
{
	node->child = node->next = node->previous = NULL;
	heap->earliest = meld(heap->earliest, node);
}

void fiber_heap_remove(struct heap *heap, struct heap_node *node)
{
	if (node == heap->earliest) {
		heap->earliest = NULL;
	} else {
		if (node->previous->child == node)
			node->previous->child = node->next;
		else
			node->previous->next = node->next;
		if (node->next)
			node->next->previous = node->previous;
	}
	heap->earliest = meld(heap->earliest, meld_siblings(node->child));
	node->child = node->next = node->previous = NULL;
}
