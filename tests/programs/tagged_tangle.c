/*
 * Hangs in a chain through both kinds of lock and each kind of owner: a pinned task waits for a
 * runtime's lock, whose pinned owner waits for a pthread mutex, whose owner is a plain thread that
 * waits for the first lock.
 */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "pinsnoop_tag.h"

pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;
static struct pinsnoop_resource catalogue = PINSNOOP_RESOURCE(PINSNOOP_MUTEX, "catalogue", 0);
static pthread_barrier_t locks_taken;

static void wait_for_catalogue(void)
{
	pinsnoop_block_begin(&catalogue, PINSNOOP_SITE);
	pause();
}

static void begin(struct pinsnoop_task *task, const char *name)
{
	pinsnoop_carrier_begin();
	pinsnoop_spawn(task, 0, name, NULL);
	pinsnoop_mount(task);
}

static void *edit(void *unused)
{
	struct pinsnoop_task task;

	begin(&task, "editor");
	pinsnoop_acquire(&catalogue, &task, 1, NULL);
	pthread_barrier_wait(&locks_taken);
	pthread_mutex_lock(&index_lock);
	return unused;
}

static void *reindex(void *unused)
{
	pthread_setname_np(pthread_self(), "indexer");
	pthread_mutex_lock(&index_lock);
	pthread_barrier_wait(&locks_taken);
	wait_for_catalogue();
	return unused;
}

int main(void)
{
	struct pinsnoop_task task;
	pthread_t thread;

	pthread_barrier_init(&locks_taken, NULL, 3);
	if (pthread_create(&thread, NULL, edit, NULL) ||
	    pthread_create(&thread, NULL, reindex, NULL))
		return 1;
	pthread_barrier_wait(&locks_taken);
	begin(&task, "reader");
	puts("ready");
	fflush(stdout);
	wait_for_catalogue();
	return 0;
}
