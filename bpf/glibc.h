/* glibc's layouts, on both of our CPUs. Static initialisers make those of the locks an ABI. */
#pragma once

#include <linux/types.h>

struct glibc_mutex {
	__u32 lock; /* the futex word: 0 free, 1 held, 2 held with waiters; or the owner's tid */
	__u32 count;
	__u32 owner;
	__u32 users;
	__u32 kind;
};

enum {
	GLIBC_MUTEX_CONTENDED = 2,
	GLIBC_MUTEX_TYPE = 3, /* these are bits of the kind */
	GLIBC_MUTEX_ROBUST = 16,
	GLIBC_MUTEX_INHERITS = 32,
	GLIBC_MUTEX_FLAGS = 16 | 32 | 128 | 256 | 512, /* also shared, and elided or not */
};

struct glibc_rwlock {
	__u32 readers; /* their count, above three bits of state */
	__u32 writers;
	__u32 phase_futex, writers_futex;
	__u32 unused[2];
	__u32 writer;
	__u32 padding[5];
	__u32 flags;
};

enum {
	GLIBC_RWLOCK_WRITE_PHASE = 1, /* these are bits of `readers` */
	GLIBC_RWLOCK_READERS_WAIT = 4,
	GLIBC_RWLOCK_READER_SHIFT = 3,
	GLIBC_RWLOCK_CONTENDED = 3,
	GLIBC_RWLOCK_PREFERS_WRITERS = 2, /* the one kind whose readers wait on that word */
};

#define GLIBC_MAX_TID (4 * 1024 * 1024)
#define GLIBC_OWNER_DIED 0x7fffffff /* a robust mutex, taken but not yet made consistent */

#define GLIBC_DESCRIPTOR_WORDS 288 /* struct pthread, which has the first 32 keys */
#define GLIBC_KEY_BLOCK_WORDS 64   /* each further 32 */
