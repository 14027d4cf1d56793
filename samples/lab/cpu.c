/* A fiber that never blocks, and holds its carrier all the same. */
#include <time.h>

#include "lab.h"

static uint64_t thread_cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * PINSNOOP_MS(1000) + time.tv_nsec;
}

static void score_transactions(void)
{
	static volatile uint64_t score = 1;

	for (int i = 0; i < 1000000; i++)
		score = score * 31 + i;
}

static int check_for_fraud(void *duration)
{
	uint64_t end = thread_cpu_time() + *(uint64_t *)duration;

	while (thread_cpu_time() < end)
		score_transactions();
	return 0;
}

void lab_cpu(const struct settings *settings)
{
	struct pinsnoop_runtime *runtime = start_runtime(OR_DEFAULT(settings->carriers, 2));
	uint64_t duration = OR_DEFAULT(settings->duration, PINSNOOP_MS(300));
	uint64_t start = pinsnoop_now();

	await(start_fiber(runtime, "fraud-check", check_for_fraud, &duration));
	printf("cpu_ms=%.1f elapsed_ms=%.1f\n", in_ms(duration), in_ms(pinsnoop_now() - start));
	pinsnoop_runtime_destroy(runtime);
}
