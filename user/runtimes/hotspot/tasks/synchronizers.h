/* The locks and queues of java.util.concurrent. All of it comes after heap_begin(). */
#pragma once

#include "runtimes/hotspot/vm/heap.h"

struct synchronizer {
	oop object;	  /* 0 if the thread is parked on nothing, and then so is the rest */
	const char *name; /* the class that a programmer knows it by; the catalog's */
	enum wait_kind kind;
	oop owner; /* a Thread, or 0 if it has none or does not say */
	bool free; /* it could be taken now */
	oop next;  /* the Thread that takes it next, if it is free */
};

/* What a programmer calls a blocker of @class. */
const char *synchronizer_name(const struct vm *vm, const struct java_class *class);

/* Whether a blocker of @class can have an owner. */
bool synchronizer_is_lock(const struct java_class *class);

/* What a Thread or VirtualThread waits for that is parked on @blocker. */
struct synchronizer synchronizer_read(struct heap *heap, oop blocker, oop thread);
