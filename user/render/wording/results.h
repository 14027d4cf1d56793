/* The names and sentences of a diff, which its document and JSON share. */
#pragma once

#include "analysis/diff.h"

extern const char *const change_names[CHANGE_COUNT];

/* For g_free(). */
char *diff_headline(const struct diff *diff);

/* A wait that may be mere idleness is not worse or better, but "more" or "less". A constant. */
const char *wait_change_name(const struct wait_row *row);

/* What the waits add to the headline. For g_ptr_array_unref(). */
GPtrArray *diff_details(const struct diff *diff);

/* What could make a site seem to come or go when it did not. For g_ptr_array_unref(). */
GPtrArray *diff_caveats(const struct diff *diff);
