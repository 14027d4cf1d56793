/* Follows the processes and carriers of each session, and takes each pin to its site. */
#pragma once

#include "analysis/sites.h"

struct roster;

/* Makes and owns the report's processes and carriers. The arguments must outlive it. */
struct roster *roster_create(struct report *report, struct sites *sites,
			     struct allowance *allowance);
void roster_destroy(struct roster *roster);

void roster_observe(struct roster *roster, struct observer *observer);

/* Events come between these two. The caller keeps the session's end_ns up to date. */
void roster_begin_session(struct roster *roster, const struct session *session);
void roster_end_session(struct roster *roster);

/* Ignores the events that are about no process. */
void roster_add(struct roster *roster, const struct event *event);

/* Brings the processes as far up to date as they can be in the middle of a session. */
void roster_catch_up(struct roster *roster);
