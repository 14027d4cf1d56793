/* Carriers, and how fibers get onto them. scheduler.c explains it. */
#pragma once

#include "fiber.h"
#include "poller.h"
#include "run_queue.h"
#include "stack.h"
#include "support.h"

/* Why a fiber leaves its carrier. */
enum departure {
	DEPARTURE_YIELD,
	DEPARTURE_SWAP, /* a yield to the first of its carrier's queue, with a promise made */
	DEPARTURE_PARK,
	DEPARTURE_END,
};

struct carrier {
	/* Only its own thread uses these. */
	_Alignas(CACHE_LINE) struct pinsnoop_fiber *running;
	struct pinsnoop_fiber *departed;
	enum departure departure;
	unsigned int turns;
	unsigned int victim; /* the carrier that it last tried to steal from */
	struct pinsnoop_runtime *runtime;
	struct stack_list stacks;
	struct context context;

	_Alignas(CACHE_LINE) struct run_queue queue;
	_Atomic uint32_t seen_head; /* by the last carrier that looked whether this one is stuck */
	atomic_uint asleep;
	struct carrier *next_asleep;
	pthread_t thread;
};

/* For fibers from threads that are not carriers, and from run queues that are full. */
struct shared_queue {
	_Alignas(CACHE_LINE) struct spin lock;
	_Atomic uint32_t length;
	struct pinsnoop_fiber *first, *last;
};

struct pinsnoop_runtime {
	unsigned int carrier_count, started_carriers;
	atomic_bool stopping;
	struct spin idle_lock;
	struct carrier *_Atomic sleepers;
	atomic_uint searchers;

	struct shared_queue shared;
	_Alignas(CACHE_LINE) atomic_uint users; /* see fiber_runtime_hold() */
	struct stack_pool stacks;
	struct poller poller;
	struct carrier carriers[];
};

/* NULL on any other thread. Never keep the result across a wait. */
struct carrier *fiber_carrier(void);

static inline struct pinsnoop_fiber *fiber_current(void)
{
	struct carrier *carrier = fiber_carrier();

	return carrier ? carrier->running : NULL;
}

/* The runtime that a NULL argument stands for. */
static inline struct pinsnoop_runtime *fiber_runtime_or_own(struct pinsnoop_runtime *runtime)
{
	struct carrier *carrier = runtime ? NULL : fiber_carrier();

	return carrier ? carrier->runtime : runtime;
}

/* The thread function, whose argument is its struct carrier. */
void *fiber_carrier_main(void *argument);
void fiber_stop_carriers(struct pinsnoop_runtime *runtime);

/* Queues a fiber that is new or was parked. From any thread. */
void fiber_schedule(struct pinsnoop_fiber *fiber);
/* Gives the calling fiber's carrier to another. Returns when it has one again. */
void fiber_depart(enum departure departure);
/* The first thing that a new fiber does, with the argument of its entry function. */
struct pinsnoop_fiber *fiber_arrive(struct carrier *carrier);

/* Keeps pinsnoop_runtime_destroy() waiting. Every fiber does, until its end. */
void fiber_runtime_hold(struct pinsnoop_runtime *runtime);
void fiber_runtime_release(struct pinsnoop_runtime *runtime);
