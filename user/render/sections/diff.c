/* A comparison of two traces. */
#include "base/duration.h"
#include "render/sections/census.h"
#include "render/wording/describe.h"
#include "render/wording/findings.h"
#include "render/wording/results.h"
#include "render/wording/waits.h"
#include "trace/names.h"

#define SITES_SHOWN 100
#define WAITS_SHOWN 20
#define FINDINGS_SHOWN 3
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

/* NULL if the site's time has not been found among the waits. */
static char *describe_move(const struct move *move)
{
	g_autofree char *what = move->to ? describe_line_wait(move->to) : NULL;

	return what ? g_strdup_printf("%s a second more on %s%s",
				      DURATION(harm_ns(move->parked_ns)), what,
				      move->delay_ns ? "" : ", with no sign of the lock")
		    : NULL;
}

static enum style site_style(const struct diff *diff, const struct diff_row *change)
{
	return diff->moved && change->move.delay_ns ? STYLE_WARNING : change_styles[change->change];
}

static void add_change_entry(struct block *parent, const struct diff_row *change, enum style style)
{
	g_autofree char *before = describe_side(&change->before),
			*after = describe_side(&change->after);
	g_autofree char *move = describe_move(&change->move);
	struct block *entry = add_site_title(parent, change_names[change->change], change->site);

	entry->label_style = style;
	entry->margin = CHANGE_MARGIN;
	add_field(entry, "before", "%s", before);
	add_field(entry, "after", "%s", after);
	if (move)
		add_field(entry, "parked", "%s", move);
}

static void add_change_row(struct block *table, const struct diff_row *change, enum style style)
{
	g_autofree char *after = describe_side(&change->after),
			*move = describe_move(&change->move);
	struct block *row = add_row(table);

	add_cell(row, change_names[change->change])->style = style;
	add_cell(row, NULL)->text = describe_site(change->site);
	add_cell(row, reason_names[change->site->key.reason]);
	add_cell(row, NULL)->text = describe_side(&change->before);
	add_cell(row, NULL)->text = g_strconcat(after, move ? "; parked " : NULL, move, NULL);
	add_cell(row, change->site->key.id);
}

static void add_wait_row(struct block *table, const struct wait_row *change)
{
	const struct line_wait *line = change->heaviest;
	const struct frame *frame = line_wait_frame(line);
	struct block *row = add_row(table);

	add_cell(row, NULL)->text =
		frame ? describe_awaited(line->wait, line->part) : describe_line_wait(line);
	add_cell(row, wait_change_name(change))->style =
		change->delays ? change_styles[change->change] : STYLE_PLAIN;
	add_duration_cell(row, harm_ns(change->before.ns));
	add_duration_cell(row, harm_ns(change->after.ns));
	if (frame) {
		g_autofree char *where = describe_frame(frame);

		add_line(row, STYLE_CODE, "%s", where);
	}
}

/* A wait that delays is listed even if it is the same, once it is a tenth of all the delay. */
static bool is_worth_a_row(const struct diff *diff, const struct wait_row *row)
{
	return row->change != CHANGE_SAME ||
	       (row->delays && row->after.ns > diff->delay_after.ns / 10 &&
		row->after.ns > rate_margin(row->after, (struct rate){ 0 }));
}

static void add_wait_changes(struct block *parent, const struct diff *diff)
{
	static const struct column columns[] = {
		{ "waiting for", COLUMN_NAME, .width = 66 },
		{ "change", COLUMN_TEXT, .width = 7 },
		{ "before", COLUMN_NUMBER, .width = 10 },
		{ "after", COLUMN_NUMBER, .width = 10 },
		{ 0 },
	};
	struct block *section = add_section(parent, "waits", "Waits, for each second traced");
	struct block *table = NULL;
	unsigned count = 0;

	array_for_each(const struct wait_row, row, diff->waits->rows) {
		if (!is_worth_a_row(diff, row) || count++ >= WAITS_SHOWN)
			continue;
		table = table ?: add_table(section, columns);
		add_wait_row(table, row);
	}
	add_omitted(section, count, WAITS_SHOWN);
	if (!count)
		add_paragraph(section, STYLE_PLAIN,
			      "No %swait changed by more than the tolerance, or than chance.",
			      diff->moved ? "other " : "");
	if (diff->before->tasks->over_time || diff->after->tasks->over_time)
		add_paragraph(
			section, STYLE_DIM,
			"Sampled in %s before and %s after: these are estimates, summed over the tasks.",
			QUANTITY(diff->before->tasks->looks, "look"),
			COUNT(diff->after->tasks->looks));
}

/* One side of the summary. The pins have been counted, and a hang is a caveat. */
static void add_trace(struct block *parent, const char *label, const struct report *report)
{
	g_autofree char *trace = describe_trace(report);
	g_autoptr(GString) text = g_string_new(trace);
	unsigned count = 0;

	list_for_each(const struct finding, finding, report->findings) {
		if (finding->kind == FINDING_PINS || finding->severity == SEVERITY_HUNG ||
		    count++ >= FINDINGS_SHOWN)
			continue;

		g_autofree char *summary = finding_summary(finding, report);

		g_string_append_printf(text, "%s %s", count == 1 ? "." : "", summary);
	}
	add_field(parent, label, "%s", text->str);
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
	g_autoptr(GPtrArray) details = diff_details(diff), caveats = diff_caveats(diff);
	struct block *document = document_create();
	struct block *summary = add_section(document, "verdict", NULL);
	struct block *table = as_table && diff->rows->len ? add_table(document, columns) : NULL;

	add_headline(summary, change_names[diff->change], change_styles[diff->change], headline);
	list_for_each(char, detail, details)
		add_text(summary, BLOCK_ITEM, STYLE_PLAIN, "%s", detail);
	add_trace(summary, "before", diff->before);
	add_trace(summary, "after", diff->after);
	add_caveats(summary, caveats);
	for (unsigned i = 0; i < MIN(diff->rows->len, SITES_SHOWN); i++) {
		const struct diff_row *change = &g_array_index(diff->rows, struct diff_row, i);

		if (table)
			add_change_row(table, change, site_style(diff, change));
		else
			add_change_entry(document, change, site_style(diff, change));
	}
	if (diff->rows->len > SITES_SHOWN)
		add_paragraph(document, STYLE_DIM, "... and %u more; --format json has all",
			      diff->rows->len - SITES_SHOWN);
	if (diff->waits)
		add_wait_changes(document, diff);
	return document;
}
