/* Sorted address ranges, each with a value: symbols, compilation units, functions. */
#pragma once

#include "base/base.h"

struct range {
	uint64_t start, end;
	union {
		const char *name;
		uint64_t offset;
		void *object;
	};
};

static inline GArray *ranges_create(void)
{
	return g_array_new(false, false, sizeof(struct range));
}

static inline int ranges_compare(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* Of those that start last at or before @address, the final one, if it covers @address. */
static inline struct range *ranges_find(const GArray *ranges, uint64_t address)
{
	struct range *found = NULL;

	for (size_t low = 0, high = ranges->len; low < high;) {
		size_t middle = (low + high) / 2;
		struct range *range = &g_array_index(ranges, struct range, middle);

		if (range->start <= address) {
			found = range;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return found && address < found->end ? found : NULL;
}
