/*
 * A program can pin in its first milliseconds, while we still read its debug info or wait for a
 * CPU. So the probes send every long sleep until its runtime is known. One that the runtime's
 * inspector can judge from the copy is treated like any other. One that cannot be judged, and
 * may have been a pin, is lost.
 */
#include "record/early.h"

#include "record/carriers.h"
#include "record/operation.h"

static void emit_loss(const struct tracee *tracee)
{
	struct record_context *context = tracee->program.context;
	g_autofree char *text = g_strdup_printf(
		"Process %d and perhaps others blocked before pinsnoop had read their runtime, and "
		"what may have been a pin counts as lost; give pinsnoop more CPU time, as with nice.",
		tracee->program.pid);

	context_emit(context, .type = EVENT_LOSS, .loss.pins = 1);
	if (!context->noted_early)
		context_emit(context, .type = EVENT_NOTE, .note.text = text);
	context->noted_early = true;
}

/* Nothing is known of the program. A build runs thousands that only sleep on their main thread. */
static bool may_be_pin_of_unread(const struct tracee *tracee, const struct sample *sample)
{
	struct pin pin = { 0 };

	if (sample->tid != sample->pid)
		return true;
	describe_operation(sample, &pin);
	return tracee->selected &&
	       (pin.operation == OPERATION_NANOSLEEP || pin.operation == OPERATION_SOCKET);
}

static void judge(struct tracee *tracee, const struct sample *sample)
{
	const struct runtime *runtime = tracee->program.runtime;
	const struct observation observation = capture_observe_copy(sample, &runtime->inspector);

	if (observation.carrier)
		carriers_add(tracee->carriers, (int)sample->tid);
	if (observation.occupancy != OCCUPANCY_HELD)
		return;
	if (sample->flags & SAMPLE_SHED) {
		if (runtime->description.has_tasks)
			emit_loss(tracee);
		return;
	}

	g_autofree struct sample *copy = g_memdup2(sample, sizeof(*sample) + sample->data_size);

	copy->task_id = observation.task_id;
	carriers_add_held(tracee->carriers, (int)sample->tid, sample->duration_ns);
	tracee_sample(tracee, copy);
}

void early_sample(struct tracee *tracee, const struct sample *sample)
{
	const struct runtime *runtime = tracee->program.runtime;

	if (tracee->lost || tracee->state == TRACEE_REFUSED)
		return;
	if (!tracee_is_open(tracee) || tracee->ended_unread) {
		if (may_be_pin_of_unread(tracee, sample))
			emit_loss(tracee);
		return;
	}
	/* In both cases no task can have run yet. */
	if (!runtime || inspector_is_announced(runtime->inspector.kind))
		return;
	if (inspector_accepts(runtime->inspector.kind, INSPECTOR_PENDING))
		judge(tracee, sample);
	else if (carriers_has(tracee->carriers, (int)sample->tid))
		emit_loss(tracee);
}
