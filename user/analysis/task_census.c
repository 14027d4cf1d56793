/*
 * A census tells two locks of one class apart only while each has a queue. So a resource gets a row
 * of its own when it first has one, and all other waits of its class share a row. At the end, each
 * line of the shared row goes to the resource that was waited for there, if there was only one.
 */
#include "analysis/task_census.h"

#include <string.h>

#include "analysis/findings/finding.h"
#include "trace/site_key.h"

#define MAX_NAMELESS 256
#define MAX_PATHS 4096
#define LEAST_QUEUE 3 /* so many waiters of one resource would have been given a queue */

/* The row of a resource that has no name, and the queue that it was last seen with. */
struct nameless {
	struct task_wait *wait;
	int pid;
	unsigned queue;
	uint64_t taken_in; /* the look */
};

struct census_totals {
	struct task_totals *totals;
	GArray *nameless;
	unsigned paths;
	uint64_t look; /* numbered from 1 */
	const struct census_event *census;
	GHashTable *queues;	  /* of that census, by id */
	GHashTable *queued_lines; /* a set of frames */
};

struct census_totals *census_totals_create(struct task_totals *totals)
{
	struct census_totals *sums = g_new(struct census_totals, 1);

	*sums = (struct census_totals){
		.totals = totals,
		.nameless = g_array_new(false, false, sizeof(struct nameless)),
		.look = 1,
		.queues = g_hash_table_new(NULL, NULL),
		.queued_lines = g_hash_table_new(NULL, NULL),
	};
	return sums;
}

void census_totals_destroy(struct census_totals *sums)
{
	g_array_unref(sums->nameless);
	g_hash_table_unref(sums->queues);
	g_hash_table_unref(sums->queued_lines);
	g_free(sums);
}

void census_totals_end_session(struct census_totals *sums)
{
	array_for_each(struct nameless, row, sums->nameless)
		row->queue = 0;
}

static bool has_class(const struct task_wait *wait, enum wait_kind kind, const char *name)
{
	return wait->sampled && wait->kind == kind && !g_strcmp0(wait->name, name);
}

static struct place *find_place(const struct task_wait *wait, const struct frame *frame)
{
	array_for_each(struct place, place, wait->places) {
		if (place->frame == frame)
			return place;
	}
	return NULL;
}

/* The run queue is one resource whether or not it is long. */
static const struct census_queue *queue_of(const struct census_totals *sums,
					   const struct census_group *group)
{
	return group->awaits && group->kind != WAIT_QUEUE
		       ? g_hash_table_lookup(sums->queues, GUINT_TO_POINTER(group->awaits))
		       : NULL;
}

/* A queue that empties can come back with a new id, so it takes an idle row with its line. */
static struct task_wait *nameless_wait(struct census_totals *sums, const struct census_group *group)
{
	struct task_wait key = {
		.kind = group->kind, .name = group->name, .sampled = true, .instance = 1
	};
	struct nameless *idle = NULL;

	array_for_each(struct nameless, row, sums->nameless) {
		if (!has_class(row->wait, group->kind, group->name))
			continue;
		if (row->pid == sums->census->pid && row->queue == group->awaits)
			return row->wait;
		if (!idle && row->taken_in != sums->look &&
		    find_place(row->wait, site_frame(group->stack)))
			idle = row;
		key.instance++;
	}
	if (!idle && sums->nameless->len >= MAX_NAMELESS)
		return task_totals_wait(sums->totals, group->kind, group->name, true);

	const struct nameless row = { idle ? idle->wait : task_totals_resource(sums->totals, &key),
				      sums->census->pid, group->awaits, sums->look };

	if (idle)
		*idle = row;
	else
		g_array_append_val(sums->nameless, row);
	return row.wait;
}

static struct task_wait *wait_of(struct census_totals *sums, const struct census_group *group)
{
	const struct census_queue *queue = queue_of(sums, group);

	if (!queue)
		return task_totals_wait(sums->totals, group->kind, group->name, true);
	if (!queue->variable && !queue->pool)
		return nameless_wait(sums, group);
	return task_totals_resource(sums->totals, &(struct task_wait){ .kind = group->kind,
								       .name = group->name,
								       .variable = queue->variable,
								       .pool = queue->pool,
								       .sampled = true });
}

/* It is empty if there is no room for its line, and ends early if there is none for a caller. */
static struct wait_path path_of(struct task_totals *totals, const struct stack *stack)
{
	struct wait_path path = { .frames[0] = task_totals_keep(totals, site_frame(stack)) };

	path.depth = path.frames[0] != NULL;
	for (unsigned i = stack_first_app_frame(stack) + 1;
	     path.depth && path.depth < PATH_FRAMES && i < stack->frame_count; i++) {
		if (stack->frames[i]->origin != ORIGIN_APP)
			continue;
		if (!task_totals_keep(totals, stack->frames[i]))
			break;
		path.frames[path.depth++] = stack->frames[i];
	}
	return path;
}

static unsigned common_depth(const struct wait_path *a, const struct wait_path *b)
{
	unsigned depth = 0;

	while (depth < MIN(a->depth, b->depth) && a->frames[depth] == b->frames[depth])
		depth++;
	return depth;
}

static struct wait_path *find_path(const struct place *place, const struct wait_path *key)
{
	list_for_each(struct wait_path, path, place->paths) {
		if (path->depth == key->depth && common_depth(path, key) == key->depth)
			return path;
	}
	return NULL;
}

static void free_path(void *data)
{
	struct wait_path *path = data;

	for (int i = 0; i < GROUP_EXAMPLES; i++)
		g_free(path->examples[i].name);
	g_free(path);
}

/* Past the limit, a new path is cut to its line, and a new line is unknown. */
static struct wait_path *add_path(struct census_totals *sums, struct task_wait *wait,
				  struct wait_path key, struct place **place_ret)
{
	struct place *place = find_place(wait, key.frames[0]);
	struct wait_path *path = place ? find_path(place, &key) : NULL;

	if (!path && sums->paths >= MAX_PATHS && key.depth > (place != NULL))
		return add_path(sums, wait,
				(struct wait_path){ .frames[0] = place ? place->frame : NULL,
						    .depth = place != NULL },
				place_ret);
	if (!place) {
		const struct place new = { .frame = key.frames[0],
					   .paths = g_ptr_array_new_with_free_func(free_path) };

		g_array_append_val(wait->places, new);
		place = &g_array_index(wait->places, struct place, wait->places->len - 1);
	}
	if (!path) {
		g_ptr_array_add(place->paths, path = g_memdup2(&key, sizeof(key)));
		sums->paths++;
	}
	*place_ret = place;
	return path;
}

/* To the front if @is_older, and else only if there is room. */
static void add_example(struct wait_path *path, uint64_t id, const char *name, bool is_older)
{
	struct example *examples = path->examples;
	unsigned at = 0;

	while (at + 1 < GROUP_EXAMPLES && examples[at].id && examples[at].id != id)
		at++;
	if (!id || (!is_older && examples[at].id))
		return;
	g_free(examples[at].name);
	if (is_older)
		memmove(examples + 1, examples, at * sizeof(*examples));
	examples[is_older ? 0 : at] = (struct example){ id, g_strdup(name) };
}

static void add_examples(struct wait_path *path, const struct census_group *group)
{
	bool is_older = group->waited_ns > path->seen.waited_ns;

	for (int i = 0; i < GROUP_EXAMPLES; i++) {
		const struct task_ref *who =
			&group->examples[is_older ? GROUP_EXAMPLES - 1 - i : i];

		add_example(path, who->task_id, who->task_name, is_older);
	}
}

static void count(const struct census_totals *sums, struct sightings *seen,
		  const struct census_group *group)
{
	if (seen->last_look != sums->look) {
		seen->last_look = sums->look;
		seen->looks++;
		seen->covered_ns += sums->census->covers_ns;
		seen->now = 0;
	}
	seen->now += group->tasks;
	seen->peak = MAX(seen->peak, seen->now);
	seen->total_ns += group->tasks * sums->census->covers_ns;
	seen->waited_ns = MAX(seen->waited_ns, group->waited_ns);
}

static bool is_held(const struct census_event *census, unsigned queue)
{
	census_for_each(group, census)
	{
		if (group->holds == queue)
			return true;
	}
	return false;
}

static void add_group(struct census_totals *sums, const struct census_group *group)
{
	struct task_wait *wait = wait_of(sums, group);
	struct place *place;
	struct wait_path *path = add_path(sums, wait, path_of(sums->totals, group->stack), &place);

	if (wait->seen.last_look != sums->look)
		wait->now = (struct held_bytes){ 0 };
	wait->now.tasks += group->tasks;
	wait->now.stack += group->stack_bytes;
	update_peak_bytes(&wait->peak_bytes, &wait->now);
	place->under_lock |= group->stack->lock_count || group->holds;
	add_examples(path, group);
	count(sums, &wait->seen, group);
	count(sums, &place->seen, group);
	count(sums, &path->seen, group);
	if (queue_of(sums, group))
		wait->held = wait->held || is_held(sums->census, group->awaits);
	else if (group->tasks >= LEAST_QUEUE ||
		 g_hash_table_contains(sums->queued_lines, place->frame))
		place->of_several++;
}

static void index_queues(struct census_totals *sums)
{
	const struct census_event *census = sums->census;

	g_hash_table_remove_all(sums->queues);
	g_hash_table_remove_all(sums->queued_lines);
	for (unsigned i = 0; i < census->queue_count; i++)
		g_hash_table_insert(sums->queues, GUINT_TO_POINTER(census->queues[i].id),
				    (void *)&census->queues[i]);
	for (unsigned i = 0; i < census->count; i++) {
		if (queue_of(sums, &census->groups[i]))
			g_hash_table_add(sums->queued_lines,
					 (void *)site_frame(census->groups[i].stack));
	}
	array_for_each(struct nameless, row, sums->nameless) {
		if (row->pid == census->pid &&
		    g_hash_table_contains(sums->queues, GUINT_TO_POINTER(row->queue)))
			row->taken_in = sums->look;
	}
}

void census_totals_add(struct census_totals *sums, const struct census_event *census)
{
	struct task_report *report = &sums->totals->report;
	/* The censuses of a snapshot, one for each process, are all of one moment. */
	struct held_bytes all = census->covers_ns ? (struct held_bytes){ 0 } : report->peak_bytes;

	sums->look += census->covers_ns > 0;
	sums->census = census;
	index_queues(sums);
	for (unsigned i = 0; i < census->count; i++) {
		add_group(sums, &census->groups[i]);
		all.tasks += census->groups[i].tasks;
		all.stack += census->groups[i].stack_bytes;
	}
	update_peak_bytes(&report->peak_bytes, &all);
	report->peak_in_flight = MAX(report->peak_in_flight, census->tasks);
	report->sampled = true;
	report->over_time |= census->covers_ns > 0;
	report->looks++;
	report->counted += census->tasks;
	report->examined += MIN(census->examined, census->tasks);
}

/* Whether the two were seen in the same looks is not known, so the peak is a lower bound. */
static void merge_sightings(struct sightings *into, const struct sightings *more)
{
	into->total_ns += more->total_ns;
	into->peak = MAX(into->peak, more->peak);
	into->waited_ns = MAX(into->waited_ns, more->waited_ns);
	into->looks = MAX(into->looks, more->looks);
	into->covered_ns = MAX(into->covered_ns, more->covered_ns);
}

static void merge_place(struct task_wait *wait, struct place *more)
{
	struct place *place = find_place(wait, more->frame);

	merge_sightings(&wait->seen, &more->seen);
	merge_sightings(&place->seen, &more->seen);
	place->under_lock |= more->under_lock;
	while (more->paths->len) {
		struct wait_path *path = g_ptr_array_steal_index(more->paths, 0);
		struct wait_path *same = find_path(place, path);

		if (!same) {
			g_ptr_array_add(place->paths, path);
			continue;
		}
		for (int i = 0; i < GROUP_EXAMPLES; i++)
			add_example(same, path->examples[i].id, path->examples[i].name,
				    !i && path->seen.waited_ns > same->seen.waited_ns);
		merge_sightings(&same->seen, &path->seen);
		free_path(path);
	}
}

/* Of @rows, the only one but @shared that has the line of @place; else NULL. */
static struct task_wait *sole_resource(const GPtrArray *rows, const struct task_wait *shared,
				       const struct place *place)
{
	struct task_wait *found = NULL;

	if (!place->frame || 2 * place->of_several >= place->seen.looks)
		return NULL;
	list_for_each(struct task_wait, wait, rows) {
		if (wait == shared || !find_place(wait, place->frame))
			continue;
		if (found)
			return NULL;
		found = wait;
	}
	return found;
}

static void share_out(struct task_wait *shared, const GPtrArray *rows)
{
	const unsigned before = shared->places->len;
	struct sightings rest = { 0 };

	for (unsigned i = before; i--;) {
		struct place *place = &g_array_index(shared->places, struct place, i);
		struct task_wait *resource = sole_resource(rows, shared, place);

		if (resource) {
			merge_place(resource, place);
			g_array_remove_index(shared->places, i);
		} else {
			merge_sightings(&rest, &place->seen);
		}
	}
	if (shared->places->len < before) {
		shared->seen = rest;
		shared->peak_bytes = (struct held_bytes){ 0 };
	}
}

static void settle_class(GPtrArray *waits, struct task_wait *member)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	struct task_wait *shared = NULL;

	list_for_each(struct task_wait, wait, waits) {
		if (!has_class(wait, member->kind, member->name))
			continue;
		g_ptr_array_add(rows, wait);
		shared = wait_is_one_resource(wait) ? shared : wait;
	}
	if (shared)
		share_out(shared, rows);
	if (shared && !shared->places->len)
		g_ptr_array_remove(rows, shared);
	list_for_each(struct task_wait, wait, rows)
		wait->of_its_class = rows->len;
}

static int compare_paths(const void *left, const void *right)
{
	const struct wait_path *a = *(void *const *)left, *b = *(void *const *)right;

	return larger_first(a->seen.total_ns, b->seen.total_ns)
		       ?: larger_first(a->seen.peak, b->seen.peak);
}

static void finish_place(struct task_wait *wait, struct place *place, bool over_time)
{
	place->count = over_time ? 0 : place->seen.peak;
	place->total_ns = place->seen.total_ns;
	g_ptr_array_sort(place->paths, compare_paths);
	list_for_each(struct wait_path, path, place->paths) {
		unsigned shared_depth = 1;

		list_for_each(const struct wait_path, other, place->paths) {
			if (other != path)
				shared_depth = MAX(shared_depth, common_depth(path, other));
		}
		path->telling_depth = MIN(shared_depth + 1, path->depth);
		if (!wait->oldest || path->seen.waited_ns > wait->oldest->seen.waited_ns)
			wait->oldest = path;
	}
}

void census_totals_finish(struct census_totals *sums)
{
	struct task_report *report = &sums->totals->report;

	list_for_each(struct task_wait, wait, report->waits) {
		if (wait_is_one_resource(wait) && !wait->of_its_class)
			settle_class(report->waits, wait);
	}
	for (unsigned i = report->waits->len; i--;) {
		struct task_wait *wait = report->waits->pdata[i];

		if (!wait->sampled)
			continue;
		if (!wait->places->len)
			g_ptr_array_remove_index(report->waits, i);
		wait->count = wait->peak_waiters = wait->seen.peak;
		wait->total_ns = wait->seen.total_ns;
		array_for_each(struct place, place, wait->places)
			finish_place(wait, place, report->over_time);
	}
}
