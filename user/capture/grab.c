#include "capture/grab.h"

#include <sys/syscall.h>

#include "bpf/grab/dispatch.h"

#define STACK_TOP_BYTES (64 * 1024)

/* What a grab reads. In the probes that is the current process, so it is no argument of theirs. */
static _Thread_local const struct target *current;

bool grab_read(void *out, __u32 size, __u64 address)
{
	return target_read(current, address, out, size);
}

int grab_copy(struct sample_buffer *buffer, __u64 address, __u64 size)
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

struct sighting capture_look(const struct target *target, const struct grab_config *config,
			     const struct position *position)
{
	struct sighting sighting = { 0 };

	current = target;
	grab_look(config, position, &sighting);
	return sighting;
}

void capture_save(const struct target *target, const struct grab_config *config,
		  struct sample_buffer *buffer)
{
	current = target;
	grab_save(config, buffer);
}

enum verdict capture_save_any(const struct target *target, const struct grab_config *config,
			      struct sample_buffer *buffer)
{
	static const struct grab_config no_grab = { .kind = GRAB_NONE };
	struct sample *sample = &buffer->sample;
	struct sighting sighting = capture_look(target, config, &sample->position);

	sample->task_id = sighting.task_id;
	capture_save(target, sighting.verdict == VERDICT_HELD ? config : &no_grab, buffer);
	grab_copy(buffer, sample->position.sp, STACK_TOP_BYTES);
	return sighting.verdict;
}

enum thread_state verdict_state(enum verdict verdict)
{
	static const enum thread_state states[] = {
		[VERDICT_IDLE] = THREAD_IDLE,
		[VERDICT_PAUSED] = THREAD_PAUSED,
		[VERDICT_HELD] = THREAD_HELD,
		[VERDICT_UNREADABLE] = THREAD_UNKNOWN,
	};

	return states[verdict];
}
