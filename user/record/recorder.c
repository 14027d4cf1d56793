#include "record/recorder.h"

#include <sys/resource.h>
#include <sys/utsname.h>

#include "native/native.h"
#include "record/carriers.h"
#include "record/graph.h"
#include "record/lock_probes.h"
#include "record/pins.h"

#define LONGEST_STEP_NS (10 * MILLISECOND)
#define TOTALS_INTERVAL_NS SECOND
#define RUNTIME_START_NS (5 * SECOND)

struct recorder {
	struct record_context context;
	struct capture_options capture_options;
	struct capture_listener listener;
	struct sink gate, *sink;
	bool has_begun;
	GError *no_probes; /* why the sampler stands in */
	GHashTable *tracees;
	int first_pid;
	bool first_is_ours; /* it is still our own fork, waiting to exec */
	bool first_exited;
	struct lock_probes *lock_probes;
	struct capture_losses emitted_losses;
	uint64_t totals_due_ns, timeout_ns;
};

static struct recorder *recorder_of(struct capture_listener *listener)
{
	return container_of(listener, struct recorder, listener);
}

static struct tracee *find_tracee(const struct recorder *recorder, int pid)
{
	return g_hash_table_lookup(recorder->tracees, GINT_TO_POINTER(pid));
}

static struct tracee *add_tracee(struct recorder *recorder, struct target *target, uint64_t age_ns)
{
	struct tracee *tracee = tracee_create(&recorder->context, target, age_ns);

	g_hash_table_insert(recorder->tracees, GINT_TO_POINTER(tracee->pid), tracee);
	return tracee;
}

/* NULL for a process that was gone before we could open it. */
static struct tracee *meet_tracee(struct recorder *recorder, int pid)
{
	struct tracee *tracee = find_tracee(recorder, pid);

	if (tracee || (pid == recorder->first_pid && recorder->first_is_ours))
		return tracee;

	struct target *target = target_open(pid, NULL);
	g_autoptr(GError) error = NULL;

	if (!target)
		return NULL;
	tracee = add_tracee(recorder, target, 0);
	if (!target_check_access(target, &error) && error->code == FAILURE_DENIED)
		tracee->refusal = g_steal_pointer(&error);
	tracee_detect(tracee);
	return tracee;
}

static void retire(struct recorder *recorder, struct tracee *tracee, bool exited)
{
	if (tracee->pid == recorder->first_pid)
		g_clear_pointer(&recorder->lock_probes, lock_probes_destroy);
	if (tracee->refusal || (exited && tracee->pid == recorder->first_pid))
		tracee_introduce(tracee);
	tracee_finish(tracee, exited);
	g_hash_table_remove(recorder->tracees, GINT_TO_POINTER(tracee->pid));
}

static void on_change(struct capture_listener *listener, int pid, enum change change)
{
	struct recorder *recorder = recorder_of(listener);
	struct tracee *tracee = find_tracee(recorder, pid);
	bool first = pid == recorder->first_pid;

	if (change == CHANGE_EXEC || change == CHANGE_EXIT) {
		if (tracee)
			retire(recorder, tracee, change == CHANGE_EXIT);
		recorder->first_is_ours &= !first;
		recorder->first_exited |= first && change == CHANGE_EXIT;
		if (first && change == CHANGE_EXEC)
			meet_tracee(recorder, pid);
	} else if (tracee) {
		tracee->code_changed = true;
		tracee_detect(tracee);
	} else {
		meet_tracee(recorder, pid);
	}
}

static void on_sample(struct capture_listener *listener, const struct sample *sample)
{
	struct recorder *recorder = recorder_of(listener);
	struct tracee *tracee = meet_tracee(recorder, (int)sample->pid);

	if (tracee)
		pins_sample(tracee->pins, sample);
	else if (sample->flags & SAMPLE_ENDED)
		context_emit(&recorder->context, .type = EVENT_LOSS, .loss.pins = 1);
}

static enum want on_progress(struct capture_listener *listener, const struct progress *progress)
{
	struct tracee *tracee = find_tracee(recorder_of(listener), progress->pid);

	return tracee ? pins_progress(tracee->pins, progress) : WANT_NOTHING;
}

static void on_scanned(struct capture_listener *listener)
{
	struct recorder *recorder = recorder_of(listener);
	GHashTableIter iter;

	table_for_each(struct tracee, tracee, &iter, recorder->tracees)
		pins_scanned(tracee->pins);
	recorder->context.scan++;
}

static void on_totals(struct capture_listener *listener, const struct thread_totals *totals)
{
	struct tracee *tracee = find_tracee(recorder_of(listener), totals->pid);

	if (!tracee)
		return;
	carriers_take_totals(tracee->carriers, totals);
	if (totals->exited)
		pins_thread_exited(tracee->pins, totals->tid);
}

static void begin_session(struct recorder *recorder)
{
	struct record_context *context = &recorder->context;
	const struct recorder_options *options = context->options;
	const struct capture *capture = context->capture;
	struct utsname system;

	uname(&system);

	g_autofree char *kernel =
		g_strjoin(" ", system.sysname, system.release, system.machine, NULL);
	const struct session_event session = {
		.wall_ns = g_get_real_time() * MICROSECOND - context_now(context),
		.version = PINSNOOP_VERSION,
		.host = catalog_string(context->catalog, system.nodename),
		.kernel = kernel,
		.command = catalog_string(context->catalog, options->command),
		.threshold_ns = options->threshold_ns,
		.cpu_threshold_ns = options->cpu_threshold_ns,
		.sampling_ns = capture->sampling_ns,
		.tasks = options->runtime.tasks,
		.mutexes = options->runtime.mutexes,
	};
	g_autofree char *sampling =
		!recorder->no_probes
			? NULL
			: g_strdup_printf("Sampling through /proc instead of using the probes: %s.",
					  recorder->no_probes->message);

	sink_emit(recorder->sink, &(struct event){ .type = EVENT_SESSION, .session = session });
	if (sampling || capture->limitation)
		context_emit(context, .type = EVENT_NOTE,
			     .note.text = sampling ?: capture->limitation);
}

/* The session begins with its first event, so that a start that fails leaves an empty trace. */
static void pass_gate(struct sink *gate, const struct event *event)
{
	struct recorder *recorder = container_of(gate, struct recorder, gate);

	if (!recorder->has_begun) {
		recorder->has_begun = true;
		begin_session(recorder);
	}
	sink_emit(recorder->sink, event);
}

static void destroy_tracee(void *tracee)
{
	tracee_destroy(tracee);
}

/* We keep descriptors for each process, for each of its files, and with the sampler each thread. */
static void allow_many_files(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

struct recorder *recorder_create(const struct recorder_options *options, struct catalog *catalog,
				 struct sink *sink, GError **error)
{
	auto_ptr(recorder) recorder = g_new0(struct recorder, 1);
	struct record_context *context = &recorder->context;

	*context = (struct record_context){ .options = options,
					    .catalog = catalog,
					    .sink = &recorder->gate };
	recorder->gate.emit = pass_gate;
	recorder->sink = sink;
	context->native_cache = native_cache_create(catalog);
	recorder->tracees = g_hash_table_new_full(NULL, NULL, NULL, destroy_tracee);
	recorder->listener = (struct capture_listener){
		on_change, on_sample, on_progress, on_scanned, on_totals,
	};
	recorder->capture_options = (struct capture_options){
		.threshold_ns = options->threshold_ns,
		.cpu_threshold_ns = options->cpu_threshold_ns,
		.follow_children = options->follow_children,
		.probe_locks = options->runtime.mutexes && !options->follow_children,
	};
	allow_many_files();
	if (options->source != SOURCE_SAMPLER)
		context->capture = probes_create(
			&recorder->capture_options, &recorder->listener,
			options->source == SOURCE_BEST ? &recorder->no_probes : error);
	if (!context->capture && options->source != SOURCE_PROBES)
		context->capture = sampler_create(&recorder->capture_options, &recorder->listener);
	return context->capture ? g_steal_pointer(&recorder) : NULL;
}

void recorder_destroy(struct recorder *recorder)
{
	if (!recorder)
		return;
	lock_probes_destroy(recorder->lock_probes);
	if (recorder->context.capture)
		recorder->context.capture->ops->destroy(recorder->context.capture);
	g_hash_table_destroy(recorder->tracees);
	native_cache_destroy(recorder->context.native_cache);
	g_clear_error(&recorder->no_probes);
	g_free(recorder);
}

bool recorder_attach(struct recorder *recorder, int pid, GError **error)
{
	struct record_context *context = &recorder->context;
	auto_ptr(target) target = target_open(pid, error);

	context->epoch_ns = monotonic_ns();
	if (!target || !target_check_access(target, error) ||
	    !context->capture->ops->attach(context->capture, target, error))
		return false;
	recorder->first_pid = pid;
	recorder->first_is_ours = context->options->follow_children;
	recorder->totals_due_ns = context->epoch_ns + TOTALS_INTERVAL_NS;
	if (recorder->first_is_ours)
		return true;

	uint64_t age_ns = target_age_ns(target);
	struct tracee *tracee = add_tracee(recorder, g_steal_pointer(&target), age_ns);

	tracee_detect(tracee);
	while (tracee && tracee->detection == DETECTION_PENDING &&
	       context_now(context) < RUNTIME_START_NS && recorder_step(recorder))
		tracee = find_tracee(recorder, pid);
	tracee = find_tracee(recorder, pid);
	if (!tracee)
		return true;
	if (tracee->refusal)
		return fail(error, "%s", tracee->refusal->message);
	tracee_introduce(tracee);
	/* The tag library already lists the locks of a runtime that has tasks. */
	if (recorder->capture_options.probe_locks && tracee->configured.kind == INSPECTOR_THREADS) {
		recorder->lock_probes = lock_probes_create(tracee, error);
		return recorder->lock_probes;
	}
	return true;
}

static void emit_totals(struct recorder *recorder)
{
	struct capture *capture = recorder->context.capture;
	const struct loss_event loss = {
		.pins = capture->losses.pins - recorder->emitted_losses.pins,
		.threads = capture->losses.threads - recorder->emitted_losses.threads,
	};
	GHashTableIter iter;

	capture->ops->read_totals(capture);
	table_for_each(struct tracee, tracee, &iter, recorder->tracees) {
		if (tracee->pid == recorder->first_pid && tracee->runtime)
			tracee_introduce(tracee);
		carriers_flush(tracee->carriers);
	}
	if (loss.pins || loss.threads)
		context_emit(&recorder->context, .type = EVENT_LOSS, .loss = loss);
	recorder->emitted_losses = capture->losses;
}

bool recorder_step(struct recorder *recorder)
{
	struct capture *capture = recorder->context.capture;
	GHashTableIter iter;

	capture->ops->poll(capture, recorder->timeout_ns);
	recorder->timeout_ns = LONGEST_STEP_NS;
	table_for_each(struct tracee, tracee, &iter, recorder->tracees) {
		uint64_t timeout_ns = tracee_step(tracee);

		recorder->timeout_ns = MIN(recorder->timeout_ns, timeout_ns);
	}
	if (recorder->lock_probes)
		lock_probes_step(recorder->lock_probes);
	if (monotonic_ns() >= recorder->totals_due_ns) {
		recorder->totals_due_ns = monotonic_ns() + TOTALS_INTERVAL_NS;
		emit_totals(recorder);
	}
	return !recorder->first_exited;
}

static void end_session(struct recorder *recorder, bool with_snapshot)
{
	struct capture *capture = recorder->context.capture;
	GHashTableIter iter;

	/* The second scan closes what the first one's samples left open. */
	capture->ops->poll(capture, 0);
	capture->ops->poll(capture, 0);
	emit_totals(recorder);
	table_for_each(struct tracee, tracee, &iter, recorder->tracees) {
		if (with_snapshot && tracee->runtime) {
			carriers_read_scheduler(tracee->carriers);
			graph_snapshot(tracee->graph);
		}
		tracee_finish(tracee, false);
	}
	context_emit(&recorder->context, .type = EVENT_END);
}

void recorder_finish(struct recorder *recorder)
{
	end_session(recorder, false);
}

void recorder_snapshot(struct recorder *recorder)
{
	end_session(recorder, true);
}
