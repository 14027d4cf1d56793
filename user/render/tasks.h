/* Where the time of tasks went, as text and as JSON. docs/tasks.md describes both. */
#pragma once

#include <jansson.h>

#include "analysis/task_report.h"
#include "base/text.h"

/* Both do nothing for a NULL @tasks. The second adds the members `waits` and `tasks`. */
void print_tasks(struct page *page, const struct task_report *tasks);
void tasks_add_json(json_t *report, const struct task_report *tasks);

/* The lines of a replay. Each returns a new reference. */
json_t *task_event_json(const struct event *event);
json_t *census_event_json(const struct event *event);

/* `semaphore "database"`, for the caller to free. */
char *describe_wait(enum wait_kind kind, const char *name);
