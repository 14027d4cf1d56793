/*
 * The trace file's constants, and the order of the fields in each record. The writer, the reader
 * and event_copy() all go by these tables. docs/trace-format.md is the specification.
 */
#pragma once

#include "trace/event.h"

#define FORMAT_VERSION 1

/* The header is a skippable zstd frame of 12 bytes: a signature, then the version in 32 bits. */
#define HEADER_PREFIX "\x50\x2a\x4d\x18\x0c\0\0\0pinsnoop"
#define HEADER_PREFIX_BYTES (sizeof(HEADER_PREFIX) - 1)
#define HEADER_BYTES (HEADER_PREFIX_BYTES + 4)

/* Limits that a writer keeps to, and past which a reader stops. */
#define CHUNK_MAX_BYTES (2 << 20) /* the content of one zstd frame */
#define LIST_MAX_ITEMS 4096
#define TABLE_MAX_WEIGHT (16 << 20) /* strings and templates between two resets */
#define STRING_WEIGHT 64	    /* plus its length */
#define TEMPLATE_WEIGHT 256
#define TIME_MAX_NS (UINT64_C(1) << 60)

/* What @file_bytes may expand to, counting each chunk and each use of a string. */
static inline uint64_t expansion_allowed(uint64_t file_bytes)
{
	return (16 << 20) + 1000 * file_bytes;
}

enum record_kind {
	RECORD_STRING = 1,
	RECORD_FRAME,
	RECORD_STACK,
	RECORD_TEMPLATE,   /* the fields that the pins of one site and carrier repeat */
	RECORD_RESET,	   /* forget the strings and templates */
	RECORD_CONTINUED,  /* the session goes on in the next file */
	RECORD_RELEASE,	   /* the frames and stacks so far are not used again */
	RECORD_EVENT = 16, /* plus the enum event_type */
};

/* Strings, frames, stacks and templates go by their number, from 1 in order of definition. */
enum field_type {
	FIELD_END,
	FIELD_BOOL,
	FIELD_INT, /* signed: zigzag */
	FIELD_I64,
	FIELD_U32,
	FIELD_U64,
	FIELD_ENUM,
	FIELD_TEXT,
	FIELD_TEXTS, /* an array of `count` */
	FIELD_FRAME,
	FIELD_STACK,
	FIELD_LIST,
};

struct field {
	enum field_type type;
	size_t offset;
	unsigned count;	   /* of an enum's values, or of texts */
	unsigned fallback; /* stands for a value that a later version added to the enum */
	/* A list is a pointer at `offset`, and an unsigned length at `length_offset`. */
	const struct field *item_fields;
	size_t item_size, length_offset;
};

/* The member of @object at @offset, which has the type @type. */
#define MEMBER(type, object, offset) (*(__typeof__(type) *)((char *)(object) + (offset)))

extern const struct field frame_fields[], stack_fields[];

/* These are members of struct event. A pin is in two parts, after what its record begins with. */
extern const struct field *const event_fields[EVENT_TYPE_COUNT];
extern const struct field pin_template_fields[];

static inline bool is_pin_event(enum event_type type)
{
	return type == EVENT_PIN || type == EVENT_PIN_PROGRESS;
}

static inline uint64_t zigzag(int64_t value)
{
	return (uint64_t)value << 1 ^ -((uint64_t)value >> 63);
}

static inline int64_t unzigzag(uint64_t value)
{
	return (int64_t)(value >> 1 ^ -(value & 1));
}
