#include "record/census/queues.h"

#include <math.h>

#include "record/census/holders.h"
#include "record/census/locks.h"
#include "record/names.h"
#include "target/copies.h"

#define MAX_QUEUES 64
#define MAX_REMEMBERED 4096

struct queue_ids {
	unsigned last;
	GHashTable *by_place;
};

struct queue_ids *queue_ids_create(void)
{
	struct queue_ids *ids = g_new0(struct queue_ids, 1);

	ids->by_place = g_hash_table_new(NULL, NULL);
	return ids;
}

void queue_ids_destroy(struct queue_ids *ids)
{
	g_hash_table_unref(ids->by_place);
	g_free(ids);
}

static bool is_unclaimed(const struct look *look, const struct resource *resource)
{
	const struct listed_task *next = look_find(look, &resource->lock.next);

	if (!resource->waiter->wants_lock || !resource->lock.free || resource->woken)
		return false;
	return !task_ref_is_known(&resource->lock.next) || (next && activity_waits(next->activity));
}

static bool may_be_queue(const struct look *look, const struct resource *resource)
{
	return resource->waiting >= MIN_QUEUE || is_unclaimed(look, resource) ||
	       resource->waiter->activity == ACTIVITY_PINNED;
}

/* Locks first: consumers on empty queues, which are nobody's concern, must not crowd them out. */
static int by_importance(const void *left, const void *right)
{
	const struct resource *a = *(void *const *)left, *b = *(void *const *)right;

	return b->waiter->wants_lock - a->waiter->wants_lock ?: (int)b->waiting - (int)a->waiting;
}

/* The owner counts only if it has the lock both before and after its stack is read. */
static void examine_owner(struct look *look, struct resource *resource)
{
	const struct listed_task *owner;

	resource->was_read = false;
	locks_read(look, resource);
	owner = resource->owner;
	if (!owner || !look_examine(look, owner))
		return;
	resource->was_read = false;
	locks_read(look, resource);
	if (resource->owner != owner)
		resource->owner = NULL;
}

void queues_choose(struct look *look)
{
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	GHashTableIter iter;

	table_for_each(struct resource, resource, &iter, look->resources) {
		if (may_be_queue(look, resource))
			g_ptr_array_add(chosen, resource);
	}
	g_ptr_array_sort(chosen, by_importance);
	for (unsigned i = 0; i < MIN(chosen->len, MAX_QUEUES); i++) {
		struct resource *resource = chosen->pdata[i];

		resource->sampled = true;
		if (resource->waiter->wants_lock)
			examine_owner(look, resource);
	}
}

/* False if it is in no queue. Otherwise it gives what tells that queue from the others. */
static bool queue_of(const struct look *look, const struct entry *entry, struct queue *queue_ret)
{
	const struct examined_task *state = &entry->state;
	const struct resource *resource = look_resource(look, state->resource);
	bool shared = resource && resource->sampled && state->resource == entry->listed.resource;

	*queue_ret = (struct queue){
		.about = { .kind = state->kind, .type = state->name, .pool = state->pool },
		.address = shared ? state->resource : 0,
		.place = state->stack->id,
	};
	if (state->activity == ACTIVITY_RUNNABLE) {
		queue_ret->address = 0;
		return !state->internal;
	}
	if (!activity_waits(state->activity) || state->internal)
		return false;
	if (state->pool) {
		/* Some pools give each waiter something of its own to wait on. */
		queue_ret->address *= shared && resource->waiting > 1;
		return true;
	}
	return shared && (state->kind == WAIT_MUTEX || state->kind == WAIT_SEMAPHORE ||
			  state->activity == ACTIVITY_PINNED);
}

/* A queue while it is put together. */
struct draft {
	struct queue queue;
	GPtrArray *waiters;
	double waiting;
};

static void add_waiter(struct draft *draft, struct entry *entry)
{
	struct census_queue *about = &draft->queue.about;

	g_ptr_array_add(draft->waiters, entry);
	draft->waiting += entry->weight;
	about->waiting = llround(draft->waiting);
	/* Tasks that yield do get a carrier, but only to queue again. */
	about->waited_ns = MAX(about->waited_ns, MAX(entry->waited_ns, entry->queued_ns));
	draft->queue.has_pinned_waiter |= entry->state.activity == ACTIVITY_PINNED;
}

/* By the previous look's sample, as this one's can have tasks that were there unseen. */
static uint64_t count_stayed(const struct look *look, const struct census_queue *about)
{
	double stayed = 0;

	if (!look->previous)
		return 0;
	list_for_each(const struct entry, before, look->previous->entries) {
		if (before->awaits == about->id && !look_has_left(look, before))
			stayed += before->weight;
	}
	return MIN((uint64_t)llround(stayed), about->waiting);
}

static void draft_clear(void *data)
{
	g_ptr_array_unref(((struct draft *)data)->waiters);
}

static struct draft *find_draft(GArray *drafts, const struct queue *queue)
{
	array_for_each(struct draft, draft, drafts) {
		/* The names of a look are interned. */
		if (draft->queue.address == queue->address &&
		    draft->queue.about.pool == queue->about.pool)
			return draft;
	}
	g_array_append_vals(drafts, &(struct draft){ *queue, .waiters = g_ptr_array_new() }, 1);
	return &g_array_index(drafts, struct draft, drafts->len - 1);
}

static const struct queue *find_queue(const struct look *look, unsigned id)
{
	array_for_each(const struct queue, queue, look->queues) {
		if (queue->about.id == id)
			return queue;
	}
	return NULL;
}

/* The same queue in the previous look. A collector moves a lock, but its waiters stay with it. */
static const struct queue *find_predecessor(const struct look *look, const struct draft *draft)
{
	if (!look->previous)
		return NULL;
	array_for_each(const struct queue, queue, look->previous->queues) {
		if (queue->address == draft->queue.address &&
		    !g_strcmp0(queue->about.pool, draft->queue.about.pool) &&
		    (!queue->address || look->previous->listing.epoch == look->listing.epoch))
			return queue;
	}
	list_for_each(const struct entry, waiter, draft->waiters) {
		if (waiter->stayed && look_entry(look->previous, &waiter->listed)->awaits)
			return find_queue(look->previous,
					  look_entry(look->previous, &waiter->listed)->awaits);
	}
	return NULL;
}

/* A queue that had emptied is known again by its variable, or else by where it is waited for. */
static unsigned remembered_id(const struct look *look, const struct queue *queue,
			      struct queue_ids *ids)
{
	const char *name = queue->about.variable ?: queue->about.pool;
	bool by_name = name || queue->about.kind == WAIT_QUEUE;
	void *key = GSIZE_TO_POINTER(by_name ? hash_mix(g_str_hash(name ?: ""), 1) : queue->place);
	unsigned id = GPOINTER_TO_UINT(g_hash_table_lookup(ids->by_place, key));

	if (id && !find_queue(look, id) && !(look->previous && find_queue(look->previous, id)))
		return id;
	cache_limit(ids->by_place, MAX_REMEMBERED);
	g_hash_table_insert(ids->by_place, key, GUINT_TO_POINTER(++ids->last));
	return ids->last;
}

static void identify(struct look *look, struct draft *draft, struct queue_ids *ids)
{
	const struct queue *before = find_predecessor(look, draft);
	const struct entry *waiter = draft->waiters->pdata[0];
	struct census_queue *about = &draft->queue.about;

	if (before && !find_queue(look, before->about.id)) {
		about->id = before->about.id;
		about->variable = before->about.variable;
		about->repeated = before->about.repeated;
	} else if (draft->queue.address && !about->pool && look_ops(look)->describe_queue) {
		look_ops(look)->describe_queue(look->program->runtime, &waiter->state, about);
	}
	copy_name(look->names, &about->variable);
	about->id = about->id ?: remembered_id(look, &draft->queue, ids);
	list_for_each(struct entry, entry, draft->waiters)
		entry->awaits = about->id;
}

static void add_queue(struct look *look, struct draft *draft, struct queue_ids *ids)
{
	const struct resource *resource = look_resource(look, draft->queue.address);
	struct entry *owner =
		resource && resource->owner ? look_entry(look, resource->owner) : NULL;
	struct census_queue *about = &draft->queue.about;

	about->unclaimed = resource && about->kind == WAIT_MUTEX && is_unclaimed(look, resource);
	if (about->waiting < MIN_QUEUE && !about->unclaimed && !draft->queue.has_pinned_waiter)
		return;
	identify(look, draft, ids);
	about->stayed = count_stayed(look, about);
	if (owner && !about->pool) {
		about->owner = owner->state.who;
		owner->holds = owner->holds ?: about->id;
	} else if (resource && about->kind == WAIT_MUTEX && look->listing.complete &&
		   !look_find(look, &resource->lock.owner)) {
		about->owner = resource->lock.owner; /* if it is known, it has ended */
	} else {
		holders_find(look, &draft->queue, draft->waiters);
	}
	g_array_append_val(look->queues, draft->queue);
}

void queues_find(struct look *look, struct queue_ids *ids)
{
	g_autoptr(GArray) drafts = g_array_new(false, false, sizeof(struct draft));
	struct queue queue;

	g_array_set_clear_func(drafts, draft_clear);
	list_for_each(struct entry, entry, look->entries) {
		if (queue_of(look, entry, &queue))
			add_waiter(find_draft(drafts, &queue), entry);
	}
	array_for_each(struct draft, draft, drafts)
		add_queue(look, draft, ids);
}
