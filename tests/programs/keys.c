/*
 * Threads that keep a pointer under a pthread key and in a thread-local variable, as HotSpot's do,
 * and wait for a condition as its Parker does. The arguments are how many keys to make first, and a
 * library with thread-local data, which is loaded halfway. Each thread prints its descriptor, its
 * pointer and its tid, and then sleeps until the input ends.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "keys.h"

static struct keyed_thread threads[KEYED_THREADS];
static __thread struct keyed_thread *volatile current;
static pthread_key_t key;
static sem_t printed;

static void begin(struct keyed_thread *thread)
{
	thread->vtable = KEYED_VTABLE;
	thread->state = KEYED_BLOCKED;
	thread->condition_in_use = -1;
	pthread_setspecific(key, current = thread);
}

static void print(const struct keyed_thread *thread)
{
	printf("%lx %lx %ld\n", (unsigned long)pthread_self(), (unsigned long)thread,
	       syscall(SYS_gettid));
	fflush(stdout);
}

static void *park(void *argument)
{
	struct keyed_thread *thread = argument;

	begin(thread);
	pthread_mutex_lock(&thread->mutex);
	if (keyed_thread_parks(thread - threads))
		thread->condition_in_use = 0;
	print(thread);
	sem_post(&printed);
	pthread_cond_wait(&thread->conditions[0], &thread->mutex);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 3)
		return EXIT_FAILURE;
	for (long earlier = strtol(argv[1], NULL, 10); earlier >= 0; earlier--)
		pthread_key_create(&key, NULL);
	sem_init(&printed, 0, 0);
	begin(&threads[0]);
	print(&threads[0]);
	for (int i = 1; i < KEYED_THREADS; i++) {
		if (i == KEYED_EARLY_THREADS && !dlopen(argv[2], RTLD_NOW))
			return EXIT_FAILURE;
		pthread_create(&thread, NULL, park, &threads[i]);
		sem_wait(&printed);
	}
	getchar();
	return EXIT_SUCCESS;
}
