/* How a rate differs between two traces. Rates are in nanoseconds for each second traced. */
#pragma once

#include <math.h>

#include "analysis/report.h"
#include "base/duration.h"

/* In the order in which they are shown. */
enum change {
	CHANGE_NEW,
	CHANGE_WORSE,
	CHANGE_BETTER,
	CHANGE_GONE,
	CHANGE_SAME,
	CHANGE_COUNT,
};

struct rate {
	double ns;
	double variance; /* 0 unless it is an estimate from samples */
};

static inline double per_second(const struct report *report, double amount)
{
	return amount * SECOND / (double)MAX(report->traced_ns, 1);
}

static inline void rate_add(struct rate *sum, struct rate more)
{
	sum->ns += more.ns;
	sum->variance += more.variance;
}

/* How far apart the two can be by chance: two standard errors. */
static inline double rate_margin(struct rate a, struct rate b)
{
	return 2 * sqrt(a.variance + b.variance);
}

/* WORSE or BETTER if they differ by more than @tolerance percent, and by more than chance. */
static inline enum change rate_change(struct rate before, struct rate after, unsigned tolerance)
{
	double factor = 1 + tolerance / 100.0;

	if (fabs(after.ns - before.ns) <= rate_margin(before, after))
		return CHANGE_SAME;
	if (after.ns > before.ns * factor)
		return CHANGE_WORSE;
	return before.ns > after.ns * factor ? CHANGE_BETTER : CHANGE_SAME;
}
