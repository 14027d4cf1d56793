/*
 * Runs a test's body as a fiber. With one carrier, a yield lets every runnable fiber take a turn.
 */
#pragma once

#include "../unit/unit.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#include "pinsnoop_fiber.h"

#define FOREVER PINSNOOP_FOREVER
#define UNUSED __attribute__((unused))
#define OK(call) assert_int_equal(call, 0)

#define FIBER_TEST(name, carriers)                                                                 \
	static void name##_body(void);                                                             \
	TEST(name)                                                                                 \
	{                                                                                          \
		run_as_fiber(carriers, name##_body);                                               \
	}                                                                                          \
	static void name##_body(void)

/* cmocka cannot jump out of another thread, so have it abort with its message. */
static __attribute__((constructor)) void abort_on_failure(void)
{
	setenv("CMOCKA_TEST_ABORT", "1", 1);
}

static inline uint64_t in_ms(int count)
{
	return pinsnoop_now() + PINSNOOP_MS(count);
}

static inline struct pinsnoop_runtime *new_runtime(uint32_t carriers)
{
	struct pinsnoop_runtime_options options = { sizeof(options), .carriers = carriers };
	struct pinsnoop_runtime *runtime;

	OK(pinsnoop_runtime_create(&options, &runtime));
	return runtime;
}

static inline struct pinsnoop_fiber *spawn_until(uint64_t deadline, pinsnoop_fiber_fn *function,
						 void *argument)
{
	struct pinsnoop_fiber_options options = { sizeof(options), .deadline = deadline };
	struct pinsnoop_fiber *fiber;

	OK(pinsnoop_fiber_spawn(NULL, &options, function, argument, &fiber));
	return fiber;
}

static inline struct pinsnoop_fiber *spawn(pinsnoop_fiber_fn *function, void *argument)
{
	return spawn_until(0, function, argument);
}

static inline int join(struct pinsnoop_fiber *fiber)
{
	int status;

	OK(pinsnoop_fiber_join(fiber, FOREVER, &status));
	return status;
}

static inline int sleep_forever(void *unused UNUSED)
{
	return pinsnoop_fiber_sleep(FOREVER);
}

static inline int raise_flag(void *flag)
{
	*(atomic_bool *)flag = true;
	return 0;
}

static inline int call_body(void *body)
{
	((void (*)(void))body)();
	return 0;
}

static inline void run_as_fiber(uint32_t carriers, void (*body)(void))
{
	struct pinsnoop_runtime *runtime = new_runtime(carriers);

	OK(pinsnoop_fiber_spawn(runtime, NULL, call_body, body, NULL));
	pinsnoop_runtime_destroy(runtime);
}
