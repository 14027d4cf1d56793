/* The ledger, on steps whose times are exact. */
#include "unit.h"

#include "analysis/analysis.h"
#include "analysis/task_analysis.h"
#include "base/duration.h"
#include "trace/task_step.h"

static struct catalog *catalog;
static struct task_analysis *task_analysis;

static void emit(struct event event)
{
	sink_emit(task_analysis_sink(task_analysis), &event);
}

#define STEP(ms, id, what, ...)                                                                    \
	emit((struct event){ EVENT_TASK, (ms)*MILLISECOND,                                         \
			     .task = { .pid = 1,                                                   \
				       .stack = catalog_empty_stack(catalog, STACK_WHOLE),         \
				       .task_id = (id),                                            \
				       .step = STEP_##what,                                        \
				       __VA_ARGS__ } })
#define DATABASE .kind = WAIT_SEMAPHORE, .name = "database", .object = 1, .limit = 4
#define CACHE .kind = WAIT_MUTEX, .name = "cache", .object = 2
#define TIMER .kind = WAIT_SLEEP, .name = "timer", .object = 3

static int begin(void **state G_GNUC_UNUSED)
{
	catalog = catalog_create(NULL, SIZE_MAX);
	task_analysis = task_analysis_create();
	emit((struct event){ EVENT_SESSION, .session.tasks = true });
	return 0;
}

static int end(void **state G_GNUC_UNUSED)
{
	task_analysis_destroy(task_analysis);
	catalog_destroy(catalog);
	return 0;
}

static const struct task_wait *wait_named(const struct task_report *report, const char *name)
{
	list_for_each(struct task_wait, wait, report->waits)
		if (g_str_equal(wait->name, name))
			return wait;
	g_error("no wait is named %s", name);
}

TEST(every_moment_of_a_task_phase_is_booked_once)
{
	STEP(1, 1, SPAWN);
	STEP(3, 1, RUN);
	STEP(4, 1, BYTES, .value = 1000);
	STEP(7, 1, PARK, DATABASE, .value = 200);
	STEP(15, 1, WAKE);
	STEP(31, 1, RUN);
	STEP(31, 1, ACQUIRE, DATABASE, .value = 3);
	STEP(32, 1, BLOCK, DATABASE, .value = 100);
	STEP(42, 1, UNBLOCK);
	STEP(63, 1, END);

	const struct task_report *report = task_analysis_finish(task_analysis);
	const struct task_wait *database = wait_named(report, "database");

	assert_int_equal(report->queued.total_ns, 18 * MILLISECOND);
	assert_int_equal(report->mounted.total_ns, 36 * MILLISECOND);
	assert_int_equal(report->parked.total_ns, 8 * MILLISECOND);
	assert_int_equal(database->total_ns, 18 * MILLISECOND);
	assert_int_equal(database->pinned_ns, 10 * MILLISECOND);
	assert_int_equal(database->peak_in_use, 3);
	assert_int_equal(report->peak_bytes.stack, 200);
	assert_int_equal(report->peak_bytes.declared, 1000);
}

TEST(a_lock_handed_to_a_parked_task_was_not_held_across_that_park)
{
	STEP(1, 1, PARK, CACHE);
	STEP(5, 1, ACQUIRE, CACHE);
	STEP(5, 1, WAKE);
	STEP(6, 1, RUN);
	STEP(7, 1, PARK, TIMER);
	STEP(27, 1, WAKE);
	STEP(28, 1, RUN);
	STEP(28, 1, RELEASE, CACHE);
	STEP(29, 1, PARK, TIMER);
	STEP(99, 1, WAKE);

	const struct task_wait *cache = wait_named(task_analysis_finish(task_analysis), "cache");

	assert_int_equal(cache->held_count, 1);
	assert_int_equal(cache->held_ns, 20 * MILLISECOND);
}

TEST(waiting_for_a_carrier_is_no_overrun)
{
	for (unsigned id = 1; id <= 2; id++) {
		STEP(1, id, SPAWN);
		STEP(1, id, DEADLINE, .value = 10 * MILLISECOND);
	}
	STEP(2, 1, RUN);
	STEP(50, 1, END);
	STEP(50, 2, RUN);
	STEP(51, 2, END);

	const struct task_report *report = task_analysis_finish(task_analysis);
	const struct overrun *overrun = report->overruns->pdata[0];

	assert_int_equal(report->expired, 2);
	assert_int_equal(report->overruns->len, 1);
	assert_int_equal(overrun->durations.total_ns, 40 * MILLISECOND);
	assert_int_equal(overrun->longest_task_id, 1);
}

TEST(a_wait_across_lost_events_is_not_booked)
{
	STEP(1, 1, PARK, TIMER);
	emit((struct event){ EVENT_LOSS, .loss.task_events = 3 });
	STEP(900, 1, WAKE);
	assert_int_equal(wait_named(task_analysis_finish(task_analysis), "timer")->total_ns, 0);
}

TEST(a_wait_that_outlasts_the_trace_counts_to_its_end)
{
	STEP(1, 1, PARK, DATABASE);
	emit((struct event){ .type = EVENT_END, .time_ns = 11 * MILLISECOND });

	const struct task_wait *database =
		wait_named(task_analysis_finish(task_analysis), "database");

	assert_int_equal(database->total_ns, 10 * MILLISECOND);
	assert_int_equal(database->unfinished, 1);
}

TEST(families_ignore_digits)
{
	STEP(1, 1, SPAWN, .name = "request-9");
	STEP(1, 2, SPAWN, .name = "request-10");
	STEP(2, 3, SPAWN, .name = "call", .value = 1);
	STEP(2, 4, SPAWN, .name = "call", .value = 2);

	const struct task_report *report = task_analysis_finish(task_analysis);
	const struct task_group *requests = report->root.children->pdata[0];

	assert_int_equal(report->root.children->len, 1);
	assert_string_equal(requests->name, "request-*");
	assert_int_equal(((struct task_group *)requests->children->pdata[0])->tasks, 2);
	assert_int_equal(report->peak_in_flight, 4);
}

TEST(censuses_give_estimates)
{
	const struct stack *stack = catalog_empty_stack(catalog, STACK_WHOLE);
	const struct census_group groups[] = {
		{ WAIT_SEMAPHORE, "pool", stack, .tasks = 10, .stack_bytes = 4000 },
		{ WAIT_SEMAPHORE, "pool", stack, .tasks = 5, .stack_bytes = 1000 },
	};

	emit((struct event){ EVENT_CENSUS, .census = { 1, SECOND, 20, 20, 2, .groups = groups } });
	emit((struct event){ EVENT_CENSUS, .census = { 1, SECOND, 12, 12, 1, .groups = groups } });

	const struct task_wait *pool = wait_named(task_analysis_finish(task_analysis), "pool");

	assert_true(pool->sampled);
	assert_int_equal(pool->total_ns, 25 * SECOND);
	assert_int_equal(pool->peak_waiters, 15);
	assert_int_equal(pool->peak_bytes.stack, 5000);
}

TEST(the_census_of_a_snapshot_counts_tasks_by_place)
{
	const struct census_group group = { WAIT_IO, "socket",
					    catalog_empty_stack(catalog, STACK_WHOLE),
					    .tasks = 70 };

	emit((struct event){ EVENT_SESSION, .session.tasks = false });
	emit((struct event){ EVENT_CENSUS, .census = { 1, 0, 80, 8, 1, .groups = &group } });

	const struct task_report *report = task_analysis_finish(task_analysis);

	assert_false(report->over_time);
	assert_int_equal(report->examined, 8);
	assert_int_equal(g_array_index(wait_named(report, "socket")->places, struct place, 0).count,
			 70);
}

TEST(steps_in_any_order_keep_the_tables_bounded)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(5);

	for (unsigned i = 0; i < 200000; i++) {
		g_autofree char *name = g_strdup_printf("%x", g_rand_int(random));

		emit((struct event){
			EVENT_TASK, g_rand_int(random),
			.task = { .pid = 1,
				  .task_id = g_rand_int_range(random, 0, 50),
				  .step = g_rand_int_range(random, 0, STEP_COUNT + 1),
				  .kind = g_rand_int_range(random, 0, WAIT_KIND_COUNT),
				  .name = name,
				  .value = g_rand_int_range(random, 0, 50),
				  .stack = catalog_empty_stack(catalog, STACK_WHOLE) } });
	}

	const struct task_report *report = task_analysis_finish(task_analysis);

	assert_in_range(report->waits->len, 4096, 4096 + WAIT_KIND_COUNT);
	assert_in_range(report->peak_in_flight, 1, 49);
	assert_true(report->unplaced > 0);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(every_moment_of_a_task_phase_is_booked_once),
		CASE(a_lock_handed_to_a_parked_task_was_not_held_across_that_park),
		CASE(waiting_for_a_carrier_is_no_overrun),
		CASE(a_wait_across_lost_events_is_not_booked),
		CASE(a_wait_that_outlasts_the_trace_counts_to_its_end),
		CASE(families_ignore_digits),
		CASE(censuses_give_estimates),
		CASE(the_census_of_a_snapshot_counts_tasks_by_place),
		CASE(steps_in_any_order_keep_the_tables_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
