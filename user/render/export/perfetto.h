/* A trace for ui.perfetto.dev, in the JSON trace event format, written as the events come. */
#pragma once

#include <stdio.h>

#include "analysis/analysis.h"
#include "render/export/perfetto_tracks.h"

struct perfetto;

/* Becomes the observer of @analysis, and passes it the events of its sink. */
struct perfetto *perfetto_create(FILE *file, struct analysis *analysis);
void perfetto_destroy(struct perfetto *perfetto);
DEFINE_AUTO(perfetto)

struct sink *perfetto_sink(struct perfetto *perfetto);

/* Finishes the analysis and the file. Returns false if there were over MAX_TASK_TRACKS tasks. */
bool perfetto_finish(struct perfetto *perfetto);
