/* The names and sentences of a diff, which its document and JSON share. */
#pragma once

#include "analysis/diff.h"

extern const char *const change_names[CHANGE_COUNT];

/* For g_free(). */
char *diff_headline(const struct diff *diff);

/* What could make a site seem to come or go when it did not. For g_ptr_array_unref(). */
GPtrArray *diff_caveats(const struct diff *diff);
