/* Prints a document as GitHub's markdown, in which names from a target stay text. */
#pragma once

#include "render/document/document.h"

void markdown_print_document(FILE *file, const struct block *document);
