/* Reads the file of rings to which libpinsnoop-tag writes task events, as one stream in order. */
#pragma once

#include "base/base.h"
#include "tag/pinsnoop_layout.h"

/* The receiver of the events. To be embedded in its state. */
struct ring_consumer {
	/* The step is one that we know, and the time is within the session. */
	void (*event)(struct ring_consumer *consumer, const struct pinsnoop_event *event);
	/* @count events are missing at this point of the stream. */
	void (*loss)(struct ring_consumer *consumer, uint64_t count);
};

struct rings;

/* Takes over @fd, even if it fails. Events from before @since_ns are skipped. */
struct rings *rings_create(int fd, uint64_t since_ns, GError **error);
void rings_destroy(struct rings *rings);
DEFINE_AUTO(rings)

/* Passes on all that was written before this call. */
void rings_drain(struct rings *rings, struct ring_consumer *consumer);
