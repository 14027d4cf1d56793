/* A stack as lines of text. */
#pragma once

#include "base/text.h"
#include "trace/catalog.h"

/*
 * One frame a line, from column @indent, with ">" before the first application frame and the
 * locks beside their holders. Runs of runtime frames, and the far end, are folded unless @full.
 */
void print_stack(struct page *page, unsigned indent, const struct stack *stack, bool full);
