#include "analysis/sites.h"

#include <string.h>

#include "base/duration.h"

#define STARTUP_NS (30 * SECOND)
#define ONE_OFF_PINS 10
#define QUIET_FACTOR 4 /* a one-off is followed by this many times as long without a pin */
#define INDEX_ENTRY_BYTES 32

struct tracked_site {
	struct site site;
	struct event *samples[SITE_SAMPLES];
	bool after_startup;		    /* some pin came too late to be part of it */
	const struct process *last_process; /* of the latest pin */
	uint64_t last_end_ns;
};

struct sites {
	struct memory_budget *memory;
	GPtrArray *all;
	GHashTable *by_id, *by_stack; /* the second spares a SHA-256 for each pin */
};

static struct site *find_by_id(struct sites *sites, const struct pin *pin)
{
	struct site_key key = site_key_of(pin->stack, pin->reason);
	struct tracked_site *state = g_hash_table_lookup(sites->by_id, key.id);

	if (!state && memory_budget_charge(sites->memory, sizeof(*state) + INDEX_ENTRY_BYTES)) {
		state = g_new0(struct tracked_site, 1);
		state->site.index = sites->all->len;
		state->site.key = key;
		state->site.first_wall_ns = UINT64_MAX;
		g_ptr_array_add(sites->all, state);
		g_hash_table_insert(sites->by_id, state->site.key.id, state);
	}
	return state ? &state->site : NULL;
}

struct site *sites_find(struct sites *sites, const struct pin *pin)
{
	void *key = pin_place(pin);
	struct site *site = g_hash_table_lookup(sites->by_stack, key);

	if (!site) {
		site = find_by_id(sites, pin);
		if (site && memory_budget_charge(sites->memory, INDEX_ENTRY_BYTES))
			g_hash_table_insert(sites->by_stack, key, site);
	}
	return site;
}

/* The sample that @pin competes with: that of its own task, else a free or the shortest one. */
static unsigned rival_sample(const struct site *site, const struct pin *pin)
{
	for (unsigned i = 0; i < site->sample_count; i++) {
		const struct pin *sample = &site->samples[i];

		if (sample->pid == pin->pid && sample->who.task_id == pin->who.task_id &&
		    (pin->who.task_id || sample->who.tid == pin->who.tid))
			return i;
	}
	return MIN(site->sample_count, SITE_SAMPLES - 1);
}

static void offer_sample(struct sites *sites, struct tracked_site *state, const struct event *event,
			 const struct process *process)
{
	struct site *site = &state->site;
	const struct pin *pin = &event->pin;
	unsigned at = rival_sample(site, pin);

	if ((at < site->sample_count && pin->duration_ns <= site->samples[at].duration_ns) ||
	    !keep_event(sites->memory, &state->samples[at], event))
		return;
	site->sample_count = MAX(site->sample_count, at + 1);

	struct event *copy = state->samples[at];

	for (; at && pin->duration_ns > site->samples[at - 1].duration_ns; at--) {
		state->samples[at] = state->samples[at - 1];
		site->samples[at] = site->samples[at - 1];
		site->sample_sessions[at] = site->sample_sessions[at - 1];
	}
	state->samples[at] = copy;
	site->samples[at] = copy->pin;
	site->sample_sessions[at] = process->session;
	if (at == 0) {
		site->key =
			site_key_of(pin->stack, pin->reason); /* the same id, but its own lines */
		site->process = process;
	}
}

static uint64_t process_age(const struct process *process, uint64_t time_ns)
{
	return process->about.age_ns + (MAX(time_ns, process->start_ns) - process->start_ns);
}

void sites_add(struct sites *sites, struct site *site, const struct event *event,
	       const struct process *process)
{
	struct tracked_site *state = container_of(site, struct tracked_site, site);
	const struct pin *pin = &event->pin;
	uint64_t wall_ns = process->session->about.wall_ns;

	if (!memory_budget_charge(sites->memory,
				  distribution_growth(&site->durations, pin->duration_ns)))
		return;
	distribution_add(&site->durations, pin->duration_ns);
	site->operations[pin->operation]++;
	site->ongoing += pin->ongoing;
	site->lower_bounds += pin_is_lower_bound(pin);
	state->last_process = process;
	state->last_end_ns = pin->start_ns + pin->duration_ns;
	state->after_startup |=
		pin->ongoing || process_age(process, state->last_end_ns) > STARTUP_NS;
	site->first_wall_ns = MIN(site->first_wall_ns, wall_ns + pin->start_ns);
	site->last_wall_ns = MAX(site->last_wall_ns, wall_ns + state->last_end_ns);
	offer_sample(sites, state, event, process);
}

enum operation site_operation(const struct site *site)
{
	enum operation most = OPERATION_UNKNOWN;

	for (enum operation operation = 0; operation < OPERATION_COUNT; operation++) {
		if (site->operations[operation] > site->operations[most])
			most = operation;
	}
	return most;
}

/* An early pin may be the first of many, unless its kind happens once or a long quiet followed. */
static bool is_startup(const struct tracked_site *state)
{
	const struct site *site = &state->site;
	const struct process *process = state->last_process;
	uint64_t quiet_ns = MAX(process->end_ns, state->last_end_ns) - state->last_end_ns;

	if (state->after_startup)
		return false;
	if (site->key.reason == REASON_CLASS_INIT ||
	    site->operations[OPERATION_PAGE_FAULT] == site->durations.count)
		return true;
	return site->durations.count <= ONE_OFF_PINS &&
	       quiet_ns >= QUIET_FACTOR * MAX(process_age(process, state->last_end_ns), SECOND);
}

static int by_rank(const void *left, const void *right)
{
	const struct site *a = *(struct site *const *)left, *b = *(struct site *const *)right;

	if (a->startup != b->startup)
		return a->startup - b->startup;
	return (a->score < b->score) - (a->score > b->score) ?: strcmp(a->key.id, b->key.id);
}

void sites_rank(struct sites *sites, struct report *report)
{
	g_ptr_array_set_size(report->sites, 0);
	report->startup_sites = 0;
	list_for_each(struct tracked_site, state, sites->all) {
		struct site *site = &state->site;

		if (!site->sample_count)
			continue; /* its only pin is still in progress */
		site->score = (double)site->durations.total_ns + site->harm.all_held_ns +
			      site->harm.queued_ns;
		site->startup = is_startup(state);
		report->startup_sites += site->startup;
		g_ptr_array_add(report->sites, site);
	}
	g_ptr_array_sort(report->sites, by_rank);
}

static void free_site(void *item)
{
	struct tracked_site *state = item;

	for (unsigned i = 0; i < SITE_SAMPLES; i++)
		g_free(state->samples[i]);
	distribution_clear(&state->site.durations);
	g_free(state);
}

struct sites *sites_create(struct memory_budget *memory)
{
	struct sites *sites = g_new0(struct sites, 1);

	sites->memory = memory;
	sites->all = g_ptr_array_new_with_free_func(free_site);
	sites->by_id = g_hash_table_new(g_str_hash, g_str_equal);
	sites->by_stack = g_hash_table_new(NULL, NULL);
	return sites;
}

void sites_destroy(struct sites *sites)
{
	if (!sites)
		return;
	g_hash_table_destroy(sites->by_stack);
	g_hash_table_destroy(sites->by_id);
	g_ptr_array_unref(sites->all);
	g_free(sites);
}
