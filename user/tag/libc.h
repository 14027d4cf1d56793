/* The C library's own lock functions, behind the wrappers of the same names. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* The second argument is another name that the function has in libc.a. */
#define FOR_EACH_LOCK_FUNCTION(X)                                                                  \
	X(mutex_lock, "__pthread_mutex_lock")                                                      \
	X(mutex_trylock, "__pthread_mutex_trylock")                                                \
	X(mutex_timedlock, "__pthread_mutex_timedlock")                                            \
	X(mutex_clocklock, "__pthread_mutex_clocklock")                                            \
	X(mutex_unlock, "__pthread_mutex_unlock")                                                  \
	X(rwlock_rdlock, "__pthread_rwlock_rdlock")                                                \
	X(rwlock_timedrdlock, "___pthread_rwlock_timedrdlock64")                                   \
	X(rwlock_clockrdlock, "___pthread_rwlock_clockrdlock64")                                   \
	X(rwlock_tryrdlock, "__pthread_rwlock_rdlock")                                             \
	X(rwlock_wrlock, "__pthread_rwlock_wrlock")                                                \
	X(rwlock_timedwrlock, "___pthread_rwlock_timedwrlock64")                                   \
	X(rwlock_clockwrlock, "___pthread_rwlock_clockwrlock64")                                   \
	X(rwlock_trywrlock, "__pthread_rwlock_wrlock")                                             \
	X(rwlock_unlock, "__pthread_rwlock_unlock")

struct libc_locks {
#define DECLARE(name, alias) __typeof__(pthread_##name) *(name);
	FOR_EACH_LOCK_FUNCTION(DECLARE)
#undef DECLARE
};

#pragma GCC visibility push(hidden)

extern struct libc_locks pinsnoop_libc;

/* Fills in pinsnoop_libc. Threads may race to do so. */
void pinsnoop_libc_find(void);

bool pinsnoop_libc_is_musl(void);

/* Has @handler called in the child of each fork. */
void pinsnoop_libc_after_fork(void (*handler)(void));

#pragma GCC visibility pop

/* Another library's constructor can take a lock before ours has run. */
#define LIBC(name)                                                                                 \
	(__atomic_load_n(&pinsnoop_libc.name, __ATOMIC_RELAXED)                                    \
		 ?: (pinsnoop_libc_find(),                                                         \
		     __atomic_load_n(&pinsnoop_libc.name, __ATOMIC_RELAXED)))
