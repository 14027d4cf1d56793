#include "render/facts.h"

#include "base/duration.h"
#include "render/text_parts.h"
#include "render/wording/describe.h"
#include "trace/names.h"

#define LOCKS_TOLD 4
#define SESSIONS_TOLD 8
#define PROCESSES_TOLD 8
#define NOTES_TOLD 20

static void clear_fact(void *fact)
{
	g_free(((struct fact *)fact)->text);
}

static GArray *facts_create(void)
{
	GArray *facts = g_array_new(false, false, sizeof(struct fact));

	g_array_set_clear_func(facts, clear_fact);
	return facts;
}

G_GNUC_PRINTF(3, 4) static void add_fact(GArray *facts, const char *label, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	struct fact fact = { label, g_strdup_vprintf(format, args) };
	va_end(args);
	g_array_append_val(facts, fact);
}

static void tell_durations(GArray *facts, const struct site *site, const struct report *report)
{
	const struct distribution *pins = &site->durations;
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "%s, %s%s", COUNT(pins->count), site->lower_bounds ? "at least " : "",
			DURATION(pins->total_ns));
	if (pins->count > 1)
		g_string_append(text, " in all");
	if (report->sites->len > 1)
		g_string_append_printf(text, " (%s)",
				       PERCENT(pins->total_ns, report->durations.total_ns));
	if (pins->count > 1)
		g_string_append_printf(text, "; p50 %s, p99 %s, longest %s",
				       DURATION(distribution_percentile(pins, 50)),
				       DURATION(distribution_percentile(pins, 99)),
				       DURATION(pins->max_ns));
	if (site->ongoing)
		g_string_append_printf(text, "; %s unfinished", COUNT(site->ongoing));
	add_fact(facts, "pins", "%s", text->str);
}

static void tell_cause(GArray *facts, const struct site *site)
{
	const struct pin *pin = &site->samples[0];
	enum operation operation = site_operation(site);
	const char *name = operation_names[operation];
	const char *call = pin->operation == operation ? pin->syscall : NULL;
	const char *meaning = describe_reason(site->key.reason);

	if (operation == OPERATION_CPU || operation == OPERATION_UNKNOWN)
		add_fact(facts, "why", "the task %s", meaning);
	else if (call && !g_str_equal(call, name))
		add_fact(facts, "why", "the task %s (%s, in %s)", meaning, name, call);
	else
		add_fact(facts, "why", "the task %s (%s)", meaning, name);
}

static void tell_lock(GArray *facts, const struct stack *stack, const struct held_lock *lock)
{
	const struct frame *taker = lock->taken_at ?: stack_lock_holder(stack, lock);
	g_autoptr(GString) text = g_string_new(lock->name ?: "one without a name");

	if (taker) {
		g_autofree char *frame = describe_frame(taker);

		g_string_append_printf(text, ", taken by %s", frame);
		if (taker->module && taker->line)
			g_string_append_printf(text, " in %s", taker->module);
		if (taker->origin != ORIGIN_APP)
			g_string_append_printf(text, ", which is %s code",
					       origin_names[taker->origin]);
	}
	add_fact(facts, "lock", "%s", text->str);
}

static void tell_harm(GArray *facts, const struct harm *harm)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (harm_ns(harm->all_held_ns))
		g_string_printf(text, "no carrier left for %s",
				DURATION(harm_ns(harm->all_held_ns)));
	if (harm->peak_queued)
		g_string_append_printf(text, "%sthe queue peaked at %s, for %s of waiting in all",
				       text->len ? "; " : "", QUANTITY(harm->peak_queued, "task"),
				       DURATION(harm_ns(harm->queued_ns)));
	if (text->len)
		add_fact(facts, "harm", "%s", text->str);
}

static void tell_sample(GArray *facts, const struct pin *pin, uint64_t wall_ns)
{
	g_autofree char *who = describe_task_ref(&pin->who), *duration = describe_duration(pin);
	bool on_carrier = task_ref_is_task(&pin->who) && pin->who.thread_name;

	add_fact(facts, "sample", "%s%s%s: %s at %s", who, on_carrier ? " on " : "",
		 on_carrier ? pin->who.thread_name : "", duration, CLOCK(wall_ns + pin->start_ns));
}

GArray *site_facts(const struct site *site, const struct report *report)
{
	const struct stack *stack = site->samples[0].stack;
	g_autofree char *wait = describe_lock_wait(&site->samples[0].waiting_for);
	GArray *facts = facts_create();

	tell_durations(facts, site, report);
	tell_cause(facts, site);
	for (unsigned i = 0; i < MIN(stack->lock_count, LOCKS_TOLD); i++)
		tell_lock(facts, stack, &stack->locks[stack->lock_count - 1 - i]);
	if (wait)
		add_fact(facts, "wait", "%s (as the longest pin began)", wait);
	tell_harm(facts, &site->harm);
	for (unsigned i = 0; i < site->sample_count; i++)
		tell_sample(facts, &site->samples[i], site->sample_sessions[i]->about.wall_ns);
	return facts;
}

static void tell_session(GArray *facts, const struct session *session)
{
	const struct session_event *about = &session->about;
	g_autoptr(GDateTime) start = g_date_time_new_from_unix_local(
		(gint64)((about->wall_ns + session->start_ns) / SECOND));
	g_autofree char *date = g_date_time_format(start, "%F %T %Z");
	g_autoptr(GString) options = g_string_new(NULL);

	add_fact(facts, "traced", "%s from %s on %s, kernel %s%s",
		 DURATION(session->end_ns - session->start_ns), date, about->host ?: "?",
		 about->kernel ?: "?", session->ended ? "" : "; it has no end");
	g_string_printf(options, "pinsnoop %s, %s, pins from %s", about->version ?: "?",
			about->sampling_ns ? "sampled through /proc" : "with the probes",
			DURATION(about->threshold_ns));
	if (about->cpu_threshold_ns)
		g_string_append_printf(options, ", CPU pins from %s",
				       DURATION(about->cpu_threshold_ns));
	add_fact(facts, "options", "%s%s%s", options->str, about->tasks ? ", tasks" : "",
		 about->mutexes ? ", mutexes" : "");
	if (about->command)
		add_fact(facts, "command", "%s", about->command);
}

static void tell_process(GArray *facts, const struct process *process)
{
	g_autofree char *name = describe_process(process);
	g_autofree char *command = text_fit(process->about.command, 2 * TEXT_COLUMNS);

	add_fact(facts, "process", "%s%s%s", name, process->about.command ? ": " : "",
		 process->about.command ? command : "");
	if (process->about.build)
		add_fact(facts, "runtime", "%s", process->about.build);
}

GArray *recording_facts(const struct report *report)
{
	const struct loss_event *lost = &report->lost;
	GArray *facts = facts_create();
	unsigned told = 0;

	list_for_each(struct process, process, report->processes) {
		if ((process->about.has_tasks || !report->saw_runtime) && told < PROCESSES_TOLD) {
			tell_process(facts, process);
			told++;
		}
	}
	if (report->processes->len > told)
		add_fact(facts, "process", "and %u more", report->processes->len - told);
	for (unsigned i = 0; i < MIN(report->sessions->len, SESSIONS_TOLD); i++)
		tell_session(facts, report->sessions->pdata[i]);
	if (report->sessions->len > SESSIONS_TOLD)
		add_fact(facts, "traced", "and %u more", report->sessions->len - SESSIONS_TOLD);
	if (lost->pins || lost->threads || lost->task_events || report->shed_stacks)
		add_fact(facts, "lost", "%s, %s, %s; %s shed", QUANTITY(lost->pins, "pin"),
			 QUANTITY(lost->threads, "thread"),
			 QUANTITY(lost->task_events, "task event"),
			 QUANTITY(report->shed_stacks, "stack"));
	else
		add_fact(facts, "lost", "nothing");
	for (unsigned i = 0; i < MIN(report->notes->len, NOTES_TOLD); i++)
		add_fact(facts, "note", "%s", g_array_index(report->notes, struct note, i).text);
	if (report->notes->len > NOTES_TOLD)
		add_fact(facts, "note", "and %u more", report->notes->len - NOTES_TOLD);
	return facts;
}

GPtrArray *graphs_to_show(const struct report *report)
{
	GPtrArray *shown = g_ptr_array_new();

	for (int hang = HANG_DEADLOCK; hang >= HANG_NONE; hang--) {
		list_for_each(struct process, process, report->processes) {
			if ((int)process->hang == hang && graph_has_waits(&process->graph) &&
			    shown->len < GRAPHS_SHOWN)
				g_ptr_array_add(shown, process);
		}
	}
	return shown;
}

char *describe_graph(const struct process *process)
{
	return g_strdup_printf("Who waits for whom in process %d, at %s", process->about.pid,
			       CLOCK(process->session->about.wall_ns + process->graph_ns));
}

char *explain_passed_hang(const struct process *process)
{
	g_autofree char *hang =
		process->hung ? NULL : explain_hang(&process->graph, process->diagnosis);

	return hang ? g_strconcat(hang, " These pins did end later.", NULL) : NULL;
}

static bool has_cpu_pins(const struct report *report)
{
	list_for_each(struct site, site, report->sites) {
		if (site->key.reason == REASON_CPU)
			return true;
	}
	return false;
}

char *describe_carrier_table(const struct report *report)
{
	const struct carrier_event *totals = &report->carrier_totals;
	GString *text = g_string_new(NULL);

	if (report->carriers->len > CARRIERS_SHOWN)
		g_string_printf(text, "These are the %d most pinned of %s. ", CARRIERS_SHOWN,
				COUNT(report->carriers->len));
	if (totals->short_count)
		g_string_append_printf(text, "Pinned includes %s in %s under the threshold. ",
				       DURATION(totals->short_ns),
				       QUANTITY(totals->short_count, "block"));
	if (has_cpu_pins(report))
		g_string_append(text, "CPU pins count as running. ");
	g_string_append(text, "Other is time preempted, paused or unseen.");
	return g_string_free(text, false);
}

void group_sites(const struct report *report, const struct report_options *options,
		 struct site_group groups[SITE_GROUPS])
{
	unsigned all = report->sites->len, recurring = all - report->startup_sites;
	unsigned top = options->top ?: all;
	/* Start-up sites that follow recurring ones are only listed, unless all are asked for. */
	unsigned startup_full_to = options->top && recurring ? recurring : MIN(all, top);

	groups[0] = (struct site_group){ "Sites, worst first", 0, MIN(recurring, top), recurring };
	groups[1] = (struct site_group){ "Start-up pins, which did not recur", recurring,
					 startup_full_to, all };
}
