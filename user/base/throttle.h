/* Spaces out a job whose cost depends on the target, so that it takes a bounded share of a CPU. */
#pragma once

#include "base/duration.h"

struct throttle {
	uint64_t next_ns, began_ns;
};

/* For a job that cannot wait until it is due. */
static inline void throttle_begin(struct throttle *throttle)
{
	throttle->began_ns = monotonic_ns();
}

/* Whether the job is due. If so, do it and then call throttle_done(). */
static inline bool throttle_due(struct throttle *throttle)
{
	throttle_begin(throttle);
	return throttle->began_ns >= throttle->next_ns;
}

/* Rests for @interval_ns, or for as long as keeps the job under @percent of the time. */
static inline void throttle_done(struct throttle *throttle, uint64_t interval_ns, unsigned percent)
{
	uint64_t affordable_ns = (monotonic_ns() - throttle->began_ns) * 100 / percent;

	/* A job can seem slow only because we were preempted, so the rest has a bound too. */
	throttle->next_ns =
		throttle->began_ns + CLAMP(affordable_ns, interval_ns, interval_ns * 20);
}
