#include "analysis/roster.h"

#include "analysis/sweep.h"
#include "base/duration.h"

/* A pin's first event comes within half a second of its start; this leaves room for a slow one. */
#define SETTLE_LAG_NS (2 * SECOND)
#define BATCH_LEAST 16384 /* holds that wait for a sweep */
#define BATCH_MOST (1 << 19)
#define ENTRY_BYTES 1024 /* about what a process's tables take up */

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

struct roster {
	struct report *report;
	struct sites *sites;
	struct allowance *allowance;
	struct observer *observer;
	const struct session *session;
	GHashTable *processes; /* of that session, by pid */
	struct process_state *last_process;
	uint64_t latest_hold_ns;
	size_t unsettled, batch;
};

static void settle(struct roster *roster, uint64_t until_ns)
{
	GHashTableIter iter;

	roster->unsettled = 0;
	table_for_each(struct process_state, state, &iter, roster->processes)
		roster->unsettled += sweep_advance(state->sweep, until_ns);
}

static void settle_behind(struct roster *roster, uint64_t time_ns)
{
	settle(roster, MAX(time_ns, SETTLE_LAG_NS) - SETTLE_LAG_NS);
}

/* Goes by the pins' own times, as a recorder that fell behind delivers old ones. */
static void count_unsettled(struct roster *roster, uint64_t time_ns)
{
	roster->latest_hold_ns = MAX(roster->latest_hold_ns, time_ns);
	if (++roster->unsettled < roster->batch)
		return;
	settle_behind(roster, time_ns);
	if (roster->unsettled > BATCH_MOST)
		settle(roster, roster->latest_hold_ns + 1);
	roster->batch = MAX(BATCH_LEAST, 2 * roster->unsettled);
}

static void stamp_processes(struct roster *roster)
{
	GHashTableIter iter;

	table_for_each(struct process_state, state, &iter, roster->processes) {
		if (!state->process.exited)
			state->process.end_ns = roster->session->end_ns;
	}
}

static struct process_state *add_process(struct roster *roster, int pid)
{
	if (!allowance_take(roster->allowance, sizeof(struct process_state) + ENTRY_BYTES))
		return NULL;

	struct process_state *state = g_new0(struct process_state, 1);

	state->process = (struct process){
		.index = roster->report->processes->len,
		.session = roster->session,
		.about.pid = pid,
		.start_ns = roster->session->end_ns,
		.scheduler = { .pid = pid, .queued = -1 },
	};
	state->carriers = g_hash_table_new(NULL, NULL);
	state->sweep = sweep_create(&state->process, &roster->observer);
	g_ptr_array_add(roster->report->processes, state);
	g_hash_table_insert(roster->processes, GINT_TO_POINTER(pid), state);
	return roster->last_process = state;
}

static struct process_state *find_process(struct roster *roster, int pid)
{
	if (!roster->last_process || roster->last_process->process.about.pid != pid)
		roster->last_process = g_hash_table_lookup(roster->processes, GINT_TO_POINTER(pid));
	return roster->last_process ?: add_process(roster, pid);
}

/* Until the scheduler speaks, counts every carrier ever seen: too many can only hide harm. */
static void update_level(struct roster *roster, struct process_state *state, uint64_t time_ns)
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
	count_unsettled(roster, time_ns);
}

static struct carrier_state *find_carrier(struct roster *roster, struct process_state *owner,
					  int tid, const char *name)
{
	struct carrier_state *state = g_hash_table_lookup(owner->carriers, GINT_TO_POINTER(tid));

	if (state || !allowance_take(roster->allowance, sizeof(*state)))
		return state;
	state = g_new0(struct carrier_state, 1);
	state->carrier = (struct carrier){
		.index = roster->report->carriers->len,
		.process = &owner->process,
		.totals = { .pid = owner->process.about.pid,
			    .tid = tid,
			    .name = keep_text(roster->allowance, name) },
	};
	g_ptr_array_add(roster->report->carriers, state);
	g_hash_table_insert(owner->carriers, GINT_TO_POINTER(tid), state);
	if (!owner->has_scheduler)
		update_level(roster, owner, roster->session->end_ns);
	return state;
}

static void on_process(struct roster *roster, const struct event *event)
{
	struct process_state *state = find_process(roster, event->process.pid);

	if (state && state->process.exited) {
		sweep_advance(state->sweep, roster->session->end_ns);
		state = add_process(roster, event->process.pid);
	}

	uint64_t age_ns =
		state && state->about ? state->process.about.age_ns : event->process.age_ns;

	if (!state || !keep_event(roster->allowance, &state->about, event))
		return;
	state->process.about = state->about->process;
	state->process.about.age_ns = age_ns;
	roster->report->saw_runtime |= event->process.has_tasks;
	update_level(roster, state, event->time_ns);
}

static void on_scheduler(struct roster *roster, const struct event *event)
{
	struct process_state *state = find_process(roster, event->scheduler.pid);

	if (!state)
		return;
	state->process.scheduler = event->scheduler;
	state->process.queue_known |= event->scheduler.queued >= 0;
	state->has_scheduler = true;
	update_level(roster, state, event->time_ns);
}

static void set_current_pin(struct roster *roster, struct process_state *owner,
			    struct carrier_state *state, const struct event *event)
{
	if (state->pin) {
		owner->process.pinned_now--;
		roster->report->in_progress -= state->pin->type == EVENT_PIN_PROGRESS;
		release_event(roster->allowance, &state->pin);
	}
	if (event && keep_event(roster->allowance, &state->pin, event)) {
		owner->process.pinned_now++;
		roster->report->in_progress += event->type == EVENT_PIN_PROGRESS;
	}
	state->carrier.pin = state->pin ? &state->pin->pin : NULL;
}

static void on_pin(struct roster *roster, const struct event *event)
{
	const struct pin *pin = &event->pin;
	struct report *report = roster->report;
	struct process_state *owner = find_process(roster, pin->pid);
	struct carrier_state *state =
		owner ? find_carrier(roster, owner, pin->who.tid, pin->who.thread_name) : NULL;
	struct site *site = state ? sites_find(roster->sites, pin) : NULL;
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
	count_unsettled(roster, end_ns);
	if (!final || pin->ongoing)
		set_current_pin(roster, owner, state, event);
	else if (state->pin &&
		 (pin->id == state->pin->pin.id || pin->start_ns >= state->pin->pin.start_ns))
		set_current_pin(roster, owner, state, NULL);
	if (!final)
		return;
	sites_add(roster->sites, site, event, &owner->process);
	owner->process.pins++;
	state->carrier.pins++;
	if (roster->observer && roster->observer->pin)
		roster->observer->pin(roster->observer, pin, site, &state->carrier);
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

static void on_carrier(struct roster *roster, const struct carrier_event *event)
{
	struct process_state *owner = find_process(roster, event->pid);
	struct carrier_state *state =
		owner ? find_carrier(roster, owner, event->tid, event->name) : NULL;

	add_carrier_time(&roster->report->carrier_totals, event);
	if (!state)
		return;

	struct carrier *carrier = &state->carrier;

	if (event->name && g_strcmp0(event->name, carrier->totals.name) != 0)
		carrier->totals.name = keep_text(roster->allowance, event->name);
	add_carrier_time(&carrier->totals, event);
	carrier->latest = *event;
	carrier->latest.name = carrier->totals.name;
}

static void on_graph(struct roster *roster, const struct event *event)
{
	struct process_state *state = find_process(roster, event->graph.pid);

	if (!state)
		return;

	struct process *process = &state->process;
	g_autofree struct diagnosis *diagnosis = graph_diagnose(&event->graph, state->capacity);

	if (diagnosis->hang < process->hang ||
	    (diagnosis->hang == process->hang && graph_has_waits(&process->graph) &&
	     !graph_has_waits(&event->graph)) ||
	    !keep_event(roster->allowance, &state->graph, event))
		return;
	process->graph = state->graph->graph;
	process->graph_ns = event->time_ns;
	process->graph_carriers = state->capacity;
	process->hang = diagnosis->hang;
}

static void on_exit_of(struct roster *roster, const struct event *event)
{
	struct process_state *state = find_process(roster, event->exited_pid);

	if (state) {
		state->process.exited = true;
		state->process.end_ns = roster->session->end_ns;
	}
}

void roster_add(struct roster *roster, const struct event *event)
{
	if (event->type == EVENT_PIN || event->type == EVENT_PIN_PROGRESS)
		on_pin(roster, event);
	else if (event->type == EVENT_PROCESS)
		on_process(roster, event);
	else if (event->type == EVENT_CARRIER)
		on_carrier(roster, &event->carrier);
	else if (event->type == EVENT_SCHEDULER)
		on_scheduler(roster, event);
	else if (event->type == EVENT_GRAPH)
		on_graph(roster, event);
	else if (event->type == EVENT_EXIT)
		on_exit_of(roster, event);
}

void roster_begin_session(struct roster *roster, const struct session *session)
{
	roster->session = session;
	roster->latest_hold_ns = 0;
}

void roster_catch_up(struct roster *roster)
{
	settle_behind(roster, roster->session->end_ns);
	stamp_processes(roster);
}

void roster_end_session(struct roster *roster)
{
	settle(roster, roster->session->end_ns);
	stamp_processes(roster);
	g_hash_table_remove_all(roster->processes);
	roster->last_process = NULL;
}

void roster_observe(struct roster *roster, struct observer *observer)
{
	roster->observer = observer;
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

struct roster *roster_create(struct report *report, struct sites *sites,
			     struct allowance *allowance)
{
	struct roster *roster = g_new(struct roster, 1);

	*roster = (struct roster){ .report = report,
				   .sites = sites,
				   .allowance = allowance,
				   .processes = g_hash_table_new(NULL, NULL),
				   .batch = BATCH_LEAST };
	report->processes = g_ptr_array_new_with_free_func(free_process);
	report->carriers = g_ptr_array_new_with_free_func(free_carrier);
	return roster;
}

void roster_destroy(struct roster *roster)
{
	if (!roster)
		return;
	g_ptr_array_unref(roster->report->processes);
	g_ptr_array_unref(roster->report->carriers);
	g_hash_table_destroy(roster->processes);
	g_free(roster);
}
