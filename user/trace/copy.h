/* Keeps an event beyond its delivery. */
#pragma once

#include "trace/event.h"

/* One block, for g_free(), with the event's strings and lists. Stacks stay the catalog's. */
struct event *event_copy(const struct event *event);

/* The size of that block. */
size_t event_size(const struct event *event);
