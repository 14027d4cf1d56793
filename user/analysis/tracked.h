/* The tracker's state, which retention.c trims. Private to those two files. */
#pragma once

#include "analysis/tracker.h"

struct tracked_process {
	struct process process;
	struct event *about, *graph;
	GHashTable *carriers; /* by tid */
	struct overlap *overlap;
	bool has_scheduler;
	unsigned capacity;
};

struct tracked_carrier {
	struct carrier carrier;
	struct event *pin;
	uint64_t held_until_ns, last_event_ns;
};

struct tracker {
	struct report *report;
	struct sites *sites;
	struct memory_budget *memory;
	struct observer *observer;
	const struct session *session;
	GHashTable *processes; /* of that session, by pid */
	struct tracked_process *last_process;
	uint64_t latest_hold_ns;
	size_t unsettled, batch;
};

/* Works out the harm up to a little before @time_ns, and returns how far that is. */
uint64_t tracker_settle_behind(struct tracker *tracker, uint64_t time_ns);

/* Each leaves it to the caller to take it out of the report. A process outlives its carriers. */
void tracker_free_process(struct tracker *tracker, struct tracked_process *state);
void tracker_free_carrier(struct tracker *tracker, struct tracked_carrier *state);
