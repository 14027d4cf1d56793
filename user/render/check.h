/* The result of a check, in each format. The caller checks the file for errors. */
#pragma once

#include <stdio.h>

#include "analysis/check.h"

void render_check_text(FILE *file, const struct check_result *result);
void render_check_json(FILE *file, const struct check_result *result);
void render_check_junit(FILE *file, const struct check_result *result);
