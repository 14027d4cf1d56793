/*
 * A stratified sample. Tasks that look alike in the listing form a stratum, and each stratum gets
 * the same quota: the four tasks that hold a pool are read as surely as some of 100,000 sleepers,
 * and the count of each is exact unless two stacks have one shape.
 *
 * Within a stratum, the tasks with the lowest hash of their id are taken. So one look takes mostly
 * the same tasks as the last, and can tell how long they have waited.
 */
#include "record/census/sample.h"

#include "target/copies.h"

#define SPARE_ATTEMPTS 4 /* in a stratum, for tasks that have gone on since they were listed */

struct candidate {
	uint64_t stratum, rank;
	const struct listed_task *task;
};

struct stratum {
	const struct candidate *first;
	unsigned size;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->stratum != b->stratum)
		return a->stratum < b->stratum ? -1 : 1;
	return (a->rank > b->rank) - (a->rank < b->rank);
}

static uint64_t stratum_of(const struct look *look, const struct listed_task *task)
{
	const struct resource *resource = look_resource(look, task->resource);
	uint64_t state = hash_mix(task->shape, task->activity << 1 | !task->task_id);

	return hash_mix(state, resource && resource->sampled ? task->resource : 0);
}

static GArray *sorted_candidates(const struct look *look)
{
	GArray *candidates =
		g_array_sized_new(false, false, sizeof(struct candidate), look->listing.tasks->len);

	array_for_each(const struct listed_task, task, look->listing.tasks) {
		const struct candidate candidate = {
			stratum_of(look, task),
			hash_mix(hash_mix(task->task_id ?: (uint64_t)task->tid, 1), 1),
			task,
		};

		if (!look_entry(look, task))
			g_array_append_val(candidates, candidate);
	}
	g_array_sort(candidates, compare_candidates);
	return candidates;
}

static GArray *find_strata(const GArray *candidates)
{
	GArray *strata = g_array_new(false, false, sizeof(struct stratum));
	struct stratum *last = NULL;

	array_for_each(const struct candidate, candidate, candidates) {
		if (!last || last->first->stratum != candidate->stratum) {
			g_array_append_vals(strata, &(struct stratum){ .first = candidate }, 1);
			last = &g_array_index(strata, struct stratum, strata->len - 1);
		}
		last->size++;
	}
	return strata;
}

static int smaller_first(const void *left, const void *right)
{
	const struct stratum *a = left, *b = right;

	return (a->size > b->size) - (a->size < b->size);
}

/* With more strata than @limit, the smallest become one, so that each can have a task examined. */
static GArray *merge_smallest(GArray *candidates, GArray *strata, unsigned limit)
{
	for (unsigned i = 0; i + limit / 2 < strata->len; i++) {
		const struct stratum *small = &g_array_index(strata, struct stratum, i);

		for (unsigned j = 0; j < small->size; j++)
			((struct candidate *)small->first)[j].stratum = 0;
	}
	g_array_unref(strata);
	g_array_sort(candidates, compare_candidates);
	strata = find_strata(candidates);
	g_array_sort(strata, smaller_first);
	return strata;
}

/* One that has gone on since the listing says nothing of the stacks that the others had then. */
static bool is_as_listed(const struct entry *entry)
{
	return entry->state.activity == entry->listed.activity &&
	       entry->state.resource == entry->listed.resource;
}

/* Returns how many it examined. */
static unsigned sample_stratum(struct look *look, const struct stratum *stratum, unsigned quota,
			       double scale)
{
	unsigned first = look->entries->len, tried = 0, as_listed = 0;

	while (tried < MIN(stratum->size, quota + SPARE_ATTEMPTS) && as_listed < quota) {
		const struct entry *entry = look_examine(look, stratum->first[tried++].task);

		as_listed += entry && is_as_listed(entry);
	}
	for (unsigned i = first; i < look->entries->len; i++) {
		struct entry *entry = look->entries->pdata[i];

		if (is_as_listed(entry))
			entry->weight = 1 + (double)(stratum->size - tried) / as_listed;
		entry->weight *= entry->listed.task_id ? scale : 1;
	}
	return look->entries->len - first;
}

/* More than 1 if even the listing is a sample. */
static double listing_scale(const struct look *look)
{
	unsigned listed = 0;

	array_for_each(const struct listed_task, task, look->listing.tasks)
		listed += task->task_id != 0;
	return MAX((double)look->listing.total / MAX(listed, 1), 1);
}

void sample_tasks(struct look *look, unsigned limit)
{
	g_autoptr(GArray) candidates = sorted_candidates(look);
	g_autoptr(GArray) strata = find_strata(candidates);
	double scale = listing_scale(look);
	unsigned strata_left;

	g_array_sort(strata, smaller_first);
	if (strata->len > limit)
		strata = merge_smallest(candidates, strata, limit);
	strata_left = strata->len;
	/* What a small stratum leaves of its quota goes to the larger ones. */
	array_for_each(const struct stratum, stratum, strata) {
		unsigned quota = MAX(limit / strata_left, 1);
		unsigned found = sample_stratum(look, stratum, quota, scale);

		limit -= MIN(found, limit);
		strata_left--;
	}
}
