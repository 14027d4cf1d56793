/*
 * Runs each way to block as a task named after it, on a thread that uses only the tag API. A
 * comment that ends a line lets a test find that line.
 */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pinsnoop_tag.h"

#define NAP_MS 25
#define CASE(name) static __attribute__((noinline)) void name(void)
#define MUST(call) ((call) ? abort() : (void)0)

pthread_mutex_t first_lock = PTHREAD_MUTEX_INITIALIZER, second_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t recursive_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, robust_lock;
pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t ready;
static int descriptors[2];

static struct timespec in_ms(clockid_t clock, long ms)
{
	struct timespec time;

	clock_gettime(clock, &time);
	time.tv_nsec += ms % 1000 * 1000000;
	time.tv_sec += ms / 1000 + time.tv_nsec / 1000000000;
	time.tv_nsec %= 1000000000;
	return time;
}

#define DEADLINE(clock, ms) ((struct timespec[]){ in_ms(clock, ms) })

CASE(nap)
{
	MUST(usleep(NAP_MS * 1000));
}

static void run_task(uint64_t id, const char *name, void (*body)(void))
{
	struct pinsnoop_task task;

	pinsnoop_spawn(&task, id, name, PINSNOOP_SITE);
	pinsnoop_mount(&task);
	body();
	pinsnoop_end(&task);
	pinsnoop_unmount();
}

static void *call(void *body)
{
	((void (*)(void))body)();
	return NULL;
}

static pthread_t start(void (*body)(void))
{
	pthread_t thread;

	MUST(pthread_create(&thread, NULL, call, body));
	return thread;
}

/* Neither of these waits is what a case is about. */
static void finish(pthread_t thread)
{
	pinsnoop_pause_begin();
	MUST(pthread_join(thread, NULL));
	pinsnoop_pause_end();
}

static void await_ready(void)
{
	pinsnoop_pause_begin();
	MUST(sem_wait(&ready));
	pinsnoop_pause_end();
}

CASE(mutex)
{
	MUST(pthread_mutex_lock(&first_lock));
	nap(); /* naps under the mutex */
	MUST(pthread_mutex_unlock(&first_lock));
}

CASE(nested)
{
	MUST(pthread_mutex_lock(&second_lock));
	mutex();
	MUST(pthread_mutex_unlock(&second_lock));
}

CASE(out_of_order)
{
	MUST(pthread_mutex_lock(&first_lock));
	MUST(pthread_mutex_lock(&second_lock));
	MUST(pthread_mutex_unlock(&first_lock));
	nap();
	MUST(pthread_mutex_unlock(&second_lock));
}

CASE(recursive)
{
	MUST(pthread_mutex_lock(&recursive_lock));
	MUST(pthread_mutex_lock(&recursive_lock));
	MUST(pthread_mutex_unlock(&recursive_lock));
	nap();
	MUST(pthread_mutex_unlock(&recursive_lock));
}

#define HOLDING(name, take, type, lock)                                                            \
	CASE(name)                                                                                 \
	{                                                                                          \
		MUST(take);                                                                        \
		nap();                                                                             \
		MUST(pthread_##type##_unlock(&(lock)));                                            \
	}

HOLDING(tried, pthread_mutex_trylock(&first_lock), mutex, first_lock)
HOLDING(timed, pthread_mutex_timedlock(&first_lock, DEADLINE(CLOCK_REALTIME, 1)), mutex, first_lock)
HOLDING(clocked,
	pthread_mutex_clocklock(&first_lock, CLOCK_MONOTONIC, DEADLINE(CLOCK_MONOTONIC, 1)), mutex,
	first_lock)
HOLDING(reader, pthread_rwlock_rdlock(&table_lock), rwlock, table_lock)
HOLDING(writer, pthread_rwlock_trywrlock(&table_lock), rwlock, table_lock)

CASE(failed_try)
{
	MUST(pthread_mutex_lock(&first_lock));
	MUST(pthread_mutex_trylock(&first_lock) != EBUSY);
	MUST(pthread_mutex_unlock(&first_lock));
	nap();
}

CASE(die_holding)
{
	MUST(pthread_mutex_lock(&robust_lock));
}

CASE(robust)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&robust_lock, &attributes);
	finish(start(die_holding));
	MUST(pthread_mutex_lock(&robust_lock) != EOWNERDEAD);
	nap();
	MUST(pthread_mutex_consistent(&robust_lock) || pthread_mutex_unlock(&robust_lock));
}

CASE(too_many)
{
	pthread_mutex_t locks[PINSNOOP_MAX_LOCKS + 3] = { 0 };

	for (unsigned i = 0; i < PINSNOOP_MAX_LOCKS + 3; i++)
		MUST(pthread_mutex_lock(&locks[i]));
	nap();
	for (unsigned i = 0; i < PINSNOOP_MAX_LOCKS + 3; i++)
		MUST(pthread_mutex_unlock(&locks[i]));
}

CASE(condition_wait)
{
	MUST(pthread_mutex_lock(&first_lock));
	MUST(pthread_cond_timedwait(&condition, &first_lock,
				    DEADLINE(CLOCK_REALTIME, 4 * NAP_MS)) != ETIMEDOUT);
	MUST(pthread_mutex_unlock(&first_lock));
}

CASE(pinned)
{
	pinsnoop_pin();
	nap();
	pinsnoop_unpin();
}

CASE(own_locks)
{
	MUST(pthread_mutex_lock(&first_lock) || pthread_rwlock_wrlock(&table_lock));
	sem_post(&ready);
	pinsnoop_pause_begin();
	usleep(4 * NAP_MS * 1000);
	pinsnoop_pause_end();
	MUST(pthread_rwlock_unlock(&table_lock) || pthread_mutex_unlock(&first_lock));
}

CASE(carry_owner)
{
	MUST(pinsnoop_carrier_begin());
	run_task(INT64_MAX, "owner", own_locks);
}

#define WAITING(name, type, verb, lock)                                                            \
	CASE(name)                                                                                 \
	{                                                                                          \
		pthread_t owner = start(carry_owner);                                              \
                                                                                                   \
		await_ready();                                                                     \
		MUST(pthread_##type##_##verb(&(lock)) || pthread_##type##_unlock(&(lock)));        \
		finish(owner);                                                                     \
	}

WAITING(mutex_wait, mutex, lock, first_lock)
WAITING(rwlock_wait, rwlock, rdlock, table_lock)

CASE(send_late)
{
	usleep(4 * NAP_MS * 1000);
	MUST(write(descriptors[1], "", 1) != 1);
}

static void receive(void)
{
	pthread_t sender = start(send_late);
	char byte;

	MUST(read(descriptors[0], &byte, 1) != 1);
	finish(sender);
}

CASE(pipe_read)
{
	MUST(pipe(descriptors));
	receive();
}

CASE(socket_read)
{
	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, descriptors));
	receive();
}

CASE(polling)
{
	MUST(poll(NULL, 0, NAP_MS));
}

CASE(futex)
{
	MUST(sem_timedwait(&ready, DEADLINE(CLOCK_REALTIME, 4 * NAP_MS)) != -1);
}

/* The runtime's own wait, in three sleeps, for a lock that is free but promised to another. */
CASE(resource_wait)
{
	struct pinsnoop_resource lock;
	struct pinsnoop_task taker;

	pinsnoop_resource_init(&lock, PINSNOOP_MUTEX, "accounts", 0);
	pinsnoop_spawn(&taker, 4242, "taker", NULL);
	pinsnoop_next_taker(&lock, &taker);
	pinsnoop_block_begin(&lock, PINSNOOP_SITE);
	for (int i = 0; i < 3; i++)
		nap();
	pinsnoop_block_end();
}

CASE(paused)
{
	pinsnoop_pause_begin();
	nap();
	pinsnoop_pause_end();
}

CASE(fork_child)
{
	pid_t child;
	int status;

	pinsnoop_pause_begin();
	child = fork();
	if (!child) {
		pinsnoop_pause_end();
		nap();
		MUST(pinsnoop_carrier_begin());
		run_task(0, "in_child", mutex);
		_exit(0);
	}
	MUST(waitpid(child, &status, 0) != child || status);
	pinsnoop_pause_end();
}

#define RUN(name) run_task(0, #name, name)

int main(void)
{
	sem_init(&ready, 0, 0);
	MUST(pinsnoop_carrier_begin());
	RUN(mutex);
	RUN(nested);
	RUN(out_of_order);
	RUN(recursive);
	RUN(tried);
	RUN(timed);
	RUN(clocked);
	RUN(reader);
	RUN(writer);
	RUN(failed_try);
	RUN(robust);
	RUN(too_many);
	RUN(condition_wait);
	RUN(pinned);
	RUN(mutex_wait);
	RUN(rwlock_wait);
	RUN(pipe_read);
	RUN(socket_read);
	RUN(polling);
	RUN(futex);
	RUN(resource_wait);
	RUN(paused);
	RUN(fork_child);

	/* A lock that the carrier holds is not its task's, and without a task there is no pin. */
	MUST(pthread_mutex_lock(&second_lock));
	nap();
	RUN(nap);
	MUST(pthread_mutex_unlock(&second_lock));
	return 0;
}
