/* Compares two reports site by site, in pinned time for each second traced. */
#pragma once

#include "analysis/analysis.h"

#define DIFF_TOLERANCE_PERCENT 20

/* In the order in which they are shown. */
enum change {
	CHANGE_NEW,
	CHANGE_WORSE,
	CHANGE_BETTER,
	CHANGE_GONE,
	CHANGE_SAME,
	CHANGE_COUNT,
};

/* One site, or all of them, in one of the two reports. */
struct diff_side {
	const struct site *site; /* NULL if it is not there */
	const struct distribution *durations;
	double pins_per_second, pinned_ns_per_second;
};

struct diff_row {
	enum change change;
	const struct site *site; /* as it is after, or else as it was before */
	struct diff_side before, after;
};

struct diff {
	const struct report *before, *after;
	struct diff_row total; /* it has no sites, and is WORSE, BETTER or SAME */
	GArray *rows;	       /* by change, then by how much the pinned time moved */
	unsigned counts[CHANGE_COUNT];
};

/* A site is the same if one rate is within @tolerance percent of the other. */
struct diff *diff_create(const struct report *before, const struct report *after,
			 unsigned tolerance);
void diff_destroy(struct diff *diff);
DEFINE_AUTO(diff)
