/* Places where the tasks keep growing in number, whatever they wait for. */
#pragma once

#include "analysis/findings/watch.h"

struct place_watch {
	struct slot slot;
	const struct stack *stack; /* referenced */
	uint64_t seen_ns, tasks;   /* at the latest census that had it */
	uint64_t since_ns, tasks_then, left;
	uint64_t grew_ns;
	unsigned rises; /* since then */
};

void place_watch_destroy(void *data);

/* Follows the places into watch->census, which is new. */
void backlogs_add_census(struct watch *watch);

/* Brings their findings up to date. It comes after queues_review(). */
void backlogs_review(struct watch *watch);
