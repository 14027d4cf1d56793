#include "recording.h"

#include <signal.h>
#include <unistd.h>

#include "analysis/analysis.h"
#include "base/duration.h"
#include "base/text.h"
#include "render/live/live.h"
#include "render/metrics_server.h"
#include "render/render.h"
#include "render/wording/describe.h"
#include "trace/tee.h"

enum {
	OPTION_FORCE = 0x3000,
	OPTION_FORMAT,
	OPTION_LISTEN,
	OPTION_ROTATE_SIZE,
	OPTION_ROTATE_TIME,
	OPTION_DISK_BUDGET,
};

static const struct argp_option option_table[] = {
	{ "output", 'o', "FILE", 0, "The trace file; by default a new name in this directory", 0 },
	{ "force", OPTION_FORCE, NULL, 0, "Replace FILE if it exists", 0 },
	{ "duration", 'd', "TIME", 0, "Stop tracing after this long", 0 },
	{ "format", OPTION_FORMAT, "FORMAT", 0, "text, or json for a line an event and no report",
	  0 },
	{ "quiet", 'q', NULL, 0, "Show neither the pins as they come nor the report", 0 },
	{ "listen", OPTION_LISTEN, "HOST:PORT", 0, "Serve Prometheus metrics at /metrics", 0 },
	{ "rotate-size", OPTION_ROTATE_SIZE, "SIZE", 0, "Begin a new file at this size", 0 },
	{ "rotate-time", OPTION_ROTATE_TIME, "TIME", 0, "Begin a new file this often", 0 },
	{ "disk-budget", OPTION_DISK_BUDGET, "SIZE", 0, "Delete the oldest files beyond this", 0 },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	static const char *const formats[] = { "text", "json", NULL };
	struct recording_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->tracing;
		break;
	case 'o':
		options->writer.path = text;
		break;
	case OPTION_FORCE:
		options->writer.force = true;
		break;
	case 'd':
		options->duration_ns = argument_duration(state, "--duration", text);
		if (!options->duration_ns)
			argp_failure(
				state, STATUS_USAGE, 0,
				"--duration: 0 would trace nothing; leave it out for no limit");
		break;
	case OPTION_FORMAT:
		options->json = argument_choice(state, "--format", text, formats);
		break;
	case 'q':
		options->quiet = true;
		break;
	case OPTION_LISTEN:
		options->listen = text;
		break;
	case OPTION_ROTATE_SIZE:
		options->writer.rotate_bytes = argument_size(state, "--rotate-size", text);
		break;
	case OPTION_ROTATE_TIME:
		options->writer.rotate_ns = argument_duration(state, "--rotate-time", text);
		break;
	case OPTION_DISK_BUDGET:
		options->writer.budget_bytes = argument_size(state, "--disk-budget", text);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp recording_argp = {
	.options = option_table,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { &tracing_argp, 0, "What to trace:", 1 }, { 0 } },
};

struct recording {
	const struct recording_options *options;
	FILE *view;
	char *default_path;
	struct writer *writer;
	struct live *live;
	struct analysis *analysis;
	struct metrics_server *metrics;
	struct recorder *recorder;
	struct sink screen;
	struct tee tee;
	bool sampled, started;
	GPtrArray *messages; /* held back until tracing has started */
};

static void print_messages(struct recording *recording)
{
	for (unsigned i = 0; i < recording->messages->len; i++) {
		g_autofree char *safe = text_safe(recording->messages->pdata[i]);

		fprintf(stderr, "%s\n", safe);
	}
	g_ptr_array_set_size(recording->messages, 0);
}

static void announce_process(struct recording *recording, const struct process_event *about)
{
	const struct process process = { .about = *about, .peak_carriers = about->carriers };
	g_autofree char *name = describe_process(&process);
	bool attaching =
		!recording->started && !recording->options->tracing.recorder.follow_children;
	const char *verb = attaching ? "Tracing" : about->runtime ? "Found" : "Cannot trace";

	g_ptr_array_add(recording->messages,
			g_strdup_printf("%s %s%s%s%s.%s", verb, name,
					recording->sampled ? " by sampling" : "",
					about->scope ? ": " : "", about->scope ?: "",
					attaching ? " Ctrl-C to end." : ""));
}

/* Pins are data for the view; what is said about the tracing itself goes to stderr. */
static void show(struct sink *screen, const struct event *event)
{
	struct recording *recording = container_of(screen, struct recording, screen);

	if (event->type == EVENT_SESSION)
		recording->sampled = event->session.sampling_ns;
	else if (event->type == EVENT_PROCESS)
		announce_process(recording, &event->process);
	else if (event->type == EVENT_NOTE)
		g_ptr_array_add(recording->messages,
				g_strconcat("pinsnoop: ", event->note.text, NULL));
	if (recording->started && recording->messages->len)
		print_messages(recording);
	if (recording->live && (event->type != EVENT_NOTE || recording->options->json))
		sink_emit(live_sink(recording->live), event);
}

static char *name_trace(const char *subject)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *stamp = g_date_time_format(now, "%Y%m%d-%H%M%S");
	g_autofree char *base = g_path_get_basename(subject);

	g_strcanon(base, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');

	char *path = g_strdup_printf("%.40s-%s.pinsnoop", base, stamp);

	for (int copy = 2; access(path, F_OK) == 0; copy++) {
		g_free(path);
		path = g_strdup_printf("%.40s-%s-%d.pinsnoop", base, stamp, copy);
	}
	return path;
}

struct recording *recording_create(struct recording_options *options, const char *subject,
				   FILE *view, GError **error)
{
	auto_ptr(recording) recording = g_new0(struct recording, 1);
	const struct live_options live = { .json = options->json,
					   .pins_per_second = LIVE_PINS_PER_SECOND };

	*recording = (struct recording){ .options = options, .view = view, .screen.emit = show };
	recording->messages = g_ptr_array_new_with_free_func(g_free);
	/* A closed pipe or a file size limit is then an error that we can end the trace on. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (options->listen &&
	    !(recording->metrics = metrics_server_create(options->listen, error)))
		return NULL;
	recording->recorder = recorder_create(&options->tracing.recorder, options->tracing.catalog,
					      &recording->tee.sink, error);
	if (!options->writer.path)
		options->writer.path = recording->default_path = name_trace(subject);
	if (!recording->recorder || !(recording->writer = writer_create(&options->writer, error)))
		return NULL;
	if (!options->quiet)
		recording->live = live_create(view, &live);
	if (!options->quiet && !options->json)
		recording->analysis = analysis_create();
	recording->tee = TEE(writer_sink(recording->writer), &recording->screen,
			     recording->analysis ? analysis_sink(recording->analysis) : NULL,
			     recording->metrics ? metrics_server_sink(recording->metrics) : NULL);
	return g_steal_pointer(&recording);
}

void recording_destroy(struct recording *recording)
{
	if (!recording)
		return;
	recorder_destroy(recording->recorder);
	metrics_server_destroy(recording->metrics);
	analysis_destroy(recording->analysis);
	live_destroy(recording->live);
	writer_destroy(recording->writer);
	g_ptr_array_unref(recording->messages);
	g_free(recording->default_path);
	g_free(recording);
}

bool recording_start(struct recording *recording, int pid, const char *subject, GError **error)
{
	if (!recorder_attach(recording->recorder, pid, error))
		return false;
	if (recording->metrics)
		fprintf(stderr, "Serving metrics at %s\n", metrics_server_url(recording->metrics));
	if (subject)
		g_ptr_array_add(
			recording->messages,
			g_strdup_printf("Tracing %d (%s) and its descendants.", pid, subject));
	recording->started = true;
	print_messages(recording);
	return true;
}

bool recording_record(struct recording *recording, GError **error)
{
	const struct report_options layout = { .top = REPORT_TOP_SITES };
	uint64_t limit_ns = recording->options->duration_ns, began_ns = monotonic_ns();

	/* Whoever read the view of an attach has gone, as with `| head`. A command runs on. */
	while (recorder_step(recording->recorder) && !interrupted() &&
	       !writer_failed(recording->writer) &&
	       !(recording->view == stdout && ferror(stdout)) &&
	       (!limit_ns || monotonic_ns() - began_ns < limit_ns))
		writer_tick(recording->writer);
	recorder_finish(recording->recorder);
	g_clear_pointer(&recording->recorder, recorder_destroy);

	bool written = writer_close(recording->writer, error);

	if (recording->analysis && written) {
		fputc('\n', recording->view);
		render_report_text(recording->view, analysis_finish(recording->analysis), &layout);
		fflush(recording->view);
	}
	if (written)
		fprintf(stderr, "%sThe trace is in %s\n", recording->analysis ? "\n" : "",
			writer_name(recording->writer));
	return written;
}
