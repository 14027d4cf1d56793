/* The pages that the full-screen view opens. Each is lines of safe text, which the caller frees. */
#pragma once

#include "analysis/analysis.h"

char *detail_of_site(const struct site *site, bool full_stack);
char *detail_of_carrier(const struct carrier *carrier, bool full_stack);
char *detail_of_graphs(const struct report *report, bool full_stacks);
