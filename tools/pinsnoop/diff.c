#include "input.h"
#include "output.h"
#include "render/json/json.h"
#include "render/render.h"

enum {
	KEY_TOLERANCE = 0x100
};

static const char *const formats[] = { "text", "json", "markdown", NULL };
static void (*const renderers[])(FILE *file, const struct diff *diff) = {
	render_diff_text,
	render_diff_json,
	render_diff_markdown,
};

struct request {
	struct input *input;
	int format;
	const char *output;
	unsigned tolerance;
};

static const struct argp_option options[] = {
	{ "format", 'f', "FORMAT", 0, "text (the default), json or markdown", 0 },
	{ "output", 'o', "OUT", 0, "Write to this file, not to stdout", 0 },
	{ "tolerance", KEY_TOLERANCE, "PERCENT", 0,
	  "A site or a wait that changed less is the same (default 20)", 0 },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct request *request = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = request->input;
	else if (key == 'f')
		request->format = argument_choice(state, "--format", text, formats);
	else if (key == 'o')
		request->output = text;
	else if (key == KEY_TOLERANCE)
		request->tolerance = argument_number(state, "--tolerance",
						     g_strdelimit(text, "%", ' '), 0, 10000);
	else if (key == ARGP_KEY_END && g_strv_length((char **)request->input->paths) != 2)
		argp_error(state, "name two traces, BEFORE and AFTER");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.args_doc = "BEFORE AFTER",
	.doc = "Show the sites and waits that are new, gone, better or worse, in time for each "
	       "second traced, and where time has only moved from pinned to parked.\v"
	       "Examples:\n"
	       "  pinsnoop diff jdk21.pinsnoop jdk25.pinsnoop\n"
	       "  pinsnoop diff <(cat monday.*) <(cat tuesday.*) --format markdown",
	.children = (const struct argp_child[]){ { .argp = &input_argp }, { 0 } },
};

static bool read_side(struct input *input, unsigned index, struct analysis *analysis,
		      GError **error)
{
	input->evidence = analysis_choose(analysis, &input->filter);
	return input_read_file(input, input->paths[index], analysis_sink(analysis), error);
}

static int run(int argc, char **argv, GError **error)
{
	g_auto(input_t) input = { 0 };
	struct request request = { .input = &input, .tolerance = DIFF_TOLERANCE_PERCENT };

	argp_parse(&argp, argc, argv, 0, NULL, &request);

	auto_ptr(analysis) before = analysis_create();
	auto_ptr(analysis) after = analysis_create();

	if (!read_side(&input, 0, before, error) || !read_side(&input, 1, after, error))
		return STATUS_FAILED;

	auto_ptr(diff) diff =
		diff_create(analysis_finish(before), analysis_finish(after), request.tolerance);
	FILE *file = output_open(request.output, error);

	if (!file)
		return STATUS_FAILED;
	renderers[request.format](file, diff);
	return output_close(file, request.output, error) ? input_status(&input) : STATUS_FAILED;
}

const struct command diff_command = { "diff", "Compare the pins and waits of two traces", run };
