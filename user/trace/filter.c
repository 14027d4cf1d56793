#include "trace/filter.h"

#include <string.h>

#include "base/duration.h"
#include "trace/site_key.h"
#include "trace/task_step.h"

#define MAX_ANSWERS (1 << 16)

struct filter {
	struct sink sink, *next;
	const struct filter_options *options;
	uint64_t from_ns, to_ns;
	GHashTable *answers; /* whether a pin passes, by pin_place() */
	GHashTable *task_ids;
	GHashTable *found_ids; /* live tasks with a given name, or descended from a given task */
};

bool stack_matches(const struct stack *stack, const char *pattern)
{
	g_autofree char *anywhere = g_strconcat("*", pattern, "*", NULL);
	g_autoptr(GPatternSpec) spec = g_pattern_spec_new(anywhere);

	for (unsigned i = 0; i < stack->frame_count; i++) {
		const struct frame *frame = stack->frames[i];
		const char *names[] = { frame->function, frame->file, frame->module };

		for (size_t k = 0; k < G_N_ELEMENTS(names); k++) {
			if (names[k] && g_pattern_spec_match_string(spec, names[k]))
				return true;
		}
	}
	return false;
}

static bool place_matches(const struct filter_options *options, const struct pin *pin)
{
	bool found = !options->frames;

	for (const char **pattern = options->frames; !found && *pattern; pattern++)
		found = stack_matches(pin->stack, *pattern);
	return found && (!options->sites ||
			 g_strv_contains(options->sites, site_key_of(pin->stack, pin->reason).id));
}

static bool place_passes(struct filter *filter, const struct pin *pin)
{
	void *passes;

	if (!filter->options->frames && !filter->options->sites)
		return true;
	if (!g_hash_table_lookup_extended(filter->answers, pin_place(pin), NULL, &passes)) {
		passes = GINT_TO_POINTER(place_matches(filter->options, pin));
		cache_limit(filter->answers, MAX_ANSWERS);
		g_hash_table_insert(filter->answers, pin_place(pin), passes);
	}
	return passes;
}

static bool task_passes(const struct filter *filter, uint64_t id, const char *name)
{
	if (!filter->options->tasks ||
	    g_hash_table_contains(filter->task_ids, GSIZE_TO_POINTER(id)) ||
	    g_hash_table_contains(filter->found_ids, GSIZE_TO_POINTER(id)))
		return true;
	for (const char **pattern = filter->options->tasks; name && *pattern; pattern++) {
		if (g_pattern_match_simple(*pattern, name))
			return true;
	}
	return false;
}

static bool pid_passes(const struct filter *filter, int pid)
{
	return !filter->options->pid || pid == filter->options->pid;
}

static bool pin_passes(struct filter *filter, const struct pin *pin)
{
	const struct filter_options *options = filter->options;

	return pid_passes(filter, pin->pid) && pin->start_ns <= filter->to_ns &&
	       pin->start_ns + pin->duration_ns >= filter->from_ns &&
	       pin->duration_ns >= options->min_duration_ns &&
	       (!options->reasons || options->reasons & 1U << pin->reason) &&
	       task_passes(filter, pin->who.task_id, pin->who.task_name) &&
	       place_passes(filter, pin);
}

static bool graph_passes(const struct filter *filter, const struct graph_event *graph)
{
	for (unsigned i = 0; i < graph->count; i++) {
		const struct task_ref *who = &graph->waiters[i].who;

		if (task_passes(filter, who->task_id, who->task_name))
			return pid_passes(filter, graph->pid);
	}
	return false;
}

/* A task's descendants pass with it. Only some steps have its name, so its id is kept. */
static bool step_passes(struct filter *filter, const struct task_event *task)
{
	bool has_name = task->step == STEP_SPAWN || task->step == STEP_RUN;
	bool inherits = task->step == STEP_SPAWN && task_passes(filter, task->value, NULL);

	if (!pid_passes(filter, task->pid) ||
	    !(inherits || task_passes(filter, task->task_id, has_name ? task->name : NULL)))
		return false;
	if (task->step == STEP_END)
		g_hash_table_remove(filter->found_ids, GSIZE_TO_POINTER(task->task_id));
	else if (filter->options->tasks && has_name && task->task_id)
		g_hash_table_add(filter->found_ids, GSIZE_TO_POINTER(task->task_id));
	return true;
}

static bool passes(struct filter *filter, const struct event *event)
{
	bool in_time = event->time_ns >= filter->from_ns && event->time_ns <= filter->to_ns;

	switch (event->type) {
	case EVENT_PIN:
	case EVENT_PIN_PROGRESS:
		return pin_passes(filter, &event->pin);
	case EVENT_PROCESS:
		return pid_passes(filter, event->process.pid) && event->time_ns <= filter->to_ns;
	case EVENT_SCHEDULER:
		return pid_passes(filter, event->scheduler.pid) && event->time_ns <= filter->to_ns;
	case EVENT_EXIT:
		return pid_passes(filter, event->exited_pid);
	case EVENT_CARRIER:
		return in_time && pid_passes(filter, event->carrier.pid);
	case EVENT_GRAPH:
		return in_time && graph_passes(filter, &event->graph);
	case EVENT_TASK:
		return step_passes(filter, &event->task) && in_time;
	case EVENT_CENSUS:
		return in_time && pid_passes(filter, event->census.pid);
	case EVENT_LOSS:
		return in_time;
	default:
		return true;
	}
}

/* A time of day is the first such after the session began, unless it was just before. */
static uint64_t session_time(struct moment moment, uint64_t wall_ns)
{
	const uint64_t hour = 3600 * SECOND, day = 24 * hour;
	g_autoptr(GDateTime) start = g_date_time_new_from_unix_local((gint64)(wall_ns / SECOND));

	if (!moment.is_time_of_day)
		return moment.ns;

	uint64_t local_ns = wall_ns + (uint64_t)g_date_time_get_utc_offset(start) * MICROSECOND;
	uint64_t ahead = (moment.ns + day - local_ns % day) % day;

	return ahead > day - hour ? 0 : ahead;
}

static void filter_event(struct sink *sink, const struct event *event)
{
	struct filter *filter = container_of(sink, struct filter, sink);
	const struct filter_options *options = filter->options;

	if (event->type == EVENT_SESSION) {
		filter->from_ns = session_time(options->from, event->session.wall_ns);
		filter->to_ns = options->to.ns ? session_time(options->to, event->session.wall_ns)
					       : UINT64_MAX;
	}
	if (!passes(filter, event))
		return;
	if (event->time_ns >= filter->from_ns && event->time_ns <= filter->to_ns) {
		sink_emit(filter->next, event);
		return;
	}

	struct event moved = *event; /* so that the session seems to last just that interval */

	moved.time_ns = CLAMP(event->time_ns, filter->from_ns, filter->to_ns);
	sink_emit(filter->next, &moved);
}

struct filter *filter_create(const struct filter_options *options, struct sink *next)
{
	struct filter *filter = g_new0(struct filter, 1);
	guint64 id;

	filter->sink.emit = filter_event;
	filter->next = next;
	filter->options = options;
	filter->to_ns = UINT64_MAX;
	filter->answers = g_hash_table_new(NULL, NULL);
	filter->task_ids = g_hash_table_new(NULL, NULL);
	filter->found_ids = g_hash_table_new(NULL, NULL);
	for (const char **task = options->tasks; task && *task; task++) {
		if (g_ascii_string_to_unsigned(*task + (**task == '#'), 10, 1, UINT64_MAX, &id,
					       NULL))
			g_hash_table_add(filter->task_ids, GSIZE_TO_POINTER(id));
	}
	return filter;
}

void filter_destroy(struct filter *filter)
{
	if (!filter)
		return;
	g_hash_table_destroy(filter->answers);
	g_hash_table_destroy(filter->task_ids);
	g_hash_table_destroy(filter->found_ids);
	g_free(filter);
}

struct sink *filter_sink(struct filter *filter)
{
	return &filter->sink;
}
