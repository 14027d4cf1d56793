/* Keeps a live analysis small, however long it runs. The report's totals are not affected. */
#pragma once

#include "analysis/tracker.h"

#define RETAINED_SITES 1000
#define RETAINED_PROCESSES 100 /* that have exited, besides those that a site names */
#define RETAINED_CARRIERS 256  /* that are no longer heard of */

/* Drops the least harmful of the quiet sites, and the oldest of the processes and carriers. */
void retention_apply(struct tracker *tracker);
