/*
 * Since when each compiled method has been where it is. Nothing in it says so: its id is given when
 * it is queued, long before it has an address. So we look through the code cache when that changes.
 */
#pragma once

#include "runtimes/hotspot/stacks/blobs.h"

/* @map must outlive it. */
struct ages *ages_create(const struct vm *vm, const struct code_map *map);
void ages_destroy(struct ages *ages);

/* Looks a little further, within a small share of a CPU. */
void ages_poll(struct ages *ages);

/* A monotonic time by which @blob, which has just been read, was at its address. */
uint64_t ages_seen_ns(const struct ages *ages, const struct blob *blob);
