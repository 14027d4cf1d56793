#include "target/copies.h"

#include <string.h>

static const void *find_copy(const struct sample *sample, uint64_t address, size_t least,
			     size_t *size_ret)
{
	for (unsigned i = 0; i < MIN(sample->segment_count, SAMPLE_SEGMENTS); i++) {
		const struct segment *segment = &sample->segments[i];
		uint64_t skip = address - segment->address;

		if (skip < segment->size && segment->size - skip >= least &&
		    (uint64_t)segment->offset + segment->size <= sample->data_size) {
			*size_ret = segment->size - skip;
			return sample_data(sample) + segment->offset + skip;
		}
	}
	*size_ret = 0;
	return NULL;
}

const void *sample_view(const struct sample *sample, uint64_t address, size_t *size_ret)
{
	return find_copy(sample, address, 1, size_ret);
}

bool sample_read(const struct sample *sample, uint64_t address, void *out, size_t size)
{
	size_t available;
	const void *copy = find_copy(sample, address, size, &available);

	if (copy)
		memcpy(out, copy, size);
	else
		memset(out, 0, size);
	return copy;
}
