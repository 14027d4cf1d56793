/* The tables of a task report while the ledger fills them in. Each is bounded. */
#pragma once

#include "analysis/task_report.h"

struct tally {
	struct task_report report;
	struct held_bytes waiting;		 /* now */
	GHashTable *waits, *overruns, *families; /* sets, for finding the entries of the report */
};

void tally_init(struct tally *tally);
void tally_clear(struct tally *tally);
void tally_sort(struct tally *tally);

/* Each finds or adds its entry. */
struct task_wait *tally_wait(struct tally *tally, enum wait_kind kind, const char *name,
			     bool sampled);
struct overrun *tally_overrun(struct tally *tally, enum overrun_cause cause,
			      const struct frame *frame, const struct task_wait *wait);

/* NULL once the tree is full. */
struct family *tally_family(struct tally *tally, struct family *parent, const char *task_name,
			    const struct frame *spawned_at);

void tally_place(GArray *places, const struct frame *frame, uint64_t count, uint64_t ns);

/* The line to show for @stack: the application's if there is one; NULL for an empty stack. */
const struct frame *telling_frame(const struct stack *stack);

static inline void keep_peak_bytes(struct held_bytes *peak, const struct held_bytes *now)
{
	if (now->stack + now->declared > peak->stack + peak->declared)
		*peak = *now;
}
