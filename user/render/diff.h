/* A comparison of two traces, in each format. The caller checks the file for errors. */
#pragma once

#include <stdio.h>

#include "analysis/diff.h"

void render_diff_text(FILE *file, const struct diff *diff);
void render_diff_json(FILE *file, const struct diff *diff);
void render_diff_markdown(FILE *file, const struct diff *diff);
