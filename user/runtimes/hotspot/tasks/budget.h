/* Keeps work that grows with the number of tasks to a twentieth of one CPU, in the long run. */
#pragma once

#include <time.h>

#include "base/duration.h"

#define BUDGET_SHARE 20
#define BUDGET_BURST_NS (200 * MILLISECOND)

/* All zeroes is a full budget. */
struct budget {
	uint64_t repaid_ns; /* when the budget will be full again */
	uint64_t cpu_ns;    /* at the start of the work in progress */
};

static inline uint64_t budget_cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

/* Returns whether there is anything left to spend. budget_end() charges for what came between. */
static inline bool budget_begin(struct budget *budget)
{
	uint64_t now = monotonic_ns();

	budget->repaid_ns = MAX(budget->repaid_ns, now);
	budget->cpu_ns = budget_cpu_ns();
	return (budget->repaid_ns - now) / BUDGET_SHARE < BUDGET_BURST_NS;
}

static inline void budget_end(struct budget *budget)
{
	budget->repaid_ns += (budget_cpu_ns() - budget->cpu_ns) * BUDGET_SHARE;
}
