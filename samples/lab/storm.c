/* Pins at a steady rate. One fiber for each carrier, with a lock of its own: none contends. */
#include <pthread.h>
#include <time.h>

#include "lab.h"

struct shard {
	pthread_mutex_t lock;
	uint64_t next, period, end;
	struct timespec pin_time;
	unsigned int depth;
	unsigned long pins;
	struct pinsnoop_fiber *writer;
};

static void write_journal(struct shard *shard)
{
	pthread_mutex_lock(&shard->lock);
	nanosleep(&shard->pin_time, NULL);
	pthread_mutex_unlock(&shard->lock);
	shard->pins++;
}

static __attribute__((noinline)) void pass_filter(struct shard *shard, unsigned int filters)
{
	if (filters > 1)
		pass_filter(shard, filters - 1);
	else
		write_journal(shard);
	__asm__ volatile(""); /* keeps the recursion from becoming a loop */
}

static int record_orders(void *argument)
{
	struct shard *shard = argument;

	for (; shard->next < shard->end && pinsnoop_now() < shard->end;
	     shard->next += shard->period) {
		pinsnoop_fiber_yield();
		MUST(pinsnoop_fiber_sleep_until(shard->next));
		pass_filter(shard, shard->depth);
	}
	return 0;
}

void lab_storm(const struct settings *settings)
{
	unsigned int carriers = OR_DEFAULT(settings->carriers, 8);
	uint64_t gap = PINSNOOP_MS(1000) / OR_DEFAULT(settings->rate, 5000);
	struct pinsnoop_runtime *runtime = start_runtime(carriers);
	struct shard shards[carriers];
	uint64_t start = pinsnoop_now();
	unsigned long pins = 0;

	for (unsigned int i = 0; i < carriers; i++) {
		shards[i] = (struct shard){
			.lock = PTHREAD_MUTEX_INITIALIZER,
			.next = start + i * gap,
			.period = carriers * gap,
			.end = start + OR_DEFAULT(settings->duration, PINSNOOP_MS(2000)),
			.pin_time.tv_nsec = OR_DEFAULT(settings->pin_time, 1100000),
			.depth = OR_DEFAULT(settings->depth, 10),
		};
		shards[i].writer = start_fiber(runtime, "order-writer", record_orders, &shards[i]);
	}
	announce_ready();
	for (unsigned int i = 0; i < carriers; i++) {
		await(shards[i].writer);
		pins += shards[i].pins;
	}

	double elapsed = in_ms(pinsnoop_now() - start);

	printf("pins=%lu elapsed_ms=%.1f pins_per_second=%.0f\n", pins, elapsed,
	       pins * 1000 / elapsed);
	pinsnoop_runtime_destroy(runtime);
}
