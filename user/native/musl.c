/* Reads musl's locks, as bpf/musl.h lays them out, and its list of threads. */
#include "bpf/inspectors/futex.h"
#include "native/locks.h"

#define MAX_LISTED_THREADS 65536

/* By its contents alone, as musl's inner functions have no names. */
static bool find_mutex(const struct sample *sample, unsigned command, struct native_lock_wait *wait)
{
	uint64_t address = wait->address - offsetof(struct musl_mutex, lock);
	uint32_t expected = sample->position.args[2];
	bool inherits = command == FUTEX_LOCK_PI;
	struct musl_mutex mutex;

	if (address % sizeof(void *) || !sample_value(sample, address, &mutex) ||
	    mutex.type & ~(MUSL_MUTEX_OWNED | MUSL_MUTEX_SHARED) ||
	    inherits != !!(mutex.type & MUSL_MUTEX_INHERITS))
		return false;
	wait->address = address;
	wait->owner_tid = (int)musl_mutex_owner(mutex.type, inherits ? mutex.lock : expected);
	if (inherits)
		return true;
	if (!(expected & FUTEX_WAITERS) || !mutex.waiters)
		return false;
	if (mutex.type & MUSL_MUTEX_OWNED)
		return wait->owner_tid && mutex.previous;
	return expected == (FUTEX_WAITERS | MUSL_MUTEX_TAKEN);
}

bool musl_find_wait(const struct sample *sample, const struct native_stack *stack, unsigned command,
		    struct native_lock_wait *wait)
{
	if (!locks_blocks_in(stack, "*pthread_rwlock_*lock"))
		return find_mutex(sample, command, wait);
	wait->name = "pthread_rwlock_t";
	return true;
}

bool native_is_musl(struct native *native)
{
	if (native->libc_sought)
		return native->is_musl;
	native->libc_sought = true;
	native->is_musl = false;
	array_for_each(const struct module, module, native->modules) {
		if ((module->is_executable || module->binary->origin == ORIGIN_RUNTIME) &&
		    elf_file_load(module->binary->file))
			native->is_musl |= module->binary->file->is_musl;
	}
	return native->is_musl;
}

/* How a struct pthread has begun since musl 1.2.1. */
struct descriptor {
	uint64_t self;
#ifdef __x86_64__
	uint64_t modules;
#endif
	uint64_t previous, next, system;
#ifdef __x86_64__
	uint64_t canary;
#endif
	uint32_t tid;
};

GHashTable *native_musl_thread_pointers(struct native *native, const struct position *known)
{
	GHashTable *pointers = g_hash_table_new(NULL, NULL);
	uint64_t distance = arch_thread_pointer(0, MUSL_DESCRIPTOR_WORDS * sizeof(uint64_t));
	uint64_t first = known->tls - distance, at = first;
	struct descriptor thread;

	for (int count = 0; count < MAX_LISTED_THREADS; count++, at = thread.next) {
		if (!target_value(native->target, at, &thread) || thread.self != at ||
		    (at == first && thread.tid != known->inner_tid))
			break;
		g_hash_table_insert(pointers, GUINT_TO_POINTER(thread.tid),
				    GSIZE_TO_POINTER(at + distance));
		if (thread.next == first)
			return pointers;
	}
	g_hash_table_remove_all(pointers);
	return pointers;
}
