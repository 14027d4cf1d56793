/* Compares the waits of two reports, and finds those that have taken the place of pins. */
#pragma once

#include "analysis/diff_rate.h"
#include "analysis/task_report.h"

/* The time that tasks waited for one thing on one line. */
struct line_wait {
	const struct task_wait *wait;
	const struct resource_wait *part; /* NULL unless it is sampled */
	const struct place *place; /* NULL for the run queue, which is one wait wherever it is */
	struct rate rate;
	bool delays;	   /* the tasks were kept from their work, and not just idle */
	double claimed_ns; /* private to diff_waits.c */
};

/* The waits of one kind and name in one function, whose lines an edit can shift. */
struct wait_row {
	enum change change;
	const struct line_wait *heaviest; /* of either report */
	struct rate before, after;
	bool delays; /* in either report */
};

/* Time that a site no longer pins, and that tasks now spend parked in the same place. */
struct move {
	const struct line_wait *to; /* the heaviest; NULL if there is none, and the rest is unset */
	double parked_ns;	    /* the rise in the waits there */
	double delay_ns; /* the part of the pinned time that is still lost; 0 if it left its lock */
	double uncounted_ns; /* the part of that which no delaying row has */
};

struct wait_diff {
	GArray *before, *after; /* of struct line_wait */
	GArray *rows;		/* changed ones first, then those that delay, then by movement */
};

bool report_has_waits(const struct report *report);

/* Both reports must have waits, and outlive it. */
struct wait_diff *wait_diff_create(const struct report *before, const struct report *after,
				   unsigned tolerance);
void wait_diff_destroy(struct wait_diff *diff);

/* Where @unpinned_ns of @site, of the first report, went. Each wait is handed out only once. */
struct move wait_diff_follow(struct wait_diff *diff, const struct site *site, double unpinned_ns);

static inline bool site_awaits_lock(const struct site *site)
{
	return site->key.reason == REASON_MONITOR_ENTER || site->key.reason == REASON_MUTEX_WAIT;
}

static inline const struct frame *line_wait_frame(const struct line_wait *line)
{
	return line->place ? line->place->frame : NULL;
}
