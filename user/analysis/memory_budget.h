/* The memory limit of an analysis, which only a hostile or an enormous trace reaches. */
#pragma once

#include <string.h>

#include "trace/copy.h"

#define ANALYSIS_MAX_BYTES (128 << 20)

struct memory_budget {
	size_t used;
	bool ran_out;
	GStringChunk *texts;
};

static inline bool memory_budget_charge(struct memory_budget *memory, size_t bytes)
{
	if (memory->used + bytes > ANALYSIS_MAX_BYTES) {
		memory->ran_out = true;
		return false;
	}
	memory->used += bytes;
	return true;
}

/* A copy that lasts as long as the analysis; NULL for NULL, or if there is no room. */
static inline const char *keep_text(struct memory_budget *memory, const char *text)
{
	if (!text || !memory_budget_charge(memory, strlen(text) + 1))
		return NULL;
	return g_string_chunk_insert(memory->texts, text);
}

static inline void release_event(struct memory_budget *memory, struct event **slot)
{
	if (*slot)
		memory->used -= event_size(*slot);
	g_clear_pointer(slot, g_free);
}

/* Replaces *@slot with a copy of @event, unless there is no room for one. */
static inline bool keep_event(struct memory_budget *memory, struct event **slot,
			      const struct event *event)
{
	if (!memory_budget_charge(memory, event_size(event)))
		return false;
	release_event(memory, slot);
	*slot = event_copy(event);
	return true;
}
