/*
 * A stack that can be left and resumed, and what the sanitizers must be told about it.
 * The switch itself is in context_ARCH.S.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifndef __has_feature
#define __has_feature(name) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define FIBER_ASAN
#include <sanitizer/asan_interface.h>
#elif defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#define FIBER_TSAN
#include <sanitizer/tsan_interface.h>
#endif

struct context {
	void *sp;
	char *low, *high; /* the bounds of the stack */
	void *sanitizer;  /* ASan's fake stack, or TSan's fiber */
};

/* Saves the caller at `*from` and resumes `to`, whose own call of this returns `value`. */
void *fiber_context_switch(void **from, void *to, void *value);
/* Returns a stack pointer below `top` that, resumed, calls entry(value). */
void *fiber_context_make(void *top, void (*entry)(void *value));
/* One turn of a spin loop. */
void fiber_cpu_relax(void);

static inline void context_init(struct context *context, char *low, char *high,
				void (*entry)(void *))
{
	context->low = low;
	context->high = high;
	context->sanitizer = NULL;
	context->sp = fiber_context_make(high, entry);
#ifdef FIBER_TSAN
	context->sanitizer = __tsan_create_fiber(0);
#endif
}

/* Describes the calling thread, whose stack is given. */
static inline void context_init_thread(struct context *context, char *low, char *high)
{
	context->low = low;
	context->high = high;
#ifdef FIBER_TSAN
	context->sanitizer = __tsan_get_current_fiber();
#endif
}

static inline void context_deinit(struct context *context __attribute__((unused)))
{
#if defined(FIBER_ASAN)
	/* The frames that never returned have left their red zones behind. */
	__asan_unpoison_memory_region(context->sp, context->high - (char *)context->sp);
#elif defined(FIBER_TSAN)
	__tsan_destroy_fiber(context->sanitizer);
#endif
}

/* The first thing that an entry function does. */
static inline void context_arrive(struct context *context __attribute__((unused)))
{
#ifdef FIBER_ASAN
	__sanitizer_finish_switch_fiber(context->sanitizer, NULL, NULL);
#endif
}

/* Always inlined, as TSan would book the return from here to the wrong fiber. */
static inline __attribute__((always_inline)) void *
context_switch(struct context *from, struct context *to, bool for_good __attribute__((unused)),
	       void *value)
{
#if defined(FIBER_ASAN)
	__sanitizer_start_switch_fiber(for_good ? NULL : &from->sanitizer, to->low,
				       to->high - to->low);
#elif defined(FIBER_TSAN)
	__tsan_switch_to_fiber(to->sanitizer, 0);
#endif
	value = fiber_context_switch(&from->sp, to->sp, value);
	context_arrive(from);
	return value;
}
