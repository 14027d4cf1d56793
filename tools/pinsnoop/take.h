/* What attach and run share: recording to a file with a live view, and the report at the end. */
#pragma once

#include <stdio.h>

#include "trace/writer.h"
#include "tracing.h"

struct take_options {
	struct tracing tracing;
	struct writer_options writer;
	uint64_t duration_ns; /* 0: no limit */
	const char *listen;
	bool json, quiet;
};

/* An argp child like tracing_argp, which it includes. Its option keys begin at 0x3000. */
extern const struct argp take_argp;

struct take;

/* The file is named after @subject unless the options name it. The live view goes to @view. */
struct take *take_create(struct take_options *options, const char *subject, FILE *view,
			 GError **error);
void take_destroy(struct take *take);
DEFINE_AUTO(take)

/* Attaches, and prints the line that begins with "Tracing". */
bool take_start(struct take *take, int pid, const char *subject, GError **error);

/* Records until the process ends, time is up or an interrupt comes, and prints the report. */
bool take_record(struct take *take, GError **error);
