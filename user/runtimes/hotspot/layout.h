/* Working out what the grab needs to know of a JVM, and checking what no table vouches for. */
#pragma once

#include "runtimes/hotspot/threads.h"

/* The part that comes from the tables and flags. It is enough to read the heap. */
bool layout_from_tables(struct vm *vm, const struct tables *tables, const struct libjvm *libjvm,
			GError **error);

/* The rest, from classes and threads. The VM must have started. */
bool layout_from_process(struct vm *vm, GError **error);

/* Adds the scheduler's classes, which come with the first virtual thread, and tells the grab. */
void layout_update(struct vm *vm);

bool layout_flag(const struct vm *vm, const struct tables *tables, const char *name);
