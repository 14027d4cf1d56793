/* Puts the diagnosis of a wait-for graph into sentences. */
#include "render/wording/describe.h"

#define CYCLE_STEPS_SHOWN 6

static char *explain_deadlock(const struct graph_event *graph, const struct diagnosis *diagnosis)
{
	const struct graph_node *nodes = diagnosis->nodes;
	int first = diagnosis->origin, steps = 0;
	g_autofree char *start = describe_task_ref(&graph->waiters[first].who);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "This is a deadlock: %s", start);
	for (int at = first; !steps || at != first; at = nodes[at].next) {
		g_autofree char *owner = describe_task_ref(&graph->waiters[nodes[at].next].who);

		if (++steps <= CYCLE_STEPS_SHOWN)
			g_string_append_printf(
				text, "%s waits for %s, held by %s", steps > 1 ? ", which" : "",
				graph->waiters[at].waiting_for.lock ?: "a lock", owner);
	}
	if (steps > CYCLE_STEPS_SHOWN)
		g_string_append_printf(text, ", and so on around a cycle of %d", steps);
	g_string_append(text, steps == 1 ? ", itself. It cannot go on unless its wait times out."
					 : ". None of them can go on unless a wait times out.");
	return g_string_free(text, false);
}

static char *explain_starvation(const struct graph_event *graph, const struct diagnosis *diagnosis)
{
	const struct lock_wait *wait = &graph->waiters[diagnosis->origin].waiting_for;
	g_autofree char *who = describe_task_ref(awaited_task_ref(wait));
	GString *text = g_string_new(
		diagnosis->carriers == 1 ? "The only carrier is held by a pinned task that waits"
					 : "Every carrier is held by a pinned task, and they wait");

	g_string_append_printf(text, " for %s. ", wait->lock ?: "a lock");
	if (wait->free)
		g_string_append_printf(text,
				       "That lock is free, but it is the turn of %s, which needs a "
				       "carrier to take it. ",
				       who);
	else
		g_string_append_printf(
			text,
			"Its owner is %s, which needs a carrier to finish and release "
			"it. ",
			who);
	g_string_append(text,
			"No carrier comes free until the pinned tasks get the lock, so neither "
			"side can go on.");
	return g_string_free(text, false);
}

char *explain_hang(const struct graph_event *graph, const struct diagnosis *diagnosis)
{
	if (!diagnosis || diagnosis->hang == HANG_NONE)
		return NULL;
	return diagnosis->hang == HANG_DEADLOCK ? explain_deadlock(graph, diagnosis)
						: explain_starvation(graph, diagnosis);
}

char *explain_past_hang(const struct process *process)
{
	g_autofree char *hang =
		process->hung ? NULL : explain_hang(&process->graph, process->diagnosis);

	return hang ? g_strconcat(hang, " It was not seen to last.", NULL) : NULL;
}
