/*
 * All that attach and run print while they trace, and their report. It has a thread of its own, so
 * whoever reads the output can hold up neither the recording nor its end.
 */
#pragma once

#include "analysis/analysis.h"

struct view_options {
	int fd; /* for the pins and the report; what is said about the tracing goes to stderr */
	bool json, quiet;
	bool attaching; /* the first process is then the one that the user named */
};

struct view;

/* Events gather until view_start(). */
struct view *view_create(const struct view_options *options, GError **error);
void view_destroy(struct view *view);
DEFINE_AUTO(view)

struct sink *view_sink(struct view *view);
bool view_start(struct view *view, GError **error);

/* Whether the output shows anything, and whether it is a pipe that its reader has closed. */
bool view_has_output(const struct view *view);
bool view_reader_left(const struct view *view);

/*
 * Ends with @report and the name of the @trace; either may be NULL. What the reader is too slow for
 * is left out, with a message. Fails if the output could not be written.
 */
bool view_finish(struct view *view, const struct report *report, const char *trace, GError **error);
