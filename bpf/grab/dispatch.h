/* The list of grabs, and what every sample gets whichever grab made it. */
#pragma once

#include "grab/config.h"
#include "grab/futex.h"
#include "grab/grab.h"
#include "grab/hotspot.h"
#include "grab/tagged.h"
#include "grab/threads.h"

#define EACH_GRAB(X) X(GRAB_HOTSPOT, hotspot) X(GRAB_TAGGED, tagged) X(GRAB_THREADS, threads)

#define CHECK_LAYOUT(kind, name)                                                                   \
	_Static_assert(sizeof(struct name##_layout) <= GRAB_LAYOUT_SIZE, "layout too large");
EACH_GRAB(CHECK_LAYOUT)

grab_inline void grab_look(const struct grab_config *config, const struct position *position,
			   struct sighting *sighting)
{
	switch (config->kind) {
#define LOOK(kind, name)                                                                           \
	case kind:                                                                                 \
		name##_look((const void *)config->layout, position, sighting);                     \
		break;
		EACH_GRAB(LOOK)
	default:
		(void)position;
		sighting->verdict = VERDICT_UNREADABLE;
	}
}

/* The caller has filled in the sample up to its registers. */
grab_inline void grab_save(const struct grab_config *config, struct sample_buffer *buffer)
{
	struct sample *sample = &buffer->sample;

	sample->grab_kind = config->kind;
	sample->segment_count = sample->data_size = 0;
	__builtin_memset(sample->notes, 0, sizeof(sample->notes));
	save_awaited_lock(buffer);
	switch (config->kind) {
#define SAVE(kind, name)                                                                           \
	case kind:                                                                                 \
		name##_save((const void *)config->layout, buffer);                                 \
		break;
		EACH_GRAB(SAVE)
	default:
		break;
	}
}

/*
 * Whether the arguments of a prctl(PR_SET_NAME) are a library making itself known. One that has
 * no tasks yet does not displace the @current grab of a runtime that has.
 */
grab_inline bool grab_announced(__u64 magic, __u64 address, __u64 current,
				struct grab_config *config)
{
	if (tagged_announced(magic, address, (void *)config->layout))
		config->kind = GRAB_TAGGED;
	else if ((current == GRAB_NONE || current == GRAB_THREADS) &&
		 threads_announced(magic, address, (void *)config->layout))
		config->kind = GRAB_THREADS;
	else
		return false;
	return true;
}
