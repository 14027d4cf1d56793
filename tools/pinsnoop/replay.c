#include "analysis/findings/detector.h"
#include "base/duration.h"
#include "input.h"
#include "output.h"
#include "render/json/json.h"
#include "render/live/live.h"
#include "render/wording/findings.h"
#include "render/wording/verdict.h"

#define SLOWEST 0.001
#define FASTEST 1e6

enum {
	KEY_FULL = 0x100,
	KEY_TASKS
};

struct replay {
	struct sink sink; /* paces the events, and hands them to the view */
	struct input *input;
	struct live_options view_options;
	struct sink *view;
	double speed; /* 0: at once */
	uint64_t began_ns, first_event_ns;
};

/* Where filters leave out what findings rest on, they are made here and not by the view. */
struct chooser {
	struct sink sink, evidence, *view;
	struct filter *filter;
	struct detector *detector;
	bool json;
};

static const struct argp_option options[] = {
	{ "format", 'f', "FORMAT", 0, "text (the default), or json for one object a line", 0 },
	{ "speed", 's', "N", 0, "Pace the events: 1 is as they happened, 10 is ten times as fast",
	  0 },
	{ "full", KEY_FULL, NULL, 0, "Fold no frames", 0 },
	{ "tasks", KEY_TASKS, NULL, 0, "Also show each step of each task, if they were traced", 0 },
	{ 0 },
};

static double argument_speed(const struct argp_state *state, const char *text)
{
	char *rest;
	double speed = g_ascii_strtod(text, &rest);

	if (!(speed >= SLOWEST && speed <= FASTEST) ||
	    !g_regex_match_simple("^ *[xX]? *$", rest, G_REGEX_RAW, 0))
		argp_failure(state, STATUS_USAGE, 0,
			     "--speed: '%s' will not do; give a factor such as 1, 0.5 "
			     "or 10, or leave it out to see everything at once",
			     text);
	return speed;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	static const char *const formats[] = { "text", "json", NULL };
	struct replay *replay = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = replay->input;
	else if (key == 'f')
		replay->view_options.json = argument_choice(state, "--format", text, formats) == 1;
	else if (key == 's')
		replay->speed = argument_speed(state, text);
	else if (key == KEY_FULL)
		replay->view_options.full_stacks = true;
	else if (key == KEY_TASKS)
		replay->view_options.tasks = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.args_doc = "FILE...",
	.doc = "Show the events of a trace as the live view did, leaving none out. FILE may be - for "
	       "stdin.\v"
	       "Examples:\n"
	       "  pinsnoop replay shop.pinsnoop --speed 10\n"
	       "  pinsnoop replay shop.pinsnoop --from 12:04 --to 12:05 --min-duration 50ms\n"
	       "  pinsnoop replay shop.pinsnoop --task 18\n"
	       "  pinsnoop replay shop.pinsnoop --format json | jq 'select(.type == \"pin\")'",
	.children = (const struct argp_child[]){ { .argp = &input_argp }, { 0 } },
};

static void throttle(struct sink *sink, const struct event *event)
{
	struct replay *replay = container_of(sink, struct replay, sink);

	if (event->type == EVENT_SESSION) {
		replay->began_ns = monotonic_ns();
		replay->first_event_ns = event->time_ns;
	}

	double due_ns = ((double)event->time_ns - (double)replay->first_event_ns) / replay->speed;
	double early_ns = due_ns - (double)(monotonic_ns() - replay->began_ns);

	if (early_ns > MILLISECOND) {
		fflush(stdout);
		g_usleep((gulong)(early_ns / MICROSECOND));
	}
	sink_emit(replay->view, event);
}

static void show_finding(struct chooser *chooser, uint64_t time_ns, const struct finding *finding)
{
	if (chooser->json) {
		print_json(stdout,
			   merge_json(json_pack("{s:s, s:o}", "type", "finding", "time_ns",
						count_json(time_ns)),
				      finding_json(finding, NULL)),
			   false);
		return;
	}

	g_autofree char *severity = g_ascii_strup(severity_names[finding->severity], -1);
	g_autofree char *summary = finding_summary(finding, NULL);
	g_autofree char *text = g_strdup_printf("%s: %s", severity, summary);

	sink_emit(chooser->view,
		  &(struct event){ EVENT_NOTE, time_ns, .note = { finding->pid, text } });
}

static void detect(struct sink *sink, const struct event *event)
{
	struct chooser *chooser = container_of(sink, struct chooser, evidence);
	const struct finding *finding;

	detector_add(chooser->detector, event);
	while ((finding = detector_next_new(chooser->detector)))
		show_finding(chooser, event->time_ns, finding);
}

static void choose(struct sink *sink, const struct event *event)
{
	struct chooser *chooser = container_of(sink, struct chooser, sink);
	struct event chosen = *event;
	uint64_t unnamed;

	if (event->type == EVENT_CENSUS)
		chosen.census = filter_census(chooser->filter, &event->census, &unnamed);
	sink_emit(chooser->view, &chosen);
	detect(&chooser->evidence, event);
}

static int run(int argc, char **argv, GError **error)
{
	g_auto(input_t) input = { .quiet = true };
	struct replay replay = { .sink.emit = throttle,
				 .input = &input,
				 .view_options.replay = true };

	argp_parse(&argp, argc, argv, 0, NULL, &replay);
	replay.view_options.tasks |= input.filter.tasks != NULL;
	replay.view_options.snapshot = filter_drops_pins(&input.filter);

	auto_ptr(live) live = live_create(stdout, &replay.view_options);
	auto_ptr(filter) filter = filter_create(&input.filter, NULL);
	struct chooser chooser = { .sink.emit = choose,
				   .evidence.emit = detect,
				   .view = live_sink(live),
				   .filter = filter,
				   .detector = detector_create(),
				   .json = replay.view_options.json };

	input.evidence = &chooser.evidence;
	replay.view = filter_drops_pins(&input.filter) ? &chooser.sink : chooser.view;

	bool read = input_read(&input, replay.speed ? &replay.sink : replay.view, error);

	detector_destroy(chooser.detector);
	if (!read || !output_close(stdout, NULL, error))
		return STATUS_FAILED;
	return input_status(&input);
}

const struct command replay_command = { "replay", "Show the events of a trace", run };
