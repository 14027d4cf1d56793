/* What each virtual thread does, from one pass in batched reads. It comes after heap_begin(). */
#pragma once

#include "runtimes/hotspot/stacks/walk.h"
#include "runtimes/hotspot/tasks/task_state.h"

struct task_record {
	oop task;
	uint64_t id;
	oop blocker;	  /* if it is parked, or was just unparked */
	uint64_t monitor; /* as task_monitor() */
	oop join_blocker; /* what those that join it park on */
	enum task_state state;
	uint32_t stack_words; /* in its newest chunk */
	uint32_t ahead;	      /* of it in the list of a monitor that it enters */
	bool wants_lock;
};

struct task_scan {
	GArray *records;
	uint64_t total; /* more than there are records if these are a sample */
	bool torn;	/* some may be missing */

	/* The rest is private to task_scan.c. */
	GHashTable *by_id;
	GArray *lockers;
};

struct task_scan *task_scan_create(struct heap *heap);
void task_scan_destroy(struct task_scan *scan);
DEFINE_AUTO(task_scan)

/* NULL if there is none. */
const struct task_record *task_scan_find(struct task_scan *scan, uint64_t id);

/* The unmounted task for which walk_task_holds() is true, or 0. */
oop task_scan_find_locker(const struct task_scan *scan, struct heap *heap, oop object);
