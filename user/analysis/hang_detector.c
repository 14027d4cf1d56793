#include "analysis/hang_detector.h"

#define MAX_PROCESSES 65536 /* a view that drops events can miss an exit */

struct watched_process {
	unsigned capacity;
	enum hang hang;
};

struct hang_detector {
	GHashTable *processes; /* by pid */
	struct diagnosis *latest;
};

struct hang_detector *hang_detector_create(void)
{
	struct hang_detector *detector = g_new0(struct hang_detector, 1);

	detector->processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return detector;
}

void hang_detector_destroy(struct hang_detector *detector)
{
	if (!detector)
		return;
	g_hash_table_destroy(detector->processes);
	g_free(detector->latest);
	g_free(detector);
}

static struct watched_process *state_of(struct hang_detector *detector, int pid)
{
	struct watched_process *state =
		g_hash_table_lookup(detector->processes, GINT_TO_POINTER(pid));

	if (!state) {
		state = g_new0(struct watched_process, 1);
		cache_limit(detector->processes, MAX_PROCESSES);
		g_hash_table_insert(detector->processes, GINT_TO_POINTER(pid), state);
	}
	return state;
}

static struct hang_update diagnose(struct hang_detector *detector, const struct graph_event *graph)
{
	struct watched_process *state = state_of(detector, graph->pid);
	enum hang previous = state->hang;

	g_free(detector->latest);
	detector->latest = graph_diagnose(graph, state->capacity);
	state->hang = detector->latest->hang;
	return (struct hang_update){ detector->latest, state->hang > previous };
}

struct hang_update hang_detector_add(struct hang_detector *detector, const struct event *event)
{
	if (event->type == EVENT_GRAPH)
		return diagnose(detector, &event->graph);
	if (event->type == EVENT_SESSION) {
		g_hash_table_remove_all(detector->processes);
	} else if (event->type == EVENT_PROCESS && event->process.has_tasks) {
		struct watched_process *state = state_of(detector, event->process.pid);

		state->capacity = state->capacity ?: event->process.carriers;
	} else if (event->type == EVENT_SCHEDULER) {
		state_of(detector, event->scheduler.pid)->capacity =
			scheduler_capacity(&event->scheduler);
	} else if (event->type == EVENT_EXIT) {
		g_hash_table_remove(detector->processes, GINT_TO_POINTER(event->exited_pid));
	}
	return (struct hang_update){ 0 };
}
