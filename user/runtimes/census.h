/*
 * What an adapter gives for a census: one cheap pass over every task, and a closer look at those
 * that the recorder chooses. record/census/ does the rest, the same for every runtime.
 */
#pragma once

#include "trace/event.h"

#define CENSUS_MAX_TASKS (1 << 18)

struct runtime;

/* A task, or a thread that is no carrier. */
struct listed_task {
	uint64_t task_id; /* 0 for a thread */
	int tid;	  /* 0 without a thread */
	enum activity activity;
	uint64_t resource; /* the address of what it waits for, or was just woken to take; or 0 */
	bool wants_lock;   /* that is of a kind that has an owner */
	uint32_t shape;	   /* equal for equal stacks, and seldom for others */
	uint64_t handle;   /* the adapter's own */
};

struct task_listing {
	GArray *tasks;	/* of struct listed_task */
	uint64_t total; /* of tasks; more than are listed if these are a random sample */
	bool complete;
	const char *limitation; /* a constant sentence on which tasks it can never have; or NULL */
	uint64_t epoch;		/* addresses and fingerprints compare only within one */
};

struct examined_task {
	struct task_ref who;
	uint64_t handle; /* the adapter's own */
	enum activity activity;
	uint64_t resource;
	enum wait_kind kind;
	const char *name, *pool; /* as census_queue.type and census_queue.pool */
	const char *peer;
	const struct stack *stack;
	uint64_t stack_bytes;
	uint64_t fingerprint; /* stays the same during a wait, and should differ in the next */
	unsigned ahead; /* a count that cannot grow during a wait, such as its place in line */
	bool timed, yields;
	bool internal; /* it is the runtime's own, and its wait says nothing of the application */
};

enum holding {
	HOLDING_NEVER, /* nor does any task with that stack */
	HOLDING_NO,
	HOLDING_POSSIBLY, /* it refers to something lent, but perhaps only from a dead slot */
	HOLDING_PROBABLY,
};

/* The rest come between a begin() that succeeded and its end(). */
struct census_ops {
	/* Appends to listing->tasks, and sets the rest. False if it should be tried again. */
	bool (*begin)(struct runtime *runtime, struct task_listing *listing);

	/* False if a collection has made the answers since begin() worthless. */
	bool (*end)(struct runtime *runtime);

	/* What it does now, which may have changed. False if it has ended or could not be read. */
	bool (*examine)(struct runtime *runtime, const struct listed_task *task,
			struct examined_task *examined_ret);

	/* Who has waiter->resource now. The owner can then be asked about with describe(). */
	struct lock_wait (*read_lock)(struct runtime *runtime, const struct listed_task *waiter);

	/* The rest may be NULL. */

	/* Fills in the variable of waiter->resource, and whether waiters repeat. */
	void (*describe_queue)(struct runtime *runtime, const struct examined_task *waiter,
			       struct census_queue *queue);

	/*
	 * For what records no owner: whether @waiter can go on once @task gives something back. It
	 * can append the addresses of what is lent, and that @task refers to, to @loans unless that
	 * is NULL.
	 */
	enum holding (*holds)(struct runtime *runtime, const struct examined_task *waiter,
			      const struct examined_task *task, GArray *loans);
};
