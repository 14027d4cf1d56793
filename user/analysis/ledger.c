#include "analysis/ledger.h"

#include "analysis/lives.h"

struct ledger {
	struct sink sink;
	struct tally tally;
	struct lives *lives;
	bool wanted;	  /* this session traced tasks */
	GHashTable *pids; /* its processes that have them */
	uint64_t now_ns;
};

/* Each task that a census finds waiting stands for as long a wait as the census covers. */
static void add_census(struct ledger *ledger, const struct census_event *census)
{
	struct task_report *report = &ledger->tally.report;
	g_autoptr(GPtrArray) waits = g_ptr_array_new();
	struct held_bytes all = { 0 };

	for (unsigned i = 0; i < census->count; i++) {
		const struct census_group *group = &census->groups[i];
		struct task_wait *wait = tally_wait(&ledger->tally, group->kind, group->name, true);

		g_ptr_array_add(waits, wait);
		wait->total_ns += group->tasks * census->covers_ns;
		tally_place(wait->places, telling_frame(group->stack),
			    census->covers_ns ? 0 : group->tasks, group->tasks * census->covers_ns);
		wait->now.tasks += group->tasks;
		wait->now.stack += group->stack_bytes;
		wait->count = wait->peak_waiters = MAX(wait->peak_waiters, wait->now.tasks);
		keep_peak_bytes(&wait->peak_bytes, &wait->now);
		all.tasks += group->tasks;
		all.stack += group->stack_bytes;
	}
	for (unsigned i = 0; i < waits->len; i++)
		((struct task_wait *)waits->pdata[i])->now = (struct held_bytes){ 0 };
	keep_peak_bytes(&report->peak_bytes, &all);
	report->peak_in_flight = MAX(report->peak_in_flight, census->tasks);
	report->sampled = true;
	report->over_time |= census->covers_ns > 0;
	report->counted += census->tasks;
	report->examined += MIN(census->examined, census->tasks);
}

static void end_session(struct ledger *ledger)
{
	lives_abandon(ledger->lives, 0, ledger->now_ns);
	g_hash_table_remove_all(ledger->pids);
	ledger->now_ns = 0;
}

static bool has_tasks(const struct ledger *ledger, int pid)
{
	return g_hash_table_contains(ledger->pids, GINT_TO_POINTER(pid));
}

static void emit(struct sink *sink, const struct event *event)
{
	struct ledger *ledger = container_of(sink, struct ledger, sink);

	if (event->type == EVENT_SESSION) {
		end_session(ledger);
		ledger->wanted = event->session.tasks;
	}
	if (!ledger->wanted && event->type != EVENT_CENSUS)
		return;
	ledger->now_ns = MAX(ledger->now_ns, event->time_ns);
	if (event->type == EVENT_TASK) {
		lives_add_step(ledger->lives, event);
	} else if (event->type == EVENT_CENSUS) {
		add_census(ledger, &event->census);
	} else if (event->type == EVENT_PROCESS && event->process.has_tasks) {
		g_hash_table_add(ledger->pids, GINT_TO_POINTER(event->process.pid));
	} else if (event->type == EVENT_PIN && has_tasks(ledger, event->pin.pid)) {
		lives_add_pin(ledger->lives, &event->pin);
	} else if (event->type == EVENT_CARRIER && has_tasks(ledger, event->carrier.pid)) {
		ledger->tally.report.short_pins_ns += event->carrier.short_ns;
	} else if (event->type == EVENT_EXIT && has_tasks(ledger, event->exited_pid)) {
		lives_abandon(ledger->lives, event->exited_pid, event->time_ns);
	} else if (event->type == EVENT_LOSS && event->loss.task_events) {
		ledger->tally.report.lost_events += event->loss.task_events;
		lives_abandon(ledger->lives, 0, 0);
	}
}

struct ledger *ledger_create(void)
{
	struct ledger *ledger = g_new0(struct ledger, 1);

	ledger->sink.emit = emit;
	ledger->lives = lives_create(&ledger->tally);
	ledger->pids = g_hash_table_new(NULL, NULL);
	tally_init(&ledger->tally);
	return ledger;
}

void ledger_destroy(struct ledger *ledger)
{
	if (!ledger)
		return;
	lives_destroy(ledger->lives);
	g_hash_table_unref(ledger->pids);
	tally_clear(&ledger->tally);
	g_free(ledger);
}

struct sink *ledger_sink(struct ledger *ledger)
{
	return &ledger->sink;
}

const struct task_report *ledger_finish(struct ledger *ledger)
{
	const struct task_report *report = &ledger->tally.report;

	end_session(ledger);
	tally_sort(&ledger->tally);
	return report->traced || report->sampled || report->lost_events ? report : NULL;
}
