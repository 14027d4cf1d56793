/* Works out when pins held all of a process's carriers, and what queued behind them. */
#pragma once

#include "analysis/analysis.h"

struct sweep;

/* Adds what it finds to @process, and tells *@observer, if that is not NULL. */
struct sweep *sweep_create(struct process *process, struct observer *const *observer);
void sweep_destroy(struct sweep *sweep);

/* One carrier was held for this stretch, whose share of the harm goes to @blame. */
void sweep_hold(struct sweep *sweep, uint64_t start_ns, uint64_t end_ns, struct harm *blame);

/* From @time_ns on, there are this many carriers (0: unknown) and queued tasks. */
void sweep_level(struct sweep *sweep, uint64_t time_ns, unsigned carriers, uint64_t queued);

/*
 * Settles the time before @until_ns for good: what is added later for it is ignored. Returns how
 * many holds and levels are left waiting.
 */
size_t sweep_advance(struct sweep *sweep, uint64_t until_ns);
