/* What carriers do: their time, and their states at the moment of a snapshot. */
#pragma once

#include "analysis/severity.h"

/* Time that is neither running, pinned nor idle. */
static inline uint64_t carrier_other_ns(const struct carrier_event *time)
{
	return time->preempted_ns + time->paused_ns + time->unknown_ns;
}

static inline uint64_t carrier_total_ns(const struct carrier_event *time)
{
	return time->running_ns + time->pinned_ns + time->idle_ns + carrier_other_ns(time);
}

/* The @limit most pinned, in order of process and tid. For g_ptr_array_unref(). */
GPtrArray *most_pinned_carriers(const struct report *report, unsigned limit);

/* A graph also has the plain threads that own locks, and tasks without a carrier. */
bool waiter_is_carrier(const struct waiter *waiter, const struct process *process);

/* The carriers in the graph of a snapshot. */
struct carrier_states {
	enum severity severity;
	unsigned count, by_activity[ACTIVITY_COUNT];
	unsigned unused; /* idle spares that the scheduler will not wake; not in the counts above */
};

struct carrier_states carrier_states_of(const struct process *process);
