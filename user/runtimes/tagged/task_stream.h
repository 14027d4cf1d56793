/* Asks a tagged process for the events of its tasks, and emits them as trace events. */
#pragma once

#include "runtimes/runtime.h"
#include "tag/pinsnoop_layout.h"

struct task_stream;

/* Never fails: where the events cannot be had, a note says why. @context must outlive it. */
struct task_stream *task_stream_create(const struct runtime_context *context,
				       uint64_t anchor_address,
				       const struct pinsnoop_anchor *anchor);
void task_stream_destroy(struct task_stream *stream);

void task_stream_forget_names(struct task_stream *stream);
void task_stream_poll(struct task_stream *stream);
