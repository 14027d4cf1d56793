#include "record/census/holders.h"

#define WAITERS_COMPARED 4 /* stacks */

/* By the address of each thing lent: the one entry that may have it, or NULL if none or several. */
static void add_claims(GHashTable *claims, const GArray *loans, struct entry *claimant)
{
	array_for_each(const uint64_t, loan, loans) {
		void *key = GSIZE_TO_POINTER(*loan);

		g_hash_table_insert(claims, key,
				    g_hash_table_contains(claims, key) ? NULL : claimant);
	}
}

static void compare_with(struct look *look, const struct entry *waiter, bool only_runnable,
			 GHashTable *claims)
{
	g_autoptr(GHashTable) ruled_out = g_hash_table_new(NULL, NULL); /* stacks */

	list_for_each(struct entry, entry, look->entries) {
		if (entry->holds || entry->state.internal || entry == waiter ||
		    (only_runnable && entry->state.activity != ACTIVITY_RUNNABLE) ||
		    g_hash_table_contains(ruled_out, entry->state.stack))
			continue;

		/* A waiter's frames are new, so their dead slots are full of what others borrowed.
		 */
		g_autoptr(GArray) loans = claims && entry->awaits != waiter->awaits
						  ? g_array_new(false, false, sizeof(uint64_t))
						  : NULL;
		enum holding holding = look_ops(look)->holds(look->program->runtime, &waiter->state,
							     &entry->state, loans);

		if (holding == HOLDING_PROBABLY)
			entry->holds = waiter->awaits;
		else if (holding == HOLDING_NEVER)
			g_hash_table_add(ruled_out, (void *)entry->state.stack);
		if (loans)
			add_claims(claims, loans, holding == HOLDING_POSSIBLY ? entry : NULL);
	}
}

/* This is costly, so it is only for a queue that does not move. */
void holders_find(struct look *look, const struct queue *queue, const GPtrArray *waiters)
{
	const struct census_queue *about = &queue->about;
	bool lends = about->pool || about->kind == WAIT_SEMAPHORE;
	g_autoptr(GHashTable) compared = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) claims = g_hash_table_new(NULL, NULL);
	GHashTableIter iter;

	if (!look_ops(look)->holds || about->kind == WAIT_QUEUE || about->kind == WAIT_MUTEX ||
	    about->stayed < (queue->has_pinned_waiter ? 1 : MIN_QUEUE))
		return;
	list_for_each(const struct entry, waiter, waiters) {
		unsigned count = g_hash_table_size(compared);

		if (count < WAITERS_COMPARED &&
		    g_hash_table_add(compared, (void *)waiter->state.stack))
			compare_with(look, waiter, !lends, count ? NULL : claims);
	}
	table_for_each(struct entry, claimant, &iter, claims) {
		if (claimant)
			claimant->holds = about->id;
	}
}
