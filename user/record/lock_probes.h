/* Uprobes on the pthread lock calls of one process, for as long as it can afford them. */
#pragma once

#include "record/program.h"

struct lock_probes *lock_probes_create(struct program *program, GError **error);
void lock_probes_destroy(struct lock_probes *probes);

/* Measures the hit rate, and drops the uprobes with a note once they pass the budget. */
void lock_probes_step(struct lock_probes *probes);
