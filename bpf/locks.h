/*
 * Uprobes that list the pthread locks of a thread, for a process that cannot be restarted with
 * the tag library. There are no return probes, as those crash programs that switch stacks, so a
 * call is listed before it is known to succeed. The adapter settles that from the lock's state.
 */
#pragma once

#include "arch.h"
#include "glibc.h"
#include "tables.h"

#define LOCK_CALL_BYTES __builtin_offsetof(struct probed_lock, state)

/* Beside each entry of threads. User space sizes it. */
ARRAY(lock_lists, struct lock_list, 1, 0);

const volatile bool probe_locks;

static __always_inline struct lock_list *lock_list_of(struct task_struct *task)
{
	const __u16 *entry = probe_locks ? tid_entry(task->pid) : NULL;
	__u32 index = entry ? *entry - 1 : -1;

	return bpf_map_lookup_elem(&lock_lists, &index);
}

static __always_inline void drop_lock(struct lock_list *list, __u32 at)
{
	for (__u32 i = 0; i + 1 < SAMPLE_PROBED_LOCKS; i++) {
		if (i >= at)
			__builtin_memcpy(&list->locks[i], &list->locks[i + 1], LOCK_CALL_BYTES + 4);
	}
	list->count--;
}

/* The latest call on the lock at @address, or SAMPLE_PROBED_LOCKS. */
__noinline int find_lock(const struct lock_list *list, __u64 address)
{
	for (int i = SAMPLE_PROBED_LOCKS - 1; list && i >= 0; i--) {
		if ((__u32)i < list->count && list->locks[i].address == address)
			return i;
	}
	return SAMPLE_PROBED_LOCKS;
}

static __always_inline bool owns_mutex(struct task_struct *task, __u64 address)
{
	const struct thread *thread = thread_of(task);
	__u32 owner = 0;

	bpf_probe_read_user(
		&owner, sizeof(owner),
		(const void *)(address + __builtin_offsetof(struct glibc_mutex, owner)));
	return thread && owner == thread->position.inner_tid;
}

static __always_inline struct lock_list *hit_lock_probe(struct task_struct *task)
{
	__sync_fetch_and_add(&counters.lock_probe_hits, 1);
	return lock_list_of(task);
}

SEC("uprobe")
int on_lock(struct pt_regs *regs)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct lock_list *list = hit_lock_probe(task);
	struct probed_lock call = { .kind = bpf_get_attach_cookie(regs) };

	if (!list)
		return 0;
	arch_read_entry(regs, &call);

	/* An earlier call on this lock failed, unless the thread has it and takes it again. */
	__u32 at = find_lock(list, call.address);

	if (at < SAMPLE_PROBED_LOCKS &&
	    !(call.kind == PROBED_MUTEX && owns_mutex(task, call.address)))
		drop_lock(list, at);
	else if (list->count >= SAMPLE_PROBED_LOCKS)
		drop_lock(list, 0);
	at = list->count;
	barrier_var(at);
	if (at < SAMPLE_PROBED_LOCKS) {
		list->locks[at] = call;
		list->count = at + 1;
	}
	return 0;
}

SEC("uprobe")
int on_unlock(struct pt_regs *regs)
{
	struct lock_list *list = hit_lock_probe(bpf_get_current_task_btf());
	struct probed_lock call;

	if (!list)
		return 0;
	arch_read_entry(regs, &call);

	__u32 at = find_lock(list, call.address);

	if (at < SAMPLE_PROBED_LOCKS)
		drop_lock(list, at);
	return 0;
}

/* Cleared when the uprobes are dropped, as the lists then go stale. */
bool lock_lists_valid;

static __always_inline __u32 count_probed_locks(struct task_struct *task)
{
	const struct lock_list *list = probe_locks && lock_lists_valid ? lock_list_of(task) : NULL;

	/* A condition wait has released its mutex, and a trylock may have failed. */
	for (__u32 i = 0; list && i < SAMPLE_PROBED_LOCKS && i < list->count; i++) {
		if (list->locks[i].kind != PROBED_MUTEX || owns_mutex(task, list->locks[i].address))
			return list->count;
	}
	return 0;
}

static __always_inline void save_probed_locks(struct task_struct *task, struct sample *sample)
{
	const struct lock_list *list = probe_locks ? lock_list_of(task) : NULL;

	for (__u32 i = 0; list && i < SAMPLE_PROBED_LOCKS; i++) {
		struct probed_lock *lock = &sample->probed_locks[i];

		if (i >= sample->position.probed_lock_count)
			break;
		*lock = list->locks[i];
		bpf_probe_read_user(lock->state, sizeof(lock->state), (const void *)lock->address);
	}
}

static __always_inline void forget_probed_locks(struct task_struct *task)
{
	struct lock_list *list = probe_locks ? lock_list_of(task) : NULL;

	if (list)
		list->count = 0;
}
