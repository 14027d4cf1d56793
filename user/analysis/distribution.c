/* Each doubling of the duration has 64 buckets of equal width, so a middle is off by 1/128. */
#include "analysis/distribution.h"

#include <string.h>

#include "trace/site_key.h"

#define STEP_BITS 6
#define STEPS (1U << STEP_BITS)

static unsigned bucket_of(uint64_t ns)
{
	unsigned shift = 63 - __builtin_clzll(ns | STEPS) - STEP_BITS;

	return shift * STEPS + (ns >> shift);
}

static uint64_t middle_of(unsigned bucket)
{
	unsigned shift = MAX(bucket / STEPS, 1) - 1;

	return ((uint64_t)(bucket - shift * STEPS) << shift) + (UINT64_C(1) << shift) / 2;
}

static void make_room_for(struct distribution *distribution, unsigned bucket)
{
	unsigned old_first = distribution->buckets ? distribution->first_bucket : bucket;
	unsigned first = MIN(old_first, bucket);
	unsigned count = MAX(old_first + distribution->bucket_count, bucket + 1) - first;
	uint64_t *buckets = g_new0(uint64_t, count);

	if (distribution->buckets)
		memcpy(buckets + (old_first - first), distribution->buckets,
		       distribution->bucket_count * sizeof(*buckets));
	g_free(distribution->buckets);
	distribution->buckets = buckets;
	distribution->first_bucket = first;
	distribution->bucket_count = count;
}

size_t distribution_growth(const struct distribution *distribution, uint64_t ns)
{
	unsigned bucket = bucket_of(ns),
		 first = distribution->buckets ? distribution->first_bucket : bucket;
	unsigned end = first + distribution->bucket_count;

	return (MAX(end, bucket + 1) - MIN(first, bucket) - distribution->bucket_count) *
	       sizeof(uint64_t);
}

void distribution_add(struct distribution *distribution, uint64_t ns)
{
	unsigned bucket = bucket_of(ns);

	if (bucket - distribution->first_bucket >= distribution->bucket_count)
		make_room_for(distribution, bucket);
	distribution->buckets[bucket - distribution->first_bucket]++;
	distribution->min_ns = distribution->count ? MIN(distribution->min_ns, ns) : ns;
	distribution->max_ns = MAX(distribution->max_ns, ns);
	distribution->total_ns += ns;
	distribution->count++;
}

/* Totals are set against the time that was traced, so they have only the part within it. */
void distribution_add_pin(struct distribution *distribution, const struct pin *pin)
{
	distribution_add(distribution, pin_length_ns(pin));
	distribution->total_ns -= pin->earlier_ns;
	distribution->earlier_ns += pin->earlier_ns;
}

void distribution_clear(struct distribution *distribution)
{
	g_free(distribution->buckets);
	*distribution = (struct distribution){ 0 };
}

uint64_t distribution_percentile(const struct distribution *distribution, unsigned percent)
{
	uint64_t rank = (distribution->count * percent + 99) / 100, seen = 0;
	unsigned index = 0;

	if (rank >= distribution->count)
		return distribution->max_ns;
	if (rank <= 1)
		return distribution->min_ns;
	while ((seen += distribution->buckets[index]) < rank)
		index++;

	uint64_t middle = middle_of(distribution->first_bucket + index);

	return CLAMP(middle, distribution->min_ns, distribution->max_ns);
}
