#include "render/screen_detail.h"

#include "base/duration.h"
#include "render/sheet.h"
#include "render/text_parts.h"
#include "render/wording/describe.h"
#include "trace/names.h"

#define INDENT 2

static void print_pin(struct page *page, const struct pin *pin, bool full_stack)
{
	g_autofree char *who = describe_task_ref(&pin->who);
	g_autofree char *wait = describe_lock_wait(&pin->waiting_for);

	text_line(page, STYLE_PLAIN, "%s%s, %s (%s)",
		  pin->began_earlier || pin->sampled ? "at least " : "", DURATION(pin->duration_ns),
		  who, operation_names[pin->operation]);
	if (wait)
		text_line(page, STYLE_PLAIN, "It %s", wait);
	print_stack(page, INDENT, pin->stack, full_stack);
}

char *detail_of_site(const struct site *site, bool full_stack)
{
	struct sheet sheet;
	struct page *page = sheet_open(&sheet);
	g_autofree char *title = describe_site(site), *advice = site_advice(site);

	text_line(page, STYLE_PLAIN, "%s", title);
	text_line(page, STYLE_PLAIN, "%s: the task %s. Site %s, %s, %s in all.",
		  reason_names[site->key.reason], describe_reason(site->key.reason), site->key.id,
		  QUANTITY(site->durations.count, "pin"), DURATION(site->durations.total_ns));
	text_end_line(page);
	text_print(page, STYLE_PLAIN, "Longest pin: ");
	print_pin(page, &site->samples[0], full_stack);
	text_end_line(page);
	text_line(page, STYLE_PLAIN, "%s", advice);
	return sheet_close(&sheet);
}

char *detail_of_carrier(const struct carrier *carrier, bool full_stack)
{
	struct sheet sheet;
	struct page *page = sheet_open(&sheet);
	const struct carrier_event *totals = &carrier->totals;

	text_line(page, STYLE_PLAIN, "%s (thread %d)", totals->name ?: "?", totals->tid);
	text_line(page, STYLE_PLAIN, "So far %s; pinned %s, running %s, idle %s.",
		  QUANTITY(carrier->pins, "pin"), DURATION(totals->pinned_ns),
		  DURATION(totals->running_ns), DURATION(totals->idle_ns));
	text_end_line(page);
	if (carrier->pin) {
		text_print(page, STYLE_PLAIN,
			   "Held now, reason %s: ", reason_names[carrier->pin->reason]);
		print_pin(page, carrier->pin, full_stack);
	} else {
		text_line(page, STYLE_PLAIN, "No long pin holds it now.");
	}
	return sheet_close(&sheet);
}

char *detail_of_graphs(const struct report *report, bool full_stacks)
{
	struct sheet sheet;
	struct page *page = sheet_open(&sheet);
	bool any = false;

	text_line(page, STYLE_PLAIN, "Who waits for whom");
	list_for_each(struct process, process, report->processes) {
		if (process->graph.count == 0)
			continue;

		g_autofree char *hang = explain_hang(&process->graph, process->diagnosis);

		text_line(page, STYLE_PLAIN, "Process %d, %s after tracing began. %s",
			  process->about.pid, DURATION(process->graph_ns), hang ?: "");
		text_end_line(page);
		print_graph(page, &process->graph, process->diagnosis, full_stacks);
		any = true;
	}
	if (!any)
		text_line(page, STYLE_PLAIN, "No pin has lasted long enough to look into.");
	return sheet_close(&sheet);
}
