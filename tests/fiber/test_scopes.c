#include "fixture.h"

static atomic_int cancelled;

static int end_with(void *status)
{
	return (int)(intptr_t)status;
}

static int end_slowly_when_cancelled(void *unused UNUSED)
{
	int error = sleep_forever(NULL);

	pinsnoop_fiber_shield();
	OK(pinsnoop_fiber_sleep(PINSNOOP_MS(3)));
	cancelled += error == -ECANCELED;
	return error;
}

static struct pinsnoop_scope *open_with_straggler(enum pinsnoop_scope_policy policy)
{
	struct pinsnoop_scope *scope;

	cancelled = 0;
	OK(pinsnoop_scope_open(NULL, policy, &scope));
	OK(pinsnoop_scope_fork(scope, NULL, end_slowly_when_cancelled, NULL));
	return scope;
}

static int result_of(enum pinsnoop_scope_policy policy, int count, const intptr_t *statuses)
{
	struct pinsnoop_scope *scope;

	OK(pinsnoop_scope_open(NULL, policy, &scope));
	for (int i = 0; i < count; i++)
		OK(pinsnoop_scope_fork(scope, NULL, end_with, (void *)statuses[i]));
	int result = pinsnoop_scope_join(scope, FOREVER);

	pinsnoop_scope_close(scope);
	return result;
}

FIBER_TEST(each_policy_gives_its_result, 1)
{
	assert_int_equal(result_of(PINSNOOP_SCOPE_ALL, 0, NULL), 0);
	assert_int_equal(result_of(PINSNOOP_SCOPE_ALL, 3, (intptr_t[]){ 0, 5, 6 }), 5);
	assert_int_equal(result_of(PINSNOOP_SCOPE_FIRST_FAILURE, 2, (intptr_t[]){ 0, 0 }), 0);
	assert_int_equal(result_of(PINSNOOP_SCOPE_FIRST_SUCCESS, 0, NULL), -ECHILD);
	assert_int_equal(result_of(PINSNOOP_SCOPE_FIRST_SUCCESS, 2, (intptr_t[]){ 5, 6 }), 5);
	assert_int_equal(result_of(PINSNOOP_SCOPE_FIRST_SUCCESS, 3, (intptr_t[]){ 5, 0, 6 }), 0);
}

static void expect_decision(enum pinsnoop_scope_policy policy, intptr_t status)
{
	struct pinsnoop_scope *scope = open_with_straggler(policy);

	OK(pinsnoop_scope_fork(scope, NULL, end_with, (void *)status));
	assert_int_equal(pinsnoop_scope_join(scope, FOREVER), status);
	assert_int_equal(pinsnoop_scope_fork(scope, NULL, end_with, NULL), -ECANCELED);
	pinsnoop_scope_close(scope);
	assert_int_equal(cancelled, 1);
}

FIBER_TEST(the_deciding_child_cancels_the_rest, 2)
{
	expect_decision(PINSNOOP_SCOPE_FIRST_FAILURE, -EIO);
	expect_decision(PINSNOOP_SCOPE_FIRST_SUCCESS, 0);
}

FIBER_TEST(a_join_that_times_out_cancels_the_children, 2)
{
	struct pinsnoop_scope *scope = open_with_straggler(PINSNOOP_SCOPE_ALL);

	assert_int_equal(pinsnoop_scope_join(scope, in_ms(2)), -ETIMEDOUT);
	assert_int_equal(pinsnoop_scope_join(scope, FOREVER), -ETIMEDOUT);
	while (!cancelled)
		OK(pinsnoop_fiber_sleep(PINSNOOP_MS(1)));
	pinsnoop_scope_close(scope);
}

static int forget_scope(void *unused UNUSED)
{
	open_with_straggler(PINSNOOP_SCOPE_ALL);
	return 0;
}

FIBER_TEST(no_child_outlives_a_scope_left_open, 2)
{
	OK(join(spawn(forget_scope, NULL)));
	assert_int_equal(cancelled, 1);
}

static int grow_tree(void *levels)
{
	struct pinsnoop_scope *scope;

	if (!levels)
		return end_slowly_when_cancelled(NULL);
	OK(pinsnoop_scope_open(NULL, PINSNOOP_SCOPE_ALL, &scope));
	for (int i = 0; i < 2; i++)
		OK(pinsnoop_scope_fork(scope, NULL, grow_tree, (void *)((intptr_t)levels - 1)));
	int error = pinsnoop_scope_join(scope, FOREVER);

	pinsnoop_scope_close(scope);
	return error;
}

FIBER_TEST(cancellation_reaches_every_descendant, 2)
{
	cancelled = 0;
	struct pinsnoop_fiber *root = spawn(grow_tree, (void *)4);

	OK(pinsnoop_fiber_sleep(PINSNOOP_MS(2)));
	pinsnoop_fiber_cancel(root);
	assert_int_equal(join(root), -ECANCELED);
	assert_int_equal(cancelled, 16);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_policy_gives_its_result),
		cmocka_unit_test(the_deciding_child_cancels_the_rest),
		cmocka_unit_test(a_join_that_times_out_cancels_the_children),
		cmocka_unit_test(no_child_outlives_a_scope_left_open),
		cmocka_unit_test(cancellation_reaches_every_descendant),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
