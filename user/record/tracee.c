#include "record/tracee.h"

#include <string.h>

#include "native/native.h"
#include "record/carriers.h"
#include "record/graph.h"
#include "record/pins.h"

#define STEP_NS (10 * MILLISECOND)
#define STARTING_STEP_NS (2 * MILLISECOND)
#define UPKEEP_PERCENT 5

struct tracee *tracee_create(struct record_context *context, struct target *target, uint64_t age_ns)
{
	struct tracee *tracee = g_new0(struct tracee, 1);

	tracee->context = context;
	tracee->pid = target_pid(target);
	tracee->target = target;
	tracee->first_seen_ns = monotonic_ns();
	tracee->age_ns = age_ns;
	tracee->adapter = (struct runtime_context){
		.target = target,
		.native = native_create(context->native_cache, target),
		.catalog = context->catalog,
		.options = &context->options->runtime,
		.sink = context->sink,
		.epoch_ns = context->epoch_ns,
	};
	tracee->pins = pins_create(tracee);
	tracee->carriers = carriers_create(tracee);
	tracee->graph = graph_create(tracee);
	native_sync(tracee->adapter.native);
	return tracee;
}

static void drop_runtime(struct tracee *tracee)
{
	if (tracee->runtime)
		tracee->runtime->ops->destroy(tracee->runtime);
	tracee->runtime = NULL;
}

void tracee_destroy(struct tracee *tracee)
{
	if (!tracee)
		return;
	graph_destroy(tracee->graph);
	carriers_destroy(tracee->carriers);
	pins_destroy(tracee->pins);
	drop_runtime(tracee);
	native_destroy(tracee->adapter.native);
	target_destroy(tracee->target);
	g_clear_error(&tracee->refusal);
	g_free(tracee);
}

void tracee_introduce(struct tracee *tracee)
{
	struct process_event about = { 0 };

	if (tracee->introduced)
		return;
	if (tracee->runtime)
		about = tracee->runtime->description;
	else
		about.scope = tracee->refusal ? tracee->refusal->message
					      : "its runtime had not finished starting";
	about.pid = tracee->pid;
	about.name = target_name(tracee->target);
	about.command = target_command(tracee->target);
	about.carriers = carriers_count(tracee->carriers);
	about.age_ns = tracee->age_ns;
	context_emit(tracee->context, .type = EVENT_PROCESS, .process = about);
	tracee->introduced = true;
}

static void configure(struct tracee *tracee)
{
	struct capture *capture = tracee->context->capture;

	tracee->configured =
		tracee->runtime ? tracee->runtime->inspector : (struct inspector_config){ 0 };
	capture->ops->configure(capture, tracee->target, &tracee->configured);
}

static void remap(struct tracee *tracee)
{
	throttle_due(&tracee->remapping);
	target_refresh_mappings(tracee->target);
	native_sync(tracee->adapter.native);
	throttle_done(&tracee->remapping, 250 * MILLISECOND, 1);
}

static void poll_runtime(struct tracee *tracee, bool last)
{
	struct runtime *runtime = tracee->runtime;

	if (runtime && runtime->ops->poll)
		runtime->ops->poll(runtime, context_now(tracee->context), last);
}

static bool has_tasks(const struct tracee *tracee)
{
	return tracee->runtime && tracee->runtime->description.has_tasks;
}

void tracee_detect(struct tracee *tracee)
{
	struct runtime *found = NULL;

	if (tracee->refusal)
		return;
	throttle_due(&tracee->detecting);
	if (tracee->code_changed)
		remap(tracee);
	tracee->code_changed = false;

	enum detection detection =
		runtime_detect(&tracee->adapter, tracee->runtime, &found, &tracee->refusal);
	uint64_t known_ns = monotonic_ns() - tracee->first_seen_ns;

	if (detection != DETECTION_ABSENT || !tracee->runtime) {
		pins_finish(tracee->pins, true);
		drop_runtime(tracee);
		tracee->runtime = found;
		tracee->detection = detection;
		tracee->introduced = false;
	}
	if (!found)
		poll_runtime(tracee, false); /* which can update its layout */
	configure(tracee);
	if (found)
		carriers_reset(tracee->carriers);
	/* A build tool starts hundreds of plain programs: they are left out until they pin. */
	if (has_tasks(tracee))
		tracee_introduce(tracee);
	/* Most runtimes appear early in a program's life, so the search slows down with age. */
	throttle_done(&tracee->detecting, CLAMP(known_ns / 20, STARTING_STEP_NS, SECOND),
		      detection == DETECTION_PENDING ? 50 : UPKEEP_PERCENT);
}

/* One library can replace another of its size with no notice, hence the refresh at intervals. */
void tracee_prepare(struct tracee *tracee)
{
	if (tracee->code_changed)
		tracee_detect(tracee);
	else if (throttle_due(&tracee->remapping))
		remap(tracee);
}

uint64_t tracee_step(struct tracee *tracee)
{
	if (!has_tasks(tracee) && throttle_due(&tracee->detecting))
		tracee_detect(tracee);
	if (tracee->refusal)
		tracee_introduce(tracee);
	if (!tracee->runtime)
		return tracee->detection == DETECTION_PENDING ? STARTING_STEP_NS : STEP_NS;
	poll_runtime(tracee, false);
	if (memcmp(&tracee->configured, &tracee->runtime->inspector, sizeof(tracee->configured)) !=
	    0)
		configure(tracee);
	carriers_step(tracee->carriers);
	if (!tracee->adapter.options->snapshot)
		graph_step(tracee->graph);
	return STEP_NS;
}

void tracee_finish(struct tracee *tracee, bool exited)
{
	poll_runtime(tracee, true);
	pins_finish(tracee->pins, !exited);
	carriers_flush(tracee->carriers);
	if (exited && tracee->introduced)
		context_emit(tracee->context, .type = EVENT_EXIT, .exited_pid = tracee->pid);
}
