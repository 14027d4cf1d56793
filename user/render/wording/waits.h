/* The names of waits, in their table and in a diff. Results are for g_free(). */
#pragma once

#include "analysis/diff_waits.h"

/* `mutex "shop.Rates.lock" (ReentrantLock)`, `mutex "ReentrantLock" #2`. @part may be NULL. */
char *describe_awaited(const struct task_wait *wait, const struct resource_wait *part);

/* The same with its line, or "a carrier". */
char *describe_line_wait(const struct line_wait *line);

/* A wait that may be mere idleness is not worse or better, but "more" or "less". A constant. */
const char *wait_change_name(const struct wait_row *row);
