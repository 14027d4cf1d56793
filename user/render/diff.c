#include "render/diff.h"

#include "base/duration.h"
#include "render/json/json.h"
#include "render/markdown.h"
#include "render/text_parts.h"
#include "trace/names.h"

#define ROWS_SHOWN 100
#define TITLE_COLUMN 8

static const char *const change_names[CHANGE_COUNT] = {
	[CHANGE_NEW] = "new",	[CHANGE_WORSE] = "worse", [CHANGE_BETTER] = "better",
	[CHANGE_GONE] = "gone", [CHANGE_SAME] = "same",
};

static const enum style change_styles[CHANGE_COUNT] = {
	[CHANGE_NEW] = STYLE_BAD,   [CHANGE_WORSE] = STYLE_BAD,	 [CHANGE_BETTER] = STYLE_GOOD,
	[CHANGE_GONE] = STYLE_GOOD, [CHANGE_SAME] = STYLE_PLAIN,
};

static char *headline(const struct diff *diff)
{
	const struct diff_row *total = &diff->total;
	GString *text = g_string_new(NULL);
	const char *separator = " Sites:";

	if (!diff->rows->len)
		return g_string_free(g_string_assign(text, "Neither trace has a pin."), false);
	g_string_printf(text, "Pinned time went from %s to %s for each second traced.",
			DURATION(harm_ns(total->before.pinned_ns_per_second)),
			DURATION(harm_ns(total->after.pinned_ns_per_second)));
	for (enum change change = 0; change < CHANGE_COUNT; change++) {
		if (diff->counts[change]) {
			g_string_append_printf(text, "%s %u %s", separator, diff->counts[change],
					       change_names[change]);
			separator = ",";
		}
	}
	return g_string_free(g_string_append_c(text, '.'), false);
}

static void add_caveats(GPtrArray *caveats, const char *side, const struct report *report)
{
	auto_ptr(verdict) verdict = verdict_create(report);

	if (verdict->severity == SEVERITY_UNKNOWN || verdict->severity == SEVERITY_HUNG)
		g_ptr_array_add(caveats, g_strdup_printf("%s: %s", side, verdict->headline));
	list_for_each(char, caveat, verdict->caveats)
		g_ptr_array_add(caveats, g_strdup_printf("%s: %s", side, caveat));
}

/* What could make a site seem to come or go when it did not. */
static GPtrArray *caveats_of(const struct diff *diff)
{
	GPtrArray *caveats = g_ptr_array_new_with_free_func(g_free);
	uint64_t before_ns = diff->before->threshold_ns, after_ns = diff->after->threshold_ns;

	if (before_ns != after_ns)
		g_ptr_array_add(
			caveats,
			g_strdup_printf("The thresholds differ, %s and %s; pass the higher as "
					"--min-duration to compare like with like.",
					DURATION(before_ns), DURATION(after_ns)));
	if (diff->before->saw_runtime != diff->after->saw_runtime)
		g_ptr_array_add(caveats,
				g_strdup("Only one of the traces saw a runtime with tasks."));
	add_caveats(caveats, "Before", diff->before);
	add_caveats(caveats, "After", diff->after);
	return caveats;
}

static char *describe_trace(const struct report *report)
{
	const struct process *chief = NULL;

	list_for_each(struct process, process, report->processes) {
		if (!chief || process->about.has_tasks > chief->about.has_tasks ||
		    process->pins > chief->pins)
			chief = process;
	}

	g_autofree char *name = chief ? describe_process(chief) : g_strdup("no process");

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

static void print_sides(struct page *page, unsigned indent, const char *before, const char *after)
{
	text_pad(page, indent);
	text_print(page, STYLE_DIM, "before");
	text_wrap(page, indent + 8, STYLE_PLAIN, "%s", before);
	text_pad(page, indent);
	text_print(page, STYLE_DIM, "after");
	text_wrap(page, indent + 8, STYLE_PLAIN, "%s", after);
}

void render_diff_text(FILE *file, const struct diff *diff)
{
	struct page page = page_on(file);
	g_autofree char *word = g_ascii_strup(change_names[diff->total.change], -1),
			*sentence = headline(diff);
	g_autofree char *first = describe_trace(diff->before),
			*second = describe_trace(diff->after);
	g_autoptr(GPtrArray) caveats = caveats_of(diff);

	text_print(&page, change_styles[diff->total.change], "%s:", word);
	text_wrap(&page, 2, STYLE_BOLD, "%s", sentence);
	print_sides(&page, 2, first, second);
	print_caveats(&page, caveats);
	for (unsigned i = 0; i < MIN(diff->rows->len, ROWS_SHOWN); i++) {
		const struct diff_row *row = &g_array_index(diff->rows, struct diff_row, i);
		g_autofree char *before = describe_side(&row->before),
				*after = describe_side(&row->after);

		text_end_line(&page);
		text_cell(&page, change_styles[row->change], TITLE_COLUMN,
			  change_names[row->change]);
		print_site_title(&page, row->site);
		print_sides(&page, TITLE_COLUMN, before, after);
	}
	if (diff->rows->len > ROWS_SHOWN)
		text_line(&page, STYLE_DIM, "... and %u more; --format json has all",
			  diff->rows->len - ROWS_SHOWN);
}

void render_diff_markdown(FILE *file, const struct diff *diff)
{
	g_autofree char *word = g_ascii_strup(change_names[diff->total.change], -1),
			*sentence = headline(diff);
	g_autofree char *first = describe_trace(diff->before),
			*second = describe_trace(diff->after);
	g_autoptr(GPtrArray) caveats = caveats_of(diff);

	fprintf(file, "**%s:** %s\n\n- **Before:** ", word, sentence);
	markdown_print(file, "%s", first);
	fputs("\n- **After:** ", file);
	markdown_print(file, "%s", second);
	fputc('\n', file);
	markdown_list(file, "**Caveat:** ", caveats);
	if (diff->rows->len)
		fputs("\n| change | where | reason | before | after | site |\n|---|---|---|---|---|---|\n",
		      file);
	for (unsigned i = 0; i < MIN(diff->rows->len, ROWS_SHOWN); i++) {
		const struct diff_row *row = &g_array_index(diff->rows, struct diff_row, i);
		g_autofree char *before = describe_side(&row->before),
				*after = describe_side(&row->after);
		g_autofree char *title = describe_site(row->site);

		fprintf(file, "| %s | ", change_names[row->change]);
		markdown_print(file, "%s", title);
		fprintf(file, " | %s | %s | %s | `%s` |\n", reason_names[row->site->key.reason],
			before, after, row->site->key.id);
	}
	if (diff->rows->len > ROWS_SHOWN)
		fprintf(file, "\nThere are %u more.\n", diff->rows->len - ROWS_SHOWN);
}

static json_t *side_json(const struct diff_side *side)
{
	return merge_json(durations_json(side->durations),
			  json_pack("{s:f, s:o}", "pins_per_second", side->pins_per_second,
				    "pinned_ns_per_second",
				    count_json(harm_ns(side->pinned_ns_per_second))));
}

static json_t *trace_json(const struct diff_side *side, const struct report *report)
{
	return merge_json(json_pack("{s:o}", "traced_ns", count_json(report->traced_ns)),
			  side_json(side));
}

void render_diff_json(FILE *file, const struct diff *diff)
{
	g_autofree char *sentence = headline(diff);
	g_autoptr(GPtrArray) caveats = caveats_of(diff);
	json_t *sites = json_array();

	array_for_each(struct diff_row, row, diff->rows) {
		json_t *site = merge_json(
			site_name_json(row->site),
			json_pack("{s:s, s:o, s:o}", "change", change_names[row->change], "before",
				  row->before.site ? side_json(&row->before) : json_null(), "after",
				  row->after.site ? side_json(&row->after) : json_null()));

		json_array_append_new(sites, site);
	}
	print_json(file,
		   json_pack("{s:s, s:s, s:o, s:o, s:o, s:o}", "change",
			     change_names[diff->total.change], "headline", sentence, "caveats",
			     sentences_json(caveats), "before",
			     trace_json(&diff->total.before, diff->before), "after",
			     trace_json(&diff->total.after, diff->after), "sites", sites),
		   true);
}
