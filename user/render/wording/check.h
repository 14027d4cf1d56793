/* The names and sentences of a check, which its document, JSON and JUnit XML share. */
#pragma once

#include "analysis/check.h"

extern const char *const test_names[TEST_COUNT];
extern const char *const outcome_names[];

/* For g_free(). */
char *check_headline(const struct check_result *result);
char *describe_test(const struct check_result *result, enum test test);
