/* One sample while it is explained. */
#pragma once

#include "runtimes/hotspot/tasks/waits.h"

struct inquiry {
	struct vm *vm;
	struct heap *heap;
	struct walker *walker;
	struct waits *waits;
	const struct sample *sample;
	const struct hotspot_notes *notes;
	struct java_stack *stack;
	bool unmoved; /* the references in the sample were still good when the inquiry began */
	bool whole;   /* a fresh sample would add nothing */
	bool awaits_vm_lock; /* one that the VM takes to load or link a class */
};

/* The object of a reference in the notes; 0 if it may have moved since. */
static inline oop noted_object(const struct inquiry *inquiry, uint64_t reference)
{
	return inquiry->unmoved ? heap_decode(inquiry->heap, reference) : 0;
}

/* Finds what the task waits for, and takes that off the locks that its frames hold. */
struct lock_wait inquiry_find_wait(struct inquiry *inquiry);
