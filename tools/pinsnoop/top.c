#include "base/duration.h"
#include "render/top/screen.h"
#include "tracing.h"

#define REDRAW_NS (500 * MILLISECOND)
#define KEY_WAIT_MS 100 /* once there is nothing left to record */

static const char doc[] =
	"Watch the carriers and the worst sites of a running process, full screen. No file is "
	"written.\v"
	"Keys: Up and Down move, Enter opens a stack, f unfolds its frames, Esc goes back, s changes "
	"the order of the sites, w shows who waits for whom, r shows the report, and q quits.\n"
	"\n"
	"Examples:\n"
	"  sudo pinsnoop top 4121\n"
	"  sudo pinsnoop top 4121 --threshold 20ms --app com.example";

struct top {
	struct tracing tracing;
	int pid;
};

static error_t parse_argument(int key, char *text, struct argp_state *state)
{
	struct top *top = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &top->tracing;
	return parse_pid_argument(key, text, state, &top->pid);
}

/* The screen stays up after the process has gone, as its last moments may be what matters. */
static void show(struct screen *screen, struct recorder *recorder, struct analysis *analysis)
{
	const struct report *final = NULL;
	enum screen_input input = SCREEN_CHANGED;
	uint64_t drawn_ns = 0;

	while (input != SCREEN_QUIT && !interrupted()) {
		if (!final && !recorder_step(recorder)) {
			recorder_finish(recorder);
			final = analysis_finish(analysis);
		}
		if (input == SCREEN_CHANGED || monotonic_ns() - drawn_ns >= REDRAW_NS) {
			screen_draw(screen, final ?: analysis_report(analysis));
			drawn_ns = monotonic_ns();
		}
		input = screen_read_key(screen, final ? KEY_WAIT_MS : 0);
	}
}

static bool watch(const struct top *top, GError **error)
{
	auto_ptr(analysis) analysis = analysis_create();
	auto_ptr(screen) screen = screen_create(error);

	if (!screen)
		return false;

	auto_ptr(recorder) recorder = recorder_create(&top->tracing.recorder, top->tracing.catalog,
						      analysis_sink(analysis), error);

	if (!recorder || !recorder_attach(recorder, top->pid, error))
		return false;
	show(screen, recorder, analysis);
	return true;
}

static int top_main(int argc, char **argv, GError **error)
{
	const struct argp argp = {
		.parser = parse_argument,
		.args_doc = "PID",
		.doc = doc,
		.children = (const struct argp_child[]){ { &tracing_argp, 0, "What to trace:", 1 },
							 { 0 } },
	};
	struct top top = { 0 };

	argp_parse(&argp, argc, argv, 0, NULL, &top);
	catch_interrupts();
	if (check_pid(top.pid, error))
		watch(&top, error);
	tracing_clear(&top.tracing);
	return STATUS_DONE;
}

const struct command top_command = { "top", "Watch carriers and sites live", top_main };
