/* Follows each live task from step to step, and books its time in a tally. */
#pragma once

#include "analysis/tally.h"

struct lives;

struct lives *lives_create(struct tally *tally);
void lives_destroy(struct lives *lives);

void lives_add_step(struct lives *lives, const struct event *event);
void lives_add_pin(struct lives *lives, const struct pin *pin);

/*
 * Stops following the tasks of @pid, or all if that is 0. They are known to have taken no step
 * until @until_ns; it is 0 where steps were lost.
 */
void lives_abandon(struct lives *lives, int pid, uint64_t until_ns);
