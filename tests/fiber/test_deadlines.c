/* Every kind of wait, ended in every way, both parked and pinned. */
#include "fixture.h"

#include <poll.h>
#include <unistd.h>

static struct pinsnoop_mutex *taken_mutex, *free_mutex;
static struct pinsnoop_cond *cond;
static struct pinsnoop_semaphore *empty_semaphore;
static struct pinsnoop_socket *silent_socket;
static struct pinsnoop_pool *busy_pool;
static struct pinsnoop_fiber *endless_fiber;

static int on_timer(uint64_t deadline)
{
	int error = pinsnoop_fiber_sleep_until(deadline);

	return error ? error : -ETIMEDOUT;
}

static int on_mutex(uint64_t deadline)
{
	return pinsnoop_mutex_lock(taken_mutex, deadline);
}

static int on_cond(uint64_t deadline)
{
	OK(pinsnoop_mutex_lock(free_mutex, FOREVER));
	int error = pinsnoop_cond_wait(cond, free_mutex, deadline);

	OK(pinsnoop_mutex_unlock(free_mutex));
	return error;
}

static int on_semaphore(uint64_t deadline)
{
	return pinsnoop_semaphore_acquire(empty_semaphore, deadline);
}

static int on_read(uint64_t deadline)
{
	return pinsnoop_socket_read(silent_socket, &(char){ 0 }, 1, deadline);
}

static int on_readiness(uint64_t deadline)
{
	return pinsnoop_socket_wait(silent_socket, POLLIN, deadline);
}

static int on_pool(uint64_t deadline)
{
	return pinsnoop_pool_call(busy_pool, sleep_forever, NULL, deadline, NULL);
}

static int on_join(uint64_t deadline)
{
	return pinsnoop_fiber_join(endless_fiber, deadline, NULL);
}

static int on_scope(uint64_t deadline)
{
	struct pinsnoop_scope *scope;

	OK(pinsnoop_scope_open(NULL, PINSNOOP_SCOPE_ALL, &scope));
	OK(pinsnoop_scope_fork(scope, NULL, sleep_forever, NULL));
	int error = pinsnoop_scope_join(scope, deadline);

	pinsnoop_scope_close(scope);
	return error;
}

static int (*const waits[])(uint64_t deadline) = {
	on_timer,     on_mutex, on_cond, on_semaphore, on_read,
	on_readiness, on_pool,	on_join, on_scope,
};

struct attempt {
	int (*wait)(uint64_t deadline);
	bool pinned;
	uint64_t deadline;
};

static int make_attempt(void *argument)
{
	struct attempt *attempt = argument;

	if (attempt->pinned)
		pinsnoop_fiber_pin();
	return attempt->wait(attempt->deadline);
}

static void end_in_every_way(struct attempt attempt)
{
	attempt.deadline = in_ms(2);
	assert_int_equal(join(spawn(make_attempt, &attempt)), -ETIMEDOUT);
	assert_true(pinsnoop_now() >= attempt.deadline);

	uint64_t deadline = in_ms(2);

	attempt.deadline = FOREVER;
	assert_int_equal(join(spawn_until(deadline, make_attempt, &attempt)), -ETIMEDOUT);
	assert_true(pinsnoop_now() >= deadline);

	for (int delay = 0; delay <= 2; delay += 2) {
		struct pinsnoop_fiber *fiber = spawn(make_attempt, &attempt);

		OK(pinsnoop_fiber_sleep(PINSNOOP_MS(delay)));
		pinsnoop_fiber_cancel(fiber);
		assert_int_equal(join(fiber), -ECANCELED);
	}
}

static int hold_pool_thread(void *started)
{
	raise_flag(started);
	return pinsnoop_mutex_lock(taken_mutex, FOREVER) ?: pinsnoop_mutex_unlock(taken_mutex);
}

static int occupy_pool(void *started)
{
	return pinsnoop_pool_call(busy_pool, hold_pool_thread, started, FOREVER, NULL);
}

FIBER_TEST(every_wait_honours_deadlines_and_cancellation, 2)
{
	atomic_bool started = false;
	int ends[2];

	OK(pipe(ends));
	OK(pinsnoop_socket_open(NULL, ends[0], NULL, &silent_socket));
	OK(pinsnoop_mutex_create(NULL, &taken_mutex));
	OK(pinsnoop_mutex_create(NULL, &free_mutex));
	OK(pinsnoop_cond_create(NULL, &cond));
	OK(pinsnoop_semaphore_create(NULL, 1, &empty_semaphore));
	OK(pinsnoop_pool_create(NULL, 1, 1, &busy_pool));
	OK(pinsnoop_mutex_trylock(taken_mutex));
	OK(pinsnoop_semaphore_try_acquire(empty_semaphore));
	endless_fiber = spawn(sleep_forever, NULL);
	struct pinsnoop_fiber *occupant = spawn(occupy_pool, &started);

	while (!started)
		OK(pinsnoop_fiber_sleep(PINSNOOP_MS(1)));
	for (size_t i = 0; i < sizeof(waits) / sizeof(*waits); i++) {
		end_in_every_way((struct attempt){ waits[i], .pinned = false });
		end_in_every_way((struct attempt){ waits[i], .pinned = true });
	}

	OK(pinsnoop_mutex_unlock(taken_mutex));
	OK(join(occupant));
	OK(pinsnoop_semaphore_release(empty_semaphore));
	assert_int_equal(pinsnoop_semaphore_available(empty_semaphore), 1);
	pinsnoop_fiber_cancel(endless_fiber);
	join(endless_fiber);
	pinsnoop_pool_destroy(busy_pool);
	pinsnoop_semaphore_destroy(empty_semaphore);
	pinsnoop_cond_destroy(cond);
	pinsnoop_mutex_destroy(free_mutex);
	pinsnoop_mutex_destroy(taken_mutex);
	pinsnoop_socket_close(silent_socket);
	close(ends[1]);
}

static uint64_t deadline_of_child(uint64_t deadline, uint64_t flags)
{
	struct pinsnoop_fiber_options options = { sizeof(options), NULL, deadline, flags };
	struct pinsnoop_fiber *child;

	OK(pinsnoop_fiber_spawn(NULL, &options, sleep_forever, NULL, &child));
	deadline = pinsnoop_fiber_deadline(child);
	pinsnoop_fiber_cancel(child);
	pinsnoop_fiber_detach(child);
	return deadline;
}

static int check_inheritance(void *unused UNUSED)
{
	uint64_t own = pinsnoop_fiber_deadline(pinsnoop_fiber_self());

	assert_int_not_equal(own, FOREVER);
	assert_int_equal(deadline_of_child(0, 0), own);
	assert_int_equal(deadline_of_child(own + 1, 0), own);
	assert_int_equal(deadline_of_child(own - 1, 0), own - 1);
	assert_int_equal(deadline_of_child(0, PINSNOOP_FIBER_OWN_DEADLINE), FOREVER);
	return 0;
}

FIBER_TEST(a_child_can_only_tighten_its_deadline, 1)
{
	OK(join(spawn_until(in_ms(1000), check_inheritance, NULL)));
}

static int clean_up_late(void *unused UNUSED)
{
	assert_int_equal(pinsnoop_fiber_check(), -ETIMEDOUT);
	pinsnoop_fiber_cancel(pinsnoop_fiber_self());
	assert_int_equal(pinsnoop_fiber_check(), -ECANCELED);
	pinsnoop_fiber_shield();
	OK(pinsnoop_fiber_sleep(PINSNOOP_MS(1)));
	pinsnoop_fiber_unshield();
	return pinsnoop_fiber_sleep(PINSNOOP_MS(1));
}

FIBER_TEST(a_shield_lets_clean_up_wait, 1)
{
	assert_int_equal(join(spawn_until(1, clean_up_late, NULL)), -ECANCELED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_wait_honours_deadlines_and_cancellation),
		cmocka_unit_test(a_child_can_only_tighten_its_deadline),
		cmocka_unit_test(a_shield_lets_clean_up_wait),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
