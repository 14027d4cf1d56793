#include <linux/capability.h>
#include <sys/utsname.h>

#include "base/duration.h"
#include "base/text.h"
#include "capture/support.h"
#include "render/wording/describe.h"
#include "tracing.h"

#define MARK_COLUMN 2
#define TOPIC_COLUMN 6
#define FINDING_COLUMN 20

static const char doc[] =
	"Say what this kernel, these rights and a process allow, and how to get the rest. The exit "
	"status is 3 if the process cannot be traced at all.\v"
	"Examples:\n"
	"  pinsnoop doctor\n"
	"  sudo pinsnoop doctor 4121";

static error_t parse_argument(int key, char *text, struct argp_state *state)
{
	return key == ARGP_KEY_ARG ? parse_pid_argument(key, text, state, state->input)
				   : ARGP_ERR_UNKNOWN;
}

static bool print_finding(struct page *page, const char *topic, bool good, const char *finding)
{
	text_pad(page, MARK_COLUMN);
	text_print(page, good ? STYLE_GOOD : STYLE_BAD, good ? "ok" : "no");
	text_pad(page, TOPIC_COLUMN);
	text_print(page, STYLE_BOLD, "%s", topic);
	text_wrap(page, FINDING_COLUMN, STYLE_PLAIN, "%s", finding);
	return good;
}

static bool examine(struct page *page, const char *topic, bool (*check)(GError **error),
		    const char *when_good)
{
	g_autoptr(GError) error = NULL;
	bool good = check(&error);

	return print_finding(page, topic, good, good ? when_good : error->message);
}

static bool check_reach(GError **error)
{
	long scope = kernel_setting("yama/ptrace_scope");

	if (scope >= 3)
		return fail(error, "kernel.yama.ptrace_scope is 3, so no process can be read; boot "
				   "with a lower value");
	if (has_capability(CAP_SYS_PTRACE))
		return true;
	return fail(error, "%s can be read; use sudo, or CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH",
		    scope == 0 ? "only your own processes"
		    : scope == 1
			    ? "with kernel.yama.ptrace_scope at 1, only what `pinsnoop run' starts"
			    : "with kernel.yama.ptrace_scope at 2, no process");
}

static bool check_deleted_files(GError **error)
{
	return has_capability(CAP_SYS_ADMIN) || has_capability(CAP_CHECKPOINT_RESTORE) ||
	       fail(error, "frames in a library that was deleted or replaced get no names; use "
			   "sudo, or CAP_CHECKPOINT_RESTORE");
}

static bool check_uprobes(GError **error)
{
	if (!g_file_test("/sys/bus/event_source/devices/uprobe", G_FILE_TEST_EXISTS))
		return fail(error, "attach --mutexes, and --tasks on fibers, need a kernel with "
				   "CONFIG_UPROBE_EVENTS; `pinsnoop run' does without");
	return has_capability(CAP_SYS_ADMIN) ||
	       fail(error, "attach --mutexes, and --tasks on fibers, need sudo or CAP_SYS_ADMIN; "
			   "`pinsnoop run' does without");
}

/* With no mark, as a version does not tell what a kernel can do. */
static void print_kernel(struct page *page)
{
	struct utsname system;

	uname(&system);
	text_pad(page, TOPIC_COLUMN);
	text_print(page, STYLE_BOLD, "kernel");
	text_wrap(page, FINDING_COLUMN, STYLE_PLAIN, "Linux %s on %s", system.release,
		  system.machine);
}

static const char every_pin[] = "Ready: the probes will see every pin.";

/* Returns the conclusion. */
static const char *examine_machine(struct page *page)
{
	print_kernel(page);

	bool probes = examine(page, "BTF", check_btf, "the kernel describes its types");

	probes &= examine(page, "lockdown", check_lockdown, "does not forbid the probes");
	probes &= examine(page, "BPF rights", check_probe_rights, "CAP_BPF and CAP_PERFMON");
	probes = probes && examine(page, "probes", check_probes_load, "load and attach");

	bool ticks = probes && examine(page, "CPU pins", check_ticks_start, "their timers start");

	examine(page, "processes", check_reach, "any can be read");
	examine(page, "deleted files", check_deleted_files, "still give their names");
	examine(page, "uprobes", check_uprobes, "for attach --mutexes, and --tasks on fibers");
	if (!probes)
		return "pinsnoop will sample through /proc, which misses pins under about 10 ms.";
	return ticks ? every_pin : "Ready, but the probes will miss pins of reason CPU.";
}

struct examination {
	struct sink sink;
	struct page *page;
	bool limited; /* the process has a scope */
};

static void print_process(struct sink *sink, const struct event *event)
{
	struct examination *examination = container_of(sink, struct examination, sink);
	struct page *page = examination->page;

	if (event->type != EVENT_PROCESS)
		return;

	const struct process_event *about = &event->process;
	const struct process process = { .about = *about, .peak_carriers = about->carriers };
	g_autofree char *name = describe_process(&process);

	print_finding(page, "process", about->runtime, name);
	if (about->build)
		text_wrap(page, FINDING_COLUMN, STYLE_PLAIN, "%s", about->build);
	if (about->scope)
		text_wrap(page, FINDING_COLUMN, STYLE_WARNING, "%s", about->scope);
	examination->limited = about->scope;
}

static bool examine_process(struct examination *examination, int pid, GError **error)
{
	const struct recorder_options options = { .capture.threshold_ns = SECOND };
	auto_ptr(catalog) catalog = catalog_create(NULL, 0);
	auto_ptr(recorder) recorder = recorder_create(&options, catalog, &examination->sink, error);

	return recorder && recorder_attach(recorder, pid, error);
}

static int doctor_main(int argc, char **argv, GError **error)
{
	const struct argp argp = { .parser = parse_argument, .args_doc = "[PID]", .doc = doc };
	struct page page = page_on(stdout);
	struct examination examination = { .sink.emit = print_process, .page = &page };
	int pid = 0;

	argp_parse(&argp, argc, argv, 0, NULL, &pid);

	const char *conclusion = examine_machine(&page);

	fflush(stdout);
	if (pid && !examine_process(&examination, pid, error))
		return STATUS_FAILED;
	text_end_line(&page);
	if (examination.limited && conclusion == every_pin)
		conclusion =
			"Ready: the probes work, within the limits given above for this process.";
	text_wrap(&page, 0, STYLE_BOLD, "%s", conclusion);
	return STATUS_DONE;
}

const struct command doctor_command = { "doctor", "Check the kernel, your rights and a process",
					doctor_main };
