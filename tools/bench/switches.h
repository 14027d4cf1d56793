/* What fiber.c and boost_fiber.cpp both measure, so that their figures compare. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <time.h>

#define YIELDS 10000 /* by two fibers together */
#define SPAWNS 2000
#define REPEATS 201

static inline double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

/* The best of many batches that fit in a time slice: other work can only add time. */
static inline double best_ns(void (*batch)(void), int operations)
{
	double best = 0;

	for (int i = 0; i < REPEATS; i++) {
		double start = now_ns();

		batch();
		double each = (now_ns() - start) / operations;

		if (i == 0 || each < best)
			best = each;
	}
	return best;
}

static inline void print_switch_costs(void (*yields)(void), void (*spawns)(void))
{
	printf("yield_ns=%.2f ", best_ns(yields, YIELDS));
	printf("spawn_join_ns=%.2f\n", best_ns(spawns, SPAWNS));
}
