/* The way from a thread pointer to its JavaThread, which HotSpot keeps under a pthread key. */
#pragma once

#include "runtimes/hotspot/vm/threads.h"

/* Sets the layout's tls_slot and tls_index, given some @threads. False if no way holds for them. */
bool thread_key_find(struct vm *vm, const GArray *threads);
