/* The result of a check as JUnit XML, with a test case for each budget. */
#pragma once

#include <stdio.h>

#include "analysis/check.h"

void render_check_junit(FILE *file, const struct check_result *result);
