/* The labelled lines of a report, which the text and the markdown lay out in their own ways. */
#pragma once

#include "analysis/carriers.h"
#include "render/report.h"

struct fact {
	const char *label;
	char *text; /* not yet escaped */
};

/* Each returns an array of struct fact, for g_array_unref(). */
GArray *site_facts(const struct site *site, const struct report *report);
GArray *recording_facts(const struct report *report);

#define CARRIERS_SHOWN 16

/* A process's graph is worth showing if someone in it waits for a lock; a report shows a few. */
#define GRAPHS_SHOWN 4
GPtrArray *graphs_to_show(const struct report *report);
char *describe_graph(const struct process *process);

/* The verdict explains a hang that lasts. This is for one that did not; NULL if there was none. */
char *explain_passed_hang(const struct process *process);

/* What the table of carriers leaves out, and what its columns hold. */
char *describe_carrier_table(const struct report *report);

/* Indexes into report.sites. Those before `full_to` get a section each, the rest only a line. */
struct site_group {
	const char *title;
	unsigned from, full_to, to;
};

/* The recurring sites, then the start-up ones. Either group may be empty. */
#define SITE_GROUPS 2
void group_sites(const struct report *report, const struct report_options *options,
		 struct site_group groups[SITE_GROUPS]);
