/*
 * Timers and descriptors have a thread of their own, as in the JDK. They are then served on time
 * whatever the carriers do, and a fiber that is due while every carrier is pinned counts as queued.
 */
#include "poller.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "futex.h"
#include "support.h"

#define BATCH 128

/* Threads race here outside the lock. Whoever sets the timer last has seen the last value. */
static void set_alarm(struct poller *poller)
{
	uint64_t time;

	do {
		struct itimerspec setting = { 0 };

		time = poller->alarm;
		if (time != PINSNOOP_FOREVER)
			setting.it_value = fiber_timespec(time);
		timerfd_settime(poller->timer_fd, TFD_TIMER_ABSTIME, &setting, NULL);
	} while (time != poller->alarm);
}

void fiber_timer_add(struct poller *poller, struct waiter *waiter, uint64_t time)
{
	waiter->timer.time = time;
	spin_lock(&poller->lock);
	fiber_heap_insert(&poller->timers, &waiter->timer);

	bool earliest = time < poller->alarm;

	if (earliest)
		poller->alarm = time;
	spin_unlock(&poller->lock);
	if (earliest)
		set_alarm(poller);
}

void fiber_timer_remove(struct poller *poller, struct waiter *waiter)
{
	spin_lock(&poller->lock);
	if (heap_contains(&poller->timers, &waiter->timer))
		fiber_heap_remove(&poller->timers, &waiter->timer);
	spin_unlock(&poller->lock);
}

/* If more than a batch is due, the alarm is left in the past and rings again. */
static void expire_timers(struct poller *poller, struct wakeups *wakeups)
{
	struct heap *timers = &poller->timers;
	uint64_t now = pinsnoop_now();

	spin_lock(&poller->lock);
	for (int i = 0; i < BATCH && timers->earliest && timers->earliest->time <= now; i++) {
		struct waiter *waiter = container_of(timers->earliest, struct waiter, timer);

		fiber_heap_remove(timers, &waiter->timer);
		fiber_time_out(waiter, wakeups);
	}
	poller->alarm = timers->earliest ? timers->earliest->time : PINSNOOP_FOREVER;
	spin_unlock(&poller->lock);
	set_alarm(poller);
}

/* Watches are reused but never freed, so an event that comes late is only a needless wake-up. */
static void recycle_watch(struct poller *poller, struct watch *watch)
{
	spin_lock(&poller->lock);
	watch->next_free = poller->free_watches;
	poller->free_watches = watch;
	spin_unlock(&poller->lock);
}

static struct watch *take_watch(struct poller *poller)
{
	spin_lock(&poller->lock);
	struct watch *watch = poller->free_watches;

	if (watch)
		poller->free_watches = watch->next_free;
	spin_unlock(&poller->lock);

	if (!watch && (watch = calloc(1, sizeof(*watch)))) {
		list_init(&watch->input.waiters);
		list_init(&watch->output.waiters);
	}
	return watch;
}

int fiber_watch_add(struct poller *poller, int fd, struct watch **watch_ret)
{
	struct watch *watch = take_watch(poller);
	struct epoll_event event = { EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, { .ptr = watch } };

	if (!watch)
		return -ENOMEM;
	if (epoll_ctl(poller->epoll_fd, EPOLL_CTL_ADD, fd, &event) != 0) {
		int error = -errno;

		recycle_watch(poller, watch);
		return error;
	}
	*watch_ret = watch;
	return 0;
}

void fiber_watch_remove(struct poller *poller, int fd, struct watch *watch)
{
	epoll_ctl(poller->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
	recycle_watch(poller, watch);
}

static void become_ready(struct readiness *readiness, struct wakeups *wakeups)
{
	readiness->edges++;
	fiber_grant_all(&readiness->waiters, wakeups);
}

static void notify_watch(struct watch *watch, uint32_t events, struct wakeups *wakeups)
{
	spin_lock(&watch->lock);
	if (events & (EPOLLIN | EPOLLRDHUP | EPOLLHUP | EPOLLERR))
		become_ready(&watch->input, wakeups);
	if (events & (EPOLLOUT | EPOLLHUP | EPOLLERR))
		become_ready(&watch->output, wakeups);
	spin_unlock(&watch->lock);
}

static void *fiber_poller_main(void *argument)
{
	struct poller *poller = argument;
	struct epoll_event events[BATCH];

	pthread_setname_np(pthread_self(), "fiber-poller");
	while (!poller->stopping) {
		int count = epoll_wait(poller->epoll_fd, events, BATCH, -1);
		struct wakeups wakeups = { 0 };

		for (int i = 0; i < count; i++) {
			if (events[i].data.ptr)
				notify_watch(events[i].data.ptr, events[i].events, &wakeups);
			else
				expire_timers(poller, &wakeups);
		}
		fiber_deliver(&wakeups);
	}
	return NULL;
}

int fiber_poller_start(struct poller *poller)
{
	struct epoll_event timer_event = { .events = EPOLLIN };
	sigset_t all, before;

	poller->alarm = PINSNOOP_FOREVER;
	poller->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	poller->timer_fd = poller->epoll_fd < 0 ? -1 : timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (poller->timer_fd < 0 ||
	    epoll_ctl(poller->epoll_fd, EPOLL_CTL_ADD, poller->timer_fd, &timer_event) != 0)
		return -errno;

	/* The application's signal handlers must not hold up the timers. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int error = pthread_create(&poller->thread, NULL, fiber_poller_main, poller);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	poller->started = !error;
	return -error;
}

void fiber_poller_stop(struct poller *poller)
{
	if (poller->started) {
		poller->stopping = true;
		poller->alarm = 1;
		set_alarm(poller);
		pthread_join(poller->thread, NULL);
	}
	if (poller->timer_fd >= 0)
		close(poller->timer_fd);
	if (poller->epoll_fd >= 0)
		close(poller->epoll_fd);
	for (struct watch *watch = poller->free_watches, *next; watch; watch = next) {
		next = watch->next_free;
		free(watch);
	}
}
