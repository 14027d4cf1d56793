/*
 * A wait can be ended by a grant, a timer or a cancellation, in two steps.
 *
 * The claim is a compare-and-swap of `outcome`, so exactly one of them wins: a permit is never
 * handed to a waiter that goes on to fail. It happens under the lock of whatever is waited for.
 *
 * The delivery is an exchange of `state`, after that lock is released. The waiter goes on only
 * then, so it may free the object at once, and no system call is made under a spin lock.
 *
 * A fiber that may move parks. A pinned one, like a plain thread, sleeps on `state` as a futex.
 */
#include "wait.h"

#include "futex.h"
#include "scheduler.h"

/* An outcome is one of these, and then 0, -ETIMEDOUT or -ECANCELED. */
enum {
	PENDING = 1,
	PENDING_FIRM,
};

enum waiter_state {
	AWAKE,
	PARKED,
	BLOCKED,
	DELIVERED,
};

static bool claim(struct waiter *waiter, int outcome, struct wakeups *wakeups)
{
	int seen = waiter->outcome;

	do {
		if (seen != PENDING && (seen != PENDING_FIRM || outcome == -ECANCELED))
			return false;
	} while (!atomic_compare_exchange_weak(&waiter->outcome, &seen, outcome));

	waiter->next_wakeup = NULL;
	if (wakeups->first)
		wakeups->last->next_wakeup = waiter;
	else
		wakeups->first = waiter;
	wakeups->last = waiter;
	return true;
}

struct waiter *fiber_grant_one(struct list *waiters, struct wakeups *wakeups)
{
	while (!list_empty(waiters)) {
		struct waiter *waiter = container_of(waiters->next, struct waiter, link);

		list_remove(&waiter->link);
		if (claim(waiter, 0, wakeups))
			return waiter;
	}
	return NULL;
}

void fiber_grant_all(struct list *waiters, struct wakeups *wakeups)
{
	while (fiber_grant_one(waiters, wakeups))
		;
}

void fiber_time_out(struct waiter *waiter, struct wakeups *wakeups)
{
	claim(waiter, -ETIMEDOUT, wakeups);
}

void fiber_cancel(struct pinsnoop_fiber *fiber, const void *site, struct wakeups *wakeups)
{
	if (atomic_exchange(&fiber->cancelled, true))
		return;
	pinsnoop_cancel(&fiber->task, site);
	claim(&fiber->waiter, -ECANCELED, wakeups);
}

void fiber_deliver(struct wakeups *wakeups)
{
	for (struct waiter *waiter = wakeups->first, *next; waiter; waiter = next) {
		struct pinsnoop_fiber *parked = waiter->parked;

		next = waiter->next_wakeup;
		if (parked)
			pinsnoop_wake(&parked->task);

		unsigned int state = atomic_exchange(&waiter->state, DELIVERED);

		if (state == PARKED)
			fiber_schedule(parked);
		else if (state == BLOCKED)
			fiber_futex_wake(&waiter->state);
	}
}

static bool fall_asleep(struct waiter *waiter, enum waiter_state state)
{
	unsigned int awake = AWAKE;

	return atomic_compare_exchange_strong(&waiter->state, &awake, state);
}

bool fiber_commit_park(struct waiter *waiter)
{
	return fall_asleep(waiter, PARKED);
}

static void end_own_wait(struct waiter *waiter, int outcome)
{
	struct wakeups wakeups = { 0 };

	claim(waiter, outcome, &wakeups);
	fiber_deliver(&wakeups);
}

static void fiber_block(struct waiter *waiter, uint64_t deadline)
{
	fall_asleep(waiter, BLOCKED);
	while (waiter->state == BLOCKED) {
		fiber_futex_wait(&waiter->state, BLOCKED, deadline);
		if (deadline != PINSNOOP_FOREVER && pinsnoop_now() >= deadline) {
			end_own_wait(waiter, -ETIMEDOUT);
			deadline = PINSNOOP_FOREVER; /* the claim may be another's to deliver */
		}
	}
}

static inline void fiber_park(struct pinsnoop_fiber *fiber, uint64_t deadline)
{
	struct poller *poller = &fiber->runtime->poller;

	if (deadline != PINSNOOP_FOREVER)
		fiber_timer_add(poller, &fiber->waiter, deadline);
	fiber_depart(DEPARTURE_PARK);
	if (deadline != PINSNOOP_FOREVER && fiber->waiter.outcome != -ETIMEDOUT)
		fiber_timer_remove(poller, &fiber->waiter);
}

/* `bound` is the fiber whose deadline and cancellation apply, if any. */
static int error_before_waiting(const struct pinsnoop_fiber *bound, uint64_t *deadline)
{
	if (bound) {
		if (bound->cancelled)
			return -ECANCELED;
		*deadline = MIN(*deadline, bound->deadline);
	}
	return *deadline != PINSNOOP_FOREVER && pinsnoop_now() >= *deadline ? -ETIMEDOUT : 0;
}

static struct pinsnoop_fiber *unless_shielded(struct pinsnoop_fiber *fiber)
{
	return fiber && !fiber->shields ? fiber : NULL;
}

int fiber_wait_error(uint64_t deadline)
{
	return error_before_waiting(unless_shielded(fiber_current()), &deadline);
}

static void leave_lock(struct spin *lock, const struct wait *wait)
{
	spin_unlock(lock);
	if (wait->owed)
		fiber_deliver(wait->owed);
}

int fiber_wait(struct spin *lock, struct list *waiters, const struct wait *wait)
{
	struct pinsnoop_fiber *fiber = fiber_current();
	struct pinsnoop_fiber *bound = wait->firm ? NULL : unless_shielded(fiber);
	struct waiter on_stack, *waiter = fiber ? &fiber->waiter : &on_stack;
	uint64_t deadline = wait->deadline;
	int outcome = error_before_waiting(bound, &deadline);

	if (outcome) {
		leave_lock(lock, wait);
		return outcome;
	}

	bool parks = fiber && pinsnoop_may_move();

	if (parks)
		pinsnoop_park(&fiber->task, wait->resource, wait->site);
	else if (wait->resource)
		pinsnoop_block_begin(wait->resource, wait->site);
	if (deadline != PINSNOOP_FOREVER && wait->resource)
		pinsnoop_timed(parks ? &fiber->task : NULL);
	waiter->parked = parks ? fiber : NULL;
	waiter->task = pinsnoop_current();
	atomic_store_explicit(&waiter->state, AWAKE, memory_order_relaxed);
	list_append(waiters, &waiter->link);

	/* A canceller stores its flag and then claims, so it sees this store or we see the flag. */
	waiter->outcome = bound ? PENDING : PENDING_FIRM;
	leave_lock(lock, wait);
	if (bound && bound->cancelled)
		end_own_wait(waiter, -ECANCELED);

	if (parks) {
		fiber_park(fiber, deadline);
	} else {
		fiber_block(waiter, deadline);
		if (wait->resource)
			pinsnoop_block_end();
	}

	outcome = waiter->outcome;
	if (outcome) {
		spin_lock(lock);
		list_remove(&waiter->link);
		spin_unlock(lock);
	}
	return outcome;
}

static int fiber_sleep(uint64_t time, const void *site)
{
	static const struct pinsnoop_resource timer = PINSNOOP_RESOURCE(PINSNOOP_SLEEP, "sleep", 0);
	struct pinsnoop_fiber *bound = unless_shielded(fiber_current());
	struct spin lock = { .taken = true };
	struct list nobody_grants;

	list_init(&nobody_grants);
	int error = fiber_wait(&lock, &nobody_grants,
			       &(struct wait){ &timer, site, time, .firm = false });

	return error == -ETIMEDOUT && (!bound || time < bound->deadline) ? 0 : error;
}

int pinsnoop_fiber_sleep_until(uint64_t time)
{
	return fiber_sleep(time, PINSNOOP_SITE);
}

int pinsnoop_fiber_sleep(uint64_t duration)
{
	uint64_t now = pinsnoop_now();

	return fiber_sleep(now + MIN(duration, PINSNOOP_FOREVER - now), PINSNOOP_SITE);
}

int pinsnoop_fiber_check(void)
{
	return fiber_wait_error(PINSNOOP_FOREVER);
}
