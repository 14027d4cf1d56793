/* musl's layouts, on both of our CPUs. */
#pragma once

#include <linux/types.h>

struct musl_mutex {
	__u32 type;
	__u32 lock; /* the futex word: 0 free; else the owner's tid, or MUSL_MUTEX_TAKEN */
	__u32 waiters;
	__u32 unused[3];
	__u64 previous, next; /* in the owner's list, if it has an owner */
};

enum {
	MUSL_MUTEX_TAKEN = 16,	 /* by a normal mutex, which records no owner */
	MUSL_MUTEX_OWNED = 15,	 /* these are bits of the type; a normal mutex has none of them */
	MUSL_MUTEX_INHERITS = 8, /* one of those */
	MUSL_MUTEX_SHARED = 128,
};

#define MUSL_CONDITION_WAIT 2 /* the value that a condition waits for, as does a join */

/* The values of a thread's pthread keys. They end the mapping that has its stack and descriptor. */
#define MUSL_KEY_WORDS 128
#define MUSL_DESCRIPTOR_WORDS 25
