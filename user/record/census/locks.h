/* Follows every wait for a lock to its owner, which finds a cycle that no sample would have. */
#pragma once

#include "record/census/look.h"

/* Reads who has @resource, once. */
void locks_read(struct look *look, struct resource *resource);

/* Fills look->cycles with those that have stayed. Returns whether there is one that has yet to. */
bool locks_find_cycles(struct look *look);
