/* What a Java thread or task waits for, in a programmer's words. It comes after heap_begin(). */
#pragma once

#include "runtimes/census.h"
#include "runtimes/hotspot/vm/threads.h"

/* An object, or something of the VM's. Each is aligned, so an address has room for its type. */
enum awaited_type {
	AWAITS_BLOCKER,
	AWAITS_MONITOR,
	AWAITS_NOTIFICATION, /* on a monitor */
	AWAITS_CLASS,
};

static inline uint64_t resource_of(uint64_t address, enum awaited_type type)
{
	return address ? address | type : 0;
}

static inline enum awaited_type resource_type(uint64_t resource)
{
	return resource & 3;
}

static inline uint64_t resource_address(uint64_t resource)
{
	return resource & ~UINT64_C(3);
}

/* The object that is waited for, or on; 0 for a class. */
oop resource_object(struct heap *heap, uint64_t resource);

/* Sets the kind, the name and the pool, from the activity, the resource and the stack. */
void name_wait(struct heap *heap, oop thread, struct examined_task *task);
