/* The steps of tasks in words, one a line: what `replay --task` shows. */
#pragma once

#include "base/text.h"
#include "trace/event.h"

struct story;

struct story *story_create(void);
void story_destroy(struct story *story);

/* Finishes the current line with an EVENT_TASK. */
void story_print(struct story *story, struct page *page, const struct event *event);
