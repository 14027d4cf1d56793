/* The rules for findings, on made-up censuses and graphs: each stall beside its near miss. */
#include "unit.h"

#include "analysis/findings/detector.h"
#include "base/duration.h"

#define PID 1
#define CARRIERS 2
#define QUEUE 7
#define LOOK_NS (200 * MILLISECOND)

struct scene {
	struct catalog *catalog;
	struct detector *detector;
	uint64_t now_ns;
};

#define EMIT(scene, kind, ...)                                                                     \
	detector_add((scene)->detector, &(struct event){ (kind), (scene)->now_ns, __VA_ARGS__ })

static struct scene scene_create(void)
{
	struct scene scene = { catalog_create(NULL, SIZE_MAX), detector_create(), SECOND };

	EMIT(&scene, EVENT_SESSION, .session.threshold_ns = MILLISECOND);
	EMIT(&scene, EVENT_PROCESS,
	     .process = { .pid = PID, .has_tasks = true, .carriers = CARRIERS });
	return scene;
}

static void scene_clear(struct scene *scene)
{
	detector_destroy(scene->detector);
	catalog_destroy(scene->catalog);
}

#define auto_scene __attribute__((cleanup(scene_clear))) struct scene

static const struct stack *stack_of(struct scene *scene, const char *function)
{
	const struct frame *frame =
		catalog_frame(scene->catalog, &(struct frame){ .function = function });

	return catalog_stack(scene->catalog, &(struct stack){ .frame_count = 1, .frames = &frame });
}

/* NULL if there is none. Fails if there are several. */
static const struct finding *only_finding(struct scene *scene)
{
	g_autoptr(GPtrArray) findings = g_ptr_array_new();

	detector_list(scene->detector, findings);
	assert_in_range(findings->len, 0, 1);
	return findings->len ? findings->pdata[0] : NULL;
}

static const struct finding *expect_finding(struct scene *scene, enum finding_kind kind)
{
	const struct finding *finding = only_finding(scene);

	assert_non_null(finding);
	assert_int_equal(finding->kind, kind);
	return finding;
}

/* One more census: @queue, if any wait in it, and @holders tasks in its way. */
static void look_at_queue(struct scene *scene, struct census_queue queue, uint64_t holders)
{
	bool for_carrier = queue.kind == WAIT_QUEUE;
	const struct census_group waiting = {
		.stack = stack_of(scene, "waits"),
		.tasks = queue.waiting,
		.activity = for_carrier ? ACTIVITY_RUNNABLE : ACTIVITY_PARKED,
		.awaits = QUEUE,
		.left = queue.waiting - queue.stayed,
		.waited_ns = queue.waited_ns,
	};
	const struct census_group holding = { .stack = stack_of(scene, "holds"),
					      .tasks = holders,
					      .activity = ACTIVITY_RUNNING,
					      .holds = for_carrier ? 0 : QUEUE,
					      .examples[0].task_id = 1 };

	queue.id = QUEUE;
	scene->now_ns += LOOK_NS;
	EMIT(scene, EVENT_CENSUS,
	     .census = { .pid = PID,
			 .complete = true,
			 .count = queue.waiting > 0,
			 .groups = &waiting,
			 .mounted_count = holders > 0,
			 .mounted = &holding,
			 .queue_count = queue.waiting > 0,
			 .queues = &queue });
}

/* At each look, @turnover of its @waiting tasks are new. */
static void stand(struct scene *scene, struct census_queue queue, uint64_t turnover,
		  uint64_t holders, uint64_t for_ns)
{
	for (uint64_t ns = 0; ns < for_ns; ns += LOOK_NS) {
		queue.stayed = ns ? queue.waiting - turnover : 0;
		queue.waited_ns = ns;
		look_at_queue(scene, queue, holders);
	}
}

static void calm(struct scene *scene, uint64_t for_ns)
{
	stand(scene, (struct census_queue){ 0 }, 0, 0, for_ns);
}

static void load_carriers(struct scene *scene, unsigned busy)
{
	for (unsigned i = 0; i < CARRIERS; i++)
		EMIT(scene, EVENT_CARRIER,
		     .carrier = { PID, (int)i + 1, .running_ns = i < busy ? SECOND : 0,
				  .idle_ns = i < busy ? 0 : SECOND });
}

static const struct census_queue lock = { .kind = WAIT_MUTEX, .waiting = 30, .owner.task_id = 1 },
				 permits = { .kind = WAIT_SEMAPHORE, .waiting = 30 };

TEST(a_lock_queue_that_stands_has_its_waiters_and_its_owner)
{
	auto_scene scene = scene_create();

	stand(&scene, lock, 1, 1, 3 * SECOND);

	const struct finding *finding = expect_finding(&scene, FINDING_LOCK_QUEUE);
	const struct finding_group *holder = (const void *)finding->holders->data;

	assert_int_equal(finding->severity, SEVERITY_BLOCKED);
	assert_int_equal(finding_count_tasks(finding->waiters), 30);
	assert_int_equal(finding_count_tasks(finding->holders), 1);
	assert_true(finding->ongoing && holder->certain);
	assert_string_equal(holder->place->function, "holds");
}

TEST(a_hot_lock_whose_queue_turns_over_is_no_finding)
{
	auto_scene scene = scene_create();

	stand(&scene, lock, 25, 1, 20 * SECOND);
	assert_null(only_finding(&scene));
}

TEST(a_burst_that_drains_is_no_finding)
{
	auto_scene scene = scene_create();
	struct census_queue queue = permits;

	for (queue.waiting = 400; queue.waiting; queue.waiting -= 20) {
		look_at_queue(&scene, queue, 4);
		assert_null(only_finding(&scene));
		queue.stayed = queue.waiting - 20;
		queue.waited_ns += LOOK_NS;
	}
}

TEST(a_brief_queue_in_a_long_trace_is_no_finding)
{
	auto_scene scene = scene_create();

	calm(&scene, 10 * SECOND);
	stand(&scene, lock, 0, 1, 1500 * MILLISECOND);
	assert_null(only_finding(&scene));
	calm(&scene, SECOND);
	assert_null(only_finding(&scene));
}

TEST(a_stall_that_ends_and_comes_back_is_listed_once)
{
	auto_scene scene = scene_create();

	for (int bout = 0; bout < 3; bout++) {
		stand(&scene, permits, 0, 4, 3 * SECOND);
		calm(&scene, SECOND);
	}

	const struct finding *finding = expect_finding(&scene, FINDING_POOL_EXHAUSTED);

	assert_false(finding->ongoing);
	assert_int_equal(finding->recurrences, 2);
	assert_false(g_array_index(finding->holders, struct finding_group, 0).certain);
}

TEST(consumers_that_loop_on_a_semaphore_are_idle_unless_it_is_held)
{
	auto_scene scene = scene_create();
	struct census_queue queue = permits;

	queue.repeated = true;
	stand(&scene, queue, 0, 0, 5 * SECOND);
	assert_null(only_finding(&scene));
	stand(&scene, queue, 0, 2, 5 * SECOND);
	expect_finding(&scene, FINDING_POOL_EXHAUSTED);
}

TEST(a_run_queue_is_saturation_only_while_no_carrier_idles)
{
	for (unsigned busy = CARRIERS - 1; busy <= CARRIERS; busy++) {
		auto_scene scene = scene_create();

		stand(&scene, (struct census_queue){ .kind = WAIT_QUEUE, .waiting = 50 }, 2, busy,
		      3 * SECOND);
		load_carriers(&scene, busy);
		if (busy < CARRIERS)
			assert_null(only_finding(&scene));
		else
			assert_int_equal(expect_finding(&scene, FINDING_SATURATED)->severity,
					 SEVERITY_STARVED);
	}
}

TEST(a_wakeup_that_comes_after_all_was_not_lost)
{
	auto_scene scene = scene_create();

	stand(&scene, (struct census_queue){ .kind = WAIT_MUTEX, .waiting = 1, .unclaimed = true },
	      0, 0, 3 * SECOND);
	assert_int_equal(expect_finding(&scene, FINDING_LOST_WAKEUP)->severity, SEVERITY_HUNG);
	calm(&scene, SECOND);
	assert_null(only_finding(&scene));
}

static void pile_up(struct scene *scene, uint64_t *tasks, uint64_t growth, uint64_t left,
		    uint64_t for_ns)
{
	for (uint64_t ns = 0; ns < for_ns; ns += LOOK_NS) {
		const struct census_group group = { WAIT_IO, .stack = stack_of(scene, "reads"),
						    .tasks = *tasks += growth,
						    .activity = ACTIVITY_PARKED, .left = left };

		scene->now_ns += LOOK_NS;
		EMIT(scene, EVENT_CENSUS,
		     .census = { .pid = PID, .complete = true, .count = 1, .groups = &group });
	}
}

TEST(a_place_is_a_backlog_while_it_grows_and_few_leave)
{
	auto_scene scene = scene_create();
	uint64_t tasks = 5000;

	pile_up(&scene, &tasks, 0, 0, 20 * SECOND);
	assert_null(only_finding(&scene));
	pile_up(&scene, &tasks, 10, 50, 20 * SECOND);
	assert_null(only_finding(&scene));
	pile_up(&scene, &tasks, 10, 1, 12 * SECOND);
	assert_int_equal(expect_finding(&scene, FINDING_BACKLOG)->resource.waiting, tasks);
	pile_up(&scene, &tasks, 0, 0, 3 * SECOND); /* they were connections, and all are open now */
	assert_null(only_finding(&scene));
}

/* Tasks @first and @first + 1 wait for each other, on carriers 1 and 2 if they are pinned. */
static void cycle(struct scene *scene, uint64_t first, enum activity activity, bool timed)
{
	struct waiter waiters[2];

	for (int i = 0; i < 2; i++)
		waiters[i] = (struct waiter){
			{ first + i, .tid = activity == ACTIVITY_PINNED ? i + 1 : 0 },
			activity,
			stack_of(scene, "locks"),
			{ true, "Lock", .owner.task_id = first + !i },
			.timed = timed,
		};
	EMIT(scene, EVENT_GRAPH, .graph = { PID, 2, waiters });
}

static void pin(struct scene *scene, enum event_type type, uint64_t task, int tid,
		uint64_t start_ns)
{
	EMIT(scene, type,
	     .pin = { task,
		      start_ns,
		      scene->now_ns - start_ns,
		      PID,
		      { task, .tid = tid },
		      REASON_MUTEX,
		      .stack = stack_of(scene, "locks") });
}

TEST(a_cycle_that_came_apart_is_no_hang_and_hides_no_later_one)
{
	auto_scene scene = scene_create();

	cycle(&scene, 10, ACTIVITY_PARKED, false);
	calm(&scene, SECOND);
	EMIT(&scene, EVENT_GRAPH, .graph.pid = PID);
	assert_null(only_finding(&scene));
	cycle(&scene, 20, ACTIVITY_PARKED, false);
	calm(&scene, SECOND);

	const struct finding *finding = expect_finding(&scene, FINDING_DEADLOCK);

	assert_int_equal(finding_count_tasks(finding->holders), 2);
	assert_in_range(
		g_array_index(finding->holders, struct finding_group, 0).about.examples[0].task_id,
		20, 21);
}

TEST(an_unrelated_pin_does_not_keep_an_ended_cycle_hung)
{
	auto_scene scene = scene_create();
	uint64_t start_ns = scene.now_ns;

	scene.now_ns += SECOND;
	for (int tid = 1; tid <= 3; tid++)
		pin(&scene, EVENT_PIN_PROGRESS, 9 + tid, tid, start_ns);
	cycle(&scene, 10, ACTIVITY_PINNED, false);
	assert_true(detector_is_hung(scene.detector, PID));
	scene.now_ns += SECOND;
	pin(&scene, EVENT_PIN, 10, 1, start_ns);
	pin(&scene, EVENT_PIN_PROGRESS, 12, 3, start_ns);
	assert_false(detector_is_hung(scene.detector, PID));
	assert_null(only_finding(&scene));
}

TEST(a_cycle_of_timed_waits_has_to_outlast_most_timeouts)
{
	auto_scene scene = scene_create();

	cycle(&scene, 10, ACTIVITY_PARKED, true);
	calm(&scene, 9 * SECOND);
	assert_null(only_finding(&scene));
	calm(&scene, 2 * SECOND);
	expect_finding(&scene, FINDING_DEADLOCK);
}

TEST(a_finding_is_announced_once)
{
	auto_scene scene = scene_create();
	struct census_queue queue = lock;
	unsigned announced = 0;

	for (; queue.waited_ns < 10 * SECOND; queue.waited_ns += LOOK_NS) {
		look_at_queue(&scene, queue, 1);
		queue.stayed = queue.waiting;
		while (detector_next_new(scene.detector))
			announced++;
	}
	assert_int_equal(announced, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_lock_queue_that_stands_has_its_waiters_and_its_owner),
		cmocka_unit_test(a_hot_lock_whose_queue_turns_over_is_no_finding),
		cmocka_unit_test(a_burst_that_drains_is_no_finding),
		cmocka_unit_test(a_brief_queue_in_a_long_trace_is_no_finding),
		cmocka_unit_test(a_stall_that_ends_and_comes_back_is_listed_once),
		cmocka_unit_test(consumers_that_loop_on_a_semaphore_are_idle_unless_it_is_held),
		cmocka_unit_test(a_run_queue_is_saturation_only_while_no_carrier_idles),
		cmocka_unit_test(a_wakeup_that_comes_after_all_was_not_lost),
		cmocka_unit_test(a_place_is_a_backlog_while_it_grows_and_few_leave),
		cmocka_unit_test(a_cycle_that_came_apart_is_no_hang_and_hides_no_later_one),
		cmocka_unit_test(an_unrelated_pin_does_not_keep_an_ended_cycle_hung),
		cmocka_unit_test(a_cycle_of_timed_waits_has_to_outlast_most_timeouts),
		cmocka_unit_test(a_finding_is_announced_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
