/* A page of text in memory, for views that show what the text report prints. */
#pragma once

#include "base/text.h"

struct sheet {
	struct page page;
	char *text;
	size_t size;
};

static inline struct page *sheet_open(struct sheet *sheet)
{
	sheet->page = (struct page){ .file = open_memstream(&sheet->text, &sheet->size) };
	if (!sheet->page.file)
		g_error("no memory for a page of text");
	return &sheet->page;
}

/* Returns the text, which the caller frees. */
static inline char *sheet_close(struct sheet *sheet)
{
	fclose(sheet->page.file);
	return sheet->text;
}
