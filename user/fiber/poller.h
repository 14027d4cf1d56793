/* The thread that ends waits for timers and file descriptors. */
#pragma once

#include <pthread.h>

#include "wait.h"

/* Those who wait for one direction of a descriptor. */
struct readiness {
	atomic_uint edges; /* how often it became ready */
	struct list waiters;
};

struct watch {
	struct spin lock;
	struct readiness input, output;
	struct watch *next_free;
};

struct poller {
	int epoll_fd, timer_fd;
	pthread_t thread;
	bool started;
	atomic_bool stopping;

	struct spin lock;
	struct heap timers;
	_Atomic uint64_t alarm; /* no timer is earlier */
	struct watch *free_watches;
};

int fiber_poller_start(struct poller *poller);
/* Also after a start that failed. */
void fiber_poller_stop(struct poller *poller);

void fiber_timer_add(struct poller *poller, struct waiter *waiter, uint64_t time);
void fiber_timer_remove(struct poller *poller, struct waiter *waiter);

int fiber_watch_add(struct poller *poller, int fd, struct watch **watch_ret);
void fiber_watch_remove(struct poller *poller, int fd, struct watch *watch);
