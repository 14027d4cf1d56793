/* The stacks of tasks that compute. No adapter can read those from outside, but a tick can. */
#pragma once

#include "record/census/look.h"

struct running *running_create(struct program *program);
void running_destroy(struct running *running);

/* Asks the source for samples, which take some 30 ms to come. */
void running_ask(struct running *running, unsigned carriers);

/* Takes a sample marked SAMPLE_PROFILE. */
void running_add_sample(struct running *running, const struct sample *sample);

/* Gives the stacks since the last call to the look's entries, or adds entries for them. */
void running_complete(struct running *running, struct look *look);
