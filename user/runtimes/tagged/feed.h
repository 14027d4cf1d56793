/* Asks a tagged process for the events of its tasks, and passes them on as ours. */
#pragma once

#include "runtimes/runtime.h"
#include "tag/pinsnoop_layout.h"

struct task_feed;

/* Never fails: where the events cannot be had, a note says why. @context must outlive it. */
struct task_feed *task_feed_create(const struct runtime_context *context, uint64_t anchor_address,
				   const struct pinsnoop_anchor *anchor);
void task_feed_destroy(struct task_feed *feed);

void task_feed_forget_names(struct task_feed *feed);
void task_feed_poll(struct task_feed *feed);
