/*
 * A resource gets a series by its name, and keeps it while tasks wait for it and for a while after.
 * So neither many names at once nor ever new ones can flood Prometheus.
 */
#include "render/metrics/waits.h"

#include <string.h>

#include "trace/names.h"

#define MAX_PROCESSES 4096
#define OTHER METRICS_MAX_RESOURCES /* the index for the resources that have no series */

struct resource {
	const char *kind;
	char *name;
	uint64_t last_ns;
};

/* Of one process, or of all. */
struct waits {
	uint64_t by_kind[WAIT_KIND_COUNT];
	struct queue_figures {
		uint64_t waiting, waited_ns;
	} by_resource[OTHER + 1];
};

struct wait_gauges {
	struct resource resources[METRICS_MAX_RESOURCES];
	unsigned resource_count;
	GHashTable *processes; /* of struct waits, by pid */
};

struct wait_gauges *wait_gauges_create(void)
{
	struct wait_gauges *gauges = g_new0(struct wait_gauges, 1);

	gauges->processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return gauges;
}

void wait_gauges_destroy(struct wait_gauges *gauges)
{
	if (!gauges)
		return;
	for (unsigned i = 0; i < gauges->resource_count; i++)
		g_free(gauges->resources[i].name);
	g_hash_table_unref(gauges->processes);
	g_free(gauges);
}

static void add_figures(struct queue_figures *sum, struct queue_figures more)
{
	sum->waiting += more.waiting;
	sum->waited_ns = MAX(sum->waited_ns, more.waited_ns);
}

/* A process that is seldom looked at can still have figures under the name that goes. */
static void vacate(struct wait_gauges *gauges, unsigned index)
{
	GHashTableIter iter;

	table_for_each(struct waits, waits, &iter, gauges->processes) {
		add_figures(&waits->by_resource[OTHER], waits->by_resource[index]);
		waits->by_resource[index] = (struct queue_figures){ 0 };
	}
	g_free(gauges->resources[index].name);
}

/* Names are compared as labels show them: Prometheus refuses a series that comes twice. */
static unsigned find_series(struct wait_gauges *gauges, const struct census_queue *queue,
			    uint64_t now_ns)
{
	const char *kind = queue->pool ? "pool" : wait_kind_names[queue->kind];
	g_autofree char *name = label_text(queue->kind == WAIT_QUEUE
						   ? "carriers"
						   : queue->pool ?: queue->variable ?: queue->type);
	struct resource *resources = gauges->resources;
	unsigned chosen = 0;

	for (unsigned i = 0; i < gauges->resource_count; i++) {
		if (!strcmp(resources[i].kind, kind) && !strcmp(resources[i].name, name)) {
			resources[i].last_ns = now_ns;
			return i;
		}
		if (resources[i].last_ns < resources[chosen].last_ns)
			chosen = i;
	}
	if (gauges->resource_count < METRICS_MAX_RESOURCES)
		chosen = gauges->resource_count++;
	else if (resources[chosen].last_ns + SERIES_LEASE_NS <= now_ns)
		vacate(gauges, chosen);
	else
		return OTHER;
	resources[chosen] = (struct resource){ kind, g_steal_pointer(&name), now_ns };
	return chosen;
}

static void add_census(struct wait_gauges *gauges, const struct event *event)
{
	const struct census_event *census = &event->census;
	struct waits *waits = g_new0(struct waits, 1);

	cache_limit(gauges->processes, MAX_PROCESSES);
	g_hash_table_insert(gauges->processes, GINT_TO_POINTER(census->pid), waits);
	for (unsigned i = 0; i < census->count; i++)
		waits->by_kind[census->groups[i].kind] += census->groups[i].tasks;
	for (unsigned i = 0; i < census->queue_count; i++) {
		const struct census_queue *queue = &census->queues[i];

		add_figures(&waits->by_resource[find_series(gauges, queue, event->time_ns)],
			    (struct queue_figures){ queue->waiting, queue->waited_ns });
	}
}

void wait_gauges_add(struct wait_gauges *gauges, const struct event *event)
{
	if (event->type == EVENT_CENSUS)
		add_census(gauges, event);
	else if (event->type == EVENT_EXIT)
		g_hash_table_remove(gauges->processes, GINT_TO_POINTER(event->exited_pid));
	else if (event->type == EVENT_PROCESS) /* it runs another program now */
		g_hash_table_remove(gauges->processes, GINT_TO_POINTER(event->process.pid));
}

static struct waits sum_waits(const struct wait_gauges *gauges)
{
	struct waits sum = { 0 };
	GHashTableIter iter;

	table_for_each(const struct waits, waits, &iter, gauges->processes) {
		for (int kind = 0; kind < WAIT_KIND_COUNT; kind++)
			sum.by_kind[kind] += waits->by_kind[kind];
		for (int i = 0; i <= OTHER; i++)
			add_figures(&sum.by_resource[i], waits->by_resource[i]);
	}
	return sum;
}

static void add_resources(struct exposition *out, const struct wait_gauges *gauges,
			  const struct waits *sum, bool time)
{
	const struct queue_figures *figures = sum->by_resource;

	if (!g_hash_table_size(gauges->processes))
		return;
	for (unsigned i = 0; i < gauges->resource_count; i++)
		add_series(out, "",
			   LABELS("kind", gauges->resources[i].kind, "resource",
				  gauges->resources[i].name),
			   time ? seconds(figures[i].waited_ns) : figures[i].waiting);
	add_series(out, "", LABELS("resource", "other"),
		   time ? seconds(figures[OTHER].waited_ns) : figures[OTHER].waiting);
}

void add_wait_gauges(struct exposition *out, const struct wait_gauges *gauges)
{
	const struct waits sum = sum_waits(gauges);

	begin_metric(out, "gauge", "waiting_tasks", "Tasks without a carrier, by kind of wait.");
	for (int kind = 0; g_hash_table_size(gauges->processes) && kind < WAIT_KIND_COUNT; kind++)
		add_series(out, "", LABELS("kind", wait_kind_names[kind]), sum.by_kind[kind]);
	begin_metric(out, "gauge", "resource_waiting_tasks",
		     "Tasks and threads that queue for a lock, a pool or the like.");
	add_resources(out, gauges, &sum, false);
	begin_metric(out, "gauge", "resource_longest_wait_seconds",
		     "How long the oldest of those has waited, at least.");
	add_resources(out, gauges, &sum, true);
}
