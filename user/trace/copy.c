#include "trace/copy.h"

#include <string.h>

#include "trace/format.h"

/* A pass over every pointer in an event. */
struct pass {
	enum {
		PASS_MEASURE,
		PASS_COPY,
		PASS_RELEASE,
	} kind;
	char *block;
	size_t used;
};

static void visit_bytes(struct pass *pass, const void **pointer, size_t size)
{
	if (pass->kind == PASS_COPY && size)
		*pointer = memcpy(pass->block + pass->used, *pointer, size);
	pass->used += (size + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
}

static void visit_text(struct pass *pass, const void **text)
{
	if (*text && pass->kind != PASS_RELEASE)
		visit_bytes(pass, text, strlen(*text) + 1);
}

static void visit_fields(struct pass *pass, const struct field *fields, const void *object)
{
	for (const struct field *field = fields; field->type != FIELD_END; field++) {
		const void **pointer = (const void **)((const char *)object + field->offset);

		if (field->type == FIELD_TEXT || field->type == FIELD_TEXTS) {
			for (unsigned i = 0; i < MAX(field->count, 1); i++)
				visit_text(pass, pointer + i);
		} else if (field->type == FIELD_LIST) {
			unsigned length = MEMBER(unsigned, object, field->length_offset);

			visit_bytes(pass, pointer, length * field->item_size);
			for (unsigned i = 0; i < length; i++)
				visit_fields(pass, field->item_fields,
					     (const char *)*pointer + i * field->item_size);
		} else if (field->type == FIELD_STACK && pass->kind == PASS_COPY) {
			stack_ref(*pointer);
		} else if (field->type == FIELD_STACK && pass->kind == PASS_RELEASE) {
			stack_unref(*pointer);
		}
	}
}

static size_t visit_event(struct pass pass, const struct event *event)
{
	visit_fields(&pass, event_fields[event->type], event);
	if (is_pin_event(event->type)) {
		visit_fields(&pass, pin_template_fields, event);
		visit_text(&pass, (const void **)&event->pin.who.task_name);
	}
	return sizeof(*event) + pass.used;
}

size_t event_size(const struct event *event)
{
	return visit_event((struct pass){ .kind = PASS_MEASURE }, event);
}

struct event *event_copy(const struct event *event)
{
	struct event *copy = g_malloc(event_size(event));

	*copy = *event;
	visit_event((struct pass){ .kind = PASS_COPY, .block = (char *)(copy + 1) }, copy);
	return copy;
}

void event_free(struct event *copy)
{
	if (copy)
		visit_event((struct pass){ .kind = PASS_RELEASE }, copy);
	g_free(copy);
}
