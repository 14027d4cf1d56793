/* The inspectors, run from user space on a thread that the probes did not see fall asleep. */
#pragma once

#include "capture/capture.h"

struct observation capture_observe(const struct target *target,
				   const struct inspector_config *config,
				   const struct position *position);

/* The sample in @buffer must have its position and registers. */
void capture_save(const struct target *target, const struct inspector_config *config,
		  struct sample_buffer *buffer);

/* Observes, saves if a task holds the thread, and adds the top of the stack in any case. */
enum occupancy capture_save_any(const struct target *target, const struct inspector_config *config,
				struct sample_buffer *buffer);

static inline enum thread_state occupancy_state(enum occupancy occupancy)
{
	static const enum thread_state states[] = {
		[OCCUPANCY_IDLE] = THREAD_IDLE,
		[OCCUPANCY_PAUSED] = THREAD_PAUSED,
		[OCCUPANCY_HELD] = THREAD_HELD,
		[OCCUPANCY_UNREADABLE] = THREAD_UNKNOWN,
	};

	return states[occupancy];
}
