/*
 * What the tags cost: a lock pair through the wrappers beside glibc's own, the tags of a switch,
 * of a wait and of a task's life, and a task event. Prints `name=median min=... max=...` in
 * nanoseconds, over interleaved rounds.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "pinsnoop_tag.h"

#define ROUNDS 21
#define REPEATS 500000
#define EVENTS_IN_A_SWITCH 2
#define LIVE_TASKS 10000

typedef int lock_function(pthread_mutex_t *mutex);

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static __attribute__((noinline)) double time_lock_pair(lock_function *lock, lock_function *unlock)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	double start_ns = now_ns();

	for (unsigned i = 0; i < REPEATS; i++) {
		lock(&mutex);
		unlock(&mutex);
	}
	return (now_ns() - start_ns) / REPEATS;
}

static __attribute__((noinline)) double time_switch(struct pinsnoop_task tasks[2])
{
	double start_ns = now_ns();

	for (unsigned i = 0; i < REPEATS; i++) {
		if (!pinsnoop_may_move())
			abort();
		pinsnoop_yield(&tasks[i % 2], NULL);
		pinsnoop_mount(&tasks[1 - i % 2]);
	}
	return (now_ns() - start_ns) / REPEATS;
}

static __attribute__((noinline)) double time_wait(struct pinsnoop_task tasks[2])
{
	static const struct pinsnoop_resource turn = PINSNOOP_RESOURCE(PINSNOOP_OTHER, "turn", 0);
	double start_ns = now_ns();

	for (unsigned i = 0; i < REPEATS; i++) {
		if (!pinsnoop_may_move())
			abort();
		pinsnoop_park(&tasks[i % 2], &turn, PINSNOOP_SITE);
		pinsnoop_wake(&tasks[1 - i % 2]);
		pinsnoop_mount(&tasks[1 - i % 2]);
	}
	return (now_ns() - start_ns) / REPEATS;
}

/* Ends the oldest of many tasks, and spawns another in its place. */
static __attribute__((noinline)) double time_life(void)
{
	static struct pinsnoop_task tasks[LIVE_TASKS];
	double start_ns = now_ns();

	for (unsigned i = 0; i < REPEATS; i++) {
		struct pinsnoop_task *task = &tasks[i % LIVE_TASKS];

		if (task->id)
			pinsnoop_end(task);
		pinsnoop_spawn(task, 0, "request", NULL);
	}
	return (now_ns() - start_ns) / REPEATS;
}

/* Asks for events as the kernel does on a tracer's behalf. */
static double time_traced_switch(struct pinsnoop_task tasks[2])
{
	__u32 *asked = (__u32 *)pinsnoop_self()->asked;
	double ns;

	(*asked)++;
	ns = time_switch(tasks);
	(*asked)--;
	return ns;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static void print(const char *name, double *rounds)
{
	qsort(rounds, ROUNDS, sizeof(*rounds), compare);
	printf("%s=%.1f min=%.1f max=%.1f\n", name, rounds[ROUNDS / 2], rounds[0],
	       rounds[ROUNDS - 1]);
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

int main(void)
{
	lock_function *libc_lock = dlsym(RTLD_NEXT, "pthread_mutex_lock");
	lock_function *libc_unlock = dlsym(RTLD_NEXT, "pthread_mutex_unlock");
	double plain[ROUNDS], wrapped[ROUNDS], added[ROUNDS], switches[ROUNDS], events[ROUNDS];
	double waits[ROUNDS], lives[ROUNDS];
	struct pinsnoop_task tasks[2];
	pthread_t thread;

	/* glibc leaves out the atomic instructions while a process has one thread. */
	if (pthread_create(&thread, NULL, idle, NULL) || pinsnoop_carrier_begin())
		return 1;
	pinsnoop_spawn(&tasks[0], 0, "ping", NULL);
	pinsnoop_spawn(&tasks[1], 0, "pong", NULL);
	pinsnoop_mount(&tasks[0]);
	for (unsigned round = 0; round < ROUNDS; round++) {
		plain[round] = time_lock_pair(libc_lock, libc_unlock);
		wrapped[round] = time_lock_pair(pthread_mutex_lock, pthread_mutex_unlock);
		added[round] = wrapped[round] - plain[round];
		switches[round] = time_switch(tasks);
		events[round] = (time_traced_switch(tasks) - switches[round]) / EVENTS_IN_A_SWITCH;
		waits[round] = time_wait(tasks);
		lives[round] = time_life();
	}
	print("lock_pair_glibc_ns", plain);
	print("lock_pair_wrapped_ns", wrapped);
	print("lock_pair_added_ns", added);
	print("switch_tags_ns", switches);
	print("wait_tags_ns", waits);
	print("spawn_end_tags_ns", lives);
	print("task_event_ns", events);
	return 0;
}
