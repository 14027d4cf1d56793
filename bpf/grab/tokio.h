/*
 * Tokio's thread-local context. Three of its fields matter here:
 *
 *   runtime          NOT_ENTERED on a thread of spawn_blocking, and inside block_in_place
 *   budget           an Option<u8> that is Some while a future is polled
 *   current_task_id  an Option<Id>; between tasks a worker has the id of the job that it is
 *
 * Rust orders fields as it likes, so their offsets come from debug info. Without it only this is
 * certain: fields go by falling alignment, which leaves the first two together at the very end.
 */
#pragma once

#include "grab.h"

#define TOKIO_NOT_ENTERED 2
#define TOKIO_TAIL_WORDS 4 /* they also take in a random seed and the state of the variable */

/* Offsets from the thread pointer; 0: unknown. */
struct tokio_layout {
	__s64 end;
	__s64 runtime, budget, has_task, task_id;
};

/* Looks for NOT_ENTERED beside a budget of None, in either order. */
grab_inline bool tokio_has_left_runtime(__u64 end)
{
	__u8 tail[TOKIO_TAIL_WORDS][4];
	bool left = false;

	if (!grab_read(tail, sizeof(tail), end - sizeof(tail)))
		return false;
	for (int i = 0; i < TOKIO_TAIL_WORDS; i++)
		left |= (tail[i][0] == TOKIO_NOT_ENTERED && !tail[i][1]) ||
			(!tail[i][0] && tail[i][2] == TOKIO_NOT_ENTERED);
	return left;
}

/* False if the thread is certainly not a worker that polls a task. */
grab_inline bool tokio_may_poll(const struct tokio_layout *layout, const struct position *position,
				struct sighting *sighting)
{
	__u64 tls = position->tls, has_task;
	__u8 runtime, has_budget;

	if (!tls || !layout->end)
		return true;
	if (!layout->task_id)
		return !tokio_has_left_runtime(tls + layout->end);
	if (!grab_value(&runtime, tls + layout->runtime) ||
	    !grab_value(&has_task, tls + layout->has_task) ||
	    !grab_value(&has_budget, tls + layout->budget))
		return true;
	sighting->carrier = runtime != TOKIO_NOT_ENTERED && has_task;
	if (!sighting->carrier || !has_budget)
		return false;
	grab_value(&sighting->task_id, tls + layout->task_id);
	return true;
}
