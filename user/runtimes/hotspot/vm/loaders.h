/*
 * Which classes are loaded. One that was unloaded keeps its bytes for a while, but what they point
 * to is freed and used again, so that its names would be any memory.
 */
#pragma once

#include "runtimes/hotspot/vm/vm.h"

/*
 * Adds to the layout what tells the age of a class: its serial, by which the flight recorder
 * numbers classes as they are made, even when it is off. The list of the boot loader from
 * @boot_class on shows where that is. A JDK without the recorder has none, and all serials are 0.
 */
void loaders_describe(struct vm *vm, uint64_t boot_class);

/* The serial in a copy of a Klass. */
uint64_t loaders_serial(const struct vm *vm, const uint8_t *copy);

struct loaders *loaders_create(const struct vm *vm);
void loaders_destroy(struct loaders *loaders);

/* Whether the Klass at @class, whose own fields gave @loader and @serial, is loaded now. */
bool loaders_have(struct loaders *loaders, uint64_t loader, uint64_t class, uint64_t serial);
