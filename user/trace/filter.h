/* A sink that passes on only the events that the user asked for. */
#pragma once

#include "trace/event.h"

/* A time since the start of the session, or since local midnight. */
struct moment {
	uint64_t ns;
	bool is_time_of_day;
};

/* All zeros lets everything through. Lists end in NULL, and any one of their patterns will do. */
struct filter_options {
	struct moment from, to; /* pins that overlap this interval; to.ns 0: to the end */
	uint64_t min_duration_ns;
	uint32_t reasons; /* a bit for each enum reason */
	int pid;
	const char **tasks;  /* ids, or patterns for whole names */
	const char **frames; /* patterns, as for stack_matches() */
	const char **sites;  /* ids */
};

static inline bool filter_drops_pins(const struct filter_options *options)
{
	return options->min_duration_ns || options->reasons || options->tasks || options->frames ||
	       options->sites;
}

struct filter;

/* @options and @next must outlive the filter. */
struct filter *filter_create(const struct filter_options *options, struct sink *next);
void filter_destroy(struct filter *filter);
DEFINE_AUTO(filter)

struct sink *filter_sink(struct filter *filter);

/*
 * Whether @pattern, with * and ? as wildcards, occurs in the function, file or module of a frame.
 */
bool stack_matches(const struct stack *stack, const char *pattern);
