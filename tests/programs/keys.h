/* What keys.c and its test agree on. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define KEYED_THREADS 12
#define KEYED_EARLY_THREADS 8 /* they start before the library is loaded */
#define KEYED_VTABLE 0x5ca1ab1e
#define KEYED_BLOCKED 10

/* As much of a JavaThread as the inspector needs to find it, and to tell whether it parks. */
struct keyed_thread {
	uint64_t vtable, nothing;
	uint32_t state;
	uint64_t statistics;
	int32_t permit, condition_in_use;
	pthread_mutex_t mutex;
	pthread_cond_t conditions[2];
	uint64_t awaited_class;
};

/* The others wait for a condition that is not their Parker's. */
static inline bool keyed_thread_parks(long index)
{
	return index % 2;
}
