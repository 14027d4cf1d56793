#include "analysis/carriers.h"
#include "base/duration.h"
#include "render/report.h"
#include "render/tasks.h"
#include "render/text_parts.h"
#include "trace/names.h"

#define NAME_COLUMNS 24

static const struct pin *pin_on(const struct report *report, const struct process *process, int tid)
{
	list_for_each(struct carrier, carrier, report->carriers) {
		if (carrier->process == process && carrier->totals.tid == tid)
			return carrier->pin;
	}
	return NULL;
}

static void print_summary(struct page *page, const struct process *process)
{
	const struct carrier_states count = carrier_states_of(process);
	unsigned pinned = count.by_activity[ACTIVITY_PINNED];
	int64_t queued = process->scheduler.queued;
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "%u of %s pinned, %u running, %u idle", pinned,
			QUANTITY(count.count, process->about.has_tasks ? "carrier" : "thread"),
			count.by_activity[ACTIVITY_RUNNING], count.by_activity[ACTIVITY_IDLE]);
	if (queued >= 0)
		g_string_append_printf(text, "; %s queued for a carrier",
				       QUANTITY(queued, "runnable task"));
	if (process->hang != HANG_NONE)
		text_print(page, STYLE_BAD, "HUNG:");
	else
		text_print(page, pinned ? STYLE_WARNING : STYLE_GOOD,
			   pinned ? "PINNED:" : "CLEAR:");
	text_wrap(page, 2, STYLE_BOLD, "%s.", text->str);
	if (count.unused)
		text_wrap(page, 2, STYLE_PLAIN, "That leaves out %s: spare, and not in use.",
			  QUANTITY(count.unused, "idle carrier"));
}

static void print_carrier(struct page *page, const struct waiter *waiter, const struct pin *pin)
{
	const struct task_ref *who = &waiter->who;
	g_autofree char *task = describe_task_ref(who);

	text_print(page, STYLE_PLAIN, "  %7d  ", who->tid);
	text_cell(page, STYLE_PLAIN, NAME_COLUMNS, who->thread_name);
	text_print(page, waiter->activity == ACTIVITY_PINNED ? STYLE_WARNING : STYLE_PLAIN, "  %s",
		   activity_names[waiter->activity]);
	if (task_ref_is_task(who))
		text_print(page, STYLE_PLAIN, "%s%s",
			   waiter->activity == ACTIVITY_PINNED ? " by " : " ", task);
	if (pin) {
		text_print(page, STYLE_CODE, "  reason:%s", reason_names[pin->reason]);
		if (pin->duration_ns + pin->earlier_ns >= MILLISECOND)
			text_print(page, STYLE_PLAIN, "  >%s",
				   DURATION(pin->duration_ns + pin->earlier_ns));
	}
	text_end_line(page);
}

static void print_advice(struct page *page, const struct report *report,
			 const struct process *process)
{
	uint32_t advised = 0;

	list_for_each(struct site, site, report->sites) {
		if (site->process != process || advised & 1U << site->key.reason)
			continue;

		g_autofree char *advice = site_advice(site);

		if (!advised)
			text_heading(page, "Advice");
		advised |= 1U << site->key.reason;
		text_print(page, STYLE_CODE, "  %s:", reason_names[site->key.reason]);
		text_wrap(page, 4, STYLE_PLAIN, "%s", advice);
	}
}

static void print_process(struct page *page, const struct report *report,
			  const struct process *process, bool full)
{
	const struct graph_event *graph = &process->graph;
	g_autofree char *name = describe_process(process);
	g_autofree char *hang = explain_hang(graph, process->diagnosis);
	bool any_pinned = false;

	if (process->about.runtime)
		print_summary(page, process);
	if (hang)
		text_wrap(page, 2, STYLE_PLAIN, "%s", hang);
	text_wrap(page, 2, STYLE_PLAIN, "Process %s at %s.", name,
		  CLOCK(process->session->about.wall_ns + process->graph_ns));
	if (process->about.scope)
		text_wrap(page, 2, STYLE_WARNING, "%s", process->about.scope);
	if (graph->count)
		text_heading(page, process->about.has_tasks ? "Carriers" : "Threads");
	for (unsigned i = 0; i < graph->count; i++) {
		const struct waiter *waiter = &graph->waiters[i];

		any_pinned |= waiter->activity == ACTIVITY_PINNED;
		if (waiter_is_carrier(waiter, process))
			print_carrier(page, waiter, pin_on(report, process, waiter->who.tid));
	}
	if (any_pinned || graph_has_waits(graph)) {
		text_heading(page, "Who waits for whom");
		text_end_line(page);
		print_graph(page, graph, process->diagnosis, full);
	}
	print_advice(page, report, process);
}

void render_snapshot_text(FILE *file, const struct report *report,
			  const struct report_options *options)
{
	struct page page = page_on(file);

	list_for_each(struct process, process, report->processes) {
		if (process->index)
			text_end_line(&page);
		print_process(&page, report, process, options->full_stacks);
	}
	print_tasks(&page, report->tasks);
	array_for_each(struct note, note, report->notes) {
		text_end_line(&page);
		text_wrap(&page, 0, STYLE_WARNING, "%s", note->text);
	}
}
