#include "analysis/findings/backlogs.h"

#include "analysis/findings/queues.h"

#define MIN_TASKS 20
#define MIN_GROWTH 10
#define MIN_GROWTH_PER_SECOND 2
#define MIN_RISES 2
#define GROWS_FOR_NS (10 * SECOND)
#define PAUSE_NS (2 * SECOND) /* without growth, after which it has levelled off */

void place_watch_destroy(void *data)
{
	struct place_watch *state = data;

	slot_clear(&state->slot);
	stack_unref(state->stack);
	g_free(state);
}

static bool is_waiting(const struct census_group *group)
{
	return group->stack->frame_count && group->activity == ACTIVITY_PARKED;
}

/* Connections that were opened and stay open are a backlog only for as long as they grow. */
static void start_over(struct watch *watch, struct place_watch *state)
{
	struct finding *finding = state->slot.finding;

	if (finding && finding->resource.kind == WAIT_IO)
		slot_clear(&state->slot);
	else if (finding)
		finding->ongoing = false;
	slot_end(&state->slot, watch);
	state->since_ns = state->grew_ns = state->seen_ns;
	state->tasks_then = state->tasks;
	state->left = state->rises = 0;
}

static uint64_t growth_of(const struct place_watch *state)
{
	return state->tasks - MIN(state->tasks, state->tasks_then);
}

static void follow_place(struct watch *watch, struct place_watch *state, uint64_t tasks,
			 uint64_t left)
{
	bool is_new = !state->tasks, grew = tasks > state->tasks;

	state->seen_ns = watch->census->time_ns;
	state->tasks = tasks;
	state->left += left;
	if (grew) {
		state->grew_ns = state->seen_ns;
		state->rises++;
	}
	/* A quarter of those that come may leave. The few more allow for a sample's error. */
	if (is_new || 3 * state->left > growth_of(state) + 6 ||
	    state->seen_ns > state->grew_ns + PAUSE_NS)
		start_over(watch, state);
}

void backlogs_add_census(struct watch *watch)
{
	const struct census_event *census = &watch->census->census;
	GHashTableIter iter;

	/* The groups of one stack come one after another. */
	for (unsigned first = 0, end = 0; first < census->count; first = end) {
		const struct census_group *group = &census->groups[first];
		struct place_watch *state = g_hash_table_lookup(watch->places, group->stack);
		uint64_t tasks = 0;

		for (; end < census->count && census->groups[end].stack == group->stack; end++)
			tasks += is_waiting(&census->groups[end]) ? census->groups[end].tasks : 0;
		if (!tasks)
			continue;
		if (!state) {
			state = g_new0(struct place_watch, 1);
			state->stack = stack_ref(group->stack);
			g_hash_table_insert(watch->places, (void *)group->stack, state);
		}
		follow_place(watch, state, tasks, group->left);
	}
	table_for_each(struct place_watch, state, &iter, watch->places) {
		if (state->seen_ns != watch->census->time_ns) {
			start_over(watch, state);
			g_hash_table_iter_remove(&iter);
		}
	}
}

static bool keeps_growing(const struct watch *watch, const struct place_watch *state)
{
	uint64_t lasted_ns = state->seen_ns - MIN(state->since_ns, state->seen_ns);

	return state->tasks >= MIN_TASKS && state->rises >= MIN_RISES &&
	       growth_of(state) >= MAX(MIN_GROWTH, MIN_GROWTH_PER_SECOND * lasted_ns / SECOND) &&
	       lasted_ns >= watch_needed_ns(watch, GROWS_FOR_NS) &&
	       state->seen_ns - state->grew_ns <= lasted_ns / 3;
}

/* NULL if a finding about their queue says more. */
static struct finding *make_finding(const struct watch *watch, const struct place_watch *state)
{
	struct finding *finding = watch_begin_finding(watch, FINDING_BACKLOG, NULL);
	struct census_queue resource = { .waiting = state->tasks };

	census_for_each(group, &watch->census->census) {
		if (group->stack != state->stack || !is_waiting(group))
			continue;
		if (queues_explain(watch, group->awaits)) {
			finding_destroy(finding);
			return NULL;
		}
		finding_add_waiters(finding, group);
		resource.kind = group->kind;
		resource.type = group->name;
		resource.waited_ns = MAX(resource.waited_ns, group->waited_ns);
	}
	finding_set_resource(finding, &resource);
	finding->start_ns = state->since_ns;
	finding->end_ns = state->seen_ns;
	finding->grown = growth_of(state);
	finding->left = state->left;
	return finding;
}

void backlogs_review(struct watch *watch)
{
	GHashTableIter iter;

	table_for_each(struct place_watch, state, &iter, watch->places) {
		bool grows = keeps_growing(watch, state);
		struct finding *finding = grows ? make_finding(watch, state) : NULL;

		if (finding)
			slot_update(&state->slot, finding,
				    finding->end_ns - finding->start_ns >= GROWS_FOR_NS);
		else if (grows || !state->slot.established)
			slot_clear(&state->slot);
	}
}
