/* What the readers of each C library's locks share. Private to this folder. */
#pragma once

#include "native/modules.h"

/* Whether the function that the program called, or one below it, matches @pattern. */
bool locks_blocks_in(const struct native_stack *stack, const char *pattern);

/* Each is given a @wait with the futex word and the name of a mutex, and corrects that. */
bool glibc_find_wait(const struct sample *sample, const struct native_stack *stack,
		     unsigned command, struct native_lock_wait *wait);
bool musl_find_wait(const struct sample *sample, const struct native_stack *stack, unsigned command,
		    struct native_lock_wait *wait);
