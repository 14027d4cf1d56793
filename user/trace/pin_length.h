/* How long a pin is, wherever one is shown, ranked or held against a limit. */
#pragma once

#include "trace/event.h"

/* With what is known of its time before tracing. Only its duration_ns lies within the trace. */
static inline uint64_t pin_length_ns(const struct pin *pin)
{
	return pin->duration_ns + pin->earlier_ns;
}
