/* Small things that every part of the runtime needs. */
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "pinsnoop_tag.h"

#define CACHE_LINE 64
#define MIN(a, b) ((a) < (b) ? (a) : (b))

static inline void fiber_end_pause(const char *guard __attribute__((unused)))
{
	pinsnoop_pause_end();
}

/*
 * To the end of the block, the thread works for the runtime. If it waits for a lock of malloc or of
 * the kernel there, the application has pinned nothing.
 */
#define UNTAGGED()                                                                                 \
	const char pause_guard __attribute__((cleanup(fiber_end_pause), unused)) =                 \
		(pinsnoop_pause_begin(), 0)

static inline void *fiber_allocate(size_t size)
{
	UNTAGGED();
	return calloc(1, size);
}

static inline void fiber_free(void *memory)
{
	UNTAGGED();
	free(memory);
}

/* Copies an options struct of any version. Fields that we do not know must be zero. */
static inline int fiber_read_options(void *ours, size_t our_size, const void *theirs)
{
	size_t size = theirs ? *(const size_t *)theirs : 0;

	if (size == our_size) {
		memcpy(ours, theirs, our_size);
		return 0;
	}
	memset(ours, 0, our_size);
	if (!theirs)
		return 0;
	if (size < sizeof(size))
		return -EINVAL;
	for (size_t i = our_size; i < size; i++) {
		if (((const char *)theirs)[i])
			return -E2BIG;
	}
	memcpy(ours, theirs, MIN(size, our_size));
	return 0;
}
