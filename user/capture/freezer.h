/*
 * Since Linux 6.1 the freezer of version 1 cgroups marks a sleeping thread as frozen without waking
 * it, and no tracepoint shows that. /proc does, as an interruptible sleep that has turned into
 * state D. A process is frozen as a whole, so one such thread is asked in each scan.
 */
#pragma once

#include "target/target.h"

/* Of one process. Starts out as zeros. */
struct freezer {
	uint64_t scan;	    /* the latest in which it was asked, from 1 */
	uint64_t thawed_ns; /* when it was last seen not to be frozen */
	bool frozen;
};

bool freezer_is_in_use(void);

/* @tid must be in a sleep that began as an interruptible one. Returns freezer->frozen. */
bool freezer_check(struct freezer *freezer, uint64_t scan, const struct target *target, int tid);
