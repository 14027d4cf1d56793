#include "analysis/analysis.h"
#include "base/duration.h"
#include "render/live/live.h"
#include "render/render.h"
#include "tracing.h"

/* On top of the thresholds: time for the first scans, and for a tick on either side. */
#define WATCH_MARGIN_NS (50 * MILLISECOND)

static const char doc[] =
	"Show what holds each carrier now, and who waits for whom. The process is not stopped, and "
	"no file is written.\v"
	"Examples:\n"
	"  sudo pinsnoop snapshot 4121\n"
	"  pinsnoop snapshot 4121 --format json";

enum {
	OPTION_FORMAT = 0x100,
	OPTION_FULL_STACKS
};

static const struct argp_option options[] = {
	{ "format", OPTION_FORMAT, "FORMAT", 0, "text, or json for the same lines as replay", 0 },
	{ "full-stacks", OPTION_FULL_STACKS, NULL, 0, "Fold no frames", 0 },
	{ 0 },
};

struct snapshot {
	struct tracing tracing;
	struct report_options layout;
	int pid;
	bool json;
	struct sink filter, *output;
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	static const char *const formats[] = { "text", "json", NULL };
	struct snapshot *snapshot = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &snapshot->tracing;
	else if (key == OPTION_FORMAT)
		snapshot->json = argument_choice(state, "--format", text, formats);
	else if (key == OPTION_FULL_STACKS)
		snapshot->layout.full_stacks = true;
	else
		return parse_pid_argument(key, text, state, &snapshot->pid);
	return 0;
}

/* What came and went while we watched is no part of the moment. */
static void keep_the_present(struct sink *filter, const struct event *event)
{
	if (event->type != EVENT_TASK && event->type != EVENT_PIN_PROGRESS &&
	    (event->type != EVENT_PIN || event->pin.ongoing))
		sink_emit(container_of(filter, struct snapshot, filter)->output, event);
}

static bool watch(struct snapshot *snapshot, GError **error)
{
	const struct recorder_options *limits = &snapshot->tracing.recorder;
	auto_ptr(recorder) recorder =
		recorder_create(limits, snapshot->tracing.catalog, &snapshot->filter, error);

	if (!recorder || !recorder_attach(recorder, snapshot->pid, error))
		return false;

	uint64_t end_ns = monotonic_ns() + WATCH_MARGIN_NS +
			  MAX(limits->capture.threshold_ns, limits->capture.cpu_threshold_ns);

	do {
		recorder_step(recorder);
		if (!recorder_selected(recorder))
			return fail(error,
				    "process %d ended during the snapshot; use `pinsnoop run' on "
				    "short programs",
				    snapshot->pid);
	} while (monotonic_ns() < end_ns);
	recorder_snapshot(recorder);
	return true;
}

static int snapshot_main(int argc, char **argv, GError **error)
{
	const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.args_doc = "PID",
		.doc = doc,
		.children = (const struct argp_child[]){ { &tracing_argp, 0, "What to trace:", 1 },
							 { 0 } },
	};
	struct snapshot snapshot = { .filter.emit = keep_the_present };

	argp_parse(&argp, argc, argv, 0, NULL, &snapshot);
	snapshot.tracing.recorder.runtime.snapshot = true;

	struct live *live = live_create(stdout, &(struct live_options){ .json = true });
	struct analysis *analysis = analysis_create();

	snapshot.output = snapshot.json ? live_sink(live) : analysis_sink(analysis);
	if (check_pid(snapshot.pid, error) && watch(&snapshot, error) && !snapshot.json)
		render_snapshot_text(stdout, analysis_finish(analysis), &snapshot.layout);
	analysis_destroy(analysis);
	live_destroy(live);
	tracing_clear(&snapshot.tracing);
	return STATUS_DONE;
}

const struct command snapshot_command = { "snapshot", "Show what holds each carrier now",
					  snapshot_main };
