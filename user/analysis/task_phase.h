/*
 * A live task is always in one phase, and each step that changes it books the interval that ends.
 * An interval whose beginning was not seen, before the attach or in a gap of lost events, is not
 * booked at all, so totals can only be too low.
 */
#pragma once

#include "analysis/task_totals.h"

#define MAX_HELD_LOCKS 4 /* followed for one task */

enum phase {
	PHASE_UNKNOWN,
	PHASE_QUEUED,
	PHASE_RUNNING,
	PHASE_BLOCKED, /* waiting on its carrier */
	PHASE_PARKED,
	PHASE_ENDED, /* after an overrun, and kept for a pin that may say where */
};

struct task_lock {
	uint64_t object, since_ns;
	struct task_wait *wait;
};

/* What a task did once it should have stopped. */
struct overtime {
	uint64_t ns, longest_ns, longest_pin_ns;
	const struct frame *frame, *pin_frame; /* of the longest interval, and of the longest pin */
	const struct task_wait *wait;
};

struct task {
	uint64_t id;
	int pid;
	enum phase phase;
	char *name;
	struct task_group *group;
	uint64_t since_ns, mounted_ns, spawned_ns;
	bool seen_spawn, cancelled;
	struct task_wait *wait;	   /* NULL unless it is queued, blocked or parked */
	const struct frame *frame; /* where it was last seen */
	bool chosen;		   /* that place passes the user's filter */
	uint64_t stack_bytes, declared_bytes;
	uint64_t deadline_ns, cancelled_ns;
	struct overtime late;
	unsigned lock_count;
	struct task_lock locks[MAX_HELD_LOCKS];
};

static inline uint64_t elapsed(uint64_t from_ns, uint64_t to_ns)
{
	return to_ns > from_ns ? to_ns - from_ns : 0;
}

/* When the task should have stopped; UINT64_MAX if nothing says so. */
static inline uint64_t due_ns(const struct task *task)
{
	return MIN(task->deadline_ns ?: UINT64_MAX,
		   task->cancelled ? task->cancelled_ns : UINT64_MAX);
}

/* Counts a waiting task in, with a @sign of 1, or out. */
void task_count_waiter(struct task_totals *totals, const struct task *task, int sign);

/* @wait is what the new phase waits for, if anything. */
void task_change_phase(struct task_totals *totals, struct task *task, enum phase phase,
		       struct task_wait *wait, const struct event *event);

void task_book_overrun(struct task_totals *totals, const struct task *task);
