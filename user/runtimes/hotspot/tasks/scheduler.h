/* The scheduler of virtual threads, which is a ForkJoinPool. */
#pragma once

#include "runtimes/hotspot/vm/heap.h"

/* Updates @scheduler, but for its pid. No task comes or goes during a collection: it then stays. */
void scheduler_read(struct heap *heap, struct scheduler_event *scheduler);
