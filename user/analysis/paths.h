/* Splits a site's time among its paths, in bounded memory. */
#pragma once

#include "analysis/memory_budget.h"
#include "analysis/report.h"

/* Counts a final pin of @site, and points the site's key at the path with the most time. */
void paths_add(struct site *site, const struct event *event, struct memory_budget *memory);
void paths_clear(struct site *site, struct memory_budget *memory);
