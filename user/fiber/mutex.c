/*
 * Mutexes and conditions. An unlocked mutex is kept for its first waiter, like Java's fair
 * ReentrantLock: it has no owner until that waiter gets a carrier, yet nobody else can take it.
 */
#include "scheduler.h"

struct pinsnoop_mutex {
	struct spin lock;
	bool taken; /* owned, or kept for a waiter */
	const void *_Atomic owner;
	struct list waiters;
	struct pinsnoop_resource resource;
};

struct pinsnoop_cond {
	struct spin lock;
	struct list waiters;
	struct pinsnoop_resource resource;
};

static const void *caller_identity(void)
{
	static __thread char thread __attribute__((tls_model("initial-exec")));
	const void *fiber = fiber_current();

	return fiber ? fiber : &thread;
}

static bool is_owner(struct pinsnoop_mutex *mutex)
{
	return atomic_load_explicit(&mutex->owner, memory_order_relaxed) == caller_identity();
}

static void become_owner(struct pinsnoop_mutex *mutex, const void *site)
{
	atomic_store_explicit(&mutex->owner, caller_identity(), memory_order_relaxed);
	pinsnoop_acquire(&mutex->resource, pinsnoop_current(), 1, site);
}

int pinsnoop_mutex_create(const char *name, struct pinsnoop_mutex **mutex_ret)
{
	struct pinsnoop_mutex *mutex = fiber_allocate(sizeof(*mutex));

	if (!mutex)
		return -ENOMEM;
	list_init(&mutex->waiters);
	pinsnoop_resource_init(&mutex->resource, PINSNOOP_MUTEX, name, 0);
	*mutex_ret = mutex;
	return 0;
}

void pinsnoop_mutex_destroy(struct pinsnoop_mutex *mutex)
{
	fiber_free(mutex);
}

/* Fails with -EBUSY if there is no `wait`. */
static int fiber_lock(struct pinsnoop_mutex *mutex, const struct wait *wait, const void *site)
{
	int error = 0;

	spin_lock(&mutex->lock);
	if (mutex->taken && wait) {
		error = fiber_wait(&mutex->lock, &mutex->waiters, wait);
	} else {
		error = mutex->taken ? -EBUSY : 0;
		mutex->taken = true;
		spin_unlock(&mutex->lock);
	}
	if (!error)
		become_owner(mutex, site);
	return error;
}

int pinsnoop_mutex_lock(struct pinsnoop_mutex *mutex, uint64_t deadline)
{
	struct wait wait = { &mutex->resource, PINSNOOP_SITE, deadline, .firm = false };

	return is_owner(mutex) ? -EDEADLK : fiber_lock(mutex, &wait, wait.site);
}

int pinsnoop_mutex_trylock(struct pinsnoop_mutex *mutex)
{
	return fiber_lock(mutex, NULL, PINSNOOP_SITE);
}

static void hand_over(struct pinsnoop_mutex *mutex, struct wakeups *wakeups)
{
	atomic_store_explicit(&mutex->owner, NULL, memory_order_relaxed);
	pinsnoop_release(&mutex->resource, pinsnoop_current(), 0);

	spin_lock(&mutex->lock);
	struct waiter *next = fiber_grant_one(&mutex->waiters, wakeups);

	if (next)
		pinsnoop_next_taker(&mutex->resource, next->task);
	else
		mutex->taken = false;
	spin_unlock(&mutex->lock);
}

int pinsnoop_mutex_unlock(struct pinsnoop_mutex *mutex)
{
	struct wakeups wakeups = { 0 };

	if (!is_owner(mutex))
		return -EPERM;
	hand_over(mutex, &wakeups);
	fiber_deliver(&wakeups);
	return 0;
}

int pinsnoop_cond_create(const char *name, struct pinsnoop_cond **cond_ret)
{
	struct pinsnoop_cond *cond = fiber_allocate(sizeof(*cond));

	if (!cond)
		return -ENOMEM;
	list_init(&cond->waiters);
	pinsnoop_resource_init(&cond->resource, PINSNOOP_CONDITION, name, 0);
	*cond_ret = cond;
	return 0;
}

void pinsnoop_cond_destroy(struct pinsnoop_cond *cond)
{
	fiber_free(cond);
}

int pinsnoop_cond_wait(struct pinsnoop_cond *cond, struct pinsnoop_mutex *mutex, uint64_t deadline)
{
	struct wakeups next_owner = { 0 };
	struct wait wait = { &cond->resource, PINSNOOP_SITE, deadline, .owed = &next_owner };
	struct wait relock = { &mutex->resource, wait.site, PINSNOOP_FOREVER, .firm = true };
	int error = is_owner(mutex) ? fiber_wait_error(deadline) : -EPERM;

	if (error)
		return error;
	/* Under the condition's lock, so that no signal falls between the unlock and the wait. */
	spin_lock(&cond->lock);
	hand_over(mutex, &next_owner);
	error = fiber_wait(&cond->lock, &cond->waiters, &wait);
	fiber_lock(mutex, &relock, wait.site);
	return error;
}

void pinsnoop_cond_signal(struct pinsnoop_cond *cond)
{
	struct wakeups wakeups = { 0 };

	spin_lock(&cond->lock);
	fiber_grant_one(&cond->waiters, &wakeups);
	fiber_unlock_and_deliver(&cond->lock, &wakeups);
}

void pinsnoop_cond_broadcast(struct pinsnoop_cond *cond)
{
	struct wakeups wakeups = { 0 };

	spin_lock(&cond->lock);
	fiber_grant_all(&cond->waiters, &wakeups);
	fiber_unlock_and_deliver(&cond->lock, &wakeups);
}
