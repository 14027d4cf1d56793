/* Who is in the way of a queue for something that records no owner. */
#pragma once

#include "record/census/look.h"

/* Marks them among the look's entries. @waiters are the entries in @queue. */
void holders_find(struct look *look, const struct queue *queue, const GPtrArray *waiters);
