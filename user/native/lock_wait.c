/*
 * Tells a wait for a glibc lock from other futex waits. Function names alone will not do: a
 * stripped libc has none for its timed and robust paths, and a stripped static program has none
 * at all. So a mutex is also known by how it is waited for and by what lies around the futex word.
 */
#include <fnmatch.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "bpf/glibc.h"
#include "native/modules.h"

/* The function that the program called is among this many of the innermost frames. */
#define LIBC_DEPTH 6

static bool blocks_in(const struct native_stack *stack, const char *pattern)
{
	for (unsigned i = 0; i < MIN(stack->frame_count, LIBC_DEPTH); i++) {
		const struct frame *frame = stack->frames[i];

		if (frame->function && fnmatch(pattern, frame->function, 0) == 0)
			return true;
	}
	return false;
}

bool native_in_condition_wait(const struct native_stack *stack)
{
	return blocks_in(stack, "*pthread_cond_*wait*");
}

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
	bool sound = copied && wait->address % sizeof(void *) == 0 &&
		     !(mutex.kind & ~(GLIBC_MUTEX_TYPE | GLIBC_MUTEX_FLAGS));

	if (inherits || (expected & FUTEX_WAITERS)) {
		wait->owner_tid = (int)((inherits ? mutex.lock : expected) & FUTEX_TID_MASK);
		return sound &&
		       (mutex.kind & (inherits ? GLIBC_MUTEX_INHERITS : GLIBC_MUTEX_ROBUST));
	}
	if (expected != GLIBC_MUTEX_CONTENDED)
		return false;
	/*
	 * The owner writes its tid just after it takes the lock, and can be preempted in between.
	 */
	if (sound && is_tid(mutex.owner))
		wait->owner_tid = (int)mutex.owner;
	if (blocks_in(stack, "*pthread_mutex_*lock*"))
		return true;
	/* A condition's own futex is waited for with a bit set; its mutex, to retake it, is not. */
	if (blocks_in(stack, "syscall") || blocks_in(stack, "sem_*") ||
	    (command == FUTEX_WAIT_BITSET && native_in_condition_wait(stack)))
		return false;
	return wait->owner_tid && is_tid(mutex.users) &&
	       (mutex.count == 0 || (mutex.kind & GLIBC_MUTEX_TYPE));
}

/* A rwlock has three futex words, which differ in their alignment and in the values waited for. */
static bool find_rwlock(const struct sample *sample, const struct native_stack *stack,
			struct native_lock_wait *wait)
{
	uint32_t writer;

	if (!blocks_in(stack, "*pthread_rwlock_*lock*"))
		return false;
	if (wait->address % sizeof(void *))
		wait->address -= offsetof(struct glibc_rwlock, writers_futex);
	else if ((uint32_t)sample->position.args[2] < 1 << GLIBC_RWLOCK_READER_SHIFT)
		wait->address -= offsetof(struct glibc_rwlock, phase_futex);
	wait->rwlock = true;
	if (sample_value(sample, wait->address + offsetof(struct glibc_rwlock, writer), &writer) &&
	    is_tid(writer))
		wait->owner_tid = (int)writer;
	return true;
}

bool native_lock_wait(struct native *native, const struct sample *sample,
		      const struct native_stack *stack, struct native_lock_wait *wait_ret)
{
	unsigned command = sample->position.args[1] & FUTEX_CMD_MASK;
	struct native_lock_wait wait = { .address = sample->position.args[0] };

	if (sample->position.syscall != SYS_futex ||
	    (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET && command != FUTEX_LOCK_PI &&
	     command != FUTEX_LOCK_PI2))
		return false;
	if (!find_rwlock(sample, stack, &wait) && !find_mutex(sample, stack, command, &wait))
		return false;
	wait.name = native_data_name(native, wait.address)
			    ?: wait.rwlock ? "pthread_rwlock_t"
					   : "pthread_mutex_t";
	*wait_ret = wait;
	return true;
}
