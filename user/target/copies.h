/* Reading the memory that was copied into a sample. */
#pragma once

#include "base/base.h"
#include "bpf/sample.h"

static inline const uint8_t *sample_data(const struct sample *sample)
{
	return (const uint8_t *)(sample + 1);
}

/* The copy of the bytes from @address to the end of their segment, or NULL if there is none. */
const void *sample_view(const struct sample *sample, uint64_t address, size_t *size_ret);

/* All or nothing: on failure @out is zeroed. */
bool sample_read(const struct sample *sample, uint64_t address, void *out, size_t size);
#define sample_value(sample, address, out) sample_read(sample, address, out, sizeof(*(out)))

static inline bool register_is_known(const struct registers *registers, uint64_t number)
{
	return number < REGISTER_COUNT && (registers->known >> number & 1);
}

static inline bool sample_is_running(const struct sample *sample)
{
	return sample->position.syscall == SYSCALL_RUNNING;
}
