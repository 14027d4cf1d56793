/* What the parts of the recorder share. */
#pragma once

#include "base/duration.h"
#include "capture/capture.h"
#include "record/recorder.h"

struct recording {
	const struct recorder_options *options;
	struct catalog *catalog;
	struct native_cache *native_cache;
	struct capture *capture;
	struct sink *sink;
	uint64_t epoch_ns;
	uint64_t pin_count;
	uint64_t scan; /* counts the source's scans */
};

static inline uint64_t recording_time(const struct recording *recording, uint64_t monotonic)
{
	return monotonic > recording->epoch_ns ? monotonic - recording->epoch_ns : 0;
}

static inline uint64_t recording_now(const struct recording *recording)
{
	return recording_time(recording, monotonic_ns());
}

/* Emits an event that is given by its initialisers, with the time of now. */
#define recording_emit(recording, ...)                                                             \
	sink_emit((recording)->sink,                                                               \
		  &(struct event){ .time_ns = recording_now(recording), __VA_ARGS__ })
