#include "render/screen_parts.h"

unsigned screen_cursor_row(const struct screen *screen)
{
	unsigned row;

	if (g_ptr_array_find(screen->rows, screen->chosen, &row))
		return row;
	return screen->carrier_rows < screen->rows->len ? screen->carrier_rows : 0;
}

attr_t screen_attributes(const struct screen *screen, enum style style)
{
	if (style == STYLE_BOLD || style == STYLE_DIM)
		return style == STYLE_BOLD ? A_BOLD : A_DIM;
	return screen->colour ? COLOR_PAIR(style) : A_NORMAL;
}

void screen_cell(const struct screen *screen, enum style style, int columns, const char *text)
{
	const int room = COLS - 1 - getcurx(stdscr);
	const int width = columns ? MIN(ABS(columns), room) : room;
	g_autofree char *fitted = text_fit(text, MAX(width, 0));
	const int padding = width - (int)text_width(fitted);

	if (padding < 0)
		return;
	attrset(screen_attributes(screen, style));
	printw("%*s%s%*s", columns < 0 ? padding : 0, "", fitted,
	       (columns < 0 ? 0 : padding) + (width < room), "");
}

void screen_invert_line(int line)
{
	mvchgat(line, 0, -1, A_REVERSE, 0, NULL);
}
