/*
 * Makes findings from a stream of events: all but those about pins, which need a report's sites.
 * docs/findings.md gives the rules.
 */
#pragma once

#include "analysis/findings/finding.h"

struct detector *detector_create(void);
void detector_destroy(struct detector *detector);

/* Needs every event but the steps of tasks. What it has handed out is valid until the next. */
void detector_add(struct detector *detector, const struct event *event);

/* Of the graph that was the latest event; else NULL. */
const struct diagnosis *detector_diagnosis(const struct detector *detector);

/* A finding that the latest event has put beyond doubt, each once; NULL when none is left. */
const struct finding *detector_next_new(struct detector *detector);

/* Appends all findings, in no order. One that is still young can be missing from a later list. */
void detector_list(struct detector *detector, GPtrArray *findings);

/* Whether the latest hang in the graphs of @pid has lasted. */
bool detector_is_hung(struct detector *detector, int pid);

/* Its waiters are the longest run queue that a census has had. NULL if there was none. */
const struct finding *detector_longest_run_queue(const struct detector *detector);
