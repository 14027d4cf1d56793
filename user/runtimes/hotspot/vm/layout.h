/* Working out what the inspector needs to know of a JVM, and checking what is in no table. */
#pragma once

#include "runtimes/hotspot/vm/threads.h"

/* The part that comes from the tables and flags. It is enough to read the heap. */
bool layout_from_tables(struct vm *vm, const struct tables *tables, const struct libjvm *libjvm,
			GError **error);

/* The rest, from classes and threads. The VM must have started. */
bool layout_from_process(struct heap *heap, GError **error);

/* Adds the scheduler's classes if they are loaded, which they are with the first virtual thread. */
void layout_add_scheduler(struct heap *heap);
