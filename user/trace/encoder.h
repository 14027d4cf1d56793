/* Turns events into the records of one trace file. */
#pragma once

#include "trace/event.h"

/* Takes each record whole. @text_bytes is the length of the strings used since the last one. */
typedef void record_consumer(void *context, const GString *record, size_t text_bytes);

struct encoder;

struct encoder *encoder_create(record_consumer *consume, void *context);
void encoder_destroy(struct encoder *encoder);

/* Defines the strings, frames and stacks that are new in @event, then the event itself. */
void encode_event(struct encoder *encoder, const struct event *event);
void encode_continued(struct encoder *encoder, uint64_t time_ns);
