/* Times are nanoseconds, but those of the timeline's marks are microseconds. */
#include "render/html/data.h"

#include "base/duration.h"
#include "render/facts.h"
#include "render/html/values.h"
#include "render/html_waits.h"
#include "render/wording/describe.h"
#include "trace/names.h"

#define SITES_BUDGET (1500 * KILOBYTE)
#define FLAME_BUDGET (1000 * KILOBYTE)
#define TASK_NAMES_BUDGET (600 * KILOBYTE)
#define GRAPHS_BUDGET (400 * KILOBYTE)
#define MAX_SITES 1000
#define MAX_WAITERS 200

struct builder {
	struct page_data page;
	const struct report *report;
	const struct html_pins *pins;
	json_t *tasks; /* their names, which marks share */
	size_t task_bytes;
	GHashTable *task_indexes;
	GHashTable *site_ranks;	 /* of the sites that are on the page */
	GHashTable *stack_sites; /* stack -> a site that has it */
};

/* Each is [label, text]. Takes @facts. */
static json_t *facts_data(GArray *facts)
{
	json_t *list = json_array();

	array_for_each(struct fact, fact, facts)
		json_array_append_new(list,
				      json_pack("[s,o]", fact->label, sentence_json(fact->text)));
	g_array_unref(facts);
	return list;
}

static json_t *site_data(struct builder *builder, const struct site *site)
{
	json_t *data = json_object();
	const struct site_key *key = &site->key;

	SET(data, "id", json_string(key->id));
	SET(data, "title", words_json(describe_site(site)));
	SET(data, "frame", json_integer(page_data_frame(&builder->page, key->frame)));
	SET(data, "reason", json_string(reason_names[key->reason]));
	SET(data, "count", number_json(site->durations.count));
	SET(data, "total", number_json(site->durations.total_ns));
	SET(data, "p50", number_json(distribution_percentile(&site->durations, 50)));
	SET(data, "p99", number_json(distribution_percentile(&site->durations, 99)));
	SET(data, "longest", number_json(site->durations.max_ns));
	SET(data, "atLeast", json_boolean(site->lower_bounds));
	SET(data, "ongoing", number_json(site->ongoing));
	SET(data, "allHeld", number_json(harm_ns(site->harm.all_held_ns)));
	SET(data, "startup", json_boolean(site->startup));
	SET(data, "advice", words_json(site_advice(site)));
	SET(data, "facts", facts_data(site_facts(site, builder->report)));
	SET(data, "stack", page_data_stack(&builder->page, site->samples[0].stack));
	return data;
}

static json_t *sites_data(struct builder *builder)
{
	const size_t limit = builder->page.bytes + SITES_BUDGET;
	json_t *sites = json_array();

	list_for_each(struct site, site, builder->report->sites) {
		if (builder->page.bytes > limit || json_array_size(sites) == MAX_SITES)
			break;
		page_data_charge(&builder->page, sites, site_data(builder, site));
		index_last(builder->site_ranks, site, sites);
	}
	return sites;
}

/* Each is [site, reason, pins, time, frames, gap]. */
static json_t *flame_data(struct builder *builder, const GPtrArray *entries)
{
	const size_t limit = builder->page.bytes + FLAME_BUDGET;
	json_t *stacks = json_array();

	list_for_each(struct profile_entry, entry, entries) {
		const struct stack *stack = entry->stack;

		g_hash_table_insert(builder->stack_sites, (void *)stack, (void *)entry->site);
		if (builder->page.bytes > limit)
			continue;
		page_data_charge(&builder->page, stacks,
				 json_pack("[i,s,o,o,o,o]",
					   index_in(builder->site_ranks, entry->site),
					   reason_names[entry->site->key.reason],
					   number_json(entry->pins), number_json(entry->total_ns),
					   page_data_frames(&builder->page, stack),
					   stack->frame_count > PAGE_MAX_FRAMES
						   ? json_string("[outer frames]")
						   : words_json(profile_gap_name(stack))));
	}
	return stacks;
}

static int task_index(struct builder *builder, const char *task)
{
	if (!task)
		return -1;
	if (!g_hash_table_contains(builder->task_indexes, task) &&
	    builder->task_bytes < TASK_NAMES_BUDGET) {
		builder->task_bytes +=
			page_data_charge(&builder->page, builder->tasks, name_json(task));
		index_last(builder->task_indexes, task, builder->tasks);
	}
	return index_in(builder->task_indexes, task);
}

/* Each is [start, length, held, count, site, mixed, task]. Their number is the timeline's bound. */
static json_t *marks_data(struct builder *builder, const GArray *marks,
			  const struct session *session)
{

	json_t *list = json_array();

	if (!marks)
		return list;
	array_for_each(struct mark, mark, marks) {
		json_int_t start_us = (json_int_t)(mark->start_ns / MICROSECOND) -
				      (json_int_t)(session->start_ns / MICROSECOND);

		json_array_append_new(
			list, json_pack("[I,o,o,o,i,i,i]", start_us,
					number_json((mark->end_ns - mark->start_ns) / MICROSECOND),
					number_json(mark->held_ns / MICROSECOND),
					number_json(mark->count),
					index_in(builder->site_ranks, mark->site), mark->mixed,
					task_index(builder, mark->task)));
	}
	return list;
}

static json_t *carrier_data(const struct carrier *carrier)
{
	const struct carrier_event *totals = &carrier->totals;
	json_t *data = json_object();

	SET(data, "process", number_json(carrier->process->index));
	SET(data, "tid", json_integer(totals->tid));
	SET(data, "name", name_json(totals->name));
	SET(data, "pins", number_json(carrier->pins));
	SET(data, "running", number_json(totals->running_ns));
	SET(data, "pinned", number_json(totals->pinned_ns));
	SET(data, "idle", number_json(totals->idle_ns));
	SET(data, "other", number_json(carrier_other_ns(totals)));
	return data;
}

/* Of processes that are on the page. Those with pins have the first claim to the budget. */
static json_t *carriers_data(struct builder *builder, size_t processes)
{
	json_t *carriers = json_array();
	size_t used = 0;

	for (int pinned = true; pinned >= false; pinned--) {
		list_for_each(struct carrier, carrier, builder->report->carriers) {
			if ((carrier->pins > 0) != pinned || used > TABLE_BUDGET ||
			    carrier->process->index >= processes)
				continue;

			json_t *data = carrier_data(carrier);

			used += page_data_charge(&builder->page, carriers, data);
			SET(data, "marks",
			    marks_data(builder, timeline_marks(builder->pins->by_carrier, carrier),
				       carrier->process->session));
		}
	}
	return carriers;
}

static json_t *process_data(const struct process *process)
{
	const struct session_event *session = &process->session->about;
	json_t *data = json_object();

	SET(data, "title", words_json(describe_process(process)));
	SET(data, "name", name_json(process->about.name));
	SET(data, "host", name_json(session->host));
	SET(data, "began", number_json(session->wall_ns + process->session->start_ns));
	SET(data, "length", number_json(process->session->end_ns - process->session->start_ns));
	return data;
}

static json_t *processes_data(struct builder *builder)
{
	const size_t limit = builder->page.bytes + TABLE_BUDGET;
	json_t *processes = json_array();

	list_for_each(struct process, process, builder->report->processes) {
		if (builder->page.bytes > limit)
			break;

		json_t *data = process_data(process);

		page_data_charge(&builder->page, processes, data);
		SET(data, "allHeld",
		    marks_data(builder, timeline_marks(builder->pins->by_carrier, process),
			       process->session));
	}
	return processes;
}

static json_t *waiter_data(struct builder *builder, const struct waiter *waiter,
			   const struct graph_node *node, bool with_stack)
{
	const struct lock_wait *wait = &waiter->waiting_for;
	const struct site *site = g_hash_table_lookup(builder->stack_sites, waiter->stack);
	g_autofree char *who = describe_task_ref(&waiter->who);
	json_t *data = json_object();

	SET(data, "who", name_json(who));
	SET(data, "activity", json_string(activity_names[waiter->activity]));
	SET(data, "site", json_integer(index_in(builder->site_ranks, site)));
	SET(data, "lock", wait->waiting ? name_json(wait->lock ?: "an unnamed lock") : json_null());
	SET(data, "address", json_sprintf("%" G_GINT64_MODIFIER "x", wait->address));
	SET(data, "free", json_boolean(wait->free));
	SET(data, "next", json_integer(node->next));
	SET(data, "inCycle", json_boolean(node->in_cycle));
	SET(data, "stack",
	    with_stack ? page_data_stack(&builder->page, waiter->stack) : json_null());
	return data;
}

static json_t *graphs_data(struct builder *builder)
{
	const size_t limit = builder->page.bytes + GRAPHS_BUDGET;
	g_autoptr(GPtrArray) processes = graphs_to_show(builder->report);
	json_t *graphs = json_array();

	list_for_each(struct process, process, processes) {
		const struct graph_event *graph = &process->graph;
		json_t *data = json_object(), *waiters = json_array();

		SET(data, "title", words_json(describe_graph(process)));
		SET(data, "passedHang", words_json(explain_passed_hang(process)));
		SET(data, "count", number_json(graph->count));
		SET(data, "waiters", waiters);
		json_array_append_new(graphs, data);
		for (unsigned i = 0; i < MIN(graph->count, MAX_WAITERS); i++)
			page_data_charge(&builder->page, waiters,
					 waiter_data(builder, &graph->waiters[i],
						     &process->diagnosis->nodes[i],
						     builder->page.bytes < limit));
	}
	return graphs;
}

static json_t *sentences(struct builder *builder, const GPtrArray *texts)
{
	const size_t limit = builder->page.bytes + TABLE_BUDGET;
	json_t *list = json_array();

	list_for_each(char, text, texts) {
		if (builder->page.bytes < limit)
			page_data_charge(&builder->page, list, sentence_json(text));
	}
	return list;
}

static json_t *verdict_data(struct builder *builder)
{
	auto_ptr(verdict) verdict = verdict_create(builder->report);
	json_t *data = json_object();

	SET(data, "severity", json_string(severity_names[verdict->severity]));
	SET(data, "headline", sentence_json(verdict->headline));
	SET(data, "details", sentences(builder, verdict->details));
	SET(data, "caveats", sentences(builder, verdict->caveats));
	return data;
}

static json_t *totals_data(const struct report *report)
{
	json_t *data = json_object();

	SET(data, "pins", number_json(report->durations.count));
	SET(data, "pinned", number_json(report->durations.total_ns));
	SET(data, "longest", number_json(report->durations.max_ns));
	SET(data, "allHeld", number_json(harm_ns(report->harm.all_held_ns)));
	SET(data, "peakQueued",
	    report_assess(report).queue_known ? number_json(report->harm.peak_queued)
					      : json_null());
	SET(data, "traced", number_json(report->traced_ns));
	SET(data, "sessions", number_json(report->sessions->len));
	SET(data, "processes", number_json(report->processes->len));
	SET(data, "carriers", number_json(report->carriers->len));
	SET(data, "sites", number_json(report->sites->len));
	return data;
}

static void add_site_marks(struct builder *builder, json_t *sites)
{
	for (size_t rank = 0; rank < json_array_size(sites); rank++) {
		const struct site *site = builder->report->sites->pdata[rank];

		SET(json_array_get(sites, rank), "marks",
		    marks_data(builder, timeline_marks(builder->pins->by_site, site),
			       site->process->session));
	}
}

char *html_data(const struct report *report, const struct html_pins *pins)
{
	g_autoptr(GHashTable) frame_indexes = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) task_indexes = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) site_ranks = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) stack_sites = g_hash_table_new(NULL, NULL);
	struct builder builder = {
		.report = report,
		.pins = pins,
		.page = { .frames = json_array(), .frame_indexes = frame_indexes },
		.tasks = json_array(),
		.task_indexes = task_indexes,
		.site_ranks = site_ranks,
		.stack_sites = stack_sites,
	};
	json_auto_t *data = json_object();
	json_t *sites = sites_data(&builder), *processes = processes_data(&builder);

	if (timeline_is_merged(pins->by_carrier))
		add_site_marks(&builder, sites);
	SET(data, "verdict", verdict_data(&builder));
	SET(data, "totals", totals_data(report));
	SET(data, "recording", facts_data(recording_facts(report)));
	SET(data, "sites", sites);
	SET(data, "processes", processes);
	SET(data, "carriers", carriers_data(&builder, json_array_size(processes)));
	SET(data, "merged", json_boolean(timeline_is_merged(pins->by_carrier)));
	SET(data, "flame", flame_data(&builder, profile_entries(pins->profile)));
	SET(data, "graphs", graphs_data(&builder));
	SET(data, "waits", html_waits(&builder.page, report->tasks));
	SET(data, "frames", builder.page.frames);
	SET(data, "tasks", builder.tasks);
	return page_data_dump(data);
}
