#include "render/document/document.h"

#include "base/duration.h"

#define SECTION_MARGIN 2
#define FIELD_MARGIN 8
#define DETAIL_MARGIN 4

void block_destroy(struct block *block)
{
	if (!block)
		return;
	for (unsigned i = 0; i < block->children->len; i++)
		block_destroy(block_child(block, i));
	g_ptr_array_unref(block->children);
	g_clear_pointer(&block->cells, g_array_unref);
	stack_unref(block->stack);
	g_free(block->label);
	g_free(block->text);
	g_free(block->note);
	g_free(block);
}

static struct block *add_block(struct block *parent, enum block_type type, unsigned margin)
{
	struct block *block = g_new(struct block, 1);

	*block = (struct block){ .type = type, .margin = margin, .children = g_ptr_array_new() };
	if (parent)
		g_ptr_array_add(parent->children, block);
	return block;
}

struct block *document_create(void)
{
	return add_block(NULL, BLOCK_DOCUMENT, 0);
}

struct block *add_section(struct block *parent, const char *id, const char *heading)
{
	struct block *section = add_block(parent, BLOCK_SECTION, SECTION_MARGIN);

	section->id = id;
	section->text = g_strdup(heading);
	return section;
}

struct block *add_entry(struct block *parent, const char *label, const char *title)
{
	struct block *entry = add_text(parent, BLOCK_ENTRY, STYLE_BOLD, "%s", title);

	entry->label = g_strdup(label);
	entry->label_style = STYLE_BOLD;
	return entry;
}

struct block *add_headline(struct block *parent, const char *word, enum style style,
			   const char *text)
{
	struct block *headline = add_text(parent, BLOCK_HEADLINE, STYLE_BOLD, "%s", text);

	headline->label = g_ascii_strup(word, -1);
	headline->label_style = style;
	return headline;
}

struct block *add_field(struct block *parent, const char *label, const char *format, ...)
{
	struct block *field = add_block(parent, BLOCK_FIELD, FIELD_MARGIN);
	va_list args;

	field->label = g_strdup(label);
	field->label_style = STYLE_DIM;
	va_start(args, format);
	field->text = g_strdup_vprintf(format, args);
	va_end(args);
	return field;
}

struct block *add_text(struct block *parent, enum block_type type, enum style style,
		       const char *format, ...)
{
	struct block *block = add_block(parent, type, DETAIL_MARGIN);
	va_list args;

	block->style = style;
	va_start(args, format);
	block->text = g_strdup_vprintf(format, args);
	va_end(args);
	return block;
}

void add_gap(struct block *parent)
{
	add_block(parent, BLOCK_GAP, 0);
}

void add_stack(struct block *parent, const struct stack *stack, bool all_frames)
{
	struct block *block = add_block(parent, BLOCK_STACK, 0);

	block->stack = stack_ref(stack);
	block->all_frames = all_frames;
}

struct block *add_table(struct block *parent, const struct column *columns)
{
	struct block *table = add_block(parent, BLOCK_TABLE, 0);

	table->columns = columns;
	return table;
}

static void cell_clear(void *pointer)
{
	struct cell *cell = pointer;

	g_free(cell->text);
	g_free(cell->note);
}

struct block *add_row(struct block *table)
{
	struct block *row = add_block(table, BLOCK_ROW, DETAIL_MARGIN);

	row->cells = g_array_new(false, false, sizeof(struct cell));
	g_array_set_clear_func(row->cells, cell_clear);
	return row;
}

struct cell *add_number_cell(struct block *row, uint64_t value, const char *text)
{
	const struct cell cell = { .text = g_strdup(text), .value = value };

	g_array_append_val(row->cells, cell);
	return &g_array_index(row->cells, struct cell, row->cells->len - 1);
}

struct cell *add_cell(struct block *row, const char *text)
{
	return add_number_cell(row, 0, text);
}

struct cell *add_id_cell(struct block *row, int id)
{
	g_autofree char *text = g_strdup_printf("%d", id);

	return add_number_cell(row, id, text);
}

struct cell *add_count_cell(struct block *row, uint64_t count)
{
	return add_number_cell(row, count, COUNT(count));
}

struct cell *add_duration_cell(struct block *row, uint64_t ns)
{
	return add_number_cell(row, ns, DURATION(ns));
}

const struct cell *row_cell(const struct block *row, unsigned index)
{
	static const struct cell empty;

	return index < row->cells->len ? &g_array_index(row->cells, struct cell, index) : &empty;
}
