/* The gauges of the tasks that wait, from the latest census of each live process. */
#pragma once

#include "render/metrics/exposition.h"
#include "trace/event.h"

#define METRICS_MAX_RESOURCES 50

struct wait_gauges *wait_gauges_create(void);
void wait_gauges_destroy(struct wait_gauges *gauges);

void wait_gauges_add(struct wait_gauges *gauges, const struct event *event);

/* Until there is a census, the metrics have no series: nothing is known. */
void add_wait_gauges(struct exposition *out, const struct wait_gauges *gauges);
