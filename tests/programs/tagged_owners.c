/*
 * Locks whose owner is easy to mistake, and waits of which too little is known, with only the tag
 * API. The argument names a scene, which is set up before "ready" is printed, and then stays.
 */
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pinsnoop_tag.h"

pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;
static struct pinsnoop_resource ledger = PINSNOOP_RESOURCE(PINSNOOP_MUTEX, "ledger", 0);
static const struct pinsnoop_resource timer = PINSNOOP_RESOURCE(PINSNOOP_SLEEP, "timer", 0);

static struct pinsnoop_task *begin_in(struct pinsnoop_task *task, const char *name)
{
	pinsnoop_spawn(task, 0, name, NULL);
	pinsnoop_mount(task);
	return task;
}

static struct pinsnoop_task *begin(const char *name)
{
	return begin_in(malloc(sizeof(struct pinsnoop_task)), name);
}

static __attribute__((noinline)) void park(const struct pinsnoop_resource *resource)
{
	pinsnoop_park(pinsnoop_current(), resource, PINSNOOP_SITE);
	pinsnoop_unmount();
}

/* Once the standard input ends, so that a tracer can see the wait begin. */
static void begin_reader(void)
{
	pinsnoop_carrier_begin();
	getchar();
	begin("reader");
}

static void *lock_index(void *unused)
{
	begin_reader();
	pthread_mutex_lock(&index_lock);
	return unused;
}

static void *wait_for_ledger(void *unused)
{
	begin_reader();
	pinsnoop_block_begin(&ledger, PINSNOOP_SITE);
	pause();
	return unused;
}

static void start_thread(void *(*function)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, NULL))
		abort();
}

/* In the scenes with a reader, the bystander has the carrier of the task that took the lock. */

static void kept_mutex(void)
{
	begin("keeper");
	pthread_mutex_lock(&index_lock);
	park(&timer);
	begin("bystander");
	start_thread(lock_index);
}

static void kept_resource(void)
{
	begin("keeper");
	pinsnoop_acquire(&ledger, NULL, 1, NULL);
	park(&timer);
	begin("bystander");
	start_thread(wait_for_ledger);
}

/* It has the memory of that task too. */
static void abandoned(void)
{
	struct pinsnoop_task *task = begin("keeper");

	pinsnoop_acquire(&ledger, task, 1, NULL);
	pinsnoop_end(task);
	begin_in(task, "bystander");
	start_thread(wait_for_ledger);
}

static void unnamed_wait(void)
{
	begin("waiter");
	park(NULL);
}

static void untagged_owner(void)
{
	begin("waiter");
	park(&ledger);
}

static void untagged_switch(void)
{
	begin("waiter");
	pinsnoop_unmount();
}

/* What is left under PINSNOOP_NO_TAGS. */
static void only_spawns(void)
{
	pinsnoop_spawn(malloc(sizeof(struct pinsnoop_task)), 0, "waiter", NULL);
}

/* The stores that the headers of version 1.0 make, for a task that waits for its own lock. */
static void old_headers(void)
{
	struct pinsnoop_task *task = begin("waiter");

	ledger.owner = (uintptr_t)task;
	pinsnoop_save_registers(task);
	task->parked_on = (uintptr_t)&ledger;
	task->state = PINSNOOP_PARKED;
	pinsnoop_unmount();
}

static void old_library(void)
{
	struct pinsnoop_anchor *anchor =
		(void *)((char *)pinsnoop_self()->asked - offsetof(struct pinsnoop_anchor, asked));

	anchor->task_list = 0;
	old_headers();
}

static const struct scene {
	const char *name;
	void (*set_up)(void);
} scenes[] = {
#define NAMED(function)                                                                            \
	{                                                                                          \
#function, function                                                                \
	}
	NAMED(kept_mutex),   NAMED(kept_resource),  NAMED(abandoned),
	NAMED(unnamed_wait), NAMED(untagged_owner), NAMED(untagged_switch),
	NAMED(only_spawns),  NAMED(old_headers),    NAMED(old_library),
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 2 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (strcmp(scenes[i].name, argv[1]) != 0)
			continue;
		pinsnoop_carrier_begin();
		scenes[i].set_up();
		puts("ready");
		fflush(stdout);
		pause();
	}
	fputs("usage: tagged_owners SCENE\n", stderr);
	return 2;
}
