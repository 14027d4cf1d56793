/* The reading end of the probes' ring buffer. It is drained even while its reader is held up. */
#pragma once

#include "base/base.h"

struct ring;

struct ring *ring_create(int fd, GError **error);
void ring_destroy(struct ring *ring);
DEFINE_AUTO(ring)

/* Sleeps for under a second, or until the probes wake us. Not if records are known to wait. */
void ring_wait(struct ring *ring, uint64_t timeout_ns);

typedef void record_handler(void *context, const void *record, size_t size);

/*
 * Hands over records in order. Under a flood they never run out, so it stops after a few megabytes,
 * or with @all once it has passed those that were waiting. Returns whether none is left.
 */
bool ring_drain(struct ring *ring, bool all, record_handler *handle, void *context);
