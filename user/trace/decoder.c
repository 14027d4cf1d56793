#include "trace/decoder.h"

#include "trace/format.h"

#define DEFINITIONS_MAX (2 << 20)   /* frames, and stacks, between two releases */
#define NAMES_MAX_BYTES (128 << 20) /* of the catalog */

struct string {
	char *text;
	size_t size;
	uint64_t task_id; /* the id that last had it as a name */
};

/* Entries by their number. Number 0 is NULL, and so is index 0. */
struct table {
	GPtrArray *entries;
	uint64_t released; /* how many numbers have no entry any more */
};

struct decoder {
	struct catalog *catalog;
	GArray *strings;
	struct table templates, frames, stacks;
	GPtrArray *lists; /* of the current record */
	size_t weight;
	uint64_t expansion, expansion_limit;
	uint64_t time_ns, pin_id, task_id, task_name;
	bool has_shed;
	const char *fault;
};

static void read_fields(struct decoder *decoder, struct cursor *record, const struct field *fields,
			void *object);

static void require(struct decoder *decoder, bool condition, const char *fault)
{
	if (G_UNLIKELY(!condition) && !decoder->fault)
		decoder->fault = fault;
}

static void expand(struct decoder *decoder, size_t bytes)
{
	decoder->expansion += bytes;
	require(decoder, decoder->expansion <= decoder->expansion_limit,
		"it expands more than 1,000 times, as a decompression bomb does");
}

/* A field that the record ends before is 0. */
static inline uint64_t read_number(struct cursor *record)
{
	return cursor_left(record) ? cursor_uleb128(record) : 0;
}

static inline uint64_t read_change(struct cursor *record, uint64_t *latest)
{
	return *latest += (uint64_t)unzigzag(read_number(record));
}

static inline uint64_t read_time(struct decoder *decoder, struct cursor *record)
{
	require(decoder, read_change(record, &decoder->time_ns) <= TIME_MAX_NS,
		"a time is out of range");
	return decoder->time_ns;
}

static struct cursor read_sized(struct cursor *outer)
{
	uint64_t size = cursor_uleb128(outer);
	const void *bytes = cursor_take(outer, size);

	return bytes ? cursor_over(bytes, size) : cursor_over("", 0);
}

static uint64_t if_defined(struct decoder *decoder, uint64_t number, unsigned count)
{
	require(decoder, number < count, "a record refers to something that is not defined");
	return number < count ? number : 0;
}

static void *read_reference(struct decoder *decoder, struct cursor *record,
			    const struct table *table)
{
	uint64_t number = read_number(record);

	if (!number)
		return NULL;
	require(decoder, number > table->released,
		"a record refers to something that was released");
	return table->entries
		->pdata[if_defined(decoder, number - table->released, table->entries->len)];
}

static inline struct string *use_string(struct decoder *decoder, uint64_t number)
{
	struct string *string = &g_array_index(decoder->strings, struct string,
					       if_defined(decoder, number, decoder->strings->len));

	expand(decoder, string->size);
	return string;
}

static const char *read_text(struct decoder *decoder, struct cursor *record)
{
	return use_string(decoder, read_number(record))->text;
}

static unsigned read_count(struct decoder *decoder, struct cursor *record, unsigned limit)
{
	uint64_t count = read_number(record);
	bool fits = count <= limit && count <= cursor_left(record);

	require(decoder, fits, "a count is too large");
	return fits ? count : 0;
}

static void read_texts(struct decoder *decoder, struct cursor *record, const char **texts,
		       unsigned room)
{
	unsigned count = read_count(decoder, record, LIST_MAX_ITEMS);

	for (unsigned i = 0; i < count; i++) {
		const char *text = read_text(decoder, record);

		if (i < room)
			texts[i] = text;
	}
}

static void read_list(struct decoder *decoder, struct cursor *record, const struct field *field,
		      void *object)
{
	unsigned length = read_count(decoder, record, LIST_MAX_ITEMS);
	uint8_t *items = g_malloc0_n(length, field->item_size);

	g_ptr_array_add(decoder->lists, items);
	for (unsigned i = 0; i < length; i++) {
		struct cursor item = read_sized(record);

		read_fields(decoder, &item, field->item_fields, items + i * field->item_size);
		record->failed |= item.failed;
	}
	MEMBER(void *, object, field->offset) = items;
	MEMBER(unsigned, object, field->length_offset) = length;
}

static void read_field(struct decoder *decoder, struct cursor *record, const struct field *field,
		       void *object)
{
	void *at = (char *)object + field->offset;
	uint64_t value;

	switch (field->type) {
	case FIELD_BOOL:
		*(bool *)at = read_number(record);
		break;
	case FIELD_INT:
		*(int *)at = (int)unzigzag(read_number(record));
		break;
	case FIELD_I64:
		*(int64_t *)at = unzigzag(read_number(record));
		break;
	case FIELD_U32:
		*(uint32_t *)at = read_number(record);
		break;
	case FIELD_U64:
		*(uint64_t *)at = read_number(record);
		break;
	case FIELD_ENUM:
		value = read_number(record);
		*(uint32_t *)at = value < field->count ? value : field->fallback;
		break;
	case FIELD_TEXT:
		*(const char **)at = read_text(decoder, record);
		break;
	case FIELD_TEXTS:
		read_texts(decoder, record, at, field->count);
		break;
	case FIELD_FRAME:
		*(const struct frame **)at = read_reference(decoder, record, &decoder->frames);
		break;
	case FIELD_STACK:
		*(const struct stack **)at =
			read_reference(decoder, record, &decoder->stacks)
				?: catalog_empty_stack(decoder->catalog, STACK_UNREADABLE);
		break;
	case FIELD_LIST:
		read_list(decoder, record, field, object);
		break;
	case FIELD_END:
		break;
	}
}

static void read_fields(struct decoder *decoder, struct cursor *record, const struct field *fields,
			void *object)
{
	for (const struct field *field = fields; field->type != FIELD_END; field++)
		read_field(decoder, record, field, object);
}

static void add_weight(struct decoder *decoder, size_t weight)
{
	decoder->weight += weight;
	require(decoder, decoder->weight <= TABLE_MAX_WEIGHT,
		"it defines too many strings at once");
}

static void define_string(struct decoder *decoder, struct cursor *record)
{
	size_t size = MIN(cursor_left(record), STRING_MAX_BYTES);
	struct string string = { g_utf8_make_valid(cursor_take(record, size), (gssize)size), size,
				 decoder->task_id };

	require(decoder, !cursor_left(record), "a string is too long");
	add_weight(decoder, size + STRING_WEIGHT);
	g_array_append_val(decoder->strings, string);
}

static void define_template(struct decoder *decoder, struct cursor *record)
{
	struct event event = { 0 };

	read_fields(decoder, record, pin_template_fields, &event);
	add_weight(decoder, TEMPLATE_WEIGHT);
	g_ptr_array_add(decoder->templates.entries, g_memdup2(&event.pin, sizeof(event.pin)));
}

/* The catalog has a budget only for stacks. */
static void define(struct decoder *decoder, struct table *table, const void *entry)
{
	require(decoder,
		catalog_name_bytes(decoder->catalog) <= NAMES_MAX_BYTES &&
			table->entries->len <= DEFINITIONS_MAX,
		"it defines too many frames or stacks");
	g_ptr_array_add(table->entries, (void *)entry);
}

static void define_frame(struct decoder *decoder, struct cursor *record)
{
	struct frame key = { 0 };

	read_fields(decoder, record, frame_fields, &key);
	define(decoder, &decoder->frames, frame_ref(catalog_frame(decoder->catalog, &key)));
}

static void define_stack(struct decoder *decoder, struct cursor *record)
{
	const struct frame *frames[STACK_MAX_FRAMES];
	struct stack key = { .frames = frames };

	key.frame_count = read_count(decoder, record, STACK_MAX_FRAMES);
	for (unsigned i = 0; i < key.frame_count; i++) {
		frames[i] = read_reference(decoder, record, &decoder->frames);
		require(decoder, frames[i], "a stack lacks a frame");
	}
	read_fields(decoder, record, stack_fields, &key);
	if (decoder->fault)
		return;

	const struct stack *stack = catalog_stack(decoder->catalog, &key);

	decoder->has_shed |= stack->state == STACK_SHED && key.state != STACK_SHED;
	define(decoder, &decoder->stacks, stack_ref(stack));
}

static void forget_strings(struct decoder *decoder)
{
	g_array_set_size(decoder->strings, 1);
	g_ptr_array_set_size(decoder->templates.entries, 1);
	decoder->weight = 0;
}

static void release_table(struct table *table)
{
	table->released += MAX(table->entries->len, 1) - 1;
	g_ptr_array_set_size(table->entries, 1);
}

static void release_stacks(struct decoder *decoder)
{
	forget_strings(decoder); /* a template holds a stack */
	release_table(&decoder->frames);
	release_table(&decoder->stacks);
	if (catalog_collection_is_due(decoder->catalog))
		catalog_collect(decoder->catalog);
}

static void read_pin(struct decoder *decoder, struct cursor *record, struct event *event)
{
	uint64_t end_ns = read_time(decoder, record), duration_ns = read_number(record);
	const struct pin *template = read_reference(decoder, record, &decoder->templates);
	struct string *name = use_string(decoder, read_change(record, &decoder->task_name));

	require(decoder, template && duration_ns <= end_ns, "a pin makes no sense");
	if (!template)
		return;
	event->time_ns = end_ns;
	event->pin = *template;
	event->pin.start_ns = end_ns - duration_ns;
	event->pin.duration_ns = duration_ns;
	event->pin.who.task_name = name->text;
	event->pin.who.task_id = decoder->task_id = read_change(record, &name->task_id);
	event->pin.id = read_change(record, &decoder->pin_id);
	for (const struct field *field = event_fields[EVENT_PIN];
	     cursor_left(record) && field->type != FIELD_END; field++)
		read_field(decoder, record, field, event);
}

static void read_event(struct decoder *decoder, struct cursor *record, enum event_type type,
		       struct event *event)
{
	if (is_pin_event(type)) {
		event->type = type;
		read_pin(decoder, record, event);
		return;
	}
	memset(event, 0, sizeof(*event));
	event->type = type;
	event->time_ns = read_time(decoder, record);
	read_fields(decoder, record, event_fields[type], event);
}

static enum decoded read_record(struct decoder *decoder, uint64_t kind, struct cursor *record,
				struct event *event)
{
	if (kind >= RECORD_EVENT && kind < RECORD_EVENT + EVENT_TYPE_COUNT) {
		read_event(decoder, record, kind - RECORD_EVENT, event);
		return DECODED_EVENT;
	}
	switch (kind) {
	case RECORD_STRING:
		define_string(decoder, record);
		break;
	case RECORD_FRAME:
		define_frame(decoder, record);
		break;
	case RECORD_STACK:
		define_stack(decoder, record);
		break;
	case RECORD_TEMPLATE:
		define_template(decoder, record);
		break;
	case RECORD_RESET:
		forget_strings(decoder);
		break;
	case RECORD_RELEASE:
		release_stacks(decoder);
		break;
	case RECORD_CONTINUED:
		event->time_ns = read_time(decoder, record);
		return DECODED_CONTINUED;
	default:
		require(decoder, kind, "a record has no kind");
		/* An event that a later version added still moves the clock. */
		if (kind >= RECORD_EVENT)
			read_time(decoder, record);
	}
	return DECODED_NOTHING;
}

enum decoded decoder_next(struct decoder *decoder, struct cursor *chunk, struct event *event_ret)
{
	enum decoded decoded = DECODED_NOTHING;

	while (decoded == DECODED_NOTHING && !decoder->fault && cursor_left(chunk)) {
		uint64_t kind = cursor_uleb128(chunk);
		struct cursor record = read_sized(chunk);

		if (decoder->lists->len)
			g_ptr_array_set_size(decoder->lists, 0);
		if (!chunk->failed)
			decoded = read_record(decoder, kind, &record, event_ret);
		require(decoder, !chunk->failed && !record.failed, "a record overruns its bounds");
	}
	return decoder->fault ? DECODED_FAULT : decoded;
}

bool decoder_admit_chunk(struct decoder *decoder, size_t size, uint64_t file_bytes)
{
	decoder->expansion_limit = expansion_allowed(file_bytes);
	expand(decoder, size);
	return !decoder->fault;
}

bool decoder_has_shed(const struct decoder *decoder)
{
	return decoder->has_shed;
}

const char *decoder_fault(const struct decoder *decoder)
{
	return decoder->fault;
}

void decoder_begin_file(struct decoder *decoder)
{
	release_stacks(decoder);
	decoder->frames.released = decoder->stacks.released = 0;
	g_array_index(decoder->strings, struct string, 0).task_id = 0;
	decoder->time_ns = decoder->pin_id = decoder->task_id = decoder->task_name = 0;
	decoder->fault = NULL;
}

void decoder_begin_stream(struct decoder *decoder)
{
	decoder->expansion = 0;
}

static void clear_string(void *string)
{
	g_free(((struct string *)string)->text);
}

struct decoder *decoder_create(struct catalog *catalog)
{
	struct decoder *decoder = g_new0(struct decoder, 1);

	decoder->catalog = catalog;
	decoder->strings = g_array_new(false, true, sizeof(struct string));
	g_array_set_clear_func(decoder->strings, clear_string);
	decoder->templates.entries = g_ptr_array_new_with_free_func(g_free);
	decoder->frames.entries = g_ptr_array_new_with_free_func((GDestroyNotify)frame_unref);
	decoder->stacks.entries = g_ptr_array_new_with_free_func((GDestroyNotify)stack_unref);
	decoder->lists = g_ptr_array_new_with_free_func(g_free);
	return decoder;
}

void decoder_destroy(struct decoder *decoder)
{
	if (!decoder)
		return;
	g_array_unref(decoder->strings);
	g_ptr_array_unref(decoder->templates.entries);
	g_ptr_array_unref(decoder->frames.entries);
	g_ptr_array_unref(decoder->stacks.entries);
	g_ptr_array_unref(decoder->lists);
	g_free(decoder);
}
