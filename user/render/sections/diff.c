/* A comparison of two traces. */
#include "base/duration.h"
#include "render/sections/sections.h"
#include "render/wording/describe.h"
#include "render/wording/results.h"
#include "trace/names.h"

#define ROWS_SHOWN 100
#define CHANGE_MARGIN 8

static const enum style change_styles[CHANGE_COUNT] = {
	[CHANGE_NEW] = STYLE_BAD,   [CHANGE_WORSE] = STYLE_BAD,	 [CHANGE_BETTER] = STYLE_GOOD,
	[CHANGE_GONE] = STYLE_GOOD, [CHANGE_SAME] = STYLE_PLAIN,
};

static char *describe_trace(const struct report *report)
{
	const struct process *busiest = NULL;

	list_for_each(struct process, process, report->processes) {
		if (!busiest || process->about.has_tasks > busiest->about.has_tasks ||
		    process->pins > busiest->pins)
			busiest = process;
	}

	g_autofree char *name = busiest ? describe_process(busiest) : g_strdup("no process");

	return g_strdup_printf("%s in %s of %s", QUANTITY(report->durations.count, "pin"),
			       DURATION(report->traced_ns), name);
}

static char *describe_side(const struct diff_side *side)
{
	if (!side->site)
		return g_strdup("no pins");
	return g_strdup_printf("%s pinned a second; %s, p99 %s, longest %s",
			       DURATION(harm_ns(side->pinned_ns_per_second)),
			       QUANTITY(side->durations->count, "pin"),
			       DURATION(distribution_percentile(side->durations, 99)),
			       DURATION(side->durations->max_ns));
}

/* Frees both texts. */
static void add_sides(struct block *parent, char *before, char *after)
{
	add_field(parent, "before", "%s", before);
	add_field(parent, "after", "%s", after);
	g_free(before);
	g_free(after);
}

static void add_change_entry(struct block *parent, const struct diff_row *change)
{
	struct block *entry = add_site_title(parent, change_names[change->change], change->site);

	entry->label_style = change_styles[change->change];
	entry->margin = CHANGE_MARGIN;
	add_sides(entry, describe_side(&change->before), describe_side(&change->after));
}

static void add_change_row(struct block *table, const struct diff_row *change)
{
	struct block *row = add_row(table);

	add_cell(row, change_names[change->change])->style = change_styles[change->change];
	add_cell(row, NULL)->text = describe_site(change->site);
	add_cell(row, reason_names[change->site->key.reason]);
	add_cell(row, NULL)->text = describe_side(&change->before);
	add_cell(row, NULL)->text = describe_side(&change->after);
	add_cell(row, change->site->key.id);
}

struct block *diff_document(const struct diff *diff, bool as_table)
{
	static const struct column columns[] = {
		{ "change", .type = COLUMN_TEXT },
		{ "where", .type = COLUMN_TEXT },
		{ "reason", .type = COLUMN_TEXT },
		{ "before", .type = COLUMN_TEXT },
		{ "after", .type = COLUMN_TEXT },
		{ "site", .type = COLUMN_TEXT },
		{ 0 },
	};
	g_autofree char *headline = diff_headline(diff);
	g_autoptr(GPtrArray) caveats = diff_caveats(diff);
	struct block *document = document_create();
	struct block *summary = add_section(document, "verdict", NULL);
	struct block *table = as_table && diff->rows->len ? add_table(document, columns) : NULL;

	add_headline(summary, change_names[diff->total.change], change_styles[diff->total.change],
		     headline);
	add_sides(summary, describe_trace(diff->before), describe_trace(diff->after));
	add_caveats(summary, caveats);
	for (unsigned i = 0; i < MIN(diff->rows->len, ROWS_SHOWN); i++) {
		const struct diff_row *change = &g_array_index(diff->rows, struct diff_row, i);

		if (table)
			add_change_row(table, change);
		else
			add_change_entry(document, change);
	}
	if (diff->rows->len > ROWS_SHOWN)
		add_paragraph(document, STYLE_DIM, "... and %u more; --format json has all",
			      diff->rows->len - ROWS_SHOWN);
	return document;
}
