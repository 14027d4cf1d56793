/* How grave a report is, and the figures behind that which no single process has. */
#pragma once

#include "analysis/analysis.h"

/* From harmless to grave. */
enum severity {
	SEVERITY_UNKNOWN, /* no process could be read */
	SEVERITY_CLEAR,	  /* no pins */
	SEVERITY_STARTUP, /* only start-up pins */
	SEVERITY_PINNED,
	SEVERITY_STARVED, /* at times, pins held every carrier */
	SEVERITY_HUNG,
	SEVERITY_COUNT,
};

struct assessment {
	enum severity severity;
	const struct process *hung; /* the first that is; NULL if none */
	uint64_t longest_all_held_ns;
	uint64_t watched_ns; /* summed over the processes with tasks */
	bool carriers_known; /* some process with pins has a known number of carriers */
	bool queue_known;    /* the run queue of some process could be read */
	bool nobody_queued;  /* a process with pins had a readable queue, and none held a task */
};

struct assessment report_assess(const struct report *report);
