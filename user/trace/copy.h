/* Keeps an event beyond its delivery. */
#pragma once

#include "trace/event.h"

/* One block with the event's strings and lists, which references the event's stacks. */
struct event *event_copy(const struct event *event);
void event_free(struct event *copy);
#define EVENT_FREE ((GDestroyNotify)event_free)

/* The size of that block. */
size_t event_size(const struct event *event);
