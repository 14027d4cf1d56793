#include "fixture.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

static int return_argument(void *argument)
{
	return (int)(intptr_t)argument;
}

TEST(a_plain_thread_spawns_and_joins)
{
	struct pinsnoop_fiber_options options = { sizeof(options), .name = "payment-1" };
	struct pinsnoop_runtime *runtime = new_runtime(2);
	struct pinsnoop_fiber *first, *second;

	assert_null(pinsnoop_fiber_self());
	assert_int_equal(pinsnoop_fiber_spawn(NULL, NULL, return_argument, NULL, NULL), -EINVAL);
	OK(pinsnoop_fiber_spawn(runtime, &options, return_argument, (void *)7, &first));
	OK(pinsnoop_fiber_spawn(runtime, NULL, return_argument, (void *)-3, &second));
	assert_string_equal(pinsnoop_fiber_name(first), "payment-1");
	assert_string_equal(pinsnoop_fiber_name(second), "");
	assert_true(pinsnoop_fiber_id(second) > pinsnoop_fiber_id(first));
	assert_int_equal(join(first), 7);
	assert_int_equal(join(second), -3);
	pinsnoop_runtime_destroy(runtime);
}

TEST(options_of_other_versions_are_read_or_refused)
{
	struct {
		struct pinsnoop_runtime_options known;
		uint64_t added;
	} newer = { { sizeof(newer), .carriers = 3 }, 1 };
	struct pinsnoop_runtime_stats stats = { .size = 16, .stacks = 99 };
	struct pinsnoop_runtime_options bad[] = {
		{ .size = 0 },
		{ sizeof(*bad), .stack_size = 100 },
		{ sizeof(*bad), .stack_size = SIZE_MAX },
		{ sizeof(*bad), .carriers = 1025 },
		{ sizeof(*bad), .flags = 2 },
	};
	struct pinsnoop_runtime *runtime;

	for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); i++)
		assert_int_equal(pinsnoop_runtime_create(&bad[i], &runtime), -EINVAL);
	assert_int_equal(pinsnoop_runtime_create(&newer.known, &runtime), -E2BIG);
	newer.added = 0;
	OK(pinsnoop_runtime_create(&newer.known, &runtime));
	pinsnoop_runtime_stats(runtime, &stats);
	assert_int_equal(stats.carriers, 3);
	assert_int_equal(stats.stacks, 99);
	pinsnoop_runtime_destroy(runtime);
}

static char turns[8];

static int take_turns(void *letter)
{
	for (int i = 0; i < 3; i++) {
		turns[strlen(turns)] = *(char *)letter;
		pinsnoop_fiber_yield();
	}
	return 0;
}

FIBER_TEST(yield_goes_round, 1)
{
	struct pinsnoop_fiber *a = spawn(take_turns, "a"), *b = spawn(take_turns, "b");

	OK(join(a));
	OK(join(b));
	assert_string_equal(turns, "ababab");
}

static int count_after_yield(void *count)
{
	pinsnoop_fiber_yield();
	++*(atomic_int *)count;
	return 0;
}

FIBER_TEST(more_fibers_than_a_run_queue_holds, 1)
{
	struct pinsnoop_runtime_stats stats = { .size = sizeof(stats) };
	atomic_int count = 0;

	for (int i = 0; i < 1500; i++)
		OK(pinsnoop_fiber_spawn(NULL, NULL, count_after_yield, &count, NULL));
	pinsnoop_runtime_stats(NULL, &stats);
	assert_int_equal(stats.runnable, 1500);
	assert_int_equal(stats.fibers, 1501);
	while (count < 1500)
		pinsnoop_fiber_yield();
}

FIBER_TEST(a_sleep_frees_the_carrier, 1)
{
	atomic_bool ran = false;
	struct pinsnoop_fiber *other = spawn(raise_flag, &ran);
	uint64_t end = in_ms(20);

	OK(pinsnoop_fiber_sleep(PINSNOOP_MS(20)));
	assert_true(pinsnoop_now() >= end);
	while (!ran)
		OK(pinsnoop_fiber_sleep(PINSNOOP_MS(20)));
	OK(join(other));
}

static void expect_to_keep_carrier(void)
{
	static atomic_bool ran;

	ran = false;
	pinsnoop_fiber_detach(spawn(raise_flag, &ran));
	pinsnoop_fiber_yield();
	OK(pinsnoop_fiber_sleep(PINSNOOP_MS(5)));
	assert_false(ran);
}

FIBER_TEST(pthread_locks_and_pinned_sections_keep_the_carrier, 1)
{
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
	atomic_bool ran = false;

	pthread_mutex_lock(&mutex);
	expect_to_keep_carrier();
	pthread_mutex_unlock(&mutex);

	pthread_rwlock_rdlock(&rwlock);
	expect_to_keep_carrier();
	pthread_rwlock_unlock(&rwlock);

	pinsnoop_fiber_pin();
	pinsnoop_fiber_pin();
	pinsnoop_fiber_unpin();
	expect_to_keep_carrier();
	pinsnoop_fiber_unpin();

	OK(join(spawn(raise_flag, &ran)));
}

static int nap(void *unused UNUSED)
{
	return pinsnoop_fiber_sleep(PINSNOOP_MS(2));
}

FIBER_TEST(work_behind_a_pin_is_stolen_and_its_timers_ring, 2)
{
	pinsnoop_fiber_pin();
	for (int i = 0; i < 20; i++)
		OK(join(spawn(nap, NULL)));
	pinsnoop_fiber_unpin();
}

static int yield_until_cancelled(void *started)
{
	++*(atomic_int *)started;
	while (pinsnoop_fiber_check() == 0)
		pinsnoop_fiber_yield();
	return 0;
}

FIBER_TEST(a_carrier_that_is_never_idle_also_takes_work_from_behind_a_pin, 2)
{
	struct pinsnoop_fiber *busy[3];
	atomic_int started = 0;

	pinsnoop_fiber_pin();
	for (int i = 0; i < 3; i++)
		busy[i] = spawn(yield_until_cancelled, &started);
	while (started < 3)
		sched_yield();
	OK(join(spawn(nap, NULL)));
	for (int i = 0; i < 3; i++) {
		pinsnoop_fiber_cancel(busy[i]);
		OK(join(busy[i]));
	}
	pinsnoop_fiber_unpin();
}

static int block_thread_until(void *flag)
{
	while (!*(atomic_bool *)flag)
		usleep(100);
	return 0;
}

FIBER_TEST(a_fiber_that_moves_keeps_its_identity, 2)
{
	struct pinsnoop_fiber *self = pinsnoop_fiber_self();
	uint64_t id = pinsnoop_fiber_id(self);
	pid_t first = gettid();

	while (gettid() == first) {
		atomic_bool done = false;
		struct pinsnoop_fiber *blocker = spawn(block_thread_until, &done);

		pinsnoop_fiber_yield();
		done = true;
		OK(join(blocker));
	}
	assert_ptr_equal(pinsnoop_fiber_self(), self);
	assert_int_equal(pinsnoop_fiber_id(self), id);
}

FIBER_TEST(a_join_that_fails_leaves_the_handle, 1)
{
	struct pinsnoop_fiber *sleeper = spawn(sleep_forever, NULL);

	assert_int_equal(pinsnoop_fiber_join(sleeper, in_ms(2), NULL), -ETIMEDOUT);
	assert_int_equal(pinsnoop_fiber_join(pinsnoop_fiber_self(), FOREVER, NULL), -EDEADLK);
	pinsnoop_fiber_cancel(sleeper);
	assert_int_equal(join(sleeper), -ECANCELED);
}

FIBER_TEST(runtimes_wait_for_each_other, 1)
{
	struct pinsnoop_runtime *other = new_runtime(1);
	struct pinsnoop_fiber *fiber;
	pid_t carrier = gettid();

	OK(pinsnoop_fiber_spawn(other, NULL, nap, NULL, &fiber));
	OK(join(fiber));
	assert_int_equal(gettid(), carrier);
	pinsnoop_runtime_destroy(other);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_plain_thread_spawns_and_joins),
		cmocka_unit_test(options_of_other_versions_are_read_or_refused),
		cmocka_unit_test(yield_goes_round),
		cmocka_unit_test(more_fibers_than_a_run_queue_holds),
		cmocka_unit_test(a_sleep_frees_the_carrier),
		cmocka_unit_test(pthread_locks_and_pinned_sections_keep_the_carrier),
		cmocka_unit_test(work_behind_a_pin_is_stolen_and_its_timers_ring),
		cmocka_unit_test(a_carrier_that_is_never_idle_also_takes_work_from_behind_a_pin),
		cmocka_unit_test(a_fiber_that_moves_keeps_its_identity),
		cmocka_unit_test(a_join_that_fails_leaves_the_handle),
		cmocka_unit_test(runtimes_wait_for_each_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
