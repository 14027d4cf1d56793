/*
 * Reads glibc's locks, as bpf/glibc.h lays them out, and its list of threads.
 *
 * Function names alone do not tell a wait for a lock from other futex waits: a stripped libc has
 * none for its timed and robust paths, and a stripped static program has none at all. So a mutex
 * is also recognised by how it is waited for and by what lies around the futex word.
 */
#include <linux/futex.h>

#include "bpf/glibc.h"
#include "native/locks.h"

#define MAX_LISTED_THREADS 65536

static bool is_tid(uint32_t number)
{
	return number && number <= GLIBC_MAX_TID;
}

static bool find_mutex(const struct sample *sample, const struct native_stack *stack,
		       unsigned command, struct native_lock_wait *wait)
{
	uint32_t expected = sample->position.args[2];
	bool inherits = command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
	struct glibc_mutex mutex;
	bool copied = sample_value(sample, wait->address, &mutex);
	bool valid = copied && wait->address % sizeof(void *) == 0 &&
		     !(mutex.kind & ~(GLIBC_MUTEX_TYPE | GLIBC_MUTEX_FLAGS));

	if (inherits || (expected & FUTEX_WAITERS)) {
		wait->owner_tid = (int)((inherits ? mutex.lock : expected) & FUTEX_TID_MASK);
		return valid &&
		       (mutex.kind & (inherits ? GLIBC_MUTEX_INHERITS : GLIBC_MUTEX_ROBUST));
	}
	if (expected != GLIBC_MUTEX_CONTENDED)
		return false;
	/* The tid can be missing, as the owner writes it just after it takes the lock. */
	if (valid && is_tid(mutex.owner))
		wait->owner_tid = (int)mutex.owner;
	if (locks_blocks_in(stack, "*pthread_mutex_*lock*"))
		return true;
	/* A condition's own futex is waited for with a bit set; its mutex, to retake it, is not. */
	if (locks_blocks_in(stack, "syscall") || locks_blocks_in(stack, "sem_*") ||
	    (command == FUTEX_WAIT_BITSET && locks_blocks_in(stack, "*pthread_cond_*wait*")))
		return false;
	return wait->owner_tid && is_tid(mutex.users) &&
	       (mutex.count == 0 || (mutex.kind & GLIBC_MUTEX_TYPE));
}

/* A rwlock has three futex words, which differ in their alignment and in the values waited for. */
static bool find_rwlock(const struct sample *sample, const struct native_stack *stack,
			struct native_lock_wait *wait)
{
	uint32_t writer;

	if (!locks_blocks_in(stack, "*pthread_rwlock_*lock*"))
		return false;
	if (wait->address % sizeof(void *))
		wait->address -= offsetof(struct glibc_rwlock, writers_futex);
	else if ((uint32_t)sample->position.args[2] < 1 << GLIBC_RWLOCK_READER_SHIFT)
		wait->address -= offsetof(struct glibc_rwlock, phase_futex);
	wait->name = "pthread_rwlock_t";
	if (sample_value(sample, wait->address + offsetof(struct glibc_rwlock, writer), &writer) &&
	    is_tid(writer))
		wait->owner_tid = (int)writer;
	return true;
}

bool glibc_find_wait(const struct sample *sample, const struct native_stack *stack,
		     unsigned command, struct native_lock_wait *wait)
{
	return find_rwlock(sample, stack, wait) || find_mutex(sample, stack, command, wait);
}

/* A uprobe sees a call before it succeeds, and does not see a condition wait let go of a mutex. */
bool native_holds_probed_lock(const struct sample *sample, const struct probed_lock *lock,
			      uint64_t awaited)
{
	struct glibc_mutex mutex;
	struct glibc_rwlock rwlock = { 0 };
	unsigned earlier_calls = 0;

	memcpy(&mutex, lock->state, sizeof(mutex));
	memcpy(&rwlock, lock->state, sizeof(lock->state));
	if (lock->kind == PROBED_WRITE_LOCK)
		return rwlock.writer == sample->position.inner_tid;
	if (lock->kind == PROBED_READ_LOCK)
		return lock->address != awaited && !(rwlock.readers & GLIBC_RWLOCK_WRITE_PHASE) &&
		       rwlock.readers >> GLIBC_RWLOCK_READER_SHIFT;
	for (const struct probed_lock *other = sample->probed_locks; other < lock; other++)
		earlier_calls += other->address == lock->address;
	return mutex.owner == sample->position.inner_tid && earlier_calls < MAX(mutex.count, 1);
}

struct libc {
	struct native *native;
	const struct mapping *mapping;
};

static bool read_symbol(const struct libc *libc, const char *name, void *out, size_t size)
{
	uint64_t address = native_dynamic_symbol(libc->native, libc->mapping, name);

	return address && target_read(libc->native->target, address, out, size);
}

static bool read_offset(const struct libc *libc, const char *name, uint32_t *offset_ret)
{
	struct {
		uint32_t bits, count, offset;
	} field = { 0 };
	bool found = read_symbol(libc, name, &field, sizeof(field));

	*offset_ret = field.offset;
	return found;
}

/* By the offsets that glibc publishes for debuggers. */
GHashTable *native_thread_pointers(struct native *native)
{
	static const char *const lists[] = { "_thread_db_rtld_global__dl_stack_used",
					     "_thread_db_rtld_global__dl_stack_user" };
	const struct libc libc = { native, target_find_library(native->target, "libc.so.6") };
	GHashTable *pointers = g_hash_table_new(NULL, NULL);
	uint32_t size, link_offset, tid_offset, list_offset, tid;
	uint64_t loader;

	if (!libc.mapping || !read_symbol(&libc, "__nptl_rtld_global", &loader, sizeof(loader)) ||
	    !read_symbol(&libc, "_thread_db_sizeof_pthread", &size, sizeof(size)) ||
	    !read_offset(&libc, "_thread_db_pthread_list", &link_offset) ||
	    !read_offset(&libc, "_thread_db_pthread_tid", &tid_offset))
		return pointers;
	for (size_t i = 0; i < G_N_ELEMENTS(lists) && read_offset(&libc, lists[i], &list_offset);
	     i++) {
		uint64_t head = loader + list_offset, link = head;

		for (int count = 0;
		     count < MAX_LISTED_THREADS && target_value(native->target, link, &link) &&
		     link != head &&
		     target_value(native->target, link - link_offset + tid_offset, &tid);
		     count++)
			g_hash_table_insert(
				pointers, GUINT_TO_POINTER(tid),
				GSIZE_TO_POINTER(arch_thread_pointer(link - link_offset, size)));
	}
	return pointers;
}
