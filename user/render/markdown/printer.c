#include "render/markdown/printer.h"

#include <string.h>

#include "render/text/stack.h"

struct printer {
	FILE *file;
	bool started, in_list;
};

/* Whether the character at @at would make a list item or a rule of a line that is @text. */
static bool begins_list(const char *text, const char *at)
{
	if (at == text)
		return strchr("-+", *at);
	return strchr(".)", *at) && at[1] == ' ' && at == text + strspn(text, "0123456789");
}

/* An underscore inside a word is no markup, and C names are full of them. */
static bool is_markup(const char *text, const char *at)
{
	if (*at == '_')
		return at == text || !g_ascii_isalnum(at[-1]) || !g_ascii_isalnum(at[1]);
	return strchr("\\`*[]|~$#@", *at) || g_str_has_prefix(at, "://") || begins_list(text, at);
}

/* Prints escaped @text between two pieces of markup; nothing at all if it is NULL. */
static void put(FILE *file, const char *before, const char *text, const char *after)
{
	if (!text)
		return;

	g_autofree char *safe = g_strchug(text_safe(text));

	fputs(before, file);
	for (const char *at = safe; *at; at++) {
		if (*at == '<' || *at == '>' || *at == '&')
			fputs(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;", file);
		else
			fprintf(file, "%s%c", is_markup(safe, at) ? "\\" : "", *at);
	}
	fputs(after, file);
}

static void print_code_block(FILE *file, const struct block *block)
{
	struct scratch_page scratch;

	print_stack(scratch_page_open(&scratch), 0, block->stack, block->all_frames);

	g_autofree char *text = scratch_page_close(&scratch);
	size_t longest = 2;

	/* Only a fence longer than any run of backticks inside it is safe. */
	for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
		longest = MAX(longest, strspn(at, "`"));

	g_autofree char *fence = g_strnfill(longest + 1, '`');

	fprintf(file, "%stext\n%s%s", fence, text, fence);
}

static void print_row(FILE *file, const struct column *columns, const struct block *row)
{
	unsigned first_name = 0;

	while (columns[first_name].title && columns[first_name].type == COLUMN_NUMBER)
		first_name++;
	if (!columns[first_name].title)
		first_name = 0;
	fputs("\n|", file);
	for (unsigned i = 0; columns[i].title; i++) {
		if (columns[i].type == COLUMN_GAUGE)
			continue;
		fputc(' ', file);
		for (unsigned level = 0; i == 0 && level < row->depth; level++)
			fputs("&emsp;", file);
		put(file, "", row_cell(row, i)->text, "");
		put(file, " (", row_cell(row, i)->note, ")");
		for (unsigned detail = 0; i == first_name && detail < row->children->len;
		     detail++) {
			put(file, "<br>", block_child(row, detail)->text, "");
			put(file, " (", block_child(row, detail)->note, ")");
		}
		fputs(" |", file);
	}
}

static void print_table(FILE *file, const struct block *table)
{
	g_autoptr(GString) rule = g_string_new("\n|");

	fputc('|', file);
	for (const struct column *column = table->columns; column->title; column++) {
		if (column->type == COLUMN_GAUGE)
			continue;
		put(file, " ", column->title, " |");
		g_string_append(rule, column->type == COLUMN_NUMBER ? "--:|" : "---|");
	}
	fputs(rule->str, file);
	for (unsigned i = 0; i < table->children->len; i++)
		print_row(file, table->columns, block_child(table, i));
}

/* Prints the block without its children, unless they are rows, and without its last newline. */
static void print_block(FILE *file, const struct block *block)
{
	const char *bold = block->style == STYLE_BOLD ? "**" : "";

	switch (block->type) {
	case BLOCK_SECTION:
		put(file, "## ", block->text, "");
		break;
	case BLOCK_ENTRY:
		put(file, "### ", block->label, " ");
		put(file, "", block->text, "");
		break;
	case BLOCK_HEADLINE:
		put(file, "**", block->label, ":** ");
		put(file, "", block->text, "");
		break;
	case BLOCK_FIELD:
		put(file, "- **", block->label, ":** ");
		put(file, "", block->text, "");
		break;
	case BLOCK_CAVEAT:
		put(file, "- **Caveat:** ", block->text, "");
		break;
	case BLOCK_ITEM:
	case BLOCK_LINE:
		put(file, "- ", block->text, "");
		break;
	case BLOCK_TABLE:
		print_table(file, block);
		break;
	case BLOCK_STACK:
		print_code_block(file, block);
		break;
	default:
		put(file, bold, block->text, bold);
	}
	put(file, " (", block->note, ")");
	fputc('\n', file);
}

static void print_tree(struct printer *printer, const struct block *block)
{
	const enum block_type type = block->type;
	const bool in_list = type == BLOCK_FIELD || type == BLOCK_CAVEAT || type == BLOCK_ITEM ||
			     type == BLOCK_LINE;

	if (block->text || type == BLOCK_TABLE || type == BLOCK_STACK) {
		if (printer->started && !(in_list && printer->in_list))
			fputc('\n', printer->file);
		print_block(printer->file, block);
		printer->started = true;
		printer->in_list = in_list;
	}
	for (unsigned i = 0; type != BLOCK_TABLE && i < block->children->len; i++)
		print_tree(printer, block_child(block, i));
}

void markdown_print_document(FILE *file, const struct block *document)
{
	print_tree(&(struct printer){ .file = file }, document);
}
