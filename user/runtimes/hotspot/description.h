/* What a trace says of a JVM: its version and build, and what helps against each kind of pin. */
#pragma once

#include "runtimes/hotspot/heap.h"

/* "OpenJDK 21.0.10", to be freed. It works for any version of HotSpot. */
char *description_name(const struct vm *vm, const struct tables *tables);

void description_fill(struct vm *vm, const struct tables *tables);
