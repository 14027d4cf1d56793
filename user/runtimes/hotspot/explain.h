/* From a sample to a pin: who, why, where, and waiting for what. */
#pragma once

#include "runtimes/hotspot/vm.h"

enum explanation explain_sample(struct vm *vm, const struct sample *sample, struct pin *pin);
