#pragma once

#include "../sample.h"

/* From the command line. 0 leaves the choice to the scenario. */
struct settings {
	unsigned int carriers, rate, depth, fibers;
	uint64_t duration, pin_time;
};

#define OR_DEFAULT(setting, fallback) ((setting) ? (setting) : (fallback))

typedef void scenario_fn(const struct settings *settings);

scenario_fn lab_pin, lab_cpu, lab_storm, lab_hang, lab_deadlock, lab_sleepers;
scenario_fn lab_threads_wide, lab_threads_gated;
scenario_fn lab_fibers_wide, lab_fibers_gated, lab_fibers_budget;

static inline double in_ms(uint64_t time)
{
	return (double)time / PINSNOOP_MS(1);
}
