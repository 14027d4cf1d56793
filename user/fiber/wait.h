/* The one way in which anything waits. wait.c explains it. */
#pragma once

#include <stdint.h>

#include "heap.h"
#include "list.h"
#include "pinsnoop_tag.h"
#include "spin.h"

/* Inside its fiber, or on the stack of a plain thread. */
struct waiter {
	atomic_int outcome;
	atomic_uint state;
	struct pinsnoop_fiber *parked; /* NULL if it keeps its thread */
	struct pinsnoop_task *task;
	struct list link;
	struct heap_node timer;
	struct waiter *next_wakeup;
};

/* Waiters whose outcome is decided, and who sleep until fiber_deliver(). */
struct wakeups {
	struct waiter *first, *last;
};

struct wait {
	const struct pinsnoop_resource *resource; /* NULL keeps a thread's wait out of traces */
	const void *site;
	uint64_t deadline;
	bool firm;	      /* ignores the fiber's deadline and cancellation */
	struct wakeups *owed; /* to deliver once the lock is released */
};

/*
 * Waits at the end of `waiters`. Call it with their `lock` held; it returns with it released.
 * Returns 0 only if the wait was granted.
 */
int fiber_wait(struct spin *lock, struct list *waiters, const struct wait *wait);
/* What a wait with this deadline would fail with at once, or 0. */
int fiber_wait_error(uint64_t deadline);

/* With the list's lock held. Returns the waiter that was granted, or NULL if there is none. */
struct waiter *fiber_grant_one(struct list *waiters, struct wakeups *wakeups);
void fiber_grant_all(struct list *waiters, struct wakeups *wakeups);
void fiber_time_out(struct waiter *waiter, struct wakeups *wakeups);
void fiber_cancel(struct pinsnoop_fiber *fiber, const void *site, struct wakeups *wakeups);
/* With no lock held. */
void fiber_deliver(struct wakeups *wakeups);

/* For the scheduler, once a waiting fiber is off its stack. False if it was woken meanwhile. */
bool fiber_commit_park(struct waiter *waiter);

static inline void fiber_unlock_and_deliver(struct spin *lock, struct wakeups *wakeups)
{
	spin_unlock(lock);
	if (wakeups->first)
		fiber_deliver(wakeups);
}
