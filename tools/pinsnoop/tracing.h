/* The options of every command that traces a live process. */
#pragma once

#include "command.h"
#include "record/recorder.h"

struct tracing {
	struct recorder_options recorder;
	const char **app_prefixes;
	struct catalog *catalog; /* made when parsing ends */
};

/*
 * An argp child. Give it a zeroed struct tracing: `state->child_inputs[0] = &tracing` at
 * ARGP_KEY_INIT. Its option keys begin at 0x2000.
 */
extern const struct argp tracing_argp;

/* For a parser whose one argument is a pid: handles ARGP_KEY_ARG and ARGP_KEY_NO_ARGS. */
error_t parse_pid_argument(int key, const char *text, struct argp_state *state, int *pid);

/* Fails as attaching would on a pid that is wrong or out of reach, before any file is touched. */
bool check_pid(int pid, GError **error);

/* From now on SIGINT, SIGTERM and SIGHUP only make interrupted() true. */
void catch_interrupts(void);
bool interrupted(void);

/* `g_auto(tracing_t) tracing = { 0 }` clears it at the end of its scope. Declare it first. */
void tracing_clear(struct tracing *tracing);
typedef struct tracing tracing_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tracing_t, tracing_clear)
