/* The table of waits and the diff of two, on censuses whose counts are exact. */
#include "unit.h"

#include <string.h>

#include "analysis/diff.h"
#include "render/wording/results.h"

#define LOOKS 20

static struct catalog *catalog;
static struct analysis *analyses[2], *analysis;
static struct diff *diff;
static uint64_t now_ns;

#define emit(...)                                                                                  \
	sink_emit(analysis_sink(analysis), &(struct event){ .time_ns = now_ns, __VA_ARGS__ })

static const struct frame *frame_of(const char *function, unsigned line)
{
	return catalog_frame(catalog, &(struct frame){ .function = function,
						       .file = "Shop.java",
						       .line = line,
						       .origin = ORIGIN_APP });
}

/* A line that "pay" calls, with @lock held unless that is NULL. */
static const struct stack *at(const char *function, unsigned line, const char *lock)
{
	const struct frame *frames[] = { frame_of(function, line), frame_of("pay", 1) };
	struct held_lock held = { lock, 1, NULL };

	return catalog_stack(catalog, &(struct stack){ .frames = frames,
						       .frame_count = 2,
						       .locks = &held,
						       .lock_count = lock != NULL });
}

#define GROUP(kind_, count, where, ...)                                                            \
	{                                                                                          \
		.kind = WAIT_##kind_, .name = #kind_, .tasks = (count), .stack = (where),          \
		__VA_ARGS__                                                                        \
	}

/* One census, a second after the last. A group that awaits something has a queue of its own. */
static void look(const struct census_group *groups)
{
	struct census_queue queues[8];
	struct census_event census = {
		.pid = 1, .covers_ns = SECOND, .groups = groups, .queues = queues
	};

	for (const struct census_group *group = groups; group->stack; group++) {
		census.count++;
		census.examined = census.tasks += group->tasks;
		if (group->awaits)
			queues[census.queue_count++] = (struct census_queue){
				.id = group->awaits, .kind = group->kind, .waiting = group->tasks
			};
	}
	now_ns += SECOND;
	emit(.type = EVENT_CENSUS, .census = census);
}

#define LOOK(...) look((const struct census_group[]){ __VA_ARGS__ __VA_OPT__(, ){ 0 } })
#define STEADILY(...)                                                                              \
	for (int i = 0; i < LOOKS; i++)                                                            \
	LOOK(__VA_ARGS__)

/* For @ms of each second, over the time of LOOKS censuses. */
static void pin(enum reason reason, const struct stack *stack, uint64_t ms)
{
	emit(.type = EVENT_PIN, .pin = { .id = stack->id,
					 .duration_ns = LOOKS * ms * MILLISECOND,
					 .pid = 1,
					 .who.tid = (int)stack->id,
					 .reason = reason,
					 .stack = stack });
}

static void begin_trace(unsigned index)
{
	analysis = analyses[index] = analysis_create();
	now_ns = 0;
	emit(.type = EVENT_SESSION, .session.threshold_ns = MILLISECOND);
	emit(.type = EVENT_PROCESS,
	     .process = { .pid = 1, .runtime = "test", .has_tasks = true, .age_ns = 100 * SECOND });
}

static enum change compare(void)
{
	diff = diff_create(analysis_finish(analyses[0]), analysis_finish(analyses[1]),
			   DIFF_TOLERANCE_PERCENT);
	return diff->change;
}

static const GPtrArray *resources(void)
{
	const struct task_wait *wait = analysis_finish(analysis)->tasks->waits->pdata[0];

	return wait->resources;
}

static uint64_t seconds_of(const GPtrArray *parts, unsigned index)
{
	return ((const struct resource_wait *)parts->pdata[index])->seen.total_ns / SECOND;
}

static int set_up(void **state G_GNUC_UNUSED)
{
	catalog = catalog_create(NULL, SIZE_MAX);
	begin_trace(0);
	return 0;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
	g_clear_pointer(&diff, diff_destroy);
	g_clear_pointer(&analyses[0], analysis_destroy);
	g_clear_pointer(&analyses[1], analysis_destroy);
	catalog_destroy(catalog);
	return 0;
}

TEST(a_lock_keeps_its_row_while_its_queue_comes_and_goes)
{
	LOOK(GROUP(MUTEX, 9, at("take", 5, NULL), .awaits = 1));
	LOOK(GROUP(MUTEX, 1, at("take", 5, NULL)));
	LOOK(GROUP(MUTEX, 7, at("take", 5, NULL), .awaits = 2));

	const GPtrArray *parts = resources();

	assert_int_equal(parts->len, 1);
	assert_int_equal(seconds_of(parts, 0), 17);
}

TEST(a_waiter_that_could_have_either_of_two_locks_is_given_to_neither)
{
	LOOK(GROUP(MUTEX, 9, at("take", 5, NULL), .awaits = 1));
	LOOK(GROUP(MUTEX, 4, at("take", 5, NULL), .awaits = 2),
	     GROUP(MUTEX, 9, at("take", 5, NULL), .awaits = 1));
	LOOK(GROUP(MUTEX, 1, at("take", 5, NULL)));

	const GPtrArray *parts = resources();

	assert_int_equal(parts->len, 3);
	assert_int_equal(seconds_of(parts, 0), 18);
	assert_int_equal(seconds_of(parts, 1), 4);
	assert_false(is_one_resource(parts->pdata[2]));
}

TEST(ever_new_locks_and_lines_lose_no_time)
{
	uint64_t seconds = 0;

	for (unsigned i = 1; i <= 6000; i++)
		LOOK(GROUP(MUTEX, 3, at("take", i, NULL), .awaits = i));

	const GPtrArray *parts = resources();

	for (unsigned i = 0; i < parts->len; i++)
		seconds += seconds_of(parts, i);
	assert_int_equal(seconds, 3 * 6000);
	assert_in_range(parts->len, 2, 129);
}

/* A second in each is pinned under a monitor, and nobody queues. Then the next trace begins. */
static void pin_under_lock(void)
{
	STEADILY();
	pin(REASON_MONITOR, at("call", 8, "Gate"), 1000);
	begin_trace(1);
}

TEST(a_pin_that_is_now_a_park_on_its_line_has_only_moved)
{
	pin_under_lock();
	STEADILY(GROUP(IO, 1, at("call", 8, "Gate")));
	assert_int_equal(compare(), CHANGE_SAME);
	assert_true(diff->moved);
	assert_int_equal(g_array_index(diff->rows, struct diff_row, 0).move.to->wait->kind,
			 WAIT_IO);
}

TEST(looks_that_missed_some_of_that_park_are_no_gain)
{
	pin_under_lock();
	for (int i = 0; i < LOOKS; i++)
		LOOK(GROUP(IO, i % 4 != 0, at("call", 8, "Gate")));
	assert_int_equal(compare(), CHANGE_SAME);
}

TEST(a_park_that_is_far_shorter_than_the_pin_is_better)
{
	pin_under_lock();
	for (int i = 0; i < LOOKS; i++)
		LOOK(GROUP(IO, i % 10 == 0, at("call", 8, "Gate")));
	assert_int_equal(compare(), CHANGE_BETTER);
}

TEST(a_call_that_has_left_its_lock_is_better)
{
	pin_under_lock();
	STEADILY(GROUP(IO, 1, at("call", 8, NULL)));
	assert_int_equal(compare(), CHANGE_BETTER);
	assert_false(diff->moved || diff->too_few_looks);
}

TEST(a_lock_that_parks_in_place_of_one_that_pins_has_only_moved_the_time)
{
	pin(REASON_MONITOR_ENTER, at("pay", 3, NULL), 1000);
	pin_under_lock();
	STEADILY(GROUP(IO, 1, at("call", 10, NULL)), GROUP(MUTEX, 1, at("pay", 4, NULL)));
	assert_int_equal(compare(), CHANGE_SAME);
	assert_true(diff->moved);
}

TEST(freed_carriers_that_empty_the_run_queue_are_better)
{
	STEADILY(GROUP(QUEUE, 19, at("run", 1, NULL)));
	pin(REASON_MONITOR, at("call", 8, "Gate"), 1000);
	begin_trace(1);
	STEADILY(GROUP(IO, 20, at("call", 8, "Gate")));
	assert_int_equal(compare(), CHANGE_BETTER);
}

TEST(a_run_queue_that_is_now_the_queue_of_a_lock_elsewhere_is_not_better)
{
	STEADILY(GROUP(QUEUE, 19, at("run", 1, NULL)));
	pin(REASON_NATIVE, at("call", 8, NULL), 1000);
	begin_trace(1);
	STEADILY(GROUP(MUTEX, 20, at("log", 2, NULL)));
	assert_int_equal(compare(), CHANGE_SAME);
}

TEST(a_queue_that_stays_does_not_hide_a_fixed_pin)
{
	STEADILY(GROUP(MUTEX, 20, at("log", 2, NULL)));
	pin(REASON_NATIVE, at("call", 8, NULL), 500);
	begin_trace(1);
	STEADILY(GROUP(MUTEX, 20, at("log", 2, NULL)));
	assert_int_equal(compare(), CHANGE_BETTER);
}

TEST(a_trifling_pin_that_is_gone_does_not_make_a_stall_better)
{
	STEADILY(GROUP(MUTEX, 20, at("log", 2, NULL)));
	pin(REASON_CLASS_INIT, at("load", 8, NULL), 1);
	begin_trace(1);
	STEADILY(GROUP(MUTEX, 20, at("log", 2, NULL)));
	assert_int_equal(compare(), CHANGE_SAME);
}

TEST(idle_connections_and_one_burst_are_not_worse)
{
	STEADILY(GROUP(IO, 10, at("read", 2, NULL)));
	begin_trace(1);
	STEADILY(GROUP(IO, 900, at("read", 2, NULL)));
	LOOK(GROUP(QUEUE, 500, at("run", 1, NULL)));
	assert_int_equal(compare(), CHANGE_SAME);
	assert_true(diff->within_chance);
}

TEST(a_new_queue_for_a_lock_is_worse_without_a_pin)
{
	STEADILY();
	begin_trace(1);
	STEADILY(GROUP(MUTEX, 5, at("log", 2, NULL)));
	assert_int_equal(compare(), CHANGE_WORSE);
}

TEST(too_few_looks_to_see_a_park_are_a_caveat)
{
	STEADILY();
	pin(REASON_MONITOR, at("call", 8, "Gate"), 20);
	begin_trace(1);
	STEADILY();
	assert_int_equal(compare(), CHANGE_BETTER);
	assert_true(diff->too_few_looks);
}

TEST(without_waits_the_pins_decide)
{
	pin(REASON_MONITOR, at("call", 8, "Gate"), 1000);
	now_ns = LOOKS * SECOND;
	emit(.type = EVENT_END);
	begin_trace(1);
	STEADILY(GROUP(IO, 1, at("call", 8, "Gate")));
	assert_int_equal(compare(), CHANGE_BETTER);

	g_autoptr(GPtrArray) caveats = diff_caveats(diff);

	assert_non_null(strstr(caveats->pdata[0], "not compared, as the first trace has none"));
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_lock_keeps_its_row_while_its_queue_comes_and_goes),
		CASE(a_waiter_that_could_have_either_of_two_locks_is_given_to_neither),
		CASE(ever_new_locks_and_lines_lose_no_time),
		CASE(a_pin_that_is_now_a_park_on_its_line_has_only_moved),
		CASE(looks_that_missed_some_of_that_park_are_no_gain),
		CASE(a_park_that_is_far_shorter_than_the_pin_is_better),
		CASE(a_call_that_has_left_its_lock_is_better),
		CASE(a_lock_that_parks_in_place_of_one_that_pins_has_only_moved_the_time),
		CASE(freed_carriers_that_empty_the_run_queue_are_better),
		CASE(a_run_queue_that_is_now_the_queue_of_a_lock_elsewhere_is_not_better),
		CASE(a_queue_that_stays_does_not_hide_a_fixed_pin),
		CASE(a_trifling_pin_that_is_gone_does_not_make_a_stall_better),
		CASE(idle_connections_and_one_burst_are_not_worse),
		CASE(a_new_queue_for_a_lock_is_worse_without_a_pin),
		CASE(too_few_looks_to_see_a_park_are_a_caveat),
		CASE(without_waits_the_pins_decide),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
