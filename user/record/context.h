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
	uint64_t scan;			  /* counts the source's scans */
	bool noted_early, noted_unopened; /* each cause of a loss is given once */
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

static inline void context_note_unopened(struct record_context *context, const GError *cause)
{
	g_autofree char *text =
		g_strdup_printf("Not every process or thread was traced: %s.", cause->message);

	if (!context->noted_unopened)
		context_emit(context, .type = EVENT_NOTE, .note.text = text);
	context->noted_unopened = true;
}
