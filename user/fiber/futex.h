#pragma once

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "pinsnoop_fiber.h"

#define NS_PER_SECOND 1000000000

static inline struct timespec fiber_timespec(uint64_t time)
{
	return (struct timespec){ .tv_sec = time / NS_PER_SECOND, .tv_nsec = time % NS_PER_SECOND };
}

/* Sleeps if the word is `expected`. May return early. */
static inline void fiber_futex_wait(atomic_uint *word, unsigned int expected, uint64_t deadline)
{
	struct timespec until = fiber_timespec(deadline);

	syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, expected,
		deadline == PINSNOOP_FOREVER ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY);
}

/* Uses only the word's address, so its owner may be gone already. */
static inline void fiber_futex_wake(atomic_uint *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}
