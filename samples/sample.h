/* What the C samples share. They give up at the first error. */
#pragma once

#include <error.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "pinsnoop_fiber.h"

#define MUST(call) must(call, #call)

static inline void must(int result, const char *call)
{
	if (result != 0)
		error(EXIT_FAILURE, abs(result), "%s", call);
}

static inline struct pinsnoop_runtime *start_runtime(uint32_t carriers)
{
	struct pinsnoop_runtime_options options = { sizeof(options), .carriers = carriers };
	struct pinsnoop_runtime *runtime;

	MUST(pinsnoop_runtime_create(&options, &runtime));
	return runtime;
}

static inline struct pinsnoop_fiber *start_fiber(struct pinsnoop_runtime *runtime, const char *name,
						 pinsnoop_fiber_fn *function, void *argument)
{
	struct pinsnoop_fiber_options options = { sizeof(options), .name = name };
	struct pinsnoop_fiber *fiber;

	MUST(pinsnoop_fiber_spawn(runtime, &options, function, argument, &fiber));
	return fiber;
}

static inline void await(struct pinsnoop_fiber *fiber)
{
	MUST(pinsnoop_fiber_join(fiber, PINSNOOP_FOREVER, NULL));
}

static inline void announce_ready(void)
{
	printf("ready pid=%d\n", getpid());
	fflush(stdout);
}

/* For sigwait(). Call it before starting threads, which inherit the mask. */
static inline sigset_t block_stop_signals(void)
{
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGINT);
	sigaddset(&stop, SIGTERM);
	MUST(pthread_sigmask(SIG_BLOCK, &stop, NULL));
	return stop;
}
