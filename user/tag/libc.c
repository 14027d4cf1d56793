/*
 * Finds the functions that locks.c wraps.
 *
 * In a dynamic program, dlsym() does. In a static one they answer to ___pthread_NAME, which
 * libc.so does not export, so the references must be weak; and a weak reference takes nothing out
 * of libc.a. An undefined symbol that no code uses does, and is no error in a dynamic program.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "libc.h"

#define DECLARE(name, alias)                                                                       \
	extern __typeof__(pthread_##name) ___pthread_##name __attribute__((weak));
FOR_EACH_LOCK_FUNCTION(DECLARE)

#ifndef PINSNOOP_SHARED
#define DEMAND(name, alias) __asm__(".globl " alias);
FOR_EACH_LOCK_FUNCTION(DEMAND)
#endif

struct libc_locks pinsnoop_libc;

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
#define FIND(name, alias)                                                                          \
	__atomic_store_n(&pinsnoop_libc.name,                                                      \
			 (void *)linked.name ?: find_dynamic("pthread_" #name), __ATOMIC_RELAXED);
	FOR_EACH_LOCK_FUNCTION(FIND)
}
