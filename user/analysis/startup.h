/* Tells the pins that a process has only while it starts from those that will come again. */
#pragma once

#include "analysis/report.h"

/* What the pins of one site have shown so far. All zeros is empty. */
struct startup {
	bool ruled_out;		       /* some pin came too late to be part of it */
	const struct process *process; /* of the latest pin */
	uint64_t last_end_ns;
};

void startup_add_pin(struct startup *startup, const struct pin *pin, const struct process *process);

/* Whether @site, whose pins those were, pinned only while its processes started. */
bool startup_explains(const struct startup *startup, const struct site *site);
