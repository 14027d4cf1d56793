/* The names and sentences of a diff and of a check, which their documents and JSON share. */
#pragma once

#include "analysis/check.h"
#include "analysis/diff.h"

extern const char *const change_names[CHANGE_COUNT];
extern const char *const test_names[TEST_COUNT];
extern const char *const outcome_names[];

/* For g_free(). */
char *diff_headline(const struct diff *diff);
char *describe_test(const struct check_result *result, enum test test);

/* A wait that may be mere idleness is not worse or better, but "more" or "less". A constant. */
const char *wait_change_name(const struct wait_row *row);

/* What the waits add to the headline. For g_ptr_array_unref(). */
GPtrArray *diff_details(const struct diff *diff);

/* What could make a site seem to come or go when it did not. For g_ptr_array_unref(). */
GPtrArray *diff_caveats(const struct diff *diff);
