/* Reading traces, for every command that takes them. */
#pragma once

#include "command.h"
#include "trace/filter.h"

struct input {
	const char **paths; /* NULL-ended; "-" is stdin */
	const char **app_prefixes;
	struct filter_options filter;
	struct sink *evidence; /* for filter_set_evidence() */
	bool quiet; /* events go straight to the user: no progress, and no note of damage */
	struct catalog *catalog; /* made by the first read; it holds the stacks of the events */
	bool damaged;		 /* some trace was read only up to its damage */
	bool incomplete;	 /* that, or it was cut short */
};

/*
 * An argp child that takes FILE..., --app and the filters, and insists on one file at least.
 * Give it a zeroed struct input: `state->child_inputs[0] = &input` at ARGP_KEY_INIT. Its option
 * keys begin at 0x1000.
 */
extern const struct argp input_argp;

/*
 * Feeds @sink the filtered events of every file, or of one. A trace that is cut short or damaged
 * is no error: it gets a message on stderr, and an EVENT_NOTE.
 */
bool input_read(struct input *input, struct sink *sink, GError **error);
bool input_read_file(struct input *input, const char *path, struct sink *sink, GError **error);

/* The exit status of a command that has otherwise done its job: a failure after damage. */
int input_status(const struct input *input);

/* `g_auto(input_t) input = { 0 }` clears it at the end of its scope. Declare it first. */
void input_clear(struct input *input);
typedef struct input input_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(input_t, input_clear)
