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

#define ENOUGH 200	 /* of a stratum that is too large to read whole */
#define SPARE_ATTEMPTS 4 /* in a stratum, for tasks that have gone on since they were listed */

struct candidate {
	uint64_t rank;
	const struct listed_task *task;
};

struct stratum {
	unsigned size;
	GArray *candidates; /* at least those of the lowest ranks that a quota can ask for */
	uint64_t cutoff;    /* the rank from which on none is among those */
};

static void stratum_destroy(void *data)
{
	g_array_unref(((struct stratum *)data)->candidates);
	g_free(data);
}

static int by_rank(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return (a->rank > b->rank) - (a->rank < b->rank);
}

static void add_candidate(struct stratum *stratum, struct candidate candidate, unsigned limit)
{
	unsigned wanted = limit + SPARE_ATTEMPTS;

	if (candidate.rank > stratum->cutoff)
		return;
	g_array_append_val(stratum->candidates, candidate);
	if (stratum->candidates->len < 2 * wanted)
		return;
	g_array_sort(stratum->candidates, by_rank);
	g_array_set_size(stratum->candidates, wanted);
	stratum->cutoff = g_array_index(stratum->candidates, struct candidate, wanted - 1).rank;
}

static void *stratum_key(const struct look *look, const struct listed_task *task)
{
	const struct resource *resource =
		task->resource ? look_resource(look, task->resource) : NULL;
	uint64_t state = hash_mix(task->shape,
				  (uint64_t)task->activity << 33 | (uint64_t)!task->task_id << 32);

	return GSIZE_TO_POINTER(
		hash_mix(state, resource && resource->sampled ? task->resource : 0));
}

static int smaller_first(const void *left, const void *right)
{
	const struct stratum *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->size > b->size) - (a->size < b->size);
}

/* With more strata than @limit, the smallest become one, so that each can have a task examined. */
static void merge_smallest(GPtrArray *strata, unsigned limit)
{
	struct stratum *merged = strata->pdata[0];
	unsigned end = strata->len - limit / 2;

	for (unsigned i = 1; i < end; i++) {
		const struct stratum *small = strata->pdata[i];

		merged->size += small->size;
		array_for_each(const struct candidate, candidate, small->candidates)
			add_candidate(merged, *candidate, limit);
	}
	g_ptr_array_remove_range(strata, 1, end - 1);
	g_ptr_array_sort(strata, smaller_first);
}

/* Of the tasks that are not examined yet; the smallest first. */
static GPtrArray *find_strata(const struct look *look, unsigned limit)
{
	GPtrArray *strata = g_ptr_array_new_with_free_func(stratum_destroy);
	g_autoptr(GHashTable) by_key = g_hash_table_new(NULL, NULL);

	array_for_each(const struct listed_task, task, look->listing.tasks) {
		void *key = stratum_key(look, task);
		struct stratum *stratum = g_hash_table_lookup(by_key, key);
		uint64_t rank = hash_mix(hash_mix(task->task_id ?: (uint64_t)task->tid, 1), 1);

		if (look_entry(look, task))
			continue;
		if (!stratum) {
			stratum = g_new(struct stratum, 1);
			*stratum = (struct stratum){
				.candidates = g_array_new(false, false, sizeof(struct candidate)),
				.cutoff = UINT64_MAX,
			};
			g_hash_table_insert(by_key, key, stratum);
			g_ptr_array_add(strata, stratum);
		}
		stratum->size++;
		add_candidate(stratum, (struct candidate){ rank, task }, limit);
	}
	g_ptr_array_sort(strata, smaller_first);
	if (strata->len > limit)
		merge_smallest(strata, limit);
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

	g_array_sort(stratum->candidates, by_rank);
	while (tried < MIN(stratum->candidates->len, quota + SPARE_ATTEMPTS) && as_listed < quota) {
		const struct entry *entry = look_examine(
			look, g_array_index(stratum->candidates, struct candidate, tried++).task);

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
	g_autoptr(GPtrArray) strata = find_strata(look, limit);
	double scale = listing_scale(look);
	unsigned strata_left = strata->len;

	/* What a small stratum leaves of its quota goes to the larger ones. */
	list_for_each(const struct stratum, stratum, strata) {
		unsigned quota =
			CLAMP(limit / strata_left, 1, stratum->size > limit ? ENOUGH : UINT_MAX);
		unsigned found = sample_stratum(look, stratum, quota, scale);

		limit -= MIN(found, limit);
		strata_left--;
	}
}
