#include "base/duration.h"
#include "render/facts.h"
#include "render/report.h"
#include "render/tasks.h"
#include "render/text_parts.h"
#include "trace/names.h"

#define SITES_LISTED 30 /* one line each, after those shown in full */

/* In a narrow column, the function says more than its file does. */
static char *name_site(const struct site *site)
{
	const struct frame *frame = site->key.frame;

	return frame && frame->function ? g_strdup(frame->function) : describe_site(site);
}

static void list_sites(struct page *page, const struct report *report, unsigned from, unsigned to)
{
	text_end_line(page);
	text_line(page, STYLE_DIM, "    %9s %10s %10s  %-16s  %-8s  %s", "pins", "total", "longest",
		  "reason", "site", "where");
	for (unsigned i = from; i < MIN(to, from + SITES_LISTED); i++) {
		const struct site *site = report->sites->pdata[i];
		g_autofree char *title = name_site(site);

		text_print(page, STYLE_PLAIN, "%2u. %9s %10s %10s  %-16s  %s  ", i + 1,
			   COUNT(site->durations.count), DURATION(site->durations.total_ns),
			   DURATION(site->durations.max_ns), reason_names[site->key.reason],
			   site->key.id);

		g_autofree char *fitted = text_fit(title, TEXT_COLUMNS - MIN(page->column, 80));

		text_line(page, STYLE_PLAIN, "%s", fitted);
	}
	if (to > from + SITES_LISTED)
		text_print(page, STYLE_DIM, "    ... and %s more.",
			   COUNT(to - from - SITES_LISTED));
	text_wrap(page, 4, STYLE_DIM, "--site ID shows one in full, and --top 0 all of them.");
}

static void print_sites(struct page *page, const struct report *report,
			const struct report_options *options)
{
	g_autoptr(GHashTable) advised =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct site_group groups[SITE_GROUPS];

	group_sites(report, options, groups);
	for (const struct site_group *group = groups; group < groups + SITE_GROUPS; group++) {
		if (group->from < group->to)
			text_heading(page, group->title);
		for (unsigned i = group->from; i < group->full_to; i++)
			print_site(page, report, report->sites->pdata[i], i + 1,
				   options->full_stacks, advised);
		if (group->full_to < group->to)
			list_sites(page, report, group->full_to, group->to);
	}
}

static void print_graphs(struct page *page, const struct report *report, bool full)
{
	g_autoptr(GPtrArray) processes = graphs_to_show(report);

	list_for_each(struct process, process, processes) {
		g_autofree char *title = describe_graph(process);
		g_autofree char *passed = explain_passed_hang(process);

		text_heading(page, title);
		if (passed)
			text_wrap(page, 2, STYLE_WARNING, "%s", passed);
		text_end_line(page);
		print_graph(page, &process->graph, process->diagnosis, full);
	}
}

static void print_share(struct page *page, enum style style, uint64_t ns, uint64_t total_ns)
{
	text_print(page, style, " %9s", DURATION(ns));
	text_print(page, STYLE_DIM, " %5s", PERCENT(ns, total_ns));
}

static void print_carriers(struct page *page, const struct report *report)
{
	g_autoptr(GPtrArray) carriers = most_pinned_carriers(report, CARRIERS_SHOWN);
	g_autofree char *footnote = describe_carrier_table(report);

	if (!carriers->len)
		return;
	text_heading(page, report->saw_runtime ? "Carriers" : "Threads");
	text_line(page, STYLE_DIM, "  %7s  %-23s %7s %9s %15s %15s %15s", "tid", "name", "pins",
		  "pinned", "running", "idle", "other");
	list_for_each(struct carrier, carrier, carriers) {
		const struct carrier_event *totals = &carrier->totals;
		uint64_t total_ns = carrier_total_ns(totals);

		text_print(page, STYLE_PLAIN, "  %7d  ", totals->tid);
		text_cell(page, STYLE_PLAIN, 23, totals->name);
		text_print(page, STYLE_PLAIN, " %7s", COUNT(carrier->pins));
		print_share(page, carrier->pins ? STYLE_WARNING : STYLE_PLAIN, totals->pinned_ns,
			    total_ns);
		print_share(page, STYLE_PLAIN, totals->running_ns, total_ns);
		print_share(page, STYLE_PLAIN, totals->idle_ns, total_ns);
		text_line(page, STYLE_PLAIN, " %9s", DURATION(carrier_other_ns(totals)));
	}
	text_wrap(page, 2, STYLE_DIM, "%s", footnote);
}

void render_report_text(FILE *file, const struct report *report,
			const struct report_options *options)
{
	struct page page = page_on(file);
	auto_ptr(verdict) verdict = verdict_create(report);
	g_autoptr(GArray) recording = recording_facts(report);

	print_verdict(&page, verdict);
	if (verdict->severity == SEVERITY_HUNG)
		print_graphs(&page, report, options->full_stacks);
	print_sites(&page, report, options);
	if (verdict->severity != SEVERITY_HUNG)
		print_graphs(&page, report, options->full_stacks);
	print_tasks(&page, report->tasks);
	print_carriers(&page, report);
	text_heading(&page, "Recording");
	print_facts(&page, 2, recording);
}
