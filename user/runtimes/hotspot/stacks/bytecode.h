/* What a method's bytecode says about one of its calls. */
#pragma once

#include "runtimes/hotspot/stacks/methods.h"

#define GUARD_RANGES 8

/* The body of a try statement with a finally block, or with resources. */
struct guard {
	uint64_t method; /* 0: there is none */
	unsigned count;
	struct {
		int32_t start, end;
	} ranges[GUARD_RANGES];
};

/*
 * The part of the one that begins within @reach bytes after the call at @site, which is where code
 * has what it acquired there. With @around, the rest of one that the call is in will do as well.
 */
struct guard bytecode_find_guard(const struct vm *vm, struct call_site site, int reach,
				 bool around);

bool guard_contains(const struct guard *guard, struct call_site site);

bool bytecode_is_in_loop(const struct vm *vm, struct call_site site);

/* The address of the class that declares @method. */
uint64_t bytecode_class_of(const struct vm *vm, uint64_t method);
