#include "render/top/printer.h"

#include <curses.h>

#include "render/text/printer.h"

struct printer {
	struct page page;
	struct viewport viewport;
	int line, column;
};

bool top_init_colours(void)
{
	if (!has_colors() || start_color() != OK || use_default_colors() != OK)
		return false;
	init_pair(STYLE_BAD, COLOR_RED, -1);
	init_pair(STYLE_WARNING, COLOR_YELLOW, -1);
	init_pair(STYLE_GOOD, COLOR_GREEN, -1);
	init_pair(STYLE_CODE, COLOR_CYAN, -1);
	return true;
}

static attr_t attributes_of(enum style style, bool colour)
{
	if (style == STYLE_BOLD || style == STYLE_DIM)
		return style == STYLE_BOLD ? A_BOLD : A_DIM;
	return colour ? COLOR_PAIR(style) : A_NORMAL;
}

static void draw_text(struct page *page, enum style style, const char *text)
{
	struct printer *printer = container_of(page, struct printer, page);
	const struct viewport *viewport = &printer->viewport;

	attrset(attributes_of(style, viewport->colour));
	for (const char *at = text; *at; at = g_utf8_next_char(at)) {
		const int width = (int)character_width(at);

		if (*at == '\n' ||
		    (!viewport->clip && printer->column + width > (int)page->width)) {
			printer->line++;
			printer->column = 0;
		}
		if (*at == '\n')
			continue;

		const int row = printer->line - viewport->scroll;

		if (row >= 0 && row < viewport->height &&
		    printer->column + width <= (int)page->width)
			mvaddnstr(viewport->top + row, printer->column, at,
				  g_utf8_next_char(at) - at);
		printer->column += width;
	}
}

int top_print_document(struct viewport viewport, const struct block *document)
{
	/* The last column stays empty, so that the cursor never wraps. */
	struct printer printer = { .page = { .width = MAX(COLS - 1, 1), .write = draw_text },
				   .viewport = viewport };

	text_print_document(&printer.page, document);
	return printer.line;
}

void top_highlight_line(int line)
{
	mvchgat(line, 0, -1, A_REVERSE, 0, NULL);
}
