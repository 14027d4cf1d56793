/* The JVM's platform threads, and who owns a monitor. All of it comes after heap_begin(). */
#pragma once

#include "runtimes/hotspot/vm/heap.h"

struct java_thread {
	uint64_t address; /* of its JavaThread */
	int inner_tid;	  /* as the target knows it */
	uint64_t tls;
	uint64_t stack_low, stack_high;
	uint64_t entry;		  /* its ContinuationEntry; 0 while no task is mounted */
	oop object;		  /* its java.lang.Thread */
	oop task;		  /* the VirtualThread that is mounted on it, or 0 */
	uint64_t task_id;	  /* of that */
	uint64_t pending_monitor; /* the ObjectMonitor that it enters */
	uint64_t waiting_monitor; /* the one on which it called Object.wait */
	uint64_t owner_id;	  /* what its monitors record as their owner, from JDK 24 on */
	uint64_t last_java_sp;	  /* 0 while it runs Java code */
};

bool threads_read(struct heap *heap, uint64_t address, struct java_thread *thread_ret);

/* A GArray of struct java_thread, for the caller to free. */
GArray *threads_read_all(struct heap *heap);

/* Whether @test holds for most of the oldest @threads: some come and go while they are read. */
bool threads_mostly(const struct vm *vm, const GArray *threads,
		    bool (*test)(const struct vm *, const struct java_thread *));

/* Whether it belongs to the scheduler of virtual threads, or runs one now. */
bool threads_is_carrier(struct heap *heap, const struct java_thread *thread);

/* A Thread's name, until the next poll; NULL if it is empty or unreadable. */
const char *threads_name(struct heap *heap, oop thread);

/* The same for the carrier @tid, read only once: the kernel keeps just 15 bytes of a name. */
const char *threads_carrier_name(struct heap *heap, uint64_t address, int tid);

/* Whether it has such a name. Unlike its object, that can be read during a collection. */
bool threads_was_carrier(const struct vm *vm, uint64_t address, int tid);

/* The thread, with its task if it has one. */
struct task_ref threads_task_ref(struct heap *heap, const struct java_thread *thread);

/* What a lock on @object is called: its class, or "shop.Cart.class" for a class's own lock. */
const char *threads_lock_name(struct heap *heap, oop object);

/* The same for an object of @class. If that is Class, the object stands for @mirrored. */
const char *threads_class_lock_name(const struct vm *vm, const struct java_class *class,
				    const struct java_class *mirrored);

enum ownership {
	OWNERSHIP_UNKNOWN,
	OWNERSHIP_FREE,
	OWNERSHIP_THREAD,    /* `thread`, or the task on it */
	OWNERSHIP_TASK,	     /* the unmounted task `task_id` */
	OWNERSHIP_ANONYMOUS, /* the unmounted task for which walk_task_holds() is true */
};

struct monitor {
	oop object;
	enum ownership ownership;
	struct java_thread thread;
	uint64_t task_id;
};

/* Reads the ObjectMonitor at @address. @threads comes from threads_read_all(). */
void threads_read_monitor(struct heap *heap, const GArray *threads, uint64_t address,
			  struct monitor *monitor_ret);

/* The class whose initializer the thread waits for, or NULL. */
const struct java_class *threads_awaited_class(struct heap *heap, const struct java_thread *thread);

/* The address of the innermost class whose initializer it runs, or 0. From JDK 26 on. */
uint64_t threads_initialized_class(const struct vm *vm, const struct java_thread *thread);
