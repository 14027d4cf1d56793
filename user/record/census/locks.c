#include "record/census/locks.h"

#include "record/names.h"

#define MAX_LOCKS_READ 8192
#define MAX_CYCLE_TASKS 256

/* Tasks that try locks with a timeout make cycles all the time, and these come apart. */
#define TIMED_CYCLE_NS (2 * SECOND)

void locks_read(struct look *look, struct resource *resource)
{
	if (resource->was_read)
		return;
	resource->was_read = true;
	resource->lock = look_ops(look)->read_lock(look->program->runtime, resource->waiter);
	copy_lock_wait(look->names, &resource->lock);
	resource->owner = look_find(look, &resource->lock.owner);
}

/* What the owner of @resource waits for in turn, or NULL. */
static struct resource *next_resource(struct look *look, struct resource *resource)
{
	locks_read(look, resource);
	if (!resource->owner || !resource->owner->resource ||
	    !activity_waits(resource->owner->activity))
		return NULL;
	return look_add_resource(look, resource->owner);
}

static bool was_in_cycle(const struct look *look, const struct task_ref *who)
{
	if (!look->previous)
		return false;
	array_for_each(const struct task_ref, member, look->previous->cycles) {
		if (task_ref_equal(member, who))
			return true;
	}
	return false;
}

/*
 * The listing takes a while, so waits that never held at once can look like a cycle. It is a true
 * one if every member is in the same wait at two looks.
 */
static bool add_cycle(struct look *look, struct resource *first)
{
	unsigned before = look->cycles->len;
	struct resource *at = first;
	bool stayed = true;

	do {
		const struct entry *member = look_examine(look, at->owner);

		if (!member || !activity_waits(member->state.activity)) {
			stayed = false;
			break;
		}
		stayed &= was_in_cycle(look, &member->state.who) ||
			  member->waited_ns > (member->state.timed ? TIMED_CYCLE_NS : 0);
		g_array_append_val(look->cycles, member->state.who);
		at = next_resource(look, at);
	} while (at != first && look->cycles->len < MAX_CYCLE_TASKS);
	if (!stayed)
		g_array_set_size(look->cycles, before);
	return stayed;
}

/* Each resource leads to at most one other, so one walk from each settles its whole chain. */
static bool follow_chain(struct look *look, struct resource *start)
{
	bool to_cycle, unconfirmed = false;
	struct resource *at;

	for (at = start; at && at->mark == UNSEEN; at = next_resource(look, at))
		at->mark = ON_PATH;
	to_cycle = at && at->mark == LEADS_TO_CYCLE;
	if (at && at->mark == ON_PATH) {
		to_cycle = add_cycle(look, at);
		unconfirmed = !to_cycle;
	}
	for (at = start; at && at->mark == ON_PATH; at = next_resource(look, at))
		at->mark = to_cycle ? LEADS_TO_CYCLE : LEADS_NOWHERE;
	return unconfirmed;
}

bool locks_find_cycles(struct look *look)
{
	g_autoptr(GArray) behind = g_array_new(false, false, sizeof(struct task_ref));
	bool unconfirmed = false;
	unsigned started = 0;

	array_for_each(const struct listed_task, task, look->listing.tasks) {
		struct resource *resource = look_resource(look, task->resource);
		const struct entry *entry;

		if (!task->wants_lock || !resource || resource->waiter != task)
			continue;
		if (++started > MAX_LOCKS_READ) {
			look->listing.complete = false;
			break;
		}
		unconfirmed |= follow_chain(look, resource);
		if (resource->mark != LEADS_TO_CYCLE || behind->len == MAX_CYCLE_TASKS)
			continue;
		/* A queue is in the census, which needs only its owner tied to the cycle. */
		entry = look_examine(look, resource->waiting < MIN_QUEUE ? task : resource->owner);
		if (entry)
			g_array_append_val(behind, entry->state.who);
	}
	g_array_append_vals(look->cycles, behind->data, behind->len);
	return unconfirmed;
}
