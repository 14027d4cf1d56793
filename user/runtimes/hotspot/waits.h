/* What a thread or a task waits for now, and who has that. All of it comes after heap_begin(). */
#pragma once

#include "runtimes/hotspot/threads.h"

/* A Thread or VirtualThread, with the thread that it is on now. */
struct task_ref waits_task_ref(struct vm *vm, oop object);

/* For a parked Thread or VirtualThread: its blocker, with the owner or the next taker. */
struct lock_wait waits_of_park(struct vm *vm, oop thread);

/* For the ObjectMonitor at @address: its object and its owner, mounted or not. */
struct lock_wait waits_of_monitor(struct vm *vm, uint64_t address);
