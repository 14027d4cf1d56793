/* What the parts of the recorder share. */
#pragma once

#include "base/throttle.h"
#include "record/options.h"

struct record_context {
	const struct recorder_options *options;
	struct catalog *catalog;
	struct native_cache *native_cache;
	struct capture *capture;
	struct sink *sink;
	uint64_t epoch_ns;
	uint64_t pin_count;
	uint64_t scan; /* counts the source's scans */
};

static inline uint64_t context_time(const struct record_context *context, uint64_t monotonic)
{
	return monotonic > context->epoch_ns ? monotonic - context->epoch_ns : 0;
}

static inline uint64_t context_now(const struct record_context *context)
{
	return context_time(context, monotonic_ns());
}

/* Emits an event that is given by its initialisers, with the time of now. */
#define context_emit(context, ...)                                                                 \
	sink_emit((context)->sink, &(struct event){ .time_ns = context_now(context), __VA_ARGS__ })
