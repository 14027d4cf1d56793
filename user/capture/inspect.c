#include "capture/inspect.h"

#include <sys/syscall.h>

#include "bpf/inspectors/dispatch.h"
#include "target/copies.h"

#define STACK_TOP_BYTES (64 * 1024)

/* What an inspector reads. In the probes that is the current process, so it is no argument of
 * theirs. */
static _Thread_local const struct target *current;
static _Thread_local const struct sample *current_copy; /* if set, read in its place */

bool user_read(void *out, __u32 size, __u64 address)
{
	return current_copy ? sample_read(current_copy, address, out, size)
			    : target_read(current, address, out, size);
}

int copy_segment(struct sample_buffer *buffer, __u64 address, __u64 size)
{
	struct sample *sample = &buffer->sample;
	uint32_t start = sample->data_size;

	if (sample->segment_count >= SAMPLE_SEGMENTS)
		return 0;

	uint32_t done = target_read_some(current, address, buffer->data + start,
					 MIN(size, SAMPLE_DATA_SIZE - start));

	if (done)
		sample->segments[sample->segment_count++] =
			(struct segment){ address, start, done };
	sample->data_size = (start + done + 7) & ~7U;
	return (int)done;
}

struct observation capture_observe(const struct target *target,
				   const struct inspector_config *config,
				   const struct position *position)
{
	struct observation observation = { 0 };

	current = target;
	inspector_observe(config, position, &observation);
	return observation;
}

struct observation capture_observe_copy(const struct sample *sample,
					const struct inspector_config *config)
{
	struct observation observation = { 0 };

	current_copy = sample;
	inspector_observe(config, &sample->position, &observation);
	current_copy = NULL;
	return observation;
}

void capture_save(const struct target *target, const struct inspector_config *config,
		  struct sample_buffer *buffer)
{
	current = target;
	inspector_save(config, buffer);
}

enum occupancy capture_save_any(const struct target *target, const struct inspector_config *config,
				struct sample_buffer *buffer)
{
	static const struct inspector_config no_inspector = { .kind = INSPECTOR_NONE };
	struct sample *sample = &buffer->sample;
	struct observation observation = capture_observe(target, config, &sample->position);

	sample->task_id = observation.task_id;
	capture_save(target, observation.occupancy == OCCUPANCY_HELD ? config : &no_inspector,
		     buffer);
	copy_segment(buffer, sample->position.sp, STACK_TOP_BYTES);
	return observation.occupancy;
}
