/* A finished report, in each format. The caller checks the file for errors. */
#pragma once

#include <stdio.h>

#include "analysis/analysis.h"

#define REPORT_TOP_SITES 10

struct report_options {
	unsigned top;	  /* sites to show in full; 0: all. JSON always has all. */
	bool full_stacks; /* fold no frames */
};

void render_report_text(FILE *file, const struct report *report,
			const struct report_options *options);
void render_report_json(FILE *file, const struct report *report);
void render_report_markdown(FILE *file, const struct report *report,
			    const struct report_options *options);

/*
 * Every carrier, the wait-for graph and the queued tasks, from the events of a snapshot. Its JSON
 * is that of the live view.
 */
void render_snapshot_text(FILE *file, const struct report *report,
			  const struct report_options *options);
