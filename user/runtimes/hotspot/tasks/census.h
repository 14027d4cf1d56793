/* Counts the virtual threads that have no carrier, by what they wait for and by stack. */
#pragma once

#include "runtimes/hotspot/stacks/walk.h"

/* Its first count stands for the time from @time_ns on. */
struct census *census_create(struct heap *heap, struct walker *walker, struct sink *sink,
			     uint64_t time_ns);
void census_destroy(struct census *census);

/* Emits a count if one is due and affordable, or if this call is the @last. */
void census_poll(struct census *census, uint64_t time_ns, bool last);
