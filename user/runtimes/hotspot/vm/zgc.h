/* Where ZGC has moved an object. It updates a reference only when Java code or marking loads it. */
#pragma once

#include "runtimes/hotspot/vm/vm.h"

struct zgc {
	bool generational;
	uint64_t offset_mask;
	uint64_t forwardings[2]; /* the young and the old generation's; 0 if not found */
	uint64_t start, shift, length, entries; /* offsets in a forwarding */
};

/* Adds to the layout the format of references, and where the heap is. */
void zgc_describe(struct vm *vm, const struct tables *tables, bool generational);

void zgc_init(struct zgc *zgc, const struct vm *vm, const struct tables *tables);

/* False if the object is about to move, or its new place cannot be found. */
bool zgc_resolve(const struct zgc *zgc, const struct vm *vm, uint64_t reference,
		 uint64_t stale_bits, oop *object_ret);

/* Where the object that was at @address in the last cycle is now; 0 if there was none. */
oop zgc_forwardee(const struct zgc *zgc, const struct vm *vm, uint64_t address);
