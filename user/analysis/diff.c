#include "analysis/diff.h"

#include <math.h>
#include <string.h>

#include "base/duration.h"

static struct diff_side side_of(const struct report *report, const struct distribution *durations)
{
	double seconds = (double)MAX(report->traced_ns, 1) / SECOND;

	return (struct diff_side){
		.durations = durations,
		.pins_per_second = (double)durations->count / seconds,
		.pinned_ns_per_second = (double)durations->total_ns / seconds,
	};
}

static struct diff_side site_side(const struct report *report, const struct site *site)
{
	static const struct distribution none;
	struct diff_side side = side_of(report, site ? &site->durations : &none);

	side.site = site;
	return side;
}

static struct diff_row compare(struct diff_side before, struct diff_side after, unsigned tolerance)
{
	struct diff_row row = { CHANGE_SAME, after.site ?: before.site, before, after };
	double factor = 1 + tolerance / 100.0;

	if (!before.durations->count != !after.durations->count)
		row.change = after.durations->count ? CHANGE_NEW : CHANGE_GONE;
	else if (after.pinned_ns_per_second > before.pinned_ns_per_second * factor)
		row.change = CHANGE_WORSE;
	else if (before.pinned_ns_per_second > after.pinned_ns_per_second * factor)
		row.change = CHANGE_BETTER;
	return row;
}

static double movement(const struct diff_row *row)
{
	return fabs(row->after.pinned_ns_per_second - row->before.pinned_ns_per_second);
}

static int by_change(const void *left, const void *right)
{
	const struct diff_row *a = left, *b = right;

	if (a->change != b->change)
		return (int)a->change - (int)b->change;
	return (movement(a) < movement(b)) - (movement(a) > movement(b))
		       ?: strcmp(a->site->key.id, b->site->key.id);
}

static void add_row(struct diff *diff, const struct site *before, const struct site *after,
		    unsigned tolerance)
{
	struct diff_row row =
		compare(site_side(diff->before, before), site_side(diff->after, after), tolerance);

	diff->counts[row.change]++;
	g_array_append_val(diff->rows, row);
}

struct diff *diff_create(const struct report *before, const struct report *after,
			 unsigned tolerance)
{
	g_autoptr(GHashTable) unmatched = g_hash_table_new(g_str_hash, g_str_equal);
	struct diff *diff = g_new0(struct diff, 1);
	GHashTableIter iter;

	diff->before = before;
	diff->after = after;
	diff->total = compare(side_of(before, &before->durations),
			      side_of(after, &after->durations), tolerance);
	if (diff->total.change == CHANGE_NEW)
		diff->total.change = CHANGE_WORSE;
	else if (diff->total.change == CHANGE_GONE)
		diff->total.change = CHANGE_BETTER;
	diff->rows = g_array_new(false, false, sizeof(struct diff_row));
	list_for_each(struct site, site, before->sites)
		g_hash_table_insert(unmatched, site->key.id, site);
	list_for_each(struct site, site, after->sites) {
		add_row(diff, g_hash_table_lookup(unmatched, site->key.id), site, tolerance);
		g_hash_table_remove(unmatched, site->key.id);
	}
	table_for_each(struct site, site, &iter, unmatched)
		add_row(diff, site, NULL, tolerance);
	g_array_sort(diff->rows, by_change);
	return diff;
}

void diff_destroy(struct diff *diff)
{
	if (!diff)
		return;
	g_array_unref(diff->rows);
	g_free(diff);
}
