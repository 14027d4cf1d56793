/* What a futex wait says of pthread locks, whichever runtime the thread belongs to. */
#pragma once

#include <linux/futex.h>

#include "../glibc.h"
#include "../musl.h"
#include "inspector.h"

#ifndef __bpf__
#include <sys/syscall.h>
#endif

/* Enough on either side of a futex word to take in the pthread mutex or rwlock around it. */
#define FUTEX_BYTES_BEFORE 16
#define FUTEX_BYTES 64

/* Goes by the value waited for, so that conditions, semaphores and joins cost no copy. */
shared_inline bool may_wait_for_lock(const struct position *position)
{
	__u32 command = position->args[1] & FUTEX_CMD_MASK, expected = position->args[2], flags;

	if (position->syscall != SYS_futex)
		return false;
	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2)
		return true;
	if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET)
		return false;
	if (expected == GLIBC_MUTEX_CONTENDED || expected == GLIBC_RWLOCK_CONTENDED)
		return true;
	if (expected & FUTEX_WAITERS)
		return expected & FUTEX_TID_MASK && (expected & FUTEX_TID_MASK) <= GLIBC_MAX_TID;
	return expected & GLIBC_RWLOCK_READERS_WAIT &&
	       user_field(&flags, position->args[0], glibc_rwlock, flags) &&
	       flags == GLIBC_RWLOCK_PREFERS_WRITERS;
}

/* Each of musl's locks sets the top bit of its word to wait. So can a semaphore. */
shared_inline bool may_wait_for_musl_lock(const struct position *position)
{
	__u32 command = position->args[1] & FUTEX_CMD_MASK, expected = position->args[2];

	return position->syscall == SYS_futex &&
	       (command == FUTEX_LOCK_PI ||
		(command == FUTEX_WAIT && expected > (__u32)FUTEX_WAITERS));
}

/* A condition that processes share is waited for with any value. */
shared_inline bool may_wait_for_musl_condition(const struct position *position)
{
	return position->syscall == SYS_futex && !may_wait_for_musl_lock(position) &&
	       ((__u32)position->args[2] == MUSL_CONDITION_WAIT ||
		!(position->args[1] & FUTEX_PRIVATE_FLAG));
}

/* The tid that a mutex of musl's records, or 0. */
shared_inline __u32 musl_mutex_owner(__u32 type, __u32 lock)
{
	__u32 tid = lock & FUTEX_TID_MASK;

	return type & MUSL_MUTEX_OWNED && tid <= GLIBC_MAX_TID ? tid : 0;
}

shared_inline void save_awaited_lock(struct sample_buffer *buffer)
{
	__u64 word = buffer->sample.position.args[0];

	/* A small lock can end its mapping or begin one, so the copy may start beside the word. */
	if (may_wait_for_lock(&buffer->sample.position) &&
	    !copy_segment(buffer, word - FUTEX_BYTES_BEFORE, FUTEX_BYTES))
		copy_segment(buffer, word & ~7ULL, FUTEX_BYTES - FUTEX_BYTES_BEFORE);
}
