/* Diagnoses the graphs in a stream of events, for consumers that build no report. */
#pragma once

#include "analysis/graph.h"

struct hang_detector;

struct hang_detector *hang_detector_create(void);
void hang_detector_destroy(struct hang_detector *detector);

struct hang_update {
	const struct diagnosis *diagnosis; /* NULL but for a graph; valid until the next event */
	bool worsened;			   /* since the previous graph of its process */
};

/* Needs every event, to follow how many carriers each process has. */
struct hang_update hang_detector_add(struct hang_detector *detector, const struct event *event);
