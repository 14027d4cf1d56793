#pragma once

#include "capture/capture.h"
#include "runtimes/runtime.h"

struct recorder_options {
	struct capture_options capture;
	struct runtime_options runtime;
	unsigned lock_probe_percent; /* of a CPU, that the uprobes of --mutexes may cost */
	const char *command;	     /* pinsnoop's own command line, for the trace */
};
