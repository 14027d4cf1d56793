/*
 * stress SEED CARRIERS ROUNDS
 *
 * Fibers do random things to a few shared objects while deadlines and cancellations cut in. The
 * seed fixes what each fiber tries; the kernel's scheduling varies the rest. Plain variables under
 * the runtime's locks let ThreadSanitizer check that the locks order memory.
 */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "check.h"

#define FOREVER PINSNOOP_FOREVER
#define ACTORS 24
#define STEPS 12
#define PERMITS 3
#define MAX_DEPTH 2

struct actor {
	unsigned int seed, depth;
	bool ended;
};

static struct pinsnoop_mutex *mutex;
static struct pinsnoop_cond *cond;
static struct pinsnoop_semaphore *semaphore;
static struct pinsnoop_pool *pool;
static struct pinsnoop_socket *pipe_in, *pipe_out;

static unsigned long guarded_count;
static atomic_ulong expected_count, permits_out, bytes_sent, bytes_received;
static atomic_ulong granted, timed_out, cancelled;

static int act(void *argument);

static unsigned int roll(struct actor *actor, unsigned int sides)
{
	return rand_r(&actor->seed) % sides;
}

static uint64_t soon(struct actor *actor)
{
	return pinsnoop_now() + roll(actor, 400000);
}

static uint64_t maybe_soon(struct actor *actor)
{
	return roll(actor, 2) ? soon(actor) : FOREVER;
}

static bool succeeded(int result)
{
	CHECK(result == 0 || result == -ETIMEDOUT || result == -ECANCELED);
	++*(result == 0 ? &granted : result == -ETIMEDOUT ? &timed_out : &cancelled);
	return result == 0;
}

static void dawdle(struct actor *actor)
{
	unsigned int choice = roll(actor, 8);

	if (choice == 0)
		succeeded(pinsnoop_fiber_sleep(roll(actor, 100000)));
	else if (choice == 1)
		sched_yield();
	else
		pinsnoop_fiber_yield();
}

static void use_mutex(struct actor *actor)
{
	if (!succeeded(pinsnoop_mutex_lock(mutex, maybe_soon(actor))))
		return;
	if (roll(actor, 3) == 0)
		succeeded(pinsnoop_cond_wait(cond, mutex, soon(actor)));

	unsigned long before = guarded_count;

	dawdle(actor);
	guarded_count = before + 1;
	expected_count++;
	MUST(pinsnoop_mutex_unlock(mutex));
	(roll(actor, 4) ? pinsnoop_cond_signal : pinsnoop_cond_broadcast)(cond);
}

static void hold_permit(struct actor *actor, uint64_t deadline)
{
	if (!succeeded(pinsnoop_semaphore_acquire(semaphore, deadline)))
		return;
	CHECK(++permits_out <= PERMITS);
	dawdle(actor);
	permits_out--;
	MUST(pinsnoop_semaphore_release(semaphore));
}

static void use_semaphore(struct actor *actor)
{
	hold_permit(actor, maybe_soon(actor));
}

/* Always with a deadline: the permits' holders may have no carrier. */
static void wait_pinned(struct actor *actor)
{
	static pthread_mutex_t thread_lock = PTHREAD_MUTEX_INITIALIZER;
	pid_t carrier = gettid();
	bool explicit = roll(actor, 2);

	if (explicit)
		pinsnoop_fiber_pin();
	else
		MUST(pthread_mutex_lock(&thread_lock));
	hold_permit(actor, soon(actor));
	CHECK(gettid() == carrier);
	if (explicit)
		pinsnoop_fiber_unpin();
	else
		MUST(pthread_mutex_unlock(&thread_lock));
}

static int mark(void *flag)
{
	*(bool *)flag = true;
	return 0;
}

static void use_pool(struct actor *actor)
{
	bool ran = false;
	int error = pinsnoop_pool_call(pool, mark, &ran, maybe_soon(actor), NULL);

	CHECK(ran == (error != -EAGAIN && succeeded(error)));
}

static void use_pipe(struct actor *actor)
{
	bool sends = roll(actor, 2);
	char byte = 0;
	ssize_t count = sends ? pinsnoop_socket_write(pipe_in, &byte, 1, soon(actor))
			      : pinsnoop_socket_read(pipe_out, &byte, 1, soon(actor));

	if (succeeded(count == 1 ? 0 : count))
		++*(sends ? &bytes_sent : &bytes_received);
}

static struct actor offspring(struct actor *parent)
{
	return (struct actor){ rand_r(&parent->seed), .depth = parent->depth + 1 };
}

static void use_scope(struct actor *actor)
{
	struct pinsnoop_scope *scope;
	struct actor children[3];
	int forked = 0;

	MUST(pinsnoop_scope_open(NULL, roll(actor, 3), &scope));
	for (; forked < 3; forked++) {
		children[forked] = offspring(actor);
		if (!succeeded(pinsnoop_scope_fork(scope, NULL, act, &children[forked])))
			break;
	}
	if (roll(actor, 4))
		succeeded(pinsnoop_scope_join(scope, maybe_soon(actor)));
	pinsnoop_scope_close(scope);
	while (forked--)
		CHECK(children[forked].ended);
}

static void use_child(struct actor *actor)
{
	struct actor child = offspring(actor);
	struct pinsnoop_fiber *fiber = start_fiber(NULL, "child", act, &child);

	if (!succeeded(pinsnoop_fiber_join(fiber, soon(actor), NULL))) {
		pinsnoop_fiber_cancel(fiber);
		pinsnoop_fiber_shield();
		await(fiber);
		pinsnoop_fiber_unshield();
	}
	CHECK(child.ended);
}

static int act(void *argument)
{
	static void (*const steps[])(struct actor *) = {
		dawdle,	  use_mutex, use_semaphore, wait_pinned,
		use_pool, use_pipe,  use_scope,	    use_child,
	};
	struct actor *actor = argument;
	unsigned int choices = sizeof(steps) / sizeof(*steps) - (actor->depth == MAX_DEPTH ? 2 : 0);
	struct pinsnoop_fiber *self = pinsnoop_fiber_self();

	for (int i = 0; i < (actor->depth ? 2 : STEPS); i++) {
		steps[roll(actor, choices)](actor);
		CHECK(pinsnoop_fiber_self() == self);
	}
	actor->ended = true;
	return pinsnoop_fiber_check();
}

/* The main thread takes part, as a plain thread. */
static void play_round(struct pinsnoop_runtime *runtime, struct actor *director)
{
	struct pinsnoop_fiber *fibers[ACTORS];
	struct actor actors[ACTORS];

	for (int i = 0; i < ACTORS; i++) {
		struct pinsnoop_fiber_options options = { sizeof(options), .name = "actor" };

		if (roll(director, 4) == 0)
			options.deadline = pinsnoop_now() + roll(director, PINSNOOP_MS(10));
		actors[i] = (struct actor){ .seed = rand_r(&director->seed) };
		MUST(pinsnoop_fiber_spawn(runtime, &options, act, &actors[i], &fibers[i]));
	}
	for (int i = 0; i < ACTORS / 4; i++) {
		pinsnoop_fiber_cancel(fibers[roll(director, ACTORS)]);
		(i % 2 ? use_mutex : use_semaphore)(director);
	}
	for (int i = 0; i < ACTORS; i++) {
		await(fibers[i]);
		CHECK(actors[i].ended);
	}
	CHECK(guarded_count == expected_count);
	CHECK(pinsnoop_semaphore_available(semaphore) == PERMITS);
}

/* A runtime for each few rounds, so that starting and stopping are stressed too. */
static void play_on_new_runtime(uint32_t carriers, struct actor *director, int rounds)
{
	struct pinsnoop_runtime *runtime = start_runtime(carriers);
	int ends[2];
	char byte;

	MUST(pipe(ends));
	MUST(pinsnoop_socket_open(runtime, ends[0], "pipe", &pipe_out));
	MUST(pinsnoop_socket_open(runtime, ends[1], "pipe", &pipe_in));
	while (rounds--)
		play_round(runtime, director);
	pinsnoop_socket_close(pipe_in);
	while (pinsnoop_socket_read(pipe_out, &byte, 1, FOREVER) == 1)
		bytes_received++;
	CHECK(bytes_received == bytes_sent);
	pinsnoop_socket_close(pipe_out);
	pinsnoop_runtime_destroy(runtime);
}

int main(int argc, char **argv)
{
	CHECK(argc == 4);
	struct actor director = { .seed = atoi(argv[1]) };

	MUST(pinsnoop_mutex_create("counter", &mutex));
	MUST(pinsnoop_cond_create("counted", &cond));
	MUST(pinsnoop_semaphore_create("gate", PERMITS, &semaphore));
	MUST(pinsnoop_pool_create("helpers", 2, 2, &pool));
	for (int rounds = atoi(argv[3]); rounds > 0; rounds -= 4)
		play_on_new_runtime(atoi(argv[2]), &director, rounds < 4 ? rounds : 4);
	pinsnoop_pool_destroy(pool);
	pinsnoop_semaphore_destroy(semaphore);
	pinsnoop_cond_destroy(cond);
	pinsnoop_mutex_destroy(mutex);
	printf("granted=%lu timed_out=%lu cancelled=%lu\n", granted, timed_out, cancelled);
	return 0;
}
