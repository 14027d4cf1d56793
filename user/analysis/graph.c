#include "analysis/graph.h"

enum mark {
	UNSEEN,
	ON_PATH,
	SETTLED
};

struct lookup {
	const struct graph_event *graph;
	GHashTable *by_task, *by_thread; /* each gives the waiter */
};

/* A thread's id stands for the task on it only if the owner's task is not known. */
static const struct waiter *find_waiter(const struct lookup *lookup, const struct task_ref *who)
{
	const struct waiter *on_thread =
		g_hash_table_lookup(lookup->by_thread, GINT_TO_POINTER(who->tid));

	if (on_thread && who->task_id && on_thread->who.task_id)
		on_thread = NULL;
	return g_hash_table_lookup(lookup->by_task, GSIZE_TO_POINTER(who->task_id)) ?: on_thread;
}

static struct graph_node link_waiter(const struct lookup *lookup, const struct waiter *waiter)
{
	const struct lock_wait *wait = &waiter->waiting_for;
	const struct task_ref *who = awaited_task_ref(wait);
	const struct waiter *awaited = find_waiter(lookup, who);

	if (!wait->waiting || waiter->activity == ACTIVITY_RUNNABLE ||
	    waiter->activity == ACTIVITY_RUNNING || (wait->free && awaited == waiter))
		return (struct graph_node){ .next = -1 };
	if (!awaited)
		return (struct graph_node){ .next = -1,
					    .starved = wait->free && who->task_id && !who->tid };
	return (struct graph_node){ .next = (int)(awaited - lookup->graph->waiters),
				    .starved = awaited->activity == ACTIVITY_RUNNABLE };
}

static void link_waiters(const struct graph_event *graph, struct graph_node *nodes)
{
	g_autoptr(GHashTable) by_task = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) by_thread = g_hash_table_new(NULL, NULL);
	const struct lookup lookup = { graph, by_task, by_thread };

	for (unsigned i = 0; i < graph->count; i++) {
		const struct waiter *waiter = &graph->waiters[i];

		if (waiter->who.task_id)
			g_hash_table_insert(by_task, GSIZE_TO_POINTER(waiter->who.task_id),
					    (void *)waiter);
		if (waiter->who.tid)
			g_hash_table_insert(by_thread, GINT_TO_POINTER(waiter->who.tid),
					    (void *)waiter);
	}
	for (unsigned i = 0; i < graph->count; i++)
		nodes[i] = link_waiter(&lookup, &graph->waiters[i]);
	for (unsigned i = 0; i < graph->count; i++) {
		if (nodes[i].next >= 0)
			nodes[nodes[i].next].awaited = true;
	}
}

/* A loop through a free lock is no deadlock: its next owner is about to go on. */
static bool mark_cycle(const struct graph_event *graph, struct graph_node *nodes, int first)
{
	int at = first;

	do {
		if (graph->waiters[at].waiting_for.free)
			return false;
		at = nodes[at].next;
	} while (at != first);
	for (; !nodes[at].in_cycle; at = nodes[at].next)
		nodes[at].in_cycle = true;
	return true;
}

/* Each waiter waits for at most one other, so one walk from each settles it and its chain. */
static bool follow_chains(const struct graph_event *graph, struct graph_node *nodes)
{
	g_autofree uint8_t *marks = g_new0(uint8_t, graph->count);
	bool deadlock = false;

	for (int start = 0; start < (int)graph->count; start++) {
		bool starved = false;
		int at;

		for (at = start; at >= 0 && marks[at] == UNSEEN; at = nodes[at].next) {
			marks[at] = ON_PATH;
			starved |= nodes[at].starved;
		}
		if (at >= 0 && marks[at] == ON_PATH)
			deadlock |= mark_cycle(graph, nodes, at);
		else if (at >= 0)
			starved |= nodes[at].starved;
		for (at = start; at >= 0 && marks[at] == ON_PATH; at = nodes[at].next) {
			marks[at] = SETTLED;
			nodes[at].starved =
				starved && graph->waiters[at].activity != ACTIVITY_RUNNABLE;
		}
	}
	return deadlock;
}

static bool lacks_carriers(const struct graph_event *graph, const struct graph_node *nodes,
			   unsigned carriers)
{
	unsigned pinned = 0, starved = 0;

	for (unsigned i = 0; i < graph->count; i++) {
		if (graph->waiters[i].activity == ACTIVITY_PINNED) {
			pinned++;
			starved += nodes[i].starved;
		}
	}
	return starved && carriers && pinned >= carriers;
}

static int first_in_cycle(const struct graph_node *nodes)
{
	int at = 0;

	while (!nodes[at].in_cycle)
		at++;
	return at;
}

/* Follows the chain of a starved, pinned task to the last waiter before the runnable one. */
static int last_starved(const struct graph_event *graph, const struct graph_node *nodes)
{
	int at = 0;

	while (!nodes[at].starved || graph->waiters[at].activity != ACTIVITY_PINNED)
		at++;
	for (unsigned steps = 0;
	     steps < graph->count && nodes[at].next >= 0 && nodes[nodes[at].next].starved; steps++)
		at = nodes[at].next;
	return at;
}

struct diagnosis *graph_diagnose(const struct graph_event *graph, unsigned carriers)
{
	struct diagnosis *diagnosis =
		g_malloc0(sizeof(*diagnosis) + graph->count * sizeof(*diagnosis->nodes));

	diagnosis->carriers = carriers;
	link_waiters(graph, diagnosis->nodes);
	if (follow_chains(graph, diagnosis->nodes)) {
		diagnosis->hang = HANG_DEADLOCK;
		diagnosis->origin = first_in_cycle(diagnosis->nodes);
	} else if (lacks_carriers(graph, diagnosis->nodes, carriers)) {
		diagnosis->hang = HANG_NO_CARRIER;
		diagnosis->origin = last_starved(graph, diagnosis->nodes);
	}
	return diagnosis;
}

bool graph_has_waits(const struct graph_event *graph)
{
	for (unsigned i = 0; i < graph->count; i++) {
		if (graph->waiters[i].waiting_for.waiting)
			return true;
	}
	return false;
}
