#include "render/html/printer.h"

/* A section has room for a full table and the notes after it. */
#define ROWS_BUDGET (150 * KILOBYTE)
#define SECTION_BUDGET (200 * KILOBYTE)

static const char *const type_names[] = {
	[BLOCK_DOCUMENT] = "document",
	[BLOCK_SECTION] = "section",
	[BLOCK_ENTRY] = "entry",
	[BLOCK_HEADLINE] = "headline",
	[BLOCK_PARAGRAPH] = "paragraph",
	[BLOCK_ITEM] = "item",
	[BLOCK_CAVEAT] = "caveat",
	[BLOCK_LINE] = "line",
	[BLOCK_FIELD] = "field",
	[BLOCK_TABLE] = "table",
	[BLOCK_ROW] = "row",
	[BLOCK_STACK] = "stack",
};

/* The classes of page.css. */
static const char *const style_names[] = {
	[STYLE_DIM] = "soft",  [STYLE_BAD] = "bad",   [STYLE_WARNING] = "warning",
	[STYLE_GOOD] = "good", [STYLE_CODE] = "code", [STYLE_BOLD] = "bold",
};

static const char *const column_type_names[] = {
	[COLUMN_NUMBER] = "numeric",
	[COLUMN_TEXT] = "text",
	[COLUMN_NAME] = "name",
	[COLUMN_GAUGE] = "gauge",
};

/* NULL, which json_pack() leaves out for "o*", if there is no text. */
static json_t *optional(json_t *(*to_json)(const char *text), const char *text)
{
	return text ? to_json(text) : NULL;
}

static json_t *cell_data(const struct cell *cell, const struct column *column)
{
	if (column->type == COLUMN_GAUGE)
		return json_pack("[i,i,i]", (int)(cell->gauge[0] * 1000),
				 (int)(cell->gauge[1] * 1000), (int)(cell->gauge[2] * 1000));
	return json_pack("{s:o*,s:o*,s:s*,s:o*}", "text", optional(name_json, cell->text), "note",
			 optional(name_json, cell->note), "style", style_names[cell->style],
			 "value", cell->value ? count_json(cell->value) : NULL);
}

static json_t *cells_data(const struct block *row, const struct column *columns)
{
	json_t *cells = json_array();

	for (unsigned i = 0; columns[i].title; i++)
		json_array_append_new(cells, cell_data(row_cell(row, i), &columns[i]));
	return cells;
}

static json_t *columns_data(const struct column *columns)
{
	json_t *list = json_array();

	for (; columns->title; columns++)
		json_array_append_new(list, json_pack("{s:s,s:s}", "title", columns->title, "type",
						      column_type_names[columns->type]));
	return list;
}

static void set_children(struct page_data *page, json_t *data, const struct block *parent)
{
	const size_t budget = parent->type == BLOCK_TABLE ? ROWS_BUDGET : SECTION_BUDGET;
	const size_t before = page->bytes; /* which grows by the frames of stacks */
	json_t *children = json_array();
	size_t used = 0;
	unsigned i;

	for (i = 0; i < parent->children->len && used + page->bytes - before < budget; i++) {
		const struct block *block = block_child(parent, i);

		if (block->type == BLOCK_GAP)
			continue;

		json_t *child = html_print_block(page, block);

		if (block->type == BLOCK_ROW)
			SET(child, "cells", cells_data(block, parent->columns));
		used += page_data_size(child);
		json_array_append_new(children, child);
	}
	SET(data, "children", children);
	if (i < parent->children->len)
		SET(data, "omitted", count_json(parent->children->len - i));
}

json_t *html_print_block(struct page_data *page, const struct block *block)
{
	const enum style style = block->type == BLOCK_HEADLINE ? block->label_style : block->style;
	json_t *data = json_pack("{s:s,s:s*,s:o*,s:o*,s:o*,s:s*}", "type", type_names[block->type],
				 "id", block->id, "label", optional(name_json, block->label),
				 "text", optional(sentence_json, block->text), "note",
				 optional(name_json, block->note), "style", style_names[style]);

	if (block->depth)
		SET(data, "depth", count_json(block->depth));
	if (block->type == BLOCK_TABLE)
		SET(data, "columns", columns_data(block->columns));
	if (block->type == BLOCK_STACK)
		SET(data, "stack", page_data_stack(page, block->stack));
	if (block->children->len)
		set_children(page, data, block);
	return data;
}
