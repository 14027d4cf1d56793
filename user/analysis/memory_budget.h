/* The memory limit of an analysis, which only a hostile or an enormous trace reaches. */
#pragma once

#include <string.h>

#include "trace/copy.h"

#define ANALYSIS_MAX_BYTES (128 << 20)

struct memory_budget {
	size_t used;
	bool ran_out;
};

static inline bool memory_charge(struct memory_budget *memory, size_t bytes)
{
	if (memory->used + bytes > ANALYSIS_MAX_BYTES) {
		memory->ran_out = true;
		return false;
	}
	memory->used += bytes;
	return true;
}

static inline void memory_refund(struct memory_budget *memory, size_t bytes)
{
	memory->used -= bytes;
}

/* Replaces *@slot with a copy of @text, or with NULL if that is NULL or there is no room. */
static inline void store_text(struct memory_budget *memory, const char **slot, const char *text)
{
	if (*slot)
		memory_refund(memory, strlen(*slot) + 1);
	g_free((char *)*slot);
	*slot = text && memory_charge(memory, strlen(text) + 1) ? g_strdup(text) : NULL;
}

static inline void release_event(struct memory_budget *memory, struct event **slot)
{
	if (*slot)
		memory_refund(memory, event_size(*slot));
	g_clear_pointer(slot, event_free);
}

/* Replaces *@slot with a copy of @event, unless there is no room for one. */
static inline bool store_event(struct memory_budget *memory, struct event **slot,
			       const struct event *event)
{
	if (!memory_charge(memory, event_size(event)))
		return false;
	release_event(memory, slot);
	*slot = event_copy(event);
	return true;
}
