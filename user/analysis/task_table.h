/* Follows each live task from step to step, and books its time in the totals. */
#pragma once

#include "analysis/task_totals.h"

struct task_table;

struct task_table *task_table_create(struct task_totals *totals);
void task_table_destroy(struct task_table *table);

void task_table_add_step(struct task_table *table, const struct event *event);
void task_table_add_pin(struct task_table *table, const struct pin *pin);

/*
 * Stops following the tasks of @pid, or all if that is 0. They are known to have taken no step
 * until @until_ns; it is 0 where steps were lost.
 */
void task_table_abandon(struct task_table *table, int pid, uint64_t until_ns);
