/* The latest hits in a GHashTable of addresses, for a look-up that comes for every frame. */
#pragma once

#include "base/base.h"

#define RECENT_BITS 8

/* Zero it whenever the table loses or replaces an entry. */
struct recent {
	struct recent_slot {
		void *key, *value;
	} slots[1 << RECENT_BITS];
};

static inline void *recent_lookup(struct recent *recent, GHashTable *table, void *key)
{
	struct recent_slot *slot =
		&recent->slots[(uintptr_t)key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS)];

	if (slot->key != key || !slot->value)
		*slot = (struct recent_slot){ key, g_hash_table_lookup(table, key) };
	return slot->value;
}
