/*
 * The inspector for unmodified native programs: plain threads, event loops and Tokio. It rules out
 * the sleeps that cannot be pins, and saves the stack of the rest for the adapter to classify.
 */
#pragma once

#include "futex.h"
#include "tagged.h"
#include "tokio.h"

#define THREAD_NAME_SIZE 16
#define LOOP_IDLE_SYSCALLS 3
#define MAX_THREAD_STACK (1ULL << 30)
#define EXECUTABLE_TLS_BYTES                                                                       \
	2048ULL /* next to the thread pointer, on a side that depends on the CPU */

enum threads_mode {
	THREADS_PLAIN,
	THREADS_LOOP,
	THREADS_TOKIO,
};

struct loop_layout {
	__u32 inner_tid; /* of the only carrier; 0: any thread whose name begins with the prefix */
	__u32 prefix_size;
	char prefix[THREAD_NAME_SIZE];
	__u32 idle_syscall_count;
	__s32 idle_syscalls[LOOP_IDLE_SYSCALLS];
};

struct threads_layout {
	struct tagged_layout tagged; /* of the tag library if it was preloaded, and of the locks */
	__u32 mode;		     /* enum threads_mode */
	struct loop_layout loop;
	struct tokio_layout tokio;
};

struct threads_details {
	struct tagged_locks locks;
};

/* A preloaded tag library announces itself, so that a program's first lock is seen. */
shared_inline bool threads_announced(__u64 magic, __u64 address, struct threads_layout *out)
{
	out->mode = THREADS_PLAIN;
	return tagged_library_announced(magic, address, &out->tagged);
}

shared_inline bool loop_may_have(const struct loop_layout *layout, const struct position *position)
{
	for (__u32 i = 0; i < LOOP_IDLE_SYSCALLS && i < layout->idle_syscall_count; i++) {
		if (position->syscall == layout->idle_syscalls[i])
			return false;
	}
	if (layout->inner_tid)
		return position->inner_tid == layout->inner_tid;
	for (__u32 i = 0; i < THREAD_NAME_SIZE && i < layout->prefix_size; i++) {
		if (position->name[i] != layout->prefix[i])
			return false;
	}
	return true;
}

/* Nothing here counts how often a task was mounted, so there is no mount key and no CPU pin. */
shared_inline void threads_observe(const struct threads_layout *layout,
				   const struct position *position, struct observation *observation)
{
	bool held;

	if (position->syscall == SYSCALL_RUNNING)
		return;
	if (layout->mode == THREADS_TOKIO)
		held = tokio_may_poll(&layout->tokio, position, observation);
	else if (layout->mode == THREADS_LOOP)
		held = loop_may_have(&layout->loop, position);
	else
		held = (layout->tagged.musl ? may_wait_for_musl_lock(position)
					    : may_wait_for_lock(position)) ||
		       position->probed_lock_count || tagged_holds_lock(&layout->tagged, position);
	if (held)
		observation->occupancy = OCCUPANCY_HELD;
}

shared_inline void threads_save_stack(struct sample_buffer *buffer)
{
	const struct position *position = &buffer->sample.position;
	/* libc keeps a thread's own data just above its stack. The main stack ends by itself. */
	__u64 size = position->tls - position->sp;

	if (position->sp)
		copy_segment(buffer, position->sp,
			     size < MAX_THREAD_STACK ? size : SAMPLE_DATA_SIZE);
}

shared_inline void threads_save(const struct threads_layout *layout, struct sample_buffer *buffer)
{
	struct threads_details *details = (struct threads_details *)buffer->sample.details;

	tagged_read_locks(&layout->tagged, &buffer->sample.position, &details->locks);
	tagged_save_locks(buffer, &details->locks);
	threads_save_stack(buffer);
}

/* With no layout yet: what lets threads_observe() and the adapter decide later, from the copy. */
shared_inline void threads_save_pending(struct sample_buffer *buffer)
{
	__u64 tls = buffer->sample.position.tls, in_page = tls % SAMPLE_PAGE_SIZE;

	if (tls && !copy_segment(buffer, tls - EXECUTABLE_TLS_BYTES, 2 * EXECUTABLE_TLS_BYTES))
		copy_segment(buffer, tls - in_page, in_page + EXECUTABLE_TLS_BYTES);
	threads_save_stack(buffer);
}
