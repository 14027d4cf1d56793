/* Follows the processes and carriers of each session, and adds each pin to its site. */
#pragma once

#include "analysis/tracked.h"

/* Makes and owns the report's processes and carriers. The arguments must outlive it. */
struct tracker *tracker_create(struct report *report, struct sites *sites,
			       struct detector *detector, struct memory_budget *memory);
void tracker_destroy(struct tracker *tracker);

void tracker_observe(struct tracker *tracker, struct observer *observer);

/* Events come between these two. The caller keeps the session's end_ns up to date. */
void tracker_begin_session(struct tracker *tracker, const struct session *session);
void tracker_end_session(struct tracker *tracker);

/* Ignores the events that are about no process. */
void tracker_add(struct tracker *tracker, const struct event *event);

/* Brings the processes as far up to date as they can be in the middle of a session. */
void tracker_catch_up(struct tracker *tracker);

/* Works out the harm up to a little before @time_ns, and returns how far that is. */
uint64_t tracker_settle_behind(struct tracker *tracker, uint64_t time_ns);

/* Each leaves it to the caller to take it out of the report. A process outlives its carriers. */
void tracker_free_process(struct tracker *tracker, struct tracked_process *state);
void tracker_free_carrier(struct tracker *tracker, struct tracked_carrier *state);
