#include "runtimes/tagged/library.h"

#include <string.h>

#define MAX_COPIES 16 /* of the library, in one process */

bool tagged_find_anchor(const struct target *target, struct native *native,
			struct tagged_layout *layout_ret, struct pinsnoop_anchor *anchor_ret)
{
	struct native_note note;
	bool found = false;

	for (unsigned i = 0; i < MAX_COPIES && native_find_note(native, PINSNOOP_NOTE_NAME,
								PINSNOOP_NOTE_TYPE, i, &note);
	     i++) {
		struct pinsnoop_anchor anchor;
		uint64_t distance;

		if (note.size < sizeof(distance))
			continue;
		memcpy(&distance, note.bytes, sizeof(distance));
		if (!target_value(target, note.address + distance, &anchor) ||
		    anchor.magic != PINSNOOP_MAGIC || !anchor.tls_offset ||
		    (found && !anchor.adopted))
			continue;
		*layout_ret = (struct tagged_layout){ anchor.tls_offset, note.address + distance };
		*anchor_ret = anchor;
		found = true;
		if (anchor.adopted)
			break;
	}
	return found;
}

const char *tagged_lock_type(enum pinsnoop_lock_kind kind)
{
	return kind == PINSNOOP_LOCK_MUTEX ? "pthread_mutex_t" : "pthread_rwlock_t";
}

static void add_lock(struct native *native, const struct pinsnoop_lock *lock,
		     struct native_stack *stack)
{
	struct lock_caller callers[PINSNOOP_LOCK_CALLERS];
	unsigned count = MIN(lock->caller_count, PINSNOOP_LOCK_CALLERS);

	for (unsigned i = 0; i < count; i++)
		callers[i] = (struct lock_caller){
			.pc = lock->pc[i],
			.sp = lock->sp + (i ? lock->sp_offset[i - 1] : 0),
		};
	native_add_lock(native, stack, lock->address, tagged_lock_type(lock->kind), callers, count);
}

static void add_lock_without_frame(const char *name, struct native_stack *stack)
{
	if (stack->lock_count < STACK_MAX_LOCKS)
		stack->locks[stack->lock_count++] =
			(struct held_lock){ .name = name, .holder = -1 };
}

void tagged_add_locks(struct native *native, const struct sample *sample,
		      const struct tagged_locks *locks, struct native_stack *stack)
{
	for (unsigned i = 0; i < PINSNOOP_MAX_LOCKS; i++) {
		struct pinsnoop_lock lock;

		if (!(locks->held & 1U << i))
			continue;
		if (sample_value(sample, locks->list + i * sizeof(lock), &lock))
			add_lock(native, &lock, stack);
		else
			add_lock_without_frame(NULL, stack);
	}
	if (locks->unlisted)
		add_lock_without_frame(
			"more locks than the " G_STRINGIFY(PINSNOOP_MAX_LOCKS) " listed", stack);
}
