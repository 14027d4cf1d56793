/* What the files of the full-screen view share. */
#pragma once

#include <curses.h>

#include "base/text.h"

#define HEAD_LINES 3

enum view {
	VIEW_LISTS,
	VIEW_DETAIL,
	VIEW_GRAPH
};
enum order {
	ORDER_HARM,
	ORDER_PINS,
	ORDER_LONGEST,
	ORDER_LATEST,
	ORDER_COUNT
};

struct screen {
	SCREEN *terminal;
	bool colour;
	enum view view;
	enum order order;
	bool full_stacks;
	const void *chosen; /* a carrier or a site; NULL until a key picks one */
	GPtrArray *rows;    /* the carriers, then the sites, as last drawn */
	unsigned carrier_rows;
	int scroll; /* of the open page */
};

/* Until the user moves it, the cursor is on the worst site, or else the first carrier. */
unsigned screen_cursor_row(const struct screen *screen);

attr_t screen_attributes(const struct screen *screen, enum style style);

/*
 * Draws @text and a space in @columns, aligned right if they are negative, or in the rest of the
 * line if 0. The last column of the terminal stays empty, so that the cursor never wraps.
 */
void screen_cell(const struct screen *screen, enum style style, int columns, const char *text);

void screen_invert_line(int line);
