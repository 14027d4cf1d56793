/* Where the time of tasks went: the model that task_analysis.c builds and the renderers read. */
#pragma once

#include "analysis/distribution.h"
#include "trace/event.h"

/* Stopping takes a task some time, and a busy machine adds more. Only this much is an overrun. */
#define OVERRUN_THRESHOLD_NS (5 * 1000 * 1000)

/* The share of one line of the application in a wait. */
struct place {
	const struct frame *frame; /* NULL: unknown */
	uint64_t count; /* from censuses: the tasks there at the moment of a snapshot, else 0 */
	uint64_t total_ns;
};

/* The bytes that tasks without progress held at one moment. */
struct held_bytes {
	uint64_t tasks, stack, declared;
};

/* All that was waited for under one kind and name. */
struct task_wait {
	enum wait_kind kind;
	const char *name;
	bool sampled; /* from censuses: total_ns is an estimate, and there are no durations */
	/* If sampled, the count is the most that waited at once, as there were at least so many. */
	uint64_t count, total_ns;
	struct distribution durations;
	uint64_t pinned_ns;  /* the part of total_ns for which the tasks kept their carriers */
	uint64_t unfinished; /* waits that outlasted the trace, and are counted up to its end */
	GArray *places;	     /* of struct place, by falling total */
	uint64_t peak_waiters;
	struct held_bytes peak_bytes;

	uint64_t permits, peak_in_use; /* of a semaphore; the most of any one of this name */
	uint64_t refused;
	const struct frame *refused_at; /* the first place; NULL if unknown */

	/* For a lock: the waits of its holders, during which nobody else could take it. */
	uint64_t held_count, held_ns;
	GArray *held_places;

	struct held_bytes now; /* while the report is built */
};

enum overrun_cause {
	OVERRUN_DEADLINE,
	OVERRUN_CANCELLATION,
};

/* Tasks that went on after they should have stopped. Time queued for a carrier does not count. */
struct overrun {
	enum overrun_cause cause;
	const struct frame *frame;    /* where most of that time went; NULL if unknown */
	const struct task_wait *wait; /* what they waited for there; NULL if they ran */
	struct distribution durations;
	uint64_t longest_task_id;
	char *longest_task_name;
};

/* The tasks that parents of one group spawned from one line, under names that differ in digits. */
struct task_group {
	const struct task_group *parent;
	char *name; /* "request-*"; NULL if they have none */
	const struct frame *spawned_at;
	uint64_t tasks, first_task_id;
	struct distribution lifetimes; /* of those that were seen from spawn to end */
	GPtrArray *children;
};

struct task_report {
	bool traced;	/* there were task events */
	bool sampled;	/* there were censuses */
	bool over_time; /* a census covered an interval of time, unlike that of a snapshot */
	uint64_t counted, examined; /* tasks, summed over the censuses */
	uint64_t lost_events;
	uint64_t spawned, ended, expired, cancelled, refused;
	uint64_t peak_in_flight;
	struct held_bytes peak_bytes;

	struct distribution queued, mounted, parked; /* each interval */
	struct distribution pinned;		     /* pins other than CPU */
	uint64_t short_pins_ns;			     /* under the threshold */

	GPtrArray *waits;	/* by falling total */
	GPtrArray *overruns;	/* by falling total */
	struct task_group root; /* its children are the tasks without a known parent */
	uint64_t unplaced;	/* tasks left out of the tree, which is full */
};

static inline uint64_t task_report_pinned_ns(const struct task_report *report)
{
	return report->pinned.total_ns + report->short_pins_ns;
}

/* On a carrier and not blocked. */
static inline uint64_t task_report_running_ns(const struct task_report *report)
{
	return report->mounted.total_ns -
	       MIN(report->mounted.total_ns, task_report_pinned_ns(report));
}
