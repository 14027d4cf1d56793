/* From a sample to a pin: who, why, where, and waiting for what. */
#pragma once

#include "runtimes/hotspot/tasks/waits.h"
#include "runtimes/runtime.h"

enum explanation explain_sample(struct heap *heap, struct walker *walker, struct waits *waits,
				const struct sample *sample, struct pin *pin);
