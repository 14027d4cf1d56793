/* What a thread or a task waits for now, and who has that. All of it comes after heap_begin(). */
#pragma once

#include "runtimes/hotspot/stacks/walk.h"

struct waits *waits_create(struct heap *heap, struct walker *walker);
void waits_destroy(struct waits *waits);

/* As runtime_ops.describe. It calls heap_begin() itself. */
void waits_describe(struct waits *waits, const struct sample *asleep, struct waiter *waiter);

/* A Thread or VirtualThread, with the thread that it is on now. */
struct task_ref waits_task_ref(struct waits *waits, oop object);

/* For a parked Thread or VirtualThread: its blocker, with the owner or the next in line. */
struct lock_wait waits_of_park(struct waits *waits, oop thread);

/* For the ObjectMonitor at @address: its object and its owner, mounted or not. */
struct lock_wait waits_of_monitor(struct waits *waits, uint64_t address);
