/* Starts and stops a runtime. */
#include "futex.h"
#include "scheduler.h"

#define DEFAULT_STACK_SIZE (256 << 10)
#define MIN_STACK_SIZE (16 << 10)
#define MAX_STACK_SIZE (1 << 30)
#define MAX_CARRIERS 1024
#define DRAINING (1u << 31) /* in `users`: somebody waits for the count to reach 0 */

uint64_t pinsnoop_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

void fiber_runtime_hold(struct pinsnoop_runtime *runtime)
{
	runtime->users++;
}

void fiber_runtime_release(struct pinsnoop_runtime *runtime)
{
	if (--runtime->users == DRAINING)
		fiber_futex_wake(&runtime->users);
}

static uint32_t usable_cpus(void)
{
	cpu_set_t cpus;

	/* The call fails if the machine has more CPUs than a cpu_set_t. */
	return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : MAX_CARRIERS;
}

static int settle_options(struct pinsnoop_runtime_options *options,
			  const struct pinsnoop_runtime_options *given)
{
	int error = fiber_read_options(options, sizeof(*options), given);

	if (error)
		return error;
	if (!options->carriers)
		options->carriers = usable_cpus();
	if (!options->stack_size)
		options->stack_size = DEFAULT_STACK_SIZE;
	if (options->carriers > MAX_CARRIERS || options->stack_size < MIN_STACK_SIZE ||
	    options->stack_size > MAX_STACK_SIZE ||
	    options->flags & ~PINSNOOP_RUNTIME_ALLOW_UNGUARDED)
		return -EINVAL;
	return 0;
}

/* A queue that finds the tag library's table full is only missing from traces. */
static int start_carriers(struct pinsnoop_runtime *runtime)
{
	pinsnoop_queue_add(&runtime->shared.length, NULL, sizeof(uint32_t));
	for (unsigned int i = 0; i < runtime->carrier_count; i++) {
		struct carrier *carrier = &runtime->carriers[i];

		carrier->runtime = runtime;
		int error = pthread_create(&carrier->thread, NULL, fiber_carrier_main, carrier);

		if (error)
			return -error;
		runtime->started_carriers++;
		pinsnoop_queue_add(&carrier->queue.tail, &carrier->queue.head, sizeof(uint32_t));
	}
	return 0;
}

int pinsnoop_runtime_create(const struct pinsnoop_runtime_options *options,
			    struct pinsnoop_runtime **runtime_ret)
{
	struct pinsnoop_runtime_options settled;
	int error = settle_options(&settled, options);

	if (error)
		return error;

	size_t size = sizeof(struct pinsnoop_runtime) + settled.carriers * sizeof(struct carrier);
	struct pinsnoop_runtime *runtime = aligned_alloc(CACHE_LINE, size);

	if (!runtime)
		return -ENOMEM;
	memset(runtime, 0, size);
	runtime->carrier_count = settled.carriers;
	pinsnoop_name_runtime("pinsnoop-fiber");
	pinsnoop_add_parallelism(settled.carriers);
	fiber_stacks_init(&runtime->stacks, settled.stack_size,
			  settled.flags & PINSNOOP_RUNTIME_ALLOW_UNGUARDED);
	error = fiber_poller_start(&runtime->poller);
	if (!error)
		error = start_carriers(runtime);
	if (error) {
		pinsnoop_runtime_destroy(runtime);
		return error;
	}
	*runtime_ret = runtime;
	return 0;
}

void pinsnoop_runtime_destroy(struct pinsnoop_runtime *runtime)
{
	if (!runtime)
		return;
	runtime->users |= DRAINING;
	for (unsigned int users; (users = runtime->users) != DRAINING;)
		fiber_futex_wait(&runtime->users, users, PINSNOOP_FOREVER);

	fiber_stop_carriers(runtime);
	fiber_poller_stop(&runtime->poller);
	pinsnoop_add_parallelism(-(int)runtime->carrier_count);
	pinsnoop_queue_remove(&runtime->shared.length);
	for (unsigned int i = 0; i < runtime->started_carriers; i++)
		pinsnoop_queue_remove(&runtime->carriers[i].queue.tail);
	fiber_stacks_deinit(&runtime->stacks);
	free(runtime);
}

static uint64_t count_runnable(struct pinsnoop_runtime *runtime)
{
	uint64_t count = runtime->shared.length;

	for (unsigned int i = 0; i < runtime->carrier_count; i++)
		count += run_queue_length(&runtime->carriers[i].queue);
	return count;
}

void pinsnoop_runtime_stats(struct pinsnoop_runtime *runtime, struct pinsnoop_runtime_stats *stats)
{
	struct pinsnoop_runtime_stats all = { .size = MIN(stats->size, sizeof(all)) };

	runtime = fiber_runtime_or_own(runtime);
	if (runtime) {
		all.carriers = runtime->carrier_count;
		all.fibers = runtime->users & ~DRAINING;
		all.runnable = count_runnable(runtime);
		all.stacks = runtime->stacks.stacks;
		all.unguarded_stacks = runtime->stacks.unguarded;
	}
	memcpy(stats, &all, all.size);
}
