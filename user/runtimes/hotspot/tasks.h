/* The adapter's view of virtual threads that have no carrier. These are its runtime_ops. */
#pragma once

#include "runtimes/hotspot/vm.h"

void scheduler_read(struct runtime *runtime, struct scheduler_event *scheduler);
void waits_describe(struct runtime *runtime, const struct sample *asleep, struct waiter *waiter);
void census_poll(struct runtime *runtime, uint64_t time_ns, bool last);

/* Their state is made on first use. Each of these takes NULL. */
void waits_destroy(struct waits *waits);
void census_destroy(struct census *census);
