/* The list of inspectors, and what every sample gets whichever inspector made it. */
#pragma once

#include "inspectors/config.h"
#include "inspectors/futex.h"
#include "inspectors/hotspot.h"
#include "inspectors/inspector.h"
#include "inspectors/tagged.h"
#include "inspectors/threads.h"

#define EACH_INSPECTOR(X)                                                                          \
	X(INSPECTOR_HOTSPOT, hotspot) X(INSPECTOR_TAGGED, tagged) X(INSPECTOR_THREADS, threads)

#define CHECK_LAYOUT(kind, name)                                                                   \
	_Static_assert(sizeof(struct name##_layout) <= INSPECTOR_LAYOUT_SIZE, "layout too large");
EACH_INSPECTOR(CHECK_LAYOUT)

shared_inline void inspector_observe(const struct inspector_config *config,
				     const struct position *position,
				     struct observation *observation)
{
	switch (config->kind) {
#define OBSERVE(kind, name)                                                                        \
	case kind:                                                                                 \
		name##_observe((const void *)config->layout, position, observation);               \
		break;
		EACH_INSPECTOR(OBSERVE)
	default:
		(void)position;
		observation->occupancy = OCCUPANCY_UNREADABLE;
	}
}

/* The caller has filled in the sample up to its registers. */
shared_inline void inspector_save(const struct inspector_config *config,
				  struct sample_buffer *buffer)
{
	struct sample *sample = &buffer->sample;

	sample->inspector_kind = config->kind;
	sample->segment_count = sample->data_size = 0;
	__builtin_memset(sample->details, 0, sizeof(sample->details));
	save_awaited_lock(buffer);
	switch (config->kind) {
#define SAVE(kind, name)                                                                           \
	case kind:                                                                                 \
		name##_save((const void *)config->layout, buffer);                                 \
		break;
		EACH_INSPECTOR(SAVE)
	case INSPECTOR_PENDING:
		threads_save_pending(buffer);
		break;
	default:
		break;
	}
}

/*
 * Whether the arguments of a prctl(PR_SET_NAME) are a library announcing itself. One that has no
 * tasks yet does not replace the @current inspector of a runtime that has.
 */
shared_inline bool inspector_announced(__u64 magic, __u64 address, __u64 current,
				       struct inspector_config *config)
{
	if (tagged_announced(magic, address, (void *)config->layout))
		config->kind = INSPECTOR_TAGGED;
	else if ((current == INSPECTOR_NONE || !inspector_is_conclusive(current)) &&
		 threads_announced(magic, address, (void *)config->layout))
		config->kind = INSPECTOR_THREADS;
	else
		return false;
	return true;
}
