/* The result of a check, in each format. The caller checks the file for errors. */
#pragma once

#include <stdio.h>

#include "analysis/gate.h"

void render_gate_text(FILE *file, const struct gate_result *result);
void render_gate_json(FILE *file, const struct gate_result *result);
void render_gate_junit(FILE *file, const struct gate_result *result);
