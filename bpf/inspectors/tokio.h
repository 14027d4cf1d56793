/*
 * Tokio's thread-local context. Three of its fields matter here:
 *
 *   runtime          NOT_ENTERED on a thread of spawn_blocking, and inside block_in_place
 *   budget           an Option<u8> that is Some while a future is polled
 *   current_task_id  an Option<Id>; between tasks it is the id of the worker's own job
 *
 * Rust orders fields as it likes, so their offsets come from debug info. Without it only this is
 * certain: fields go by falling alignment, which leaves the first two together at the very end.
 */
#pragma once

#include "inspector.h"

#define TOKIO_NOT_ENTERED 2

/* Offsets from the thread pointer; 0: unknown. */
struct tokio_layout {
	__s64 tail;
	__s64 runtime, budget, has_task, task_id;
};

/* The end of the variable. It also takes in a random seed and the variable's own state. */
struct tokio_tail {
	__u8 words[4][4];
};

/* Looks for NOT_ENTERED beside a budget of None, in either order. */
shared_inline bool tokio_is_outside_runtime(const struct tokio_tail *tail)
{
	bool outside = false;

	for (__u32 i = 0; i < sizeof(tail->words) / sizeof(*tail->words); i++) {
		const __u8 *word = tail->words[i];

		outside |= (word[0] == TOKIO_NOT_ENTERED && !word[1]) ||
			   (!word[0] && word[2] == TOKIO_NOT_ENTERED);
	}
	return outside;
}

/* False if the thread is certainly not a worker that polls a task. */
shared_inline bool tokio_may_poll(const struct tokio_layout *layout,
				  const struct position *position, struct observation *observation)
{
	__u64 tls = position->tls, has_task;
	__u8 runtime, has_budget;
	struct tokio_tail tail;

	if (!tls || !layout->tail)
		return true;
	if (!layout->task_id)
		return !user_value(&tail, tls + layout->tail) || !tokio_is_outside_runtime(&tail);
	if (!user_value(&runtime, tls + layout->runtime) ||
	    !user_value(&has_task, tls + layout->has_task) ||
	    !user_value(&has_budget, tls + layout->budget))
		return true;
	observation->carrier = runtime != TOKIO_NOT_ENTERED && has_task;
	if (!observation->carrier || !has_budget)
		return false;
	user_value(&observation->task_id, tls + layout->task_id);
	return true;
}
