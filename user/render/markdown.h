/* Markdown in which names from a target stay text. */
#pragma once

#include "base/text.h"

/* Prints text with its markup escaped. Markup itself goes straight to the file. */
void markdown_print(FILE *file, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* One list item for each sentence, after @prefix, which is markup. */
void markdown_list(FILE *file, const char *prefix, const GPtrArray *sentences);

/* A code block: print to its page as to a terminal, and end it. An empty one prints nothing. */
struct code_block {
	struct page page;
	char *text;
	size_t size;
};

struct page *code_block_begin(struct code_block *block);
void code_block_end(struct code_block *block, FILE *file);
