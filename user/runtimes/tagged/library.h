/* libpinsnoop-tag in a process, whether a runtime uses it or it was only preloaded. */
#pragma once

#include "bpf/inspectors/tagged.h"
#include "native/native.h"

/*
 * Finds a copy of the library whose constructor has run: one that has tasks if there is such, and
 * otherwise the one whose wrappers the program calls. The caller checks the anchor's version.
 */
bool tagged_find_anchor(const struct target *target, struct native *native,
			struct tagged_layout *layout_ret, struct pinsnoop_anchor *anchor_ret);

/* Adds what tagged_find_locks() found to the unwound @stack of @sample. */
void tagged_add_locks(struct native *native, const struct sample *sample,
		      const struct tagged_locks *locks, struct native_stack *stack);

/*
 * Who has the mutex at @address now, for one of musl's that records no owner: the tid of the only
 * thread that lists it, as the target knows that; else 0. The thread at @waiter waits for it.
 */
int tagged_find_holder(const struct target *target, struct native *native,
		       const struct tagged_layout *layout, const struct position *waiter,
		       uint64_t address);

const char *tagged_lock_type(enum pinsnoop_lock_kind kind);
