/*
 * Reads bytes that came from outside. A read past the end yields zeros and sets `failed` for
 * good, so a decoder can read a whole record and test once.
 */
#pragma once

#include <string.h>

#include "base/base.h"

struct cursor {
	const uint8_t *at, *end;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ .at = bytes, .end = (const uint8_t *)bytes + size };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->end - cursor->at;
}

/* Returns the next @size bytes, or NULL if there are fewer. */
static inline const void *cursor_take(struct cursor *cursor, size_t size)
{
	const void *bytes = cursor->at;

	if (size > cursor_left(cursor)) {
		cursor->at = cursor->end;
		cursor->failed = true;
		return NULL;
	}
	cursor->at += size;
	return bytes;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	const uint8_t *byte = cursor_take(cursor, 1);

	return byte ? *byte : 0;
}

static inline uint64_t cursor_uleb128(struct cursor *cursor)
{
	uint64_t value = 0;

	if (G_LIKELY(cursor_left(cursor) && *cursor->at < 0x80))
		return *cursor->at++;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(cursor);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	cursor->failed = true;
	return 0;
}
