/* Diagnoses a wait-for graph: who waits for whom, and whether they can ever go on. */
#pragma once

#include "trace/event.h"

/* From harmless to grave. */
enum hang {
	HANG_NONE,
	HANG_NO_CARRIER, /* pinned tasks hold every carrier, and wait for a task that needs one */
	HANG_DEADLOCK,	 /* a cycle */
};

struct graph_node {
	int next;	   /* the waiter that owns or takes next the lock it waits for; -1: none */
	bool awaited;	   /* another waiter waits for it */
	bool in_cycle;	   /* it is part of a deadlock */
	bool behind_cycle; /* its chain of waits leads into one, or it is part of one */
	bool starved;	   /* its chain of waits ends at a task that lacks only a carrier */
};

struct diagnosis {
	enum hang hang;
	unsigned carriers; /* how many could run tasks; 0: unknown */
	/* If there is a hang: a waiter in the cycle, or the one that waits for the runnable task.
	 */
	int origin;
	bool timed;		   /* each cycle has a wait with a timeout, so it will come apart */
	struct graph_node nodes[]; /* one for each waiter */
};

/* How many tasks can run at once. A pool that has yet to grow counts at its full size. */
static inline unsigned scheduler_capacity(const struct scheduler_event *scheduler)
{
	return MAX(scheduler->carriers, scheduler->parallelism);
}

/* Whom a waiter waits for: the lock's owner, or the next owner of a free lock. */
static inline const struct task_ref *awaited_task_ref(const struct lock_wait *wait)
{
	return wait->free ? &wait->next : &wait->owner;
}

/* @carriers is how many the process has, or 0 if unknown. Free the result with g_free(). */
struct diagnosis *graph_diagnose(const struct graph_event *graph, unsigned carriers);

struct diagnosis *diagnosis_copy(const struct diagnosis *diagnosis,
				 const struct graph_event *graph);

/* Whether anyone in it waits for a lock. */
bool graph_has_waits(const struct graph_event *graph);
