/* Turns a look into its event. */
#pragma once

#include "record/census/look.h"

/* @covers_ns is as in struct census_event. */
void groups_emit(const struct look *look, uint64_t covers_ns);

/* About how many tasks of the previous look are no longer in the same wait. */
double groups_count_left(const struct look *look);
