/* Turns the records of a trace file back into events. It trusts none of their bytes. */
#pragma once

#include "base/cursor.h"
#include "trace/event.h"

enum decoded {
	DECODED_NOTHING, /* the chunk is used up */
	DECODED_EVENT,
	DECODED_CONTINUED, /* only the event's time is set */
	DECODED_FAULT,	   /* decoder_fault() says what is wrong */
};

struct decoder;

struct decoder *decoder_create(struct catalog *catalog);
void decoder_destroy(struct decoder *decoder);

/* A stream is one file, or several end to end. Definitions last for a file. */
void decoder_begin_stream(struct decoder *decoder);
void decoder_begin_file(struct decoder *decoder);

/* Accounts for a chunk of @size that ends at @file_bytes. False, with a fault, for a bomb. */
bool decoder_admit_chunk(struct decoder *decoder, size_t size, uint64_t file_bytes);

/* Reads on to the next event, which is valid until the next call. */
enum decoded decoder_next(struct decoder *decoder, struct cursor *chunk, struct event *event_ret);

/* Whether the catalog has had no room for a stack. */
bool decoder_has_shed(const struct decoder *decoder);

const char *decoder_fault(const struct decoder *decoder);
