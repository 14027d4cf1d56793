/* How a thread spends its time, for the probes and the sampler alike. */
#pragma once

#include <stdbool.h>

/* A thread is in exactly one of these, so their totals add up to its lifetime. */
enum thread_state {
	THREAD_RUNNING,
	THREAD_PREEMPTED,
	THREAD_IDLE,
	THREAD_HELD,
	THREAD_PAUSED,
	THREAD_UNKNOWN, /* asleep, for a cause that only user space may find */
	THREAD_STATE_COUNT,
};

/*
 * A thread that runs for longer than this between two sleeps has left its wait. A wait that its
 * runtime identifies cannot be mistaken for the next, and may spin for longer.
 */
#define RESUME_GAP_NS 500000ULL
#define KEYED_RESUME_GAP_NS 10000000ULL

static inline bool thread_is_asleep(unsigned state)
{
	return state != THREAD_RUNNING && state != THREAD_PREEMPTED;
}
