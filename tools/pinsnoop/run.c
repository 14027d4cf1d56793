#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "child.h"
#include "recording.h"

#define TAG_LIBRARY "../lib/libpinsnoop-tag.so.1"

static const char doc[] =
	"Start a command and trace it and its descendants until it ends. Its input, output and exit "
	"status pass through, so pins and the report go to stderr. Under sudo it runs as you.\v"
	"Examples:\n"
	"  sudo pinsnoop run -- java samples/java/Shop.java\n"
	"  sudo pinsnoop run -q -o tests.pinsnoop -- mvn test\n"
	"  sudo pinsnoop run --tasks -- build/samples/lab fibers-gated\n"
	"  pinsnoop run --mutexes -- ./server";

struct arguments {
	struct recording_options recording;
	char **command;
};

static error_t parse_argument(int key, char *text, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	(void)text;
	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &arguments->recording;
	if (key == ARGP_KEY_NO_ARGS)
		argp_failure(state, STATUS_USAGE, 0, "no command given; put it after --");
	if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;
	arguments->command = state->argv + state->next - 1;
	state->next = state->argc;
	return 0;
}

/* The archive runs on systems whose glibc is too old for the library, and then starts nothing. */
static bool keeps_programs_from_starting(const char *library)
{
	g_autofree char *preload = g_strconcat("LD_PRELOAD=", library, NULL);
	char *shell[] = { "/bin/sh", "-c", ":", NULL }, *environment[] = { preload, NULL };
	int status;

	signal(SIGCHLD, SIG_DFL); /* or there would be no status */
	return g_spawn_sync(NULL, shell, environment, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, NULL,
			    NULL, &status, NULL) &&
	       status != 0;
}

static bool preload_tag_library(char ***environment, GError **error)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(self ?: "");
	g_autofree char *library = g_canonicalize_filename(TAG_LIBRARY, self ? folder : "/");
	g_autofree char *list =
		g_strjoin(":", library, g_environ_getenv(*environment, "LD_PRELOAD"), NULL);

	if (access(library, R_OK) != 0)
		return fail(error,
			    "--mutexes preloads %s, which is missing; run make or make install",
			    library);
	if (strpbrk(library, " :"))
		return fail(error,
			    "LD_PRELOAD cannot name %s; install pinsnoop at a path with no "
			    "space or colon",
			    library);
	if (keeps_programs_from_starting(library))
		return fail(error,
			    "--mutexes preloads %s, with which programs here do not start; use a "
			    "system with glibc 2.34 or later, or leave the option out",
			    library);
	*environment = g_environ_setenv(*environment, "LD_PRELOAD", list, true);
	return true;
}

static bool trace_child(struct arguments *arguments, struct child *child, GError **error)
{
	g_autofree char *name = g_path_get_basename(child->name);
	auto_ptr(recording) recording = recording_create(&arguments->recording, name, error);

	return recording && recording_start(recording, child->pid, name, error) &&
	       child_release(child, error) && recording_record(recording, error);
}

static int run(struct arguments *arguments, GError **error)
{
	const struct runtime_options *wanted = &arguments->recording.tracing.recorder.runtime;
	g_auto(GStrv) environment = child_environment();
	g_autofree char *tracer = g_strdup_printf("%d", getpid());
	struct child child;

	if (wanted->tasks)
		environment = g_environ_setenv(environment, "PINSNOOP_TASKS", tracer, true);
	if ((wanted->mutexes && !preload_tag_library(&environment, error)) ||
	    !child_fork(&child, arguments->command, environment, error))
		return STATUS_FAILED;
	/* If tracing fails halfway, the command still runs to its end. */
	trace_child(arguments, &child, error);
	return child_wait(&child);
}

static int run_main(int argc, char **argv, GError **error)
{
	const struct argp argp = {
		.parser = parse_argument,
		.args_doc = "-- COMMAND [ARG...]",
		.doc = doc,
		.children = (const struct argp_child[]){ { .argp = &recording_argp }, { 0 } },
	};
	struct arguments arguments = { .recording.tracing.recorder.capture.follow_children = true };

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &arguments);

	int status = run(&arguments, error);

	tracing_clear(&arguments.recording.tracing);
	return status;
}

const struct command run_command = { "run", "Start a command and trace it", run_main };
