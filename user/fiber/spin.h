/*
 * The runtime's own lock. It never sleeps, so a tracer cannot take it for a pin, and it is no
 * pthread mutex, so holding it pins nobody. Nothing done under it blocks or takes long.
 */
#pragma once

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "context.h"

#define SPINS_BEFORE_YIELD 64

struct spin {
	atomic_bool taken;
};

static inline void spin_lock(struct spin *spin)
{
	while (atomic_exchange_explicit(&spin->taken, true, memory_order_acquire)) {
		for (int i = 0; atomic_load_explicit(&spin->taken, memory_order_relaxed);) {
			if (i < SPINS_BEFORE_YIELD) {
				i++;
				fiber_cpu_relax();
			} else {
				sched_yield(); /* the holder was preempted */
			}
		}
	}
}

static inline void spin_unlock(struct spin *spin)
{
	atomic_store_explicit(&spin->taken, false, memory_order_release);
}
