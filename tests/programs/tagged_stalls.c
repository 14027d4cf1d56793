/*
 * Stalls of fibers, and healthy programs that look like them. Each argument names a scene, which is
 * set up before "ready" is printed and goes on until the standard input has a byte, or ends.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pinsnoop_fiber.h"

#define FOREVER PINSNOOP_FOREVER
#define HOUR PINSNOOP_MS(3600000)

static struct pinsnoop_runtime *runtime;
static bool carriers_are_taken;

static struct pinsnoop_fiber *spawn(const char *name, pinsnoop_fiber_fn *function, void *argument)
{
	struct pinsnoop_fiber_options options = { .size = sizeof(options), .name = name };
	struct pinsnoop_fiber *fiber;

	if (pinsnoop_fiber_spawn(runtime, &options, function, argument, &fiber))
		abort();
	return fiber;
}

static void spawn_many(int count, const char *name, pinsnoop_fiber_fn *function, void *argument)
{
	while (count--)
		pinsnoop_fiber_detach(spawn(name, function, argument));
}

static void start_thread(const char *name, void *(*function)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, argument))
		abort();
	pthread_setname_np(thread, name);
}

static struct pinsnoop_mutex *new_mutex(const char *name)
{
	struct pinsnoop_mutex *mutex;

	if (pinsnoop_mutex_create(name, &mutex))
		abort();
	return mutex;
}

static struct pinsnoop_semaphore *new_semaphore(const char *name, int permits)
{
	struct pinsnoop_semaphore *semaphore;

	if (pinsnoop_semaphore_create(name, permits, &semaphore))
		abort();
	return semaphore;
}

static int idle(void *unused __attribute__((unused)))
{
	return pinsnoop_fiber_sleep(HOUR);
}

static void sleepers(void)
{
	spawn_many(atoi(getenv("SLEEPERS") ?: "1000"), "sleeper", idle, NULL);
}

/* Cycles. Each member takes its own lock, waits for the others to have theirs, and goes on. */

struct member {
	struct pinsnoop_mutex *own, *wanted;
	uint64_t deadline;
	_Atomic int *missing;
};

static void take_own(struct member *member)
{
	pinsnoop_mutex_lock(member->own, FOREVER);
	for (--*member->missing; *member->missing;)
		pinsnoop_fiber_sleep(PINSNOOP_MS(1));
}

static int transfer(void *argument)
{
	struct member *member = argument;

	take_own(member);
	return pinsnoop_mutex_lock(member->wanted, member->deadline); /* closes the cycle */
}

static int enquire(void *mutex)
{
	return pinsnoop_mutex_lock(mutex, FOREVER);
}

static struct member *new_ring(int count, uint64_t deadline)
{
	struct member *members = calloc(count, sizeof(*members));
	_Atomic int *missing = malloc(sizeof(*missing));

	*missing = count;
	for (int i = 0; i < count; i++)
		members[i] = (struct member){ new_mutex("account"), NULL, deadline, missing };
	for (int i = 0; i < count; i++)
		members[i].wanted = members[(i + 1) % count].own;
	return members;
}

static void await_ring(const struct member *members)
{
	while (*members->missing)
		usleep(1000);
}

static void cycle(void)
{
	struct member *members = new_ring(3, FOREVER);

	spawn("first", transfer, &members[0]);
	spawn("second", transfer, &members[1]);
	spawn("third", transfer, &members[2]);
	await_ring(members);
	spawn_many(20, "enquiry", enquire, members->own);
}

static void timed_cycle(void)
{
	struct member *members = new_ring(2, pinsnoop_now() + HOUR);

	spawn("first", transfer, &members[0]);
	spawn("second", transfer, &members[1]);
	await_ring(members);
}

static int join_child(void *mutex)
{
	pinsnoop_mutex_lock(mutex, FOREVER);
	return pinsnoop_fiber_join(spawn("child", enquire, mutex), FOREVER, NULL);
}

static void join_cycle(void)
{
	spawn("parent", join_child, new_mutex("account"));
}

static int join_scope(void *mutex)
{
	struct pinsnoop_fiber_options options = { .size = sizeof(options), .name = "child" };
	struct pinsnoop_scope *scope;

	pinsnoop_mutex_lock(mutex, FOREVER);
	if (pinsnoop_scope_open(runtime, PINSNOOP_SCOPE_ALL, &scope) ||
	    pinsnoop_scope_fork(scope, &options, enquire, mutex))
		abort();
	return pinsnoop_scope_join(scope, FOREVER);
}

static void scope_cycle(void)
{
	spawn("parent", join_scope, new_mutex("account"));
}

static void *transfer_on_thread(void *member)
{
	transfer(member);
	return NULL;
}

static void thread_cycle(void)
{
	struct member *members = new_ring(2, FOREVER);

	spawn("first", transfer, &members[0]);
	start_thread("clerk", transfer_on_thread, &members[1]);
	await_ring(members);
}

/* Every carrier is pinned in a wait for the one permit, whose holder has yielded. */

static _Atomic int pinned;

static int hold_permit(void *semaphore)
{
	pinsnoop_semaphore_acquire(semaphore, FOREVER);
	while (pinned < 2)
		pinsnoop_fiber_yield();
	return pinsnoop_semaphore_release(semaphore);
}

static int wait_pinned(void *semaphore)
{
	pinsnoop_fiber_pin();
	pinned++;
	return pinsnoop_semaphore_acquire(semaphore, FOREVER);
}

static void no_carrier(void)
{
	struct pinsnoop_semaphore *licence = new_semaphore("licence", 1);

	spawn("holder", hold_permit, licence);
	while (pinsnoop_semaphore_available(licence))
		usleep(1000);
	spawn_many(2, "pinned", wait_pinned, licence);
	while (pinned < 2)
		usleep(1000);
	carriers_are_taken = true;
}

/* Queues that stand. */

static void call_slow_service(void)
{
	pinsnoop_fiber_sleep(HOUR);
}

static int refresh(void *mutex)
{
	pinsnoop_mutex_lock(mutex, FOREVER);
	spawn_many(30, "enquiry", enquire, mutex);
	call_slow_service();
	return pinsnoop_mutex_unlock(mutex);
}

static void lock_queue(void)
{
	spawn("refresher", refresh, new_mutex("prices"));
}

/* A bystander is in the very same place, with a permit of another semaphore. */
static int export(void *semaphore)
{
	pinsnoop_semaphore_acquire(semaphore, FOREVER);
	call_slow_service();
	return pinsnoop_semaphore_release(semaphore);
}

static int order(void *semaphore)
{
	pinsnoop_semaphore_acquire(semaphore, FOREVER);
	return pinsnoop_semaphore_release(semaphore);
}

static int order_and_idle(void *semaphore)
{
	order(semaphore);
	return idle(NULL);
}

static void pool(void)
{
	struct pinsnoop_semaphore *connections = new_semaphore("connections", 2);

	spawn_many(5, "bystander", export, new_semaphore("printers", 5));
	spawn_many(2, "export", export, connections);
	while (pinsnoop_semaphore_available(connections))
		usleep(1000);
	spawn_many(25, "order", order, connections);
}

static int leak(void *semaphore)
{
	order(semaphore);
	return pinsnoop_semaphore_acquire(semaphore, FOREVER);
}

static void leaked_pool(void)
{
	struct pinsnoop_semaphore *handles = new_semaphore("handles", 1);

	spawn_many(3, "bystander", order_and_idle, handles);
	usleep(50000);
	pinsnoop_fiber_join(spawn("leaker", leak, handles), FOREVER, NULL);
	spawn_many(10, "order", order, handles);
}

static int poll_flag(void *unused __attribute__((unused)))
{
	while (!pinsnoop_fiber_check())
		pinsnoop_fiber_yield();
	return 0;
}

static void yield_loop(void)
{
	spawn_many(20, "poller", poll_flag, NULL);
}

static int compute(void *unused __attribute__((unused)))
{
	for (uint64_t until = pinsnoop_now() + PINSNOOP_MS(5); pinsnoop_now() < until;)
		;
	spawn_many(1, "job", compute, NULL);
	return 0;
}

static void busy(void)
{
	spawn_many(400, "job", compute, NULL);
	carriers_are_taken = true;
}

static int await_reply(void *unused __attribute__((unused)))
{
	return pinsnoop_fiber_sleep(HOUR);
}

static int accept_requests(void *unused __attribute__((unused)))
{
	while (!pinsnoop_fiber_sleep(PINSNOOP_MS(10)))
		spawn_many(2, "request", await_reply, NULL);
	return 0;
}

static void backlog(void)
{
	spawn("acceptor", accept_requests, NULL);
}

/* Near misses. */

static int count_hits(void *mutex)
{
	while (!pinsnoop_mutex_lock(mutex, FOREVER)) {
		pinsnoop_fiber_sleep(PINSNOOP_MS(1));
		pinsnoop_mutex_unlock(mutex);
	}
	return 0;
}

static void hot_mutex(void)
{
	spawn_many(8, "counter", count_hits, new_mutex("hits"));
}

static int query(void *semaphore)
{
	while (!pinsnoop_semaphore_acquire(semaphore, FOREVER)) {
		pinsnoop_fiber_sleep(PINSNOOP_MS(2));
		pinsnoop_semaphore_release(semaphore);
	}
	return 0;
}

static void hot_pool(void)
{
	spawn_many(20, "query", query, new_semaphore("replicas", 4));
}

/* The first item keeps its consumer busy for good. */
static int consume(void *items)
{
	static _Atomic int taken;

	while (!pinsnoop_semaphore_acquire(items, FOREVER)) {
		if (!taken++)
			call_slow_service();
	}
	return 0;
}

static int produce(void *items)
{
	while (!pinsnoop_semaphore_try_acquire(items))
		;
	spawn_many(10, "consumer", consume, items);
	for (int i = 0; i < 3; i++)
		pinsnoop_semaphore_release(items);
	return idle(NULL);
}

static void consumers(void)
{
	struct pinsnoop_semaphore *unused = new_semaphore("alarms", 1);

	spawn("producer", produce, new_semaphore("items", 8));
	pinsnoop_semaphore_try_acquire(unused);
	spawn_many(10, "consumer", consume, unused);
}

/* Two of these make a cycle nearly all the time, and it always comes apart. */
static int try_transfers(void *argument)
{
	struct member *member = argument;

	while (!pinsnoop_mutex_lock(member->own, FOREVER)) {
		pinsnoop_fiber_sleep(PINSNOOP_MS(5));
		if (!pinsnoop_mutex_lock(member->wanted, pinsnoop_now() + PINSNOOP_MS(300)))
			pinsnoop_mutex_unlock(member->wanted);
		pinsnoop_mutex_unlock(member->own);
	}
	return 0;
}

static void retries(void)
{
	struct member *members = new_ring(2, FOREVER);

	spawn("first", try_transfers, &members[0]);
	spawn("second", try_transfers, &members[1]);
}

static int supervise(void *unused)
{
	return pinsnoop_fiber_join(spawn("worker", idle, unused), FOREVER, NULL);
}

static void joiners(void)
{
	spawn_many(9000, "supervisor", supervise, NULL);
}

static const struct scene {
	const char *name;
	void (*set_up)(void);
} scenes[] = {
#define NAMED(function)                                                                            \
	{                                                                                          \
#function, function                                                                \
	}
	NAMED(sleepers),    NAMED(cycle),	 NAMED(timed_cycle), NAMED(join_cycle),
	NAMED(scope_cycle), NAMED(thread_cycle), NAMED(lock_queue),  NAMED(pool),
	NAMED(leaked_pool), NAMED(yield_loop),	 NAMED(busy),	     NAMED(backlog),
	NAMED(hot_mutex),   NAMED(hot_pool),	 NAMED(consumers),   NAMED(retries),
	NAMED(joiners),	    NAMED(no_carrier),
};

static void set_up(const char *name)
{
	for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (!strcmp(scenes[i].name, name)) {
			scenes[i].set_up();
			return;
		}
	}
	fprintf(stderr, "there is no scene called %s\n", name);
	exit(2);
}

int main(int argc, char **argv)
{
	struct pinsnoop_runtime_options options = { .size = sizeof(options),
						    .stack_size = 32 << 10,
						    .flags = PINSNOOP_RUNTIME_ALLOW_UNGUARDED };

	options.carriers = atoi(getenv("CARRIERS") ?: "2");
	if (pinsnoop_runtime_create(&options, &runtime))
		return 1;
	for (int i = 1; i < argc; i++)
		set_up(argv[i]);
	/* Until every fiber has had a turn. */
	if (!carriers_are_taken)
		pinsnoop_fiber_join(spawn("last", order, new_semaphore("last", 1)), FOREVER, NULL);
	usleep(100000);
	puts("ready");
	fflush(stdout);
	getchar();
	_exit(0);
}
