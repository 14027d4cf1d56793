/* Folded stacks, the input of flamegraph.pl, inferno and speedscope. */
#pragma once

#include <stdio.h>

#include "analysis/profile.h"

/* A line for each path: "outermost;...;innermost;[REASON] microseconds", sorted by path. */
void render_folded(FILE *file, struct profile *profile);
