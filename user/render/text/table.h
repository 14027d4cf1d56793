/* The lines of a table, with the columns that the page is wide enough for. */
#pragma once

#include "render/document/document.h"

#define DEPTH_COLUMNS 2 /* for each level of a block's depth */

/* With no @row, prints the titles. */
void print_row(struct page *page, unsigned indent, const struct column *columns,
	       const struct block *row);
