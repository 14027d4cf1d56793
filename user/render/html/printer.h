/* Prints a document as the data that page/document.js makes elements of. */
#pragma once

#include "render/document/document.h"
#include "render/html/values.h"

/* A list or a table that is over its budget is cut, and says so. */
json_t *html_print_block(struct page_data *page, const struct block *block);
