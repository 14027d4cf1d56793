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
		*layout_ret = (struct tagged_layout){ anchor.tls_offset, note.address + distance,
						      anchor.musl };
		*anchor_ret = anchor;
		found = true;
		if (anchor.adopted)
			break;
	}
	return found;
}

static bool lists_mutex(const struct pinsnoop_record *record, uint64_t address)
{
	for (unsigned i = 0; i < MIN(record->status.lock_count, PINSNOOP_MAX_LOCKS); i++) {
		if (record->locks[i].address == address &&
		    record->locks[i].kind == PINSNOOP_LOCK_MUTEX)
			return true;
	}
	return false;
}

/*
 * A thread in a condition wait still lists its mutex, so two that list one leave its owner unknown.
 * A waiter that passed no wrapper is taking it back after such a wait, and does not count.
 */
int tagged_find_holder(const struct target *target, struct native *native,
		       const struct tagged_layout *layout, const struct position *waiter,
		       uint64_t address)
{
	g_autoptr(GHashTable) pointers = NULL;
	struct pinsnoop_record record;
	GHashTableIter iter;
	void *tid, *pointer;
	int holder = 0;

	if (!layout->tls_offset || !waiter->tls)
		return 0;
	pointers = native_musl_thread_pointers(native, waiter);
	for (g_hash_table_iter_init(&iter, pointers);
	     g_hash_table_iter_next(&iter, &tid, &pointer);) {
		if (!target_value(target, GPOINTER_TO_SIZE(pointer) + layout->tls_offset,
				  &record) ||
		    record.status.unlisted_locks)
			return 0;
		if (!lists_mutex(&record, address) ||
		    (GPOINTER_TO_UINT(tid) == waiter->inner_tid && record.status.wanted != address))
			continue;
		if (holder)
			return 0;
		holder = GPOINTER_TO_INT(tid);
	}
	return holder;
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
