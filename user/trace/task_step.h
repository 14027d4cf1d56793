/*
 * The steps in the life of a task, and what each puts in a struct task_event.
 *
 * `task_id` is 0 where a plain thread, `tid`, waits or takes a lock. `stack` is the application's
 * call, or empty. A step on a resource gives its `kind`, `name`, `object` (its address) and
 * `limit` (its permits). Steps that depend on each other come in order; others nearly so.
 *
 * The numbers are written to trace files: add new ones at the end.
 */
#pragma once

enum task_step {
	STEP_UNKNOWN,
	STEP_SPAWN,    /* it is runnable. name: the task's; value: its parent's id, or 0 */
	STEP_RUN,      /* on the carrier `tid`. name: the task's */
	STEP_YIELD,    /* value: stack bytes in use */
	STEP_PARK,     /* on a resource, without a carrier. value: stack bytes in use */
	STEP_WAKE,     /* by the thread `tid` */
	STEP_BLOCK,    /* on a resource, keeping the thread. value: stack bytes in use */
	STEP_UNBLOCK,  /* from the latest block */
	STEP_ACQUIRE,  /* a resource. value: its permits in use afterwards */
	STEP_RELEASE,  /* a resource. value: its permits in use afterwards */
	STEP_REFUSE,   /* a resource turned work away */
	STEP_DEADLINE, /* value: the deadline, as a time in the session; 0: none */
	STEP_CANCEL,
	STEP_BYTES, /* value: the application's bytes that it now holds */
	STEP_END,
	STEP_COUNT,
};
