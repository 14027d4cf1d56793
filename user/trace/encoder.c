/*
 * A string, frame, stack or template is defined at its first use, and goes by its number from then
 * on. There is no end to new ones, so the encoder tells the decoder to forget them now and then.
 */
#include "trace/encoder.h"

#include <string.h>

#include "base/duration.h"
#include "trace/format.h"

#define RESET_WEIGHT (2 << 20)

/* Frames and stacks are released once they fill the first, or the second and are that old. */
#define RELEASE_BYTES (8 << 20)
#define RELEASE_OLD_BYTES (1 << 20)
#define RELEASE_AGE_NS (30 * SECOND)
#define ENTRY_BYTES 96

struct encoder {
	record_consumer *consume;
	void *context;
	GHashTable *strings, *templates; /* each maps to its number */
	GHashTable *frames, *stacks;
	size_t frame_count, stack_count; /* released ones included */
	size_t weight, text_bytes, referenced_bytes;
	uint64_t released_ns;
	GString *event, *record; /* buffers, to spare two allocations an event */
	GArray *task_ids;	 /* by the number of a name: the id that last had it */
	uint64_t time_ns, pin_id, task_id,
		task_name; /* the latest, which the next ones are relative to */
};

static void put_fields(struct encoder *encoder, GString *out, const struct field *fields,
		       const void *object);

static void put_number(GString *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		g_string_append_c(out, (char)(value | 0x80));
	g_string_append_c(out, (char)value);
}

static void put_change(GString *out, uint64_t *latest, uint64_t value)
{
	put_number(out, zigzag((int64_t)(value - *latest)));
	*latest = value;
}

static void put_sized(GString *out, const char *bytes, size_t size)
{
	put_number(out, size);
	g_string_append_len(out, bytes, (gssize)size);
}

static void put_record(struct encoder *encoder, unsigned kind, const char *bytes, size_t size)
{
	GString *record = g_string_truncate(encoder->record, 0);

	put_number(record, kind);
	put_sized(record, bytes, size);
	encoder->consume(encoder->context, record, encoder->text_bytes);
	encoder->text_bytes = 0;
}

static size_t number_of(GHashTable *table, const void *key)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(table, key));
}

static size_t set_number(GHashTable *table, const void *key, size_t number)
{
	g_hash_table_insert(table, (void *)key, GSIZE_TO_POINTER(number));
	return number;
}

static size_t number_anew(GHashTable *table, const void *key)
{
	return set_number(table, key, g_hash_table_size(table) + 1);
}

static size_t text_number(struct encoder *encoder, const char *text)
{
	if (!text)
		return 0;

	size_t number = number_of(encoder->strings, text);
	size_t length = strnlen(text, STRING_MAX_BYTES);
	size_t weight = length + STRING_WEIGHT;

	if (number) {
		encoder->text_bytes += length;
		return number;
	}
	if (encoder->weight + weight + TEMPLATE_WEIGHT > TABLE_MAX_WEIGHT)
		return 0;
	encoder->weight += weight;
	encoder->text_bytes += length;
	put_record(encoder, RECORD_STRING, text, length);
	g_array_append_val(encoder->task_ids, encoder->task_id);
	return number_anew(encoder->strings, g_strdup(text));
}

static size_t frame_number(struct encoder *encoder, const struct frame *frame)
{
	size_t number = number_of(encoder->frames, frame);

	if (number || !frame)
		return number;

	g_autoptr(GString) out = g_string_new(NULL);

	put_fields(encoder, out, frame_fields, frame);
	put_record(encoder, RECORD_FRAME, out->str, out->len);
	encoder->referenced_bytes += ENTRY_BYTES + strlen(frame->function ?: "");
	return set_number(encoder->frames, frame_ref(frame), ++encoder->frame_count);
}

static size_t stack_number(struct encoder *encoder, const struct stack *stack)
{
	size_t number = number_of(encoder->stacks, stack);

	if (number || !stack)
		return number;

	g_autoptr(GString) out = g_string_new(NULL);

	put_number(out, stack->frame_count);
	for (unsigned i = 0; i < stack->frame_count; i++)
		put_number(out, frame_number(encoder, stack->frames[i]));
	put_fields(encoder, out, stack_fields, stack);
	put_record(encoder, RECORD_STACK, out->str, out->len);
	encoder->referenced_bytes += ENTRY_BYTES + stack->frame_count * sizeof(*stack->frames);
	return set_number(encoder->stacks, stack_ref(stack), ++encoder->stack_count);
}

static void put_list(struct encoder *encoder, GString *out, const struct field *field,
		     const void *object)
{
	unsigned length = MIN(MEMBER(unsigned, object, field->length_offset), LIST_MAX_ITEMS);
	const char *items = MEMBER(const char *, object, field->offset);
	g_autoptr(GString) item = g_string_new(NULL);

	put_number(out, length);
	for (unsigned i = 0; i < length; i++) {
		put_fields(encoder, g_string_truncate(item, 0), field->item_fields,
			   items + i * field->item_size);
		put_sized(out, item->str, item->len);
	}
}

static void put_fields(struct encoder *encoder, GString *out, const struct field *fields,
		       const void *object)
{
	for (const struct field *field = fields; field->type != FIELD_END; field++) {
		const void *at = (const char *)object + field->offset;

		switch (field->type) {
		case FIELD_BOOL:
			put_number(out, *(const bool *)at);
			break;
		case FIELD_INT:
			put_number(out, zigzag(*(const int *)at));
			break;
		case FIELD_I64:
			put_number(out, zigzag(*(const int64_t *)at));
			break;
		case FIELD_U32:
		case FIELD_ENUM:
			put_number(out, *(const uint32_t *)at);
			break;
		case FIELD_U64:
			put_number(out, *(const uint64_t *)at);
			break;
		case FIELD_TEXT:
			put_number(out, text_number(encoder, *(const char *const *)at));
			break;
		case FIELD_TEXTS:
			put_number(out, field->count);
			for (unsigned i = 0; i < field->count; i++)
				put_number(out, text_number(encoder, ((const char *const *)at)[i]));
			break;
		case FIELD_FRAME:
			put_number(out, frame_number(encoder, *(const struct frame *const *)at));
			break;
		case FIELD_STACK:
			put_number(out, stack_number(encoder, *(const struct stack *const *)at));
			break;
		case FIELD_LIST:
			put_list(encoder, out, field, object);
			break;
		case FIELD_END:
			break;
		}
	}
}

static size_t template_number(struct encoder *encoder, const struct event *event)
{
	g_autoptr(GString) out = g_string_new(NULL);

	put_fields(encoder, out, pin_template_fields, event);

	size_t number = number_of(encoder->templates, out);

	if (number)
		return number;
	encoder->weight += TEMPLATE_WEIGHT;
	put_record(encoder, RECORD_TEMPLATE, out->str, out->len);
	return number_anew(encoder->templates, g_steal_pointer(&out));
}

/* What changes least comes last, where it compresses together with the next record's start. */
static void put_pin(struct encoder *encoder, GString *out, const struct event *event)
{
	const struct pin *pin = &event->pin;
	size_t name = text_number(encoder, pin->who.task_name);

	put_change(out, &encoder->time_ns, pin->start_ns + pin->duration_ns);
	put_number(out, pin->duration_ns);
	put_number(out, template_number(encoder, event));
	put_change(out, &encoder->task_name, name);
	put_change(out, &g_array_index(encoder->task_ids, uint64_t, name), pin->who.task_id);
	put_change(out, &encoder->pin_id, pin->id);
	put_fields(encoder, out, event_fields[event->type], event);
	encoder->task_id = pin->who.task_id;
	while (out->len && !out->str[out->len - 1])
		g_string_truncate(out, out->len - 1);
}

static void reset_strings(struct encoder *encoder)
{
	put_record(encoder, RECORD_RESET, "", 0);
	g_hash_table_remove_all(encoder->strings);
	g_hash_table_remove_all(encoder->templates);
	g_array_set_size(encoder->task_ids, 1);
	encoder->weight = 0;
}

static void release_stacks(struct encoder *encoder)
{
	reset_strings(encoder); /* a template holds a stack */
	put_record(encoder, RECORD_RELEASE, "", 0);
	g_hash_table_remove_all(encoder->frames);
	g_hash_table_remove_all(encoder->stacks);
	encoder->referenced_bytes = 0;
	encoder->released_ns = encoder->time_ns;
}

void encode_event(struct encoder *encoder, const struct event *event)
{
	GString *out = g_string_truncate(encoder->event, 0);
	bool old = encoder->time_ns > encoder->released_ns + RELEASE_AGE_NS;

	if (encoder->referenced_bytes > (old ? RELEASE_OLD_BYTES : RELEASE_BYTES))
		release_stacks(encoder);
	else if (encoder->weight > RESET_WEIGHT)
		reset_strings(encoder);
	if (is_pin_event(event->type)) {
		put_pin(encoder, out, event);
	} else {
		put_change(out, &encoder->time_ns, event->time_ns);
		put_fields(encoder, out, event_fields[event->type], event);
	}
	put_record(encoder, RECORD_EVENT + event->type, out->str, out->len);
}

void encode_continued(struct encoder *encoder, uint64_t time_ns)
{
	g_autoptr(GString) out = g_string_new(NULL);

	put_change(out, &encoder->time_ns, time_ns);
	put_record(encoder, RECORD_CONTINUED, out->str, out->len);
}

static void free_template(void *template)
{
	g_string_free(template, true);
}

struct encoder *encoder_create(record_consumer *consume, void *context)
{
	struct encoder *encoder = g_new0(struct encoder, 1);

	encoder->consume = consume;
	encoder->context = context;
	encoder->strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	encoder->templates = g_hash_table_new_full((GHashFunc)g_string_hash,
						   (GEqualFunc)g_string_equal, free_template, NULL);
	encoder->frames = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)frame_unref, NULL);
	encoder->stacks = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)stack_unref, NULL);
	encoder->event = g_string_new(NULL);
	encoder->record = g_string_new(NULL);
	encoder->task_ids = g_array_set_size(g_array_new(false, true, sizeof(uint64_t)), 1);
	return encoder;
}

void encoder_destroy(struct encoder *encoder)
{
	if (!encoder)
		return;
	g_hash_table_destroy(encoder->strings);
	g_hash_table_destroy(encoder->templates);
	g_hash_table_destroy(encoder->frames);
	g_hash_table_destroy(encoder->stacks);
	g_array_unref(encoder->task_ids);
	g_string_free(encoder->event, true);
	g_string_free(encoder->record, true);
	g_free(encoder);
}
