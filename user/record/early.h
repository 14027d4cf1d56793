/* Sleeps that were over before the runtime of their process was known. */
#pragma once

#include "record/tracee.h"

/* Takes a sample marked SAMPLE_EARLY: as a pin, a loss or nothing. @tracee may be unopened. */
void early_sample(struct tracee *tracee, const struct sample *sample);
