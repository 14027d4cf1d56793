/*
 * Wraps the pthread mutex and rwlock calls, to list in each thread's record the locks that it
 * holds and the calls that took them.
 *
 * A recursive mutex is listed once for each time it was taken. Condition waits are not wrapped: a
 * tracer sees from the mutex's owner field that the thread has let go of it.
 *
 * The direct caller is often a guard's constructor, which has returned by the time the task
 * blocks. Such a function is inlined in an optimised build and has a frame pointer in any other,
 * so a few steps along the frame pointers reach the frame that holds the guard.
 */
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libc.h"
#include "private.h"

#define SMALLEST_PAGE 4096
#define GUARD_FRAME_SIZE 128 /* a larger frame is not a guard's */

#define always_inline static inline __attribute__((always_inline))

/* What a frame pointer points to, on both CPUs. */
struct frame_record {
	uintptr_t outer, return_address;
};

static THREAD_LOCAL uintptr_t readable_page;

void pinsnoop_locks_init(void)
{
	(void)LIBC(mutex_lock);
}

/* Nothing says that a stack goes on past a page's end, so this may have to ask the kernel. */
static __attribute__((noinline)) bool is_readable(uintptr_t address)
{
	const struct pinsnoop_task *task = pinsnoop_current();
	int saved_errno;
	bool readable;

	if (address / SMALLEST_PAGE == readable_page ||
	    (task && address >= task->stack_low && address < task->stack_high))
		return true;
	/* It reads the new mask before it refuses the operation. */
	saved_errno = errno;
	readable = syscall(SYS_rt_sigprocmask, -1, address, NULL, _NSIG / 8) && errno == EINVAL;
	errno = saved_errno;
	if (readable)
		readable_page = address / SMALLEST_PAGE;
	return readable;
}

always_inline bool is_small_frame(uintptr_t sp, uintptr_t fp)
{
	return fp - sp < GUARD_FRAME_SIZE && fp % sizeof(struct frame_record) == 0;
}

/*
 * On x86-64 a frame record is the top of its frame, so the caller's sp is just above it. On
 * aarch64 GCC puts it at the bottom, where the caller's sp is the caller's own frame pointer.
 */
always_inline uintptr_t caller_sp(const struct frame_record *frame)
{
#ifdef __aarch64__
	return frame->outer;
#else
	return (uintptr_t)(frame + 1);
#endif
}

/* Without frame pointers the register holds anything, and what it leads to may be undefined. */
static __attribute__((noinline, no_sanitize("address", "thread"))) void
note_outer_callers(struct pinsnoop_lock *lock, uintptr_t fp)
{
	uintptr_t known_page = (lock->sp - 1) / SMALLEST_PAGE, sp = lock->sp;
	unsigned count = 1;

	for (; count < PINSNOOP_LOCK_CALLERS && is_small_frame(sp, fp); count++) {
		const struct frame_record *frame = (const void *)fp;

		if (fp / SMALLEST_PAGE != known_page && !is_readable(fp))
			break;
		sp = caller_sp(frame);
		if (sp <= fp || sp - lock->sp > UINT16_MAX)
			break;
		lock->pc[count] = frame->return_address;
		lock->sp_offset[count - 1] = sp - lock->sp;
		fp = frame->outer;
	}
	lock->caller_count = count;
}

always_inline void begin_waiting(const void *address, enum pinsnoop_lock_kind kind, bool timed)
{
	struct pinsnoop_status *status = &pinsnoop_thread_record.status;

	status->lock_calls++;
	if (timed)
		pinsnoop_thread_record.timed_lock_call = status->lock_calls;
	status->wanted_kind = kind;
	PINSNOOP_STORE(status->wanted, (uintptr_t)address);
}

/* Inlined, so that the builtins speak of the wrapper. */
always_inline int note_result(int result, const void *address, enum pinsnoop_lock_kind kind)
{
	struct pinsnoop_record *self = &pinsnoop_thread_record;
	unsigned count = self->status.lock_count;
	const struct frame_record *frame = __builtin_frame_address(0);
	struct pinsnoop_lock *lock;

	PINSNOOP_STORE(self->status.wanted, 0);
	if (__builtin_expect(result, 0) && result != EOWNERDEAD)
		return result;
	if (count >= PINSNOOP_MAX_LOCKS) {
		PINSNOOP_STORE(self->status.unlisted_locks, self->status.unlisted_locks + 1);
		return result;
	}
	lock = &self->locks[count];
	lock->address = (uintptr_t)address;
	lock->task_id = self->status.task_id;
	lock->kind = kind;
	lock->caller_count = 1;
	lock->sp = (uintptr_t)__builtin_dwarf_cfa();
	lock->pc[0] = (uintptr_t)__builtin_return_address(0);
	if (is_small_frame(lock->sp, frame->outer))
		note_outer_callers(lock, frame->outer);
	__atomic_signal_fence(__ATOMIC_RELEASE);
	PINSNOOP_STORE(self->status.lock_count, count + 1);
	return result;
}

/* The usual case. Unlocking what the thread took last cannot fail, which allows a tail call. */
always_inline bool forget_if_latest(const void *address)
{
	struct pinsnoop_record *self = &pinsnoop_thread_record;
	unsigned count = self->status.lock_count;

	if (!count || self->locks[count - 1].address != (uintptr_t)address)
		return false;
	PINSNOOP_STORE(self->status.lock_count, count - 1);
	return true;
}

static __attribute__((noinline)) int forget_if_unlocked(int result, const void *address)
{
	struct pinsnoop_record *self = &pinsnoop_thread_record;
	unsigned count = self->status.lock_count, after = count;

	if (result)
		return result;
	while (after && self->locks[after - 1].address != (uintptr_t)address)
		after--;
	if (!after) {
		if (self->status.unlisted_locks)
			self->status.unlisted_locks--;
		return 0;
	}
	for (; after < count; after++)
		self->locks[after - 1] = self->locks[after];
	self->status.lock_count = count - 1;
	return 0;
}

bool pinsnoop_holds_lock(void)
{
	const struct pinsnoop_record *self = &pinsnoop_thread_record;

	for (unsigned i = 0; i < self->status.lock_count; i++)
		if (self->locks[i].task_id == self->status.task_id)
			return true;
	return self->status.unlisted_locks;
}

/* Defines pthread_NAME, given its parameters and then the arguments to pass on. */
#define WRAP(name, kind, timed, parameters, ...)                                                   \
	__attribute__((noinline)) int pthread_##name parameters                                    \
	{                                                                                          \
		begin_waiting(lock, kind, timed);                                                  \
		return note_result(LIBC(name)(__VA_ARGS__), lock, kind);                           \
	}

#define WRAP_FAMILY(type, verb, try_name, timed_name, clock_name, kind)                            \
	WRAP(verb, kind, false, (type(*lock)), lock)                                               \
	WRAP(try_name, kind, false, (type(*lock)), lock)                                           \
	WRAP(timed_name, kind, true, (type(*lock), const struct timespec *until), lock, until)     \
	WRAP(clock_name, kind, true, (type(*lock), clockid_t clock, const struct timespec *until), \
	     lock, clock, until)

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
WRAP_FAMILY(pthread_mutex_t, mutex_lock, mutex_trylock, mutex_timedlock, mutex_clocklock,
	    PINSNOOP_LOCK_MUTEX)
WRAP_FAMILY(pthread_rwlock_t, rwlock_rdlock, rwlock_tryrdlock, rwlock_timedrdlock,
	    rwlock_clockrdlock, PINSNOOP_LOCK_READ)
WRAP_FAMILY(pthread_rwlock_t, rwlock_wrlock, rwlock_trywrlock, rwlock_timedwrlock,
	    rwlock_clockwrlock, PINSNOOP_LOCK_WRITE)

int pthread_mutex_unlock(pthread_mutex_t *lock)
{
	if (forget_if_latest(lock))
		return LIBC(mutex_unlock)(lock);
	return forget_if_unlocked(LIBC(mutex_unlock)(lock), lock);
}

int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
	if (forget_if_latest(lock))
		return LIBC(rwlock_unlock)(lock);
	return forget_if_unlocked(LIBC(rwlock_unlock)(lock), lock);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
