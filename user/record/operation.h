#pragma once

#include "bpf/sample.h"
#include "trace/event.h"

/* Sets what @pin blocked in: its operation, its syscall and, for a futex, the word and command. */
void describe_operation(const struct sample *sample, struct pin *pin);
