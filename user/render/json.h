/* The JSON of events and reports, as docs/reports.md gives it. Each returns a new reference. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "analysis/analysis.h"

json_t *frame_json(const struct frame *frame); /* null for NULL */
json_t *frames_json(const struct stack *stack);
json_t *graph_json(const struct graph_event *graph, unsigned carriers);
json_t *pin_json(const struct pin *pin);
json_t *site_json(const struct site *site);
json_t *report_json(const struct report *report);

/* Prints @value and a newline, on one line unless @pretty, and releases it. */
void print_json(FILE *file, json_t *value, bool pretty);
