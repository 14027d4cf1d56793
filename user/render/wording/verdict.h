/* The few sentences that every report opens with. They are not yet escaped for any format. */
#pragma once

#include "analysis/severity.h"

extern const char *const severity_names[SEVERITY_COUNT];

struct verdict {
	enum severity severity;
	char *headline; /* one sentence */
	GPtrArray
		*details; /* sentences: the findings, the harm, the worst site, what was watched */
	unsigned cause_count; /* how many of those, the first, are about the gravest finding */
	GPtrArray *caveats;   /* sentences: sampling, losses, shed stacks, a trace cut short */
};

struct verdict *verdict_create(const struct report *report);
void verdict_destroy(struct verdict *verdict);
DEFINE_AUTO(verdict)
