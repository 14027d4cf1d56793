/* Pinned time by stack: what a flame graph, folded stacks and a pprof file are made from. */
#pragma once

#include "analysis/analysis.h"

struct profile_entry {
	const struct stack *stack;
	const struct site *site;
	uint64_t pins, total_ns;
};

struct profile;

/* A profile holds references to its stacks: destroy it before the catalog. */
struct profile *profile_create(void);
void profile_destroy(struct profile *profile);
DEFINE_AUTO(profile)

void profile_add(struct profile *profile, const struct pin *pin, const struct site *site);

/* Of struct profile_entry, by falling time. */
const GPtrArray *profile_entries(struct profile *profile);
