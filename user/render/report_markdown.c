#include "base/duration.h"
#include "render/facts.h"
#include "render/markdown.h"
#include "render/tasks.h"
#include "render/text_parts.h"
#include "trace/names.h"

#define SITES_LISTED 50

static void list_facts(FILE *file, const GArray *facts)
{
	fputc('\n', file);
	array_for_each(struct fact, fact, facts) {
		fprintf(file, "- **%s:** ", fact->label);
		markdown_print(file, "%s", fact->text);
		fputc('\n', file);
	}
}

static void print_verdict_section(FILE *file, const struct report *report)
{
	auto_ptr(verdict) verdict = verdict_create(report);
	g_autofree char *word = g_ascii_strup(severity_names[verdict->severity], -1);

	fprintf(file, "**%s:** ", word);
	markdown_print(file, "%s", verdict->headline);
	fputs("\n\n", file);
	markdown_list(file, "", verdict->details);
	markdown_list(file, "**Caveat:** ", verdict->caveats);
}

static void list_sites(FILE *file, const struct report *report, unsigned from, unsigned to,
		       unsigned most)
{
	fputs("\n| rank | where | reason | pins | total | p50 | p99 | longest | all held | site |\n"
	      "|--:|---|---|--:|--:|--:|--:|--:|--:|---|\n",
	      file);
	for (unsigned i = from; i < MIN(to, from + most); i++) {
		const struct site *site = report->sites->pdata[i];
		const struct distribution *pins = &site->durations;
		g_autofree char *title = describe_site(site);

		fprintf(file, "| %u | ", i + 1);
		markdown_print(file, "%s", title);
		fprintf(file, " | %s | %s | %s | %s | %s | %s | %s | `%s` |\n",
			reason_names[site->key.reason], COUNT(pins->count),
			DURATION(pins->total_ns), DURATION(distribution_percentile(pins, 50)),
			DURATION(distribution_percentile(pins, 99)), DURATION(pins->max_ns),
			DURATION(harm_ns(site->harm.all_held_ns)), site->key.id);
	}
	if (to > from + most)
		fprintf(file, "\nThere are %s more.\n", COUNT(to - from - most));
}

static void print_section(FILE *file, const struct report *report, unsigned rank, bool full)
{
	const struct site *site = report->sites->pdata[rank - 1];
	g_autofree char *title = describe_site(site), *advice = site_advice(site);
	g_autoptr(GArray) facts = site_facts(site, report);
	struct scratch_page scratch;

	fprintf(file, "\n### %u. ", rank);
	markdown_print(file, "%s: %s", reason_names[site->key.reason], title);
	fputc('\n', file);
	list_facts(file, facts);
	print_stack(scratch_page_open(&scratch), 0, site->samples[0].stack, full);
	markdown_code(file, &scratch);
	fputs("\n**Advice:** ", file);
	markdown_print(file, "%s", advice);
	fputc('\n', file);
}

static void print_sites(FILE *file, const struct report *report,
			const struct report_options *options)
{
	struct site_group groups[SITE_GROUPS];

	group_sites(report, options, groups);
	for (const struct site_group *group = groups; group < groups + SITE_GROUPS; group++) {
		if (group->from == group->to)
			continue;
		fprintf(file, "\n## %s\n", group->title);
		list_sites(file, report, group->from, group->to,
			   MAX(SITES_LISTED, group->full_to - group->from));
		for (unsigned i = group->from; i < group->full_to; i++)
			print_section(file, report, i + 1, options->full_stacks);
	}
}

static void print_graphs(FILE *file, const struct report *report, bool full)
{
	g_autoptr(GPtrArray) processes = graphs_to_show(report);
	struct scratch_page scratch;

	list_for_each(struct process, process, processes) {
		g_autofree char *title = describe_graph(process),
				*passed = explain_passed_hang(process);

		fprintf(file, "\n## %s\n", title);
		if (passed) {
			fputc('\n', file);
			markdown_print(file, "%s", passed);
			fputc('\n', file);
		}
		print_graph(scratch_page_open(&scratch), &process->graph, process->diagnosis, full);
		markdown_code(file, &scratch);
	}
}

static void print_carriers(FILE *file, const struct report *report)
{
	g_autoptr(GPtrArray) carriers = most_pinned_carriers(report, CARRIERS_SHOWN);
	g_autofree char *footnote = describe_carrier_table(report);

	if (!carriers->len)
		return;
	fprintf(file,
		"\n## %s\n\n| tid | name | pins | pinned | running | idle | other |\n"
		"|--:|---|--:|--:|--:|--:|--:|\n",
		report->saw_runtime ? "Carriers" : "Threads");
	list_for_each(struct carrier, carrier, carriers) {
		const struct carrier_event *totals = &carrier->totals;

		fprintf(file, "| %d | ", totals->tid);
		markdown_print(file, "%s", totals->name ?: "?");
		fprintf(file, " | %s | %s (%s) | %s | %s | %s |\n", COUNT(carrier->pins),
			DURATION(totals->pinned_ns),
			PERCENT(totals->pinned_ns, carrier_total_ns(totals)),
			DURATION(totals->running_ns), DURATION(totals->idle_ns),
			DURATION(carrier_other_ns(totals)));
	}
	fprintf(file, "\n%s\n", footnote);
}

void render_report_markdown(FILE *file, const struct report *report,
			    const struct report_options *options)
{
	g_autoptr(GArray) recording = recording_facts(report);
	struct scratch_page scratch;

	print_verdict_section(file, report);
	print_sites(file, report, options);
	print_graphs(file, report, options->full_stacks);
	if (report->tasks)
		fputs("\n## The time of tasks\n", file);
	print_tasks(scratch_page_open(&scratch), report->tasks);
	markdown_code(file, &scratch);
	print_carriers(file, report);
	fputs("\n## Recording\n", file);
	list_facts(file, recording);
}
