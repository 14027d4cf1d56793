/* The state that explain.c and awaited.c share while they explain one sample. */
#pragma once

#include "runtimes/hotspot/tasks/waits.h"

struct explainer {
	struct vm *vm;
	struct heap *heap;
	struct walker *walker;
	struct waits *waits;
	const struct sample *sample;
	const struct hotspot_details *details;
	struct java_stack *stack;
	bool unmoved;	     /* the references in the sample were still valid at the start */
	bool whole;	     /* a fresh sample would add nothing */
	bool awaits_vm_lock; /* one that the VM takes to load or link a class */
};

/* The object of a reference in the details; 0 if it may have moved since. */
static inline oop saved_object(const struct explainer *explainer, uint64_t reference)
{
	return explainer->unmoved ? heap_decode(explainer->heap, reference) : 0;
}

/* Finds what the task waits for, and takes that off the locks that its frames hold. */
struct lock_wait explainer_find_wait(struct explainer *explainer);
