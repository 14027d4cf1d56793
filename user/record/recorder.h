/* The recorder drives a capture source and the adapters, and turns what they see into events. */
#pragma once

#include "runtimes/runtime.h"

enum source_choice {
	SOURCE_BEST, /* the probes if they are allowed, else the sampler */
	SOURCE_PROBES,
	SOURCE_SAMPLER,
};

struct recorder_options {
	uint64_t threshold_ns;
	uint64_t cpu_threshold_ns; /* 0: no CPU pins */
	enum source_choice source;
	bool follow_children; /* the process is then our own fork, and counts from its exec */
	unsigned lock_probe_percent; /* of a CPU, that the uprobes of --mutexes may cost */
	struct runtime_options runtime;
	const char *command; /* pinsnoop's own command line, for the trace */
};

struct recorder;

/* @options, @catalog and @sink must outlive the recorder. */
struct recorder *recorder_create(const struct recorder_options *options, struct catalog *catalog,
				 struct sink *sink, GError **error);
void recorder_destroy(struct recorder *recorder);
DEFINE_AUTO(recorder)

/* Begins the session. Once this returns, nothing that @pid does can be missed. */
bool recorder_attach(struct recorder *recorder, int pid, GError **error);

/* Waits a few milliseconds at most, and emits what happened. False once the process has ended. */
bool recorder_step(struct recorder *recorder);

/* Emits every carrier as it is now, with whom it waits for. It ends the session, as below. */
void recorder_snapshot(struct recorder *recorder);

/* Emits the pins that are still in progress, the last totals and EVENT_END. */
void recorder_finish(struct recorder *recorder);
