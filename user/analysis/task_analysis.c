#include "analysis/task_analysis.h"

#include "analysis/task_table.h"

struct task_analysis {
	struct sink sink;
	struct task_totals totals;
	struct task_table *table;
	bool wanted;	  /* this session traced tasks */
	GHashTable *pids; /* its processes that have them */
	uint64_t now_ns;
};

/* Each task that a census finds waiting stands for as long a wait as the census covers. */
static void add_census(struct task_analysis *analysis, const struct census_event *census)
{
	struct task_report *report = &analysis->totals.report;
	g_autoptr(GPtrArray) waits = g_ptr_array_new();
	struct held_bytes all = { 0 };

	for (unsigned i = 0; i < census->count; i++) {
		const struct census_group *group = &census->groups[i];
		struct task_wait *wait =
			task_totals_wait(&analysis->totals, group->kind, group->name, true);

		g_ptr_array_add(waits, wait);
		wait->total_ns += group->tasks * census->covers_ns;
		task_totals_place(wait->places, task_totals_frame(&analysis->totals, group->stack),
				  census->covers_ns ? 0 : group->tasks,
				  group->tasks * census->covers_ns);
		wait->now.tasks += group->tasks;
		wait->now.stack += group->stack_bytes;
		wait->count = wait->peak_waiters = MAX(wait->peak_waiters, wait->now.tasks);
		update_peak_bytes(&wait->peak_bytes, &wait->now);
		all.tasks += group->tasks;
		all.stack += group->stack_bytes;
	}
	for (unsigned i = 0; i < waits->len; i++)
		((struct task_wait *)waits->pdata[i])->now = (struct held_bytes){ 0 };
	update_peak_bytes(&report->peak_bytes, &all);
	report->peak_in_flight = MAX(report->peak_in_flight, census->tasks);
	report->sampled = true;
	report->over_time |= census->covers_ns > 0;
	report->counted += census->tasks;
	report->examined += MIN(census->examined, census->tasks);
}

static void end_session(struct task_analysis *analysis)
{
	task_table_abandon(analysis->table, 0, analysis->now_ns);
	g_hash_table_remove_all(analysis->pids);
	analysis->now_ns = 0;
}

static bool has_tasks(const struct task_analysis *analysis, int pid)
{
	return g_hash_table_contains(analysis->pids, GINT_TO_POINTER(pid));
}

static void emit(struct sink *sink, const struct event *event)
{
	struct task_analysis *analysis = container_of(sink, struct task_analysis, sink);

	if (event->type == EVENT_SESSION) {
		end_session(analysis);
		analysis->wanted = event->session.tasks;
	}
	if (!analysis->wanted && event->type != EVENT_CENSUS)
		return;
	analysis->now_ns = MAX(analysis->now_ns, event->time_ns);
	if (event->type == EVENT_TASK) {
		task_table_add_step(analysis->table, event);
	} else if (event->type == EVENT_CENSUS && (event->census.covers_ns || !analysis->wanted)) {
		add_census(analysis, &event->census);
	} else if (event->type == EVENT_PROCESS && event->process.has_tasks) {
		g_hash_table_add(analysis->pids, GINT_TO_POINTER(event->process.pid));
	} else if (event->type == EVENT_PIN && has_tasks(analysis, event->pin.pid)) {
		task_table_add_pin(analysis->table, &event->pin);
	} else if (event->type == EVENT_CARRIER && has_tasks(analysis, event->carrier.pid)) {
		analysis->totals.report.short_pins_ns += event->carrier.short_ns;
	} else if (event->type == EVENT_EXIT && has_tasks(analysis, event->exited_pid)) {
		task_table_abandon(analysis->table, event->exited_pid, event->time_ns);
		g_hash_table_remove(analysis->pids, GINT_TO_POINTER(event->exited_pid));
	} else if (event->type == EVENT_LOSS && event->loss.task_events) {
		analysis->totals.report.lost_events += event->loss.task_events;
		task_table_abandon(analysis->table, 0, 0);
	}
}

struct task_analysis *task_analysis_create(void)
{
	struct task_analysis *analysis = g_new0(struct task_analysis, 1);

	analysis->sink.emit = emit;
	analysis->table = task_table_create(&analysis->totals);
	analysis->pids = g_hash_table_new(NULL, NULL);
	task_totals_init(&analysis->totals);
	return analysis;
}

void task_analysis_destroy(struct task_analysis *analysis)
{
	if (!analysis)
		return;
	task_table_destroy(analysis->table);
	g_hash_table_unref(analysis->pids);
	task_totals_clear(&analysis->totals);
	g_free(analysis);
}

struct sink *task_analysis_sink(struct task_analysis *analysis)
{
	return &analysis->sink;
}

const struct task_report *task_analysis_finish(struct task_analysis *analysis)
{
	const struct task_report *report = &analysis->totals.report;

	end_session(analysis);
	task_totals_sort(&analysis->totals);
	return report->traced || report->sampled || report->lost_events ? report : NULL;
}
