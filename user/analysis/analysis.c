#include "analysis/analysis.h"

#include <string.h>

#include "analysis/ledger.h"
#include "analysis/sites.h"
#include "analysis/sweep.h"
#include "base/duration.h"

/* A pin's first event comes within half a second of its start; this leaves room for a slow one. */
#define SETTLE_LAG_NS (2 * SECOND)
#define BATCH_LEAST 16384 /* holds that wait for a sweep */
#define BATCH_MOST (1 << 19)
#define NOTES_MAX 1000
#define ENTRY_BYTES 1024 /* about what a process's tables take up */

struct session_state {
	struct session session;
	struct event *about;
};

struct process_state {
	struct process process;
	struct event *about, *graph;
	GHashTable *carriers; /* by tid */
	struct sweep *sweep;
	bool has_scheduler;
	unsigned capacity;
};

struct carrier_state {
	struct carrier carrier;
	struct event *pin;
	uint64_t held_until_ns;
};

struct analysis {
	struct sink sink;
	struct report report;
	struct observer *observer;
	struct allowance allowance;
	struct sites *sites;
	struct ledger *ledger;
	GStringChunk *names;
	struct session *session; /* the current one, if any */
	GHashTable *processes;	 /* of that session, by pid */
	struct process_state *last_process;
	uint64_t latest_hold_ns;
	size_t unsettled, batch;
};

static void settle(struct analysis *analysis, uint64_t until_ns)
{
	GHashTableIter iter;

	analysis->unsettled = 0;
	table_for_each(struct process_state, state, &iter, analysis->processes)
		analysis->unsettled += sweep_advance(state->sweep, until_ns);
}

static void settle_behind(struct analysis *analysis, uint64_t time_ns)
{
	settle(analysis, MAX(time_ns, SETTLE_LAG_NS) - SETTLE_LAG_NS);
}

/* Goes by the pins' own times, as a recorder that fell behind delivers old ones. */
static void count_unsettled(struct analysis *analysis, uint64_t time_ns)
{
	analysis->latest_hold_ns = MAX(analysis->latest_hold_ns, time_ns);
	if (++analysis->unsettled < analysis->batch)
		return;
	settle_behind(analysis, time_ns);
	if (analysis->unsettled > BATCH_MOST)
		settle(analysis, analysis->latest_hold_ns + 1);
	analysis->batch = MAX(BATCH_LEAST, 2 * analysis->unsettled);
}

static void stamp_processes(struct analysis *analysis)
{
	GHashTableIter iter;

	table_for_each(struct process_state, state, &iter, analysis->processes) {
		if (!state->process.exited)
			state->process.end_ns = analysis->session->end_ns;
	}
}

static void close_session(struct analysis *analysis)
{
	if (!analysis->session)
		return;
	settle(analysis, analysis->session->end_ns);
	stamp_processes(analysis);
	analysis->report.cut_short |= !analysis->session->ended;
	g_hash_table_remove_all(analysis->processes);
	analysis->session = NULL;
	analysis->last_process = NULL;
	analysis->latest_hold_ns = 0;
}

static void open_session(struct analysis *analysis, const struct event *event)
{
	struct event *about = NULL;

	close_session(analysis);
	if (!keep_event(&analysis->allowance, &about, event))
		return;

	struct session_state *state = g_new0(struct session_state, 1);

	state->about = about;
	state->session.about = about->session;
	state->session.start_ns = state->session.end_ns = event->time_ns;
	analysis->session = &state->session;
	analysis->report.sampled |= event->session.sampling_ns != 0;
	analysis->report.sampling_ns =
		MAX(analysis->report.sampling_ns, event->session.sampling_ns);
	analysis->report.threshold_ns =
		MAX(analysis->report.threshold_ns, event->session.threshold_ns);
	g_ptr_array_add(analysis->report.sessions, state);
}

static struct process_state *add_process(struct analysis *analysis, int pid)
{
	if (!allowance_take(&analysis->allowance, sizeof(struct process_state) + ENTRY_BYTES))
		return NULL;

	struct process_state *state = g_new0(struct process_state, 1);

	state->process = (struct process){
		.index = analysis->report.processes->len,
		.session = analysis->session,
		.about.pid = pid,
		.start_ns = analysis->session->end_ns,
		.scheduler = { .pid = pid, .queued = -1 },
	};
	state->carriers = g_hash_table_new(NULL, NULL);
	state->sweep = sweep_create(&state->process, &analysis->observer);
	g_ptr_array_add(analysis->report.processes, state);
	g_hash_table_insert(analysis->processes, GINT_TO_POINTER(pid), state);
	return analysis->last_process = state;
}

static struct process_state *find_process(struct analysis *analysis, int pid)
{
	if (!analysis->last_process || analysis->last_process->process.about.pid != pid)
		analysis->last_process =
			g_hash_table_lookup(analysis->processes, GINT_TO_POINTER(pid));
	return analysis->last_process ?: add_process(analysis, pid);
}

/* Until the scheduler speaks, counts every carrier ever seen: too many can only hide harm. */
static void update_level(struct analysis *analysis, struct process_state *state, uint64_t time_ns)
{
	struct process *process = &state->process;
	unsigned seen = MAX(process->about.carriers, g_hash_table_size(state->carriers));

	if (state->has_scheduler)
		state->capacity = scheduler_capacity(&process->scheduler);
	else
		state->capacity = process->about.has_tasks && process->about.carriers ? seen : 0;
	process->peak_carriers =
		MAX(process->peak_carriers,
		    state->has_scheduler ? process->scheduler.carriers : state->capacity);
	sweep_level(state->sweep, time_ns, state->capacity, MAX(process->scheduler.queued, 0));
	count_unsettled(analysis, time_ns);
}

static const char *keep_name(struct analysis *analysis, const char *name)
{
	if (!name || !allowance_take(&analysis->allowance, strlen(name) + 1))
		return NULL;
	return g_string_chunk_insert(analysis->names, name);
}

static struct carrier_state *find_carrier(struct analysis *analysis, struct process_state *owner,
					  int tid, const char *name)
{
	struct carrier_state *state = g_hash_table_lookup(owner->carriers, GINT_TO_POINTER(tid));

	if (state || !allowance_take(&analysis->allowance, sizeof(*state)))
		return state;
	state = g_new0(struct carrier_state, 1);
	state->carrier = (struct carrier){
		.index = analysis->report.carriers->len,
		.process = &owner->process,
		.totals = { .pid = owner->process.about.pid,
			    .tid = tid,
			    .name = keep_name(analysis, name) },
	};
	g_ptr_array_add(analysis->report.carriers, state);
	g_hash_table_insert(owner->carriers, GINT_TO_POINTER(tid), state);
	if (!owner->has_scheduler)
		update_level(analysis, owner, analysis->session->end_ns);
	return state;
}

static void on_process(struct analysis *analysis, const struct event *event)
{
	struct process_state *state = find_process(analysis, event->process.pid);

	if (state && state->process.exited) {
		sweep_advance(state->sweep, analysis->session->end_ns);
		state = add_process(analysis, event->process.pid);
	}

	uint64_t age_ns =
		state && state->about ? state->process.about.age_ns : event->process.age_ns;

	if (!state || !keep_event(&analysis->allowance, &state->about, event))
		return;
	state->process.about = state->about->process;
	state->process.about.age_ns = age_ns;
	analysis->report.saw_runtime |= event->process.has_tasks;
	update_level(analysis, state, event->time_ns);
}

static void on_scheduler(struct analysis *analysis, const struct event *event)
{
	struct process_state *state = find_process(analysis, event->scheduler.pid);

	if (!state)
		return;
	state->process.scheduler = event->scheduler;
	state->process.queue_known |= event->scheduler.queued >= 0;
	state->has_scheduler = true;
	update_level(analysis, state, event->time_ns);
}

static void set_current_pin(struct analysis *analysis, struct process_state *owner,
			    struct carrier_state *state, const struct event *event)
{
	if (state->pin) {
		owner->process.pinned_now--;
		analysis->report.in_progress -= state->pin->type == EVENT_PIN_PROGRESS;
		release_event(&analysis->allowance, &state->pin);
	}
	if (event && keep_event(&analysis->allowance, &state->pin, event)) {
		owner->process.pinned_now++;
		analysis->report.in_progress += event->type == EVENT_PIN_PROGRESS;
	}
	state->carrier.pin = state->pin ? &state->pin->pin : NULL;
}

static void on_pin(struct analysis *analysis, const struct event *event)
{
	const struct pin *pin = &event->pin;
	struct report *report = &analysis->report;
	struct process_state *owner = find_process(analysis, pin->pid);
	struct carrier_state *state =
		owner ? find_carrier(analysis, owner, pin->who.tid, pin->who.thread_name) : NULL;
	struct site *site = state ? sites_find(analysis->sites, pin) : NULL;
	bool final = event->type == EVENT_PIN;
	uint64_t end_ns = pin->start_ns + pin->duration_ns;

	if (final) {
		distribution_add(&report->durations, pin->duration_ns);
		report->ongoing += pin->ongoing;
		report->shed_stacks += pin->stack->state == STACK_SHED;
	}
	if (!site)
		return;
	/* A long pin comes as progress first: each event adds only the part that is new. */
	sweep_hold(owner->sweep, MAX(pin->start_ns, state->held_until_ns), end_ns, &site->harm);
	state->held_until_ns = MAX(state->held_until_ns, end_ns);
	count_unsettled(analysis, end_ns);
	if (!final || pin->ongoing)
		set_current_pin(analysis, owner, state, event);
	else if (state->pin &&
		 (pin->id == state->pin->pin.id || pin->start_ns >= state->pin->pin.start_ns))
		set_current_pin(analysis, owner, state, NULL);
	if (!final)
		return;
	sites_add(analysis->sites, site, event, &owner->process);
	owner->process.pins++;
	state->carrier.pins++;
	if (analysis->observer && analysis->observer->pin)
		analysis->observer->pin(analysis->observer, pin, site, &state->carrier);
}

static void add_carrier_time(struct carrier_event *sum, const struct carrier_event *more)
{
	sum->running_ns += more->running_ns;
	sum->preempted_ns += more->preempted_ns;
	sum->idle_ns += more->idle_ns;
	sum->pinned_ns += more->pinned_ns;
	sum->paused_ns += more->paused_ns;
	sum->unknown_ns += more->unknown_ns;
	sum->short_count += more->short_count;
	sum->short_ns += more->short_ns;
}

static void on_carrier(struct analysis *analysis, const struct carrier_event *event)
{
	struct process_state *owner = find_process(analysis, event->pid);
	struct carrier_state *state =
		owner ? find_carrier(analysis, owner, event->tid, event->name) : NULL;

	add_carrier_time(&analysis->report.carrier_totals, event);
	if (!state)
		return;

	struct carrier *carrier = &state->carrier;

	if (event->name && g_strcmp0(event->name, carrier->totals.name) != 0)
		carrier->totals.name = keep_name(analysis, event->name);
	add_carrier_time(&carrier->totals, event);
	carrier->latest = *event;
	carrier->latest.name = carrier->totals.name;
}

static void on_graph(struct analysis *analysis, const struct event *event)
{
	struct process_state *state = find_process(analysis, event->graph.pid);

	if (!state)
		return;

	struct process *process = &state->process;
	g_autofree struct diagnosis *diagnosis = graph_diagnose(&event->graph, state->capacity);

	if (diagnosis->hang < process->hang ||
	    (diagnosis->hang == process->hang && graph_has_waits(&process->graph) &&
	     !graph_has_waits(&event->graph)) ||
	    !keep_event(&analysis->allowance, &state->graph, event))
		return;
	process->graph = state->graph->graph;
	process->graph_ns = event->time_ns;
	process->graph_carriers = state->capacity;
	process->hang = diagnosis->hang;
}

static void on_note(struct analysis *analysis, const struct note_event *event)
{
	GArray *notes = analysis->report.notes;

	array_for_each(struct note, known, notes) {
		if (known->pid == event->pid && g_strcmp0(known->text, event->text) == 0)
			return;
	}
	if (notes->len >= NOTES_MAX)
		return;

	struct note note = { event->pid, keep_name(analysis, event->text) };

	if (note.text)
		g_array_append_val(notes, note);
}

static void on_exit_of(struct analysis *analysis, const struct event *event)
{
	struct process_state *state = find_process(analysis, event->exited_pid);

	if (state) {
		state->process.exited = true;
		state->process.end_ns = analysis->session->end_ns;
	}
}

static void analyse(struct sink *sink, const struct event *event)
{
	struct analysis *analysis = container_of(sink, struct analysis, sink);
	struct loss_event *lost = &analysis->report.lost;

	if (event->type == EVENT_SESSION)
		open_session(analysis, event);
	if (!analysis->session)
		return;
	analysis->session->end_ns = MAX(analysis->session->end_ns, event->time_ns);
	sink_emit(ledger_sink(analysis->ledger), event);
	switch (event->type) {
	case EVENT_PIN:
	case EVENT_PIN_PROGRESS:
		on_pin(analysis, event);
		break;
	case EVENT_PROCESS:
		on_process(analysis, event);
		break;
	case EVENT_CARRIER:
		on_carrier(analysis, &event->carrier);
		break;
	case EVENT_SCHEDULER:
		on_scheduler(analysis, event);
		break;
	case EVENT_GRAPH:
		on_graph(analysis, event);
		break;
	case EVENT_LOSS:
		lost->pins += event->loss.pins;
		lost->threads += event->loss.threads;
		lost->task_events += event->loss.task_events;
		break;
	case EVENT_NOTE:
		on_note(analysis, &event->note);
		break;
	case EVENT_EXIT:
		on_exit_of(analysis, event);
		break;
	case EVENT_END:
		analysis->session->ended = true;
		break;
	default:
		break;
	}
}

const struct report *analysis_report(struct analysis *analysis)
{
	struct report *report = &analysis->report;

	if (analysis->session) {
		settle_behind(analysis, analysis->session->end_ns);
		stamp_processes(analysis);
	}
	report->traced_ns = 0;
	list_for_each(struct session, session, report->sessions)
		report->traced_ns += session->end_ns - session->start_ns;
	report->harm = (struct harm){ 0 };
	list_for_each(struct process, process, report->processes) {
		report->harm.all_held_ns += process->harm.all_held_ns;
		report->harm.queued_ns += process->harm.queued_ns;
		report->harm.peak_queued = MAX(report->harm.peak_queued, process->harm.peak_queued);
	}
	report->overflowed = analysis->allowance.ran_out;
	sites_rank(analysis->sites, report);
	return report;
}

const struct report *analysis_finish(struct analysis *analysis)
{
	close_session(analysis);
	analysis->report.tasks = ledger_finish(analysis->ledger);
	return analysis_report(analysis);
}

static void free_session(void *item)
{
	struct session_state *state = item;

	g_free(state->about);
	g_free(state);
}

static void free_process(void *item)
{
	struct process_state *state = item;

	sweep_destroy(state->sweep);
	g_hash_table_destroy(state->carriers);
	g_free(state->about);
	g_free(state->graph);
	g_free(state);
}

static void free_carrier(void *item)
{
	struct carrier_state *state = item;

	g_free(state->pin);
	g_free(state);
}

struct analysis *analysis_create(void)
{
	struct analysis *analysis = g_new0(struct analysis, 1);

	analysis->sink.emit = analyse;
	analysis->report = (struct report){
		.sessions = g_ptr_array_new_with_free_func(free_session),
		.processes = g_ptr_array_new_with_free_func(free_process),
		.carriers = g_ptr_array_new_with_free_func(free_carrier),
		.sites = g_ptr_array_new(),
		.notes = g_array_new(false, false, sizeof(struct note)),
	};
	analysis->sites = sites_create(&analysis->allowance);
	analysis->ledger = ledger_create();
	analysis->names = g_string_chunk_new(STRING_MAX_BYTES);
	analysis->processes = g_hash_table_new(NULL, NULL);
	analysis->batch = BATCH_LEAST;
	return analysis;
}

void analysis_destroy(struct analysis *analysis)
{
	if (!analysis)
		return;
	g_ptr_array_unref(analysis->report.sessions);
	g_ptr_array_unref(analysis->report.processes);
	g_ptr_array_unref(analysis->report.carriers);
	g_ptr_array_unref(analysis->report.sites);
	g_array_unref(analysis->report.notes);
	distribution_clear(&analysis->report.durations);
	sites_destroy(analysis->sites);
	ledger_destroy(analysis->ledger);
	g_string_chunk_free(analysis->names);
	g_hash_table_destroy(analysis->processes);
	g_free(analysis);
}

struct sink *analysis_sink(struct analysis *analysis)
{
	return &analysis->sink;
}

void analysis_observe(struct analysis *analysis, struct observer *observer)
{
	analysis->observer = observer;
}
