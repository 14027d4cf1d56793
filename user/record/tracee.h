/* One program in one process, from when it is first seen to its exec or exit. */
#pragma once

#include "base/throttle.h"
#include "record/context.h"

struct tracee {
	struct record_context *context;
	int pid;
	struct target *target;
	struct runtime_context adapter;

	enum detection detection;
	struct runtime *runtime; /* NULL unless the detection is DETECTION_FOUND */
	GError *refusal;
	struct inspector_config configured;
	uint64_t first_seen_ns, age_ns;
	bool introduced; /* its EVENT_PROCESS is out */
	bool code_changed;
	struct throttle detecting, remapping;

	struct pins *pins;
	struct carriers *carriers;
	struct graph *graph;
};

/* Takes over @target. @age_ns is how long the program has already run. */
struct tracee *tracee_create(struct record_context *context, struct target *target,
			     uint64_t age_ns);
void tracee_destroy(struct tracee *tracee);

/* Reads the mappings again, and looks for a runtime, or for a better one than it has. */
void tracee_detect(struct tracee *tracee);

/* Makes sure that the mappings are fit to explain a sample with. */
void tracee_prepare(struct tracee *tracee);

/* Emits its EVENT_PROCESS if that is not out yet. */
void tracee_introduce(struct tracee *tracee);

/* The periodic work. Returns how long it can wait for the next call. */
uint64_t tracee_step(struct tracee *tracee);

/* Emits the last of its events. @exited is false at an exec, and when tracing ends first. */
void tracee_finish(struct tracee *tracee, bool exited);
