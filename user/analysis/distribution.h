/* Durations, summed up in memory that does not grow with their number. All zeros is empty. */
#pragma once

#include "trace/event.h"

struct distribution {
	uint64_t count, total_ns, min_ns, max_ns; /* exact */
	uint64_t earlier_ns; /* before the trace began: in every figure but the total */
	uint64_t *buckets;   /* only the range that is in use */
	unsigned first_bucket, bucket_count;
};

void distribution_add(struct distribution *distribution, uint64_t ns);
void distribution_add_pin(struct distribution *distribution, const struct pin *pin);
void distribution_clear(struct distribution *distribution);

/* The bytes by which adding @ns would make it grow: some 30 KiB at most. */
size_t distribution_growth(const struct distribution *distribution, uint64_t ns);

/* The nearest-rank @percent percentile, within 1%; exact for the first and the last rank. */
uint64_t distribution_percentile(const struct distribution *distribution, unsigned percent);
