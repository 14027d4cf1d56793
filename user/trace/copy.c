#include "trace/copy.h"

#include <string.h>

#include "trace/format.h"

/* A first pass, without a block, only measures. */
struct arena {
	char *block;
	size_t used;
};

static void adopt(struct arena *arena, const void **pointer, size_t size)
{
	if (arena->block && size)
		*pointer = memcpy(arena->block + arena->used, *pointer, size);
	arena->used += (size + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
}

static void adopt_text(struct arena *arena, const void **text)
{
	adopt(arena, text, *text ? strlen(*text) + 1 : 0);
}

static void adopt_fields(struct arena *arena, const struct field *fields, const void *object)
{
	for (const struct field *field = fields; field->type != FIELD_END; field++) {
		const void **pointer = (const void **)((const char *)object + field->offset);

		if (field->type == FIELD_TEXT || field->type == FIELD_TEXTS) {
			for (unsigned i = 0; i < MAX(field->count, 1); i++)
				adopt_text(arena, pointer + i);
		} else if (field->type == FIELD_LIST) {
			unsigned length = MEMBER(unsigned, object, field->length_offset);

			adopt(arena, pointer, length * field->item_size);
			for (unsigned i = 0; i < length; i++)
				adopt_fields(arena, field->item_fields,
					     (const char *)*pointer + i * field->item_size);
		}
	}
}

static size_t adopt_event(char *block, const struct event *event)
{
	struct arena arena = { .block = block, .used = sizeof(*event) };

	adopt_fields(&arena, event_fields[event->type], event);
	if (is_pin_event(event->type)) {
		adopt_fields(&arena, pin_context_fields, event);
		adopt_text(&arena, (const void **)&event->pin.who.task_name);
	}
	return arena.used;
}

size_t event_size(const struct event *event)
{
	return adopt_event(NULL, event);
}

struct event *event_copy(const struct event *event)
{
	struct event *copy = g_malloc(event_size(event));

	*copy = *event;
	adopt_event((char *)copy, copy);
	return copy;
}
