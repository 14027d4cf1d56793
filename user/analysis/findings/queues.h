/* Queues that do not drain: for a lock, for a pool, and for the carriers. */
#pragma once

#include "analysis/findings/watch.h"

struct queue_watch {
	struct slot slot;
	uint64_t seen_ns, waiting; /* at the latest census that had it */
	bool standing, unclaimed;
	bool explained;				/* by a hang */
	uint64_t since_ns;			/* of either of those */
	uint64_t counted_ns, arrived, departed; /* since it began to stand */
	struct finding *history;		/* only its holders, of all those censuses */
};

void queue_watch_destroy(void *data);

/* Follows the queues into watch->census, which is new. */
void queues_add_census(struct watch *watch);

/* Brings their findings up to date. It comes after hangs_review(). */
void queues_review(struct watch *watch);

/* Whether a finding already accounts for those that wait in the queue @id. */
bool queues_explain(const struct watch *watch, unsigned id);
