#include "fixture.h"

#include <string.h>

static struct pinsnoop_mutex *mutex;
static struct pinsnoop_cond *cond;
static struct pinsnoop_semaphore *semaphore;
static char order[8];

static int sign_under_mutex(void *letter)
{
	assert_int_equal(pinsnoop_mutex_unlock(mutex), -EPERM);
	OK(pinsnoop_mutex_lock(mutex, FOREVER));
	order[strlen(order)] = *(char *)letter;
	return pinsnoop_mutex_unlock(mutex);
}

FIBER_TEST(a_mutex_serves_in_order_and_knows_its_owner, 1)
{
	OK(pinsnoop_mutex_create("ledger", &mutex));
	OK(pinsnoop_mutex_lock(mutex, FOREVER));
	assert_int_equal(pinsnoop_mutex_lock(mutex, FOREVER), -EDEADLK);
	struct pinsnoop_fiber *a = spawn(sign_under_mutex, "a"), *b = spawn(sign_under_mutex, "b");

	pinsnoop_fiber_yield();
	OK(pinsnoop_mutex_unlock(mutex));
	assert_int_equal(pinsnoop_mutex_trylock(mutex), -EBUSY);
	OK(sign_under_mutex("c"));
	OK(join(a));
	OK(join(b));
	assert_string_equal(order, "abc");
	pinsnoop_mutex_destroy(mutex);
}

static int await_signal(void *woken)
{
	OK(pinsnoop_mutex_lock(mutex, FOREVER));
	int error = pinsnoop_cond_wait(cond, mutex, FOREVER);

	*(int *)woken += !error;
	OK(pinsnoop_mutex_unlock(mutex));
	return error;
}

FIBER_TEST(a_signal_wakes_one_and_is_not_spent_on_a_cancelled_waiter, 1)
{
	struct pinsnoop_fiber *waiters[4];
	int woken = 0;

	OK(pinsnoop_mutex_create(NULL, &mutex));
	OK(pinsnoop_cond_create("stocked", &cond));
	assert_int_equal(pinsnoop_cond_wait(cond, mutex, FOREVER), -EPERM);
	for (int i = 0; i < 4; i++)
		waiters[i] = spawn(await_signal, &woken);
	pinsnoop_fiber_yield();

	pinsnoop_fiber_cancel(waiters[0]);
	pinsnoop_cond_signal(cond);
	assert_int_equal(join(waiters[0]), -ECANCELED);
	OK(join(waiters[1]));
	assert_int_equal(woken, 1);

	pinsnoop_cond_broadcast(cond);
	OK(join(waiters[2]));
	OK(join(waiters[3]));
	pinsnoop_cond_destroy(cond);
	pinsnoop_mutex_destroy(mutex);
}

TEST(a_semaphore_counts_its_permits)
{
	assert_int_equal(pinsnoop_semaphore_create(NULL, 0, &semaphore), -EINVAL);
	OK(pinsnoop_semaphore_create("pricing", 2, &semaphore));
	assert_int_equal(pinsnoop_semaphore_release(semaphore), -EOVERFLOW);
	assert_int_equal(pinsnoop_semaphore_acquire(semaphore, 1), -ETIMEDOUT);
	OK(pinsnoop_semaphore_acquire(semaphore, FOREVER));
	OK(pinsnoop_semaphore_try_acquire(semaphore));
	assert_int_equal(pinsnoop_semaphore_try_acquire(semaphore), -EAGAIN);
	assert_int_equal(pinsnoop_semaphore_acquire(semaphore, in_ms(1)), -ETIMEDOUT);
	OK(pinsnoop_semaphore_release(semaphore));
	assert_int_equal(pinsnoop_semaphore_available(semaphore), 1);
	pinsnoop_semaphore_destroy(semaphore);
}

static int use_permit(void *unused UNUSED)
{
	return pinsnoop_semaphore_acquire(semaphore, FOREVER)
		       ?: pinsnoop_semaphore_release(semaphore);
}

FIBER_TEST(a_permit_survives_cancellation_on_either_side_of_its_release, 1)
{
	OK(pinsnoop_semaphore_create(NULL, 1, &semaphore));
	OK(pinsnoop_semaphore_try_acquire(semaphore));
	struct pinsnoop_fiber *before = spawn(use_permit, NULL), *after = spawn(use_permit, NULL);

	pinsnoop_fiber_yield();
	pinsnoop_fiber_cancel(before);
	OK(pinsnoop_semaphore_release(semaphore));
	pinsnoop_fiber_cancel(after);
	assert_int_equal(join(before), -ECANCELED);
	OK(join(after));
	assert_int_equal(pinsnoop_semaphore_available(semaphore), 1);
	pinsnoop_semaphore_destroy(semaphore);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_mutex_serves_in_order_and_knows_its_owner),
		cmocka_unit_test(a_signal_wakes_one_and_is_not_spent_on_a_cancelled_waiter),
		cmocka_unit_test(a_semaphore_counts_its_permits),
		cmocka_unit_test(a_permit_survives_cancellation_on_either_side_of_its_release),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
