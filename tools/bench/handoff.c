/*
 * handoff plain|carriers|task [ROUND_TRIPS]: two threads on one CPU hand over a semaphore.
 *
 *	plain     they are ordinary threads
 *	carriers  they are carriers with no task mounted
 *	task      each has a task mounted, with 4 KiB of its stack in use
 *
 * It prints a ready line, so that a tracer can attach. Then it measures once for each line of its
 * input, and prints the time of one hand-off.
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <string.h>
#include <sys/resource.h>

#include "../../samples/sample.h"
#include "pinsnoop_tag.h"

#define STACK_IN_USE 4096
#define TASK_STACK_SIZE (64 << 10)

enum mode {
	PLAIN,
	CARRIERS,
	TASK,
	MODES,
};

static enum mode mode;
static long round_trips = 100000;
static sem_t ping, pong;

static void wait_on(sem_t *semaphore)
{
	while (sem_wait(semaphore) != 0)
		;
}

static void answer(void)
{
	for (;;) {
		wait_on(&ping);
		sem_post(&pong);
	}
}

static void serve(void)
{
	for (long i = 0; i < round_trips; i++) {
		sem_post(&ping);
		wait_on(&pong);
	}
}

static __attribute__((noinline)) void play_deep(void (*play)(void))
{
	char ballast[STACK_IN_USE] = { 0 };

	play();
	__asm__ volatile("" : : "r"(ballast) : "memory");
}

/* The task's stack is the part of the thread's that lies below this frame. */
static __attribute__((noinline)) void play_in_mode(void (*play)(void))
{
	static __thread struct pinsnoop_task task;

	if (mode == TASK) {
		pinsnoop_spawn(&task, 0, "player", NULL);
		pinsnoop_set_stack(&task, (char *)__builtin_frame_address(0) - TASK_STACK_SIZE,
				   TASK_STACK_SIZE);
		pinsnoop_mount(&task);
	}
	play_deep(play);
	if (mode == TASK) {
		pinsnoop_end(&task);
		pinsnoop_unmount();
	}
}

static void *partner(void *unused __attribute__((unused)))
{
	if (mode != PLAIN)
		MUST(pinsnoop_carrier_begin());
	sem_post(&pong);
	play_in_mode(answer);
	return NULL;
}

/* The last one allowed, so that taskset can choose. */
static void keep_to_one_cpu(void)
{
	cpu_set_t cpus;
	int cpu = CPU_SETSIZE - 1;

	MUST(sched_getaffinity(0, sizeof(cpus), &cpus));
	while (!CPU_ISSET(cpu, &cpus))
		cpu--;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	MUST(sched_setaffinity(0, sizeof(cpus), &cpus));
}

/* A sleep is what a tracer pays for, and a hand-off by preemption has none. */
static long count_sleeps(void)
{
	struct rusage usage;

	MUST(getrusage(RUSAGE_SELF, &usage));
	return usage.ru_nvcsw;
}

static void measure(void)
{
	long sleeps = count_sleeps();
	uint64_t start = pinsnoop_now();

	play_in_mode(serve);
	printf("handoff_ns=%.1f ", (double)(pinsnoop_now() - start) / round_trips / 2);
	printf("handoffs=%ld sleeps=%ld\n", 2 * round_trips, count_sleeps() - sleeps);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	static const char *const names[MODES] = { "plain", "carriers", "task" };
	pthread_t thread;

	while (mode < MODES && (argc < 2 || strcmp(argv[1], names[mode]) != 0))
		mode++;
	if (argc > 2)
		round_trips = atol(argv[2]);
	if (mode == MODES || round_trips <= 0)
		error(2, 0, "usage: handoff plain|carriers|task [ROUND_TRIPS]");

	keep_to_one_cpu();
	/* A batch thread does not preempt its waker, so every hand-off is one sleep. */
	MUST(pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){ 0 }));
	MUST(sem_init(&ping, 0, 0));
	MUST(sem_init(&pong, 0, 0));
	MUST(pthread_create(&thread, NULL, partner, NULL));
	if (mode != PLAIN)
		MUST(pinsnoop_carrier_begin());
	wait_on(&pong);
	announce_ready();
	for (int letter; (letter = getchar()) != EOF;) {
		if (letter == '\n')
			measure();
	}
	return 0;
}
