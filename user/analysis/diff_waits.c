/*
 * Under a closed load every task always waits somewhere, so the sum of all waits says nothing: a
 * fix only moves it from locks to sleeps and sockets. What counts is the waits that delay, which
 * are those for a carrier, a lock or a pool, and those that a finding is about.
 */
#include "analysis/diff_waits.h"

#define LEAST_RATE_NS MICROSECOND /* what only the first census saw covers next to no time */

bool report_has_waits(const struct report *report)
{
	return report->tasks && (report->tasks->traced || report->tasks->over_time);
}

static struct rate exact_rate(const struct report *report, uint64_t total_ns)
{
	return (struct rate){ .ns = per_second(report, (double)total_ns) };
}

/*
 * Two errors add up: which tasks a look happens to find there, and, if they come in bursts, which
 * looks happen to find any.
 */
static struct rate sampled_rate(const struct report *report, const struct sightings *seen)
{
	double ns = per_second(report, (double)seen->total_ns), looks = (double)MAX(seen->looks, 1);
	double covered_ns = per_second(report, (double)seen->covered_ns);

	return (struct rate){ ns,
			      ns * (covered_ns + ns * MAX(1 - covered_ns / SECOND, 0)) / looks };
}

static const char *function_of(const struct frame *frame)
{
	return frame ? frame->function : NULL;
}

static bool is_in_finding(const struct report *report, const struct task_wait *wait,
			  const struct place *place)
{
	list_for_each(const struct finding, finding, report->findings) {
		array_for_each(const struct finding_group, group, finding->waiters) {
			if (finding->kind != FINDING_PINS && group->about.kind == wait->kind &&
			    site_frame(group->about.stack) == place->frame)
				return true;
		}
	}
	return false;
}

static void add_places(GArray *lines, const struct report *report, const struct task_wait *wait,
		       const struct resource_wait *part)
{
	const GArray *places = part ? part->places : wait->places;

	array_for_each(const struct place, place, places) {
		const uint64_t parked_ns = place->total_ns - place->pinned_ns;
		const struct line_wait line = {
			.wait = wait,
			.part = part,
			.place = place,
			.rate = part ? sampled_rate(report, &place->seen)
				     : exact_rate(report, parked_ns),
			.delays = wait_is_contention(wait, part) ||
				  is_in_finding(report, wait, place),
		};

		if (line.rate.ns >= LEAST_RATE_NS)
			g_array_append_val(lines, line);
	}
}

/* The queue behind pins is read far more often, so it stands unless censuses plainly saw more. */
static GArray *list_lines(const struct report *report)
{
	static const struct task_wait run_queue = { .kind = WAIT_QUEUE, .name = RUN_QUEUE_NAME };
	const struct rate behind_pins = exact_rate(report, harm_ns(report->harm.queued_ns));
	GArray *lines = g_array_new(false, false, sizeof(struct line_wait));
	struct line_wait queue = { .wait = &run_queue, .delays = true };

	list_for_each(const struct task_wait, wait, report->tasks->waits) {
		if (wait_is_run_queue(wait)) {
			rate_add(&queue.rate, wait->sampled ? sampled_rate(report, &wait->seen)
							    : exact_rate(report, wait->total_ns));
		} else if (!wait->sampled) {
			add_places(lines, report, wait, NULL);
		} else {
			list_for_each(const struct resource_wait, part, wait->resources)
				add_places(lines, report, wait, part);
		}
	}
	if (behind_pins.ns >= queue.rate.ns - rate_margin(queue.rate, behind_pins) &&
	    behind_pins.ns)
		queue.rate = behind_pins;
	if (queue.rate.ns >= LEAST_RATE_NS)
		g_array_append_val(lines, queue);
	return lines;
}

static unsigned hash_row(const void *key)
{
	const struct line_wait *line = key;

	return g_str_hash(function_of(line_wait_frame(line)) ?: "") * 31 +
	       g_str_hash(line->wait->name ?: "");
}

static int compare_names(const struct line_wait *a, const struct line_wait *b)
{
	return (int)a->wait->kind - (int)b->wait->kind ?: g_strcmp0(a->wait->name, b->wait->name)
		?: g_strcmp0(function_of(line_wait_frame(a)), function_of(line_wait_frame(b)));
}

static gboolean same_row(const void *a, const void *b)
{
	return !compare_names(a, b);
}

static struct wait_row *row_of(GArray *rows, GHashTable *numbers, struct line_wait *line)
{
	unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, line));

	if (!number) {
		g_array_append_vals(rows, &(struct wait_row){ .heaviest = line }, 1);
		g_hash_table_insert(numbers, line, GUINT_TO_POINTER(number = rows->len));
	}
	return &g_array_index(rows, struct wait_row, number - 1);
}

static void fill_rows(struct wait_diff *diff)
{
	g_autoptr(GHashTable) numbers = g_hash_table_new(hash_row, same_row);

	for (int is_after = false; is_after <= true; is_after++) {
		GArray *lines = is_after ? diff->after : diff->before;

		array_for_each(struct line_wait, line, lines) {
			struct wait_row *row = row_of(diff->rows, numbers, line);

			rate_add(is_after ? &row->after : &row->before, line->rate);
			row->delays |= line->delays;
			if (line->rate.ns > row->heaviest->rate.ns)
				row->heaviest = line;
		}
	}
	array_for_each(struct line_wait, line, diff->after)
		line->delays = row_of(diff->rows, numbers, line)->delays;
}

static int by_change(const void *left, const void *right)
{
	const struct wait_row *a = left, *b = right;
	double a_ns = fabs(a->after.ns - a->before.ns), b_ns = fabs(b->after.ns - b->before.ns);

	return (a->change == CHANGE_SAME) - (b->change == CHANGE_SAME) ?: b->delays - a->delays
		?: (a_ns < b_ns) - (a_ns > b_ns) ?: compare_names(a->heaviest, b->heaviest);
}

/* Censuses that saw nothing of a wait could have missed one as small as the exact @other. */
static void doubt_absence(struct rate *rate, const struct report *report, struct rate other)
{
	if (!rate->ns && !other.variance && !report->tasks->traced)
		rate->variance = other.ns * SECOND / (double)report->tasks->looks;
}

struct wait_diff *wait_diff_create(const struct report *before, const struct report *after,
				   unsigned tolerance)
{
	struct wait_diff *diff = g_new(struct wait_diff, 1);

	*diff = (struct wait_diff){ list_lines(before), list_lines(after),
				    g_array_new(false, false, sizeof(struct wait_row)) };
	fill_rows(diff);
	array_for_each(struct wait_row, row, diff->rows) {
		doubt_absence(&row->before, before, row->after);
		doubt_absence(&row->after, after, row->before);
		row->change = rate_change(row->before, row->after, tolerance);
		if (row->change != CHANGE_SAME && !(row->before.ns && row->after.ns))
			row->change = row->after.ns ? CHANGE_NEW : CHANGE_GONE;
	}
	g_array_sort(diff->rows, by_change);
	return diff;
}

void wait_diff_destroy(struct wait_diff *diff)
{
	if (!diff)
		return;
	g_array_unref(diff->before);
	g_array_unref(diff->after);
	g_array_unref(diff->rows);
	g_free(diff);
}

static bool is_in_function_of(const struct site *site, const struct line_wait *line)
{
	const char *function = function_of(site->key.frame);

	return function && !g_strcmp0(function, function_of(line_wait_frame(line))) &&
	       (!site_awaits_lock(site) || line->wait->kind == WAIT_MUTEX);
}

static bool is_on_line_of(const struct site *site, const struct line_wait *line)
{
	for (unsigned i = 0; i < site->path_count; i++) {
		const struct frame *frame = site_frame(site->paths[i].stack);

		if (frame && frame->line == line->place->frame->line)
			return true;
	}
	return site->key.frame->line == line->place->frame->line;
}

/* The pin's line may have shifted, so any wait counts that is of a kind new to its function. */
static bool could_replace(const struct wait_diff *diff, const struct site *site,
			  const struct line_wait *line)
{
	if (!is_in_function_of(site, line))
		return false;
	if (is_on_line_of(site, line))
		return true;
	array_for_each(const struct line_wait, old, diff->before) {
		if (old->wait->kind == line->wait->kind && is_in_function_of(site, old))
			return false;
	}
	return true;
}

/* A stack does not show a lock that lets its holder park, so its waiters have to give it away. */
static bool is_still_contended(const struct wait_diff *diff, const struct site *site)
{
	const char *holder = function_of(site->key.holder);

	array_for_each(const struct wait_row, row, diff->rows) {
		const char *function = function_of(line_wait_frame(row->heaviest));

		if (row->heaviest->wait->kind == WAIT_MUTEX && row->after.ns &&
		    (row->change <= CHANGE_WORSE || (holder && !g_strcmp0(function, holder))))
			return true;
	}
	return false;
}

struct move wait_diff_follow(struct wait_diff *diff, const struct site *site, double unpinned_ns)
{
	bool is_locked = site->key.reason != REASON_MONITOR && site->key.reason != REASON_MUTEX;
	struct rate before = { 0 }, after = { 0 };
	struct move move = { 0 };
	double counted_ns = 0;

	array_for_each(const struct line_wait, line, diff->before) {
		if (is_in_function_of(site, line) && is_on_line_of(site, line))
			rate_add(&before, line->rate);
	}
	array_for_each(struct line_wait, line, diff->after) {
		double free_ns = line->rate.ns - line->claimed_ns;

		if (free_ns <= 0 || !could_replace(diff, site, line))
			continue;
		rate_add(&after, (struct rate){ free_ns, line->rate.variance });
		line->claimed_ns += site_awaits_lock(site) ? free_ns : MIN(free_ns, unpinned_ns);
		counted_ns += line->delays ? free_ns : 0;
		is_locked |= line->place->under_lock;
		if (!move.to || line->rate.ns > move.to->rate.ns)
			move.to = line;
	}
	move.parked_ns = after.ns - before.ns;
	if (move.parked_ns <= 0)
		return (struct move){ 0 };
	/* A gain has to be more than the samples could have missed. */
	if (is_locked || is_still_contended(diff, site))
		move.delay_ns = MIN(unpinned_ns, move.parked_ns + rate_margin(before, after));
	move.uncounted_ns = MAX(move.delay_ns - counted_ns, 0);
	return move;
}
