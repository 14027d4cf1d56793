/*
 * A sample points at classes, methods and code, and is read later. By then the VM may have freed
 * one of them, and put another at its address. Eras tell when that cannot have happened: whatever
 * a stack uses at any moment of an era stays where it is until the era ends.
 *
 * So a thing that is there now is the one that a sample means if the sample's era still lasts, or
 * if the thing is older than the sample. Either proof then holds for all samples of that era.
 */
#pragma once

#include "runtimes/hotspot/vm/vm.h"

/* Adds the VM's counters to the layout. Without them, every collection ends an era. */
void eras_describe(struct vm *vm);

/* The current one; 0 if unknown. It costs a read. */
uint64_t eras_of_classes(const struct vm *vm);

/* Notes when eras begin, as one that began while a thread slept freed nothing on its stack. */
void eras_poll(struct vm *vm);

/* Whether all the classes, or all the code, on the stack of vm->moment are certain to be there. */
bool eras_kept_classes(const struct vm *vm);
bool eras_kept_code(const struct vm *vm);

/* Sets vm->moment, to which look-ups refer from then on. @epoch is the heap's, now. */
void eras_enter_sample(struct vm *vm, const struct sample *sample, uint64_t epoch);
void eras_enter_now(struct vm *vm);

static inline bool same_era(uint64_t era, uint64_t other)
{
	return era && era == other;
}
