/*
 * The format knows only processes and threads. A carrier's track is its thread. A task's track is a
 * made-up thread in a made-up process beside the real one, since task ids do not fit in a tid and
 * viewers lay out asynchronous slices each in their own way. Slices on a track must nest: a pin
 * lies within its task's time on the carrier.
 */
#include "render/perfetto.h"

#include <jansson.h>

#include "base/duration.h"
#include "render/words.h"
#include "trace/names.h"
#include "trace/task_step.h"

#define FIRST_SPARE_ID (1 << 22) /* above any pid of Linux */
/* Past this many bytes of stacks, only the first pin with each stack carries it. */
#define STACKS_BUDGET ((size_t)32 << 20)
#define TIME_DIGITS 15 /* nanoseconds, for eleven days */

struct track {
	int pid, tid; /* in the file */
	bool named;
	char *state; /* the slice that is open, or NULL */
	uint64_t since_ns;
	char *wait; /* a second, inside the first */
	uint64_t wait_since_ns;
	uint64_t task_id; /* of a task's track, its key; of a carrier's, the task on it */
};

struct group {
	int pid, tasks_pid;  /* in the file; the second is 0 until it is needed */
	GHashTable *threads; /* tid -> track; tid 0 has the stretches with all carriers held */
	GHashTable *tasks;   /* id -> track */
	char *name;
};

struct perfetto {
	struct sink sink;
	struct observer observer;
	struct analysis *analysis;
	FILE *file;
	const char *separator;
	GHashTable *groups; /* pid -> group, for this session */
	GHashTable *used_pids, *used_tids;
	GHashTable *stacks; /* those that have been written */
	size_t stack_bytes;
	int spare_id;
	unsigned task_tracks;
	bool tasks_left_out;
	uint64_t now_ns;
};

static double microseconds(uint64_t ns)
{
	return (double)ns / MICROSECOND;
}

/* Takes @event. */
static void put(struct perfetto *perfetto, json_t *event)
{
	char *text = json_dumps(event, JSON_COMPACT | JSON_REAL_PRECISION(TIME_DIGITS));

	fprintf(perfetto->file, "%s\n%s", perfetto->separator, text);
	perfetto->separator = ",";
	free(text);
	json_decref(event);
}

static void put_name(struct perfetto *perfetto, const char *what, int pid, int tid,
		     const char *name)
{
	put(perfetto, json_pack("{s:s,s:s,s:i,s:i,s:{s:s}}", "ph", "M", "name", what, "pid", pid,
				"tid", tid, "args", "name", name));
}

static void put_slice(struct perfetto *perfetto, const struct track *track, const char *category,
		      const char *name, uint64_t start_ns, uint64_t end_ns, json_t *args)
{
	put(perfetto,
	    json_pack("{s:s,s:s,s:s,s:i,s:i,s:f,s:f,s:O*}", "ph", "X", "cat", category, "name",
		      name, "pid", track->pid, "tid", track->tid, "ts", microseconds(start_ns),
		      "dur", microseconds(MAX(end_ns, start_ns) - start_ns), "args", args));
}

/* The real id, unless another session has had it. */
static int claim_id(struct perfetto *perfetto, GHashTable *used, int id)
{
	if (id > 0 && id < FIRST_SPARE_ID && g_hash_table_add(used, GINT_TO_POINTER(id)))
		return id;
	return perfetto->spare_id++;
}

static void track_destroy(void *pointer)
{
	struct track *track = pointer;

	g_free(track->state);
	g_free(track->wait);
	g_free(track);
}

static void group_destroy(void *pointer)
{
	struct group *group = pointer;

	g_hash_table_unref(group->threads);
	g_hash_table_unref(group->tasks);
	g_free(group->name);
	g_free(group);
}

static struct group *group_of(struct perfetto *perfetto, int pid)
{
	struct group *group = g_hash_table_lookup(perfetto->groups, GINT_TO_POINTER(pid));

	if (!group) {
		group = g_new0(struct group, 1);
		group->pid = claim_id(perfetto, perfetto->used_pids, pid);
		group->threads = g_hash_table_new_full(NULL, NULL, NULL, track_destroy);
		group->tasks =
			g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, track_destroy);
		g_hash_table_insert(perfetto->groups, GINT_TO_POINTER(pid), group);
	}
	return group;
}

static struct track *thread_track(struct perfetto *perfetto, int pid, int tid, const char *name)
{
	struct group *group = group_of(perfetto, pid);
	struct track *track = g_hash_table_lookup(group->threads, GINT_TO_POINTER(tid));

	if (!track) {
		track = g_new0(struct track, 1);
		track->pid = group->pid;
		track->tid = claim_id(perfetto, perfetto->used_tids, tid);
		g_hash_table_insert(group->threads, GINT_TO_POINTER(tid), track);
	}
	if (name && !track->named)
		put_name(perfetto, "thread_name", track->pid, track->tid, name);
	track->named |= name != NULL;
	return track;
}

/* NULL if there is no task, or there are too many. */
static struct track *task_track(struct perfetto *perfetto, int pid, uint64_t id, const char *name)
{
	struct group *group = group_of(perfetto, pid);
	struct track *track = g_hash_table_lookup(group->tasks, &id);

	if (track || id == 0)
		return track;
	if (perfetto->task_tracks == PERFETTO_MAX_TASK_TRACKS) {
		perfetto->tasks_left_out = true;
		return NULL;
	}
	if (!group->tasks_pid) {
		g_autofree char *title = g_strdup_printf("tasks of %s %d", group->name ?: "", pid);

		group->tasks_pid = perfetto->spare_id++;
		put_name(perfetto, "process_name", group->tasks_pid, 0, title);
	}

	g_autofree char *title =
		describe_party(&(struct party){ .task_id = id, .task_name = name });

	track = g_new(struct track, 1);
	*track = (struct track){ .pid = group->tasks_pid,
				 .tid = perfetto->spare_id++,
				 .task_id = id };
	g_hash_table_insert(group->tasks, &track->task_id, track);
	perfetto->task_tracks++;
	put_name(perfetto, "thread_name", track->pid, track->tid, title);
	return track;
}

/* Ends the track's open slices, and opens @state if it is not NULL. */
static void enter_state(struct perfetto *perfetto, struct track *track, const char *state,
			uint64_t time_ns)
{
	if (!track)
		return;
	time_ns = MAX(time_ns, track->since_ns);
	if (track->state)
		put_slice(perfetto, track, "task", track->state, track->since_ns, time_ns, NULL);
	if (track->wait)
		put_slice(perfetto, track, "task", track->wait, track->wait_since_ns, time_ns,
			  NULL);
	g_clear_pointer(&track->wait, g_free);
	g_free(track->state);
	track->state = g_strdup(state);
	track->since_ns = time_ns;
}

static char *wait_name(const char *verb, const struct task_event *step)
{
	return g_strdup_printf("%s: %s%s%s", verb, wait_kind_names[step->kind],
			       step->name ? " " : "", step->name ?: "");
}

static void add_task_step(struct perfetto *perfetto, const struct task_event *step,
			  uint64_t time_ns)
{
	bool names_task = step->step == STEP_SPAWN || step->step == STEP_RUN;
	struct track *track =
		task_track(perfetto, step->pid, step->task_id, names_task ? step->name : NULL);
	g_autofree char *parked = NULL;

	if (!track)
		return;
	switch (step->step) {
	case STEP_SPAWN:
	case STEP_WAKE:
	case STEP_YIELD:
		enter_state(perfetto, track, "queued", time_ns);
		break;
	case STEP_RUN:
		enter_state(perfetto, track, "running", time_ns);
		break;
	case STEP_PARK:
		parked = wait_name("parked", step);
		enter_state(perfetto, track, parked, time_ns);
		break;
	case STEP_END:
		enter_state(perfetto, track, NULL, time_ns);
		break;
	case STEP_BLOCK:
		g_free(track->wait);
		track->wait = wait_name("blocked", step);
		track->wait_since_ns = time_ns;
		break;
	case STEP_UNBLOCK:
		if (track->wait)
			put_slice(perfetto, track, "task", track->wait, track->wait_since_ns,
				  time_ns, NULL);
		g_clear_pointer(&track->wait, g_free);
		break;
	case STEP_CANCEL:
		put_slice(perfetto, track, "task", "cancelled", time_ns, time_ns, NULL);
		break;
	default:
		break;
	}
}

/* A carrier's track shows which task is on it. */
static void add_carrier_step(struct perfetto *perfetto, const struct task_event *step,
			     uint64_t time_ns)
{
	bool leaves = step->step == STEP_YIELD || step->step == STEP_PARK || step->step == STEP_END;

	if (step->tid == 0 || (!leaves && step->step != STEP_RUN))
		return;

	struct track *track = thread_track(perfetto, step->pid, step->tid, NULL);

	if (!leaves) {
		g_autofree char *task = describe_party(
			&(struct party){ .task_id = step->task_id, .task_name = step->name });

		enter_state(perfetto, track, task, time_ns);
		track->task_id = step->task_id;
	} else if (track->task_id == step->task_id) {
		enter_state(perfetto, track, NULL, time_ns);
	}
}

static json_t *stack_argument(struct perfetto *perfetto, const struct stack *stack)
{
	if (!g_hash_table_add(perfetto->stacks, (void *)stack) &&
	    perfetto->stack_bytes > STACKS_BUDGET)
		return NULL;

	g_autoptr(GString) text = g_string_new(NULL);

	for (unsigned i = 0; i < stack->frame_count; i++) {
		g_autofree char *frame = describe_frame(stack->frames[i]);

		g_string_append_printf(text, "%s\n", frame);
	}
	g_string_append(text, describe_stack_state(stack->state) ?: "");
	perfetto->stack_bytes += text->len;
	return json_string(g_strchomp(text->str));
}

static void add_pin(struct observer *observer, const struct pin *pin, const struct site *site,
		    const struct carrier *carrier G_GNUC_UNUSED)
{
	struct perfetto *perfetto = container_of(observer, struct perfetto, observer);
	const struct party *who = &pin->who;
	const struct track *task = task_track(perfetto, pin->pid, who->task_id, who->task_name);
	const uint64_t end_ns = pin->start_ns + pin->duration_ns;
	g_autofree char *place = describe_site(site), *party = describe_party(who);
	g_autofree char *name = g_strdup_printf("%s in %s", reason_names[pin->reason], place);
	g_autofree char *wait = describe_lock_wait(&pin->waiting_for);
	json_auto_t *args =
		json_pack("{s:s,s:s,s:s,s:s*,s:s*,s:o*,s:o*}", "site", site->key.id, "task", party,
			  "operation", operation_names[pin->operation], "lock",
			  site->key.lock ? site->key.lock->name : NULL, "waiting_for", wait,
			  "ongoing", pin->ongoing ? json_true() : NULL, "lower_bound",
			  pin->began_earlier || pin->sampled ? json_true() : NULL);

	if (task)
		put_slice(perfetto, task, "pin", name, pin->start_ns, end_ns, args);

	json_t *stack = stack_argument(perfetto, pin->stack);

	if (stack)
		json_object_set_new(args, "stack", stack);
	put_slice(perfetto, thread_track(perfetto, pin->pid, who->tid, who->thread_name), "pin",
		  name, pin->start_ns, end_ns, args);
	perfetto->now_ns = MAX(perfetto->now_ns, end_ns);
}

static void add_all_held(struct observer *observer, const struct process *process,
			 uint64_t start_ns, uint64_t end_ns)
{
	struct perfetto *perfetto = container_of(observer, struct perfetto, observer);
	const char *name = "all carriers held";

	put_slice(perfetto, thread_track(perfetto, process->about.pid, 0, name), "harm", name,
		  start_ns, end_ns, NULL);
}

static void name_process(struct perfetto *perfetto, const struct process_event *process)
{
	struct group *group = group_of(perfetto, process->pid);

	g_free(group->name);
	group->name = g_strdup(process->name ?: "?");
	put_name(perfetto, "process_name", group->pid, 0, group->name);
}

static void count_queue(struct perfetto *perfetto, const struct event *event)
{
	if (event->scheduler.queued >= 0)
		put(perfetto, json_pack("{s:s,s:s,s:i,s:f,s:{s:I}}", "ph", "C", "name", "queued",
					"pid", group_of(perfetto, event->scheduler.pid)->pid, "ts",
					microseconds(event->time_ns), "args", "tasks",
					(json_int_t)event->scheduler.queued));
}

static void close_tracks(struct perfetto *perfetto, const struct group *group)
{
	GHashTableIter iter;

	table_for_each(struct track, track, &iter, group->threads)
		enter_state(perfetto, track, NULL, perfetto->now_ns);
	table_for_each(struct track, track, &iter, group->tasks)
		enter_state(perfetto, track, NULL, perfetto->now_ns);
}

static void close_session(struct perfetto *perfetto)
{
	GHashTableIter iter;

	table_for_each(struct group, group, &iter, perfetto->groups)
		close_tracks(perfetto, group);
	g_hash_table_remove_all(perfetto->groups);
	perfetto->now_ns = 0;
}

static void emit(struct sink *sink, const struct event *event)
{
	struct perfetto *perfetto = container_of(sink, struct perfetto, sink);

	/* First, as a new session makes the analysis hand over the rest of the old one. */
	if (event->type != EVENT_TASK)
		sink_emit(analysis_sink(perfetto->analysis), event);
	if (event->type == EVENT_SESSION)
		close_session(perfetto);
	perfetto->now_ns = MAX(perfetto->now_ns, event->time_ns);

	switch (event->type) {
	case EVENT_PROCESS:
		name_process(perfetto, &event->process);
		break;
	case EVENT_CARRIER:
		thread_track(perfetto, event->carrier.pid, event->carrier.tid, event->carrier.name);
		break;
	case EVENT_SCHEDULER:
		count_queue(perfetto, event);
		break;
	case EVENT_TASK:
		add_task_step(perfetto, &event->task, event->time_ns);
		add_carrier_step(perfetto, &event->task, event->time_ns);
		break;
	case EVENT_EXIT:
		close_tracks(perfetto, group_of(perfetto, event->exited_pid));
		break;
	default:
		break;
	}
}

struct perfetto *perfetto_create(FILE *file, struct analysis *analysis)
{
	struct perfetto *perfetto = g_new(struct perfetto, 1);

	*perfetto = (struct perfetto){
		.sink.emit = emit,
		.observer = { .pin = add_pin, .all_held = add_all_held },
		.analysis = analysis,
		.file = file,
		.separator = "",
		.groups = g_hash_table_new_full(NULL, NULL, NULL, group_destroy),
		.used_pids = g_hash_table_new(NULL, NULL),
		.used_tids = g_hash_table_new(NULL, NULL),
		.stacks = g_hash_table_new(NULL, NULL),
		.spare_id = FIRST_SPARE_ID,
	};
	analysis_observe(analysis, &perfetto->observer);
	fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", file);
	return perfetto;
}

void perfetto_destroy(struct perfetto *perfetto)
{
	if (!perfetto)
		return;
	g_hash_table_unref(perfetto->groups);
	g_hash_table_unref(perfetto->used_pids);
	g_hash_table_unref(perfetto->used_tids);
	g_hash_table_unref(perfetto->stacks);
	g_free(perfetto);
}

struct sink *perfetto_sink(struct perfetto *perfetto)
{
	return &perfetto->sink;
}

bool perfetto_finish(struct perfetto *perfetto)
{
	analysis_finish(perfetto->analysis);
	close_session(perfetto);
	fputs("\n]}\n", perfetto->file);
	return !perfetto->tasks_left_out;
}
