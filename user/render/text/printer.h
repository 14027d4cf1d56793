/* Lays a document out in lines of fixed-width text. */
#pragma once

#include "render/document/document.h"

void text_print_document(struct page *page, const struct block *document);
