/* A returned permit goes straight to the first waiter, so nobody can overtake. */
#include "scheduler.h"

struct pinsnoop_semaphore {
	struct spin lock;
	uint32_t permits, in_use;
	struct list waiters;
	struct pinsnoop_resource resource;
};

int pinsnoop_semaphore_create(const char *name, uint32_t permits,
			      struct pinsnoop_semaphore **semaphore_ret)
{
	struct pinsnoop_semaphore *semaphore;

	if (permits == 0)
		return -EINVAL;
	if (!(semaphore = fiber_allocate(sizeof(*semaphore))))
		return -ENOMEM;
	semaphore->permits = permits;
	list_init(&semaphore->waiters);
	pinsnoop_resource_init(&semaphore->resource, PINSNOOP_SEMAPHORE, name, permits);
	*semaphore_ret = semaphore;
	return 0;
}

void pinsnoop_semaphore_destroy(struct pinsnoop_semaphore *semaphore)
{
	fiber_free(semaphore);
}

/* Returns false, with the lock held, if no permit is free. */
static bool take_free_permit(struct pinsnoop_semaphore *semaphore, const void *site)
{
	spin_lock(&semaphore->lock);
	if (semaphore->in_use == semaphore->permits)
		return false;

	uint32_t in_use = ++semaphore->in_use;

	spin_unlock(&semaphore->lock);
	pinsnoop_acquire(&semaphore->resource, pinsnoop_current(), in_use, site);
	return true;
}

int pinsnoop_semaphore_acquire(struct pinsnoop_semaphore *semaphore, uint64_t deadline)
{
	struct wait wait = { &semaphore->resource, PINSNOOP_SITE, deadline, .firm = false };
	int error = fiber_wait_error(deadline);

	if (error || take_free_permit(semaphore, wait.site))
		return error;
	error = fiber_wait(&semaphore->lock, &semaphore->waiters, &wait);
	if (!error)
		pinsnoop_acquire(&semaphore->resource, pinsnoop_current(), semaphore->permits,
				 wait.site);
	return error;
}

int pinsnoop_semaphore_try_acquire(struct pinsnoop_semaphore *semaphore)
{
	if (take_free_permit(semaphore, PINSNOOP_SITE))
		return 0;
	spin_unlock(&semaphore->lock);
	pinsnoop_refuse(&semaphore->resource, PINSNOOP_SITE);
	return -EAGAIN;
}

int pinsnoop_semaphore_release(struct pinsnoop_semaphore *semaphore)
{
	struct wakeups wakeups = { 0 };

	spin_lock(&semaphore->lock);
	if (semaphore->in_use == 0) {
		spin_unlock(&semaphore->lock);
		return -EOVERFLOW;
	}
	pinsnoop_release(&semaphore->resource, pinsnoop_current(), semaphore->in_use - 1);
	if (!fiber_grant_one(&semaphore->waiters, &wakeups))
		semaphore->in_use--;
	fiber_unlock_and_deliver(&semaphore->lock, &wakeups);
	return 0;
}

uint32_t pinsnoop_semaphore_available(struct pinsnoop_semaphore *semaphore)
{
	spin_lock(&semaphore->lock);
	uint32_t available = semaphore->permits - semaphore->in_use;
	spin_unlock(&semaphore->lock);
	return available;
}
