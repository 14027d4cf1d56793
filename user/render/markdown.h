/* Markdown in which names from a target stay text. */
#pragma once

#include "base/text.h"

/* Prints text with its markup escaped. Markup itself goes straight to the file. */
void markdown_print(FILE *file, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* One list item for each sentence, after @prefix, which is markup. */
void markdown_list(FILE *file, const char *prefix, const GPtrArray *sentences);

/* Closes @scratch, and prints its text as a code block, unless it is empty. */
void markdown_code(FILE *file, struct scratch_page *scratch);
