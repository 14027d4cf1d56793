/* Draws a document on the curses screen, laid out as text at the terminal's width. */
#pragma once

#include "render/document/document.h"

struct viewport {
	int top, height; /* the lines of the screen to draw in */
	int scroll;	 /* the lines of the document that are above those */
	bool clip;	 /* a long line is cut, not continued on the next */
	bool colour;
};

/* Call once, after the terminal is set up. Returns whether it has colours. */
bool top_init_colours(void);

/* Returns how many lines the whole document takes, so a height of 0 only measures it. */
int top_print_document(struct viewport viewport, const struct block *document);

void top_highlight_line(int line);
