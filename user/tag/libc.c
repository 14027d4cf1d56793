/*
 * Finds the functions that locks.c wraps.
 *
 * In a dynamic program, dlsym() does. In a static one they answer to ___pthread_NAME, which
 * libc.so does not export, so the references must be weak; and a weak reference takes nothing out
 * of libc.a. An undefined symbol that no code uses does, and is no error in a dynamic program.
 *
 * The shared library is built with glibc, but LD_PRELOAD also takes it into musl's programs, whose
 * loader refuses to start one if a symbol is missing. So it may need only what both have.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "libc.h"

#define DECLARE(name, alias)                                                                       \
	extern __typeof__(pthread_##name) ___pthread_##name __attribute__((weak));
FOR_EACH_LOCK_FUNCTION(DECLARE)

#ifndef PINSNOOP_SHARED
#define DEMAND(name, alias) __asm__(".globl " alias);
FOR_EACH_LOCK_FUNCTION(DEMAND)
#endif

#define SECOND_NS 1000000000

/* NOLINTBEGIN(bugprone-reserved-identifier): the first is only glibc's, the second only musl's */
extern int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
			     void *library) __attribute__((weak));
extern void __freadptrinc(FILE *stream, size_t count) __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier) */

struct libc_locks pinsnoop_libc;

bool pinsnoop_libc_is_musl(void)
{
	return __freadptrinc;
}

/* These two have no second name in libc.a. A try is a wait whose time is up already. */
static int as_try(int result)
{
	return result == ETIMEDOUT || result == EDEADLK ? EBUSY : result;
}

static int try_to_read(pthread_rwlock_t *lock)
{
	return as_try(___pthread_rwlock_timedrdlock(lock, &(struct timespec){ 0 }));
}

static int try_to_write(pthread_rwlock_t *lock)
{
	return as_try(___pthread_rwlock_timedwrlock(lock, &(struct timespec){ 0 }));
}

static struct timespec in_real_time(clockid_t clock, const struct timespec *until)
{
	struct timespec now, real;

	if (clock == CLOCK_REALTIME || clock_gettime(clock, &now) ||
	    clock_gettime(CLOCK_REALTIME, &real))
		return *until;
	real.tv_nsec += SECOND_NS + until->tv_nsec - now.tv_nsec;
	return (struct timespec){
		real.tv_sec + (until->tv_sec - now.tv_sec) + real.tv_nsec / SECOND_NS - 1,
		real.tv_nsec % SECOND_NS,
	};
}

/* musl has no waits by a chosen clock, but a program that looks for them will find the wrappers. */
#define BY_CLOCK(name, type, timed)                                                                \
	static int name(type(*lock), clockid_t clock, const struct timespec *until)                \
	{                                                                                          \
		const struct timespec real = in_real_time(clock, until);                           \
                                                                                                   \
		return LIBC(timed)(lock, &real);                                                   \
	}
BY_CLOCK(lock_by_clock, pthread_mutex_t, mutex_timedlock)
BY_CLOCK(read_by_clock, pthread_rwlock_t, rwlock_timedrdlock)
BY_CLOCK(write_by_clock, pthread_rwlock_t, rwlock_timedwrlock)

static void *find_dynamic(const char *name)
{
	/* Nothing comes next if libc was loaded first, and then its function is the default one. */
	void *function = dlsym(RTLD_NEXT, name) ?: dlsym(RTLD_DEFAULT, name);

	if (!function) {
		fprintf(stderr, "libpinsnoop-tag: cannot find %s; use glibc 2.34 or later\n", name);
		abort();
	}
	return function;
}

void pinsnoop_libc_find(void)
{
	struct libc_locks linked = {
#define LINKED(name, alias) ___pthread_##name,
		FOR_EACH_LOCK_FUNCTION(LINKED)
	};

	if (linked.rwlock_timedrdlock && linked.rwlock_timedwrlock) {
		linked.rwlock_tryrdlock = linked.rwlock_tryrdlock ?: try_to_read;
		linked.rwlock_trywrlock = linked.rwlock_trywrlock ?: try_to_write;
	}
	if (pinsnoop_libc_is_musl()) {
		linked.mutex_clocklock = lock_by_clock;
		linked.rwlock_clockrdlock = read_by_clock;
		linked.rwlock_clockwrlock = write_by_clock;
	}
#define FIND(name, alias)                                                                          \
	__atomic_store_n(&pinsnoop_libc.name,                                                      \
			 (void *)linked.name ?: find_dynamic("pthread_" #name), __ATOMIC_RELAXED);
	FOR_EACH_LOCK_FUNCTION(FIND)
}

void pinsnoop_libc_after_fork(void (*handler)(void))
{
#ifdef PINSNOOP_SHARED
	/* glibc's pthread_atfork() would be linked in, and with it the need for this function. */
	if (__register_atfork)
		__register_atfork(NULL, NULL, handler, NULL);
	else
		((__typeof__(&pthread_atfork))find_dynamic("pthread_atfork"))(NULL, NULL, handler);
#else
	pthread_atfork(NULL, NULL, handler);
#endif
}
