/* The memory limit of an analysis, which only a hostile or an enormous trace reaches. */
#pragma once

#include <string.h>

#include "trace/copy.h"

#define ANALYSIS_MAX_BYTES (128 << 20)

struct allowance {
	size_t used;
	bool ran_out;
	GStringChunk *texts;
};

static inline bool allowance_take(struct allowance *allowance, size_t bytes)
{
	if (allowance->used + bytes > ANALYSIS_MAX_BYTES) {
		allowance->ran_out = true;
		return false;
	}
	allowance->used += bytes;
	return true;
}

/* A copy that lasts as long as the analysis; NULL for NULL, or if there is no room. */
static inline const char *keep_text(struct allowance *allowance, const char *text)
{
	if (!text || !allowance_take(allowance, strlen(text) + 1))
		return NULL;
	return g_string_chunk_insert(allowance->texts, text);
}

static inline void release_event(struct allowance *allowance, struct event **slot)
{
	if (*slot)
		allowance->used -= event_size(*slot);
	g_clear_pointer(slot, g_free);
}

/* Replaces *@slot with a copy of @event, unless there is no room for one. */
static inline bool keep_event(struct allowance *allowance, struct event **slot,
			      const struct event *event)
{
	if (!allowance_take(allowance, event_size(event)))
		return false;
	release_event(allowance, slot);
	*slot = event_copy(event);
	return true;
}
