/*
 * Code that borrows something gives it back in a finally block, or by try-with-resources. So the
 * waiters' stacks show a try statement that they are about to enter, and whoever is in its body has
 * what they wait for. A task past that statement, or elsewhere in the function, does not.
 *
 * One function can serve two pools. The objects on a stack then tell which it is.
 */
#include "runtimes/hotspot/tasks/holders.h"

#include "runtimes/hotspot/tasks/pools.h"
#include "runtimes/hotspot/tasks/references.h"

#define SEMAPHORE_CALLERS 4
#define POOL_CALLERS 24
#define LOOP_CALLERS 3

/* Bytes of code between a call and its try: room for a check, or only for storing the result. */
#define NEAR 64
#define NEXT 16

/* From a Runnable, by way of its executor's wrappers, to a waiter's node. */
#define FUTURE_DEPTH 4

#define SEMAPHORE_SYNC "java.util.concurrent.Semaphore$Sync"
#define HIKARI_CONNECTION "com.zaxxer.hikari.pool.ProxyConnection"

static unsigned first_caller(const struct pool *pool, const struct java_stack *frames)
{
	const struct stack stack = { .frame_count = frames->frame_count, .frames = frames->frames };

	return pool_first_caller(pool, &stack);
}

struct holder_signs holders_read_signs(struct heap *heap, const struct examined_task *waiter,
				       oop thread, const struct java_stack *frames)
{
	struct holder_signs signs = {
		.blocker = heap_field(heap, thread, "parkBlocker"),
		.kind = waiter->kind,
		.pool = waiter->pool ? pool_awaited(waiter->stack) : NULL,
		.runnable = heap_class(heap, references_runnable(heap, thread)),
	};
	unsigned first = first_caller(signs.pool, frames);
	unsigned end =
		MIN(first + (signs.pool ? POOL_CALLERS : SEMAPHORE_CALLERS), frames->frame_count);

	for (unsigned i = first; i < end && !signs.guard.method; i++) {
		if (frames->frames[i]->origin != ORIGIN_RUNTIME)
			signs.guard = bytecode_find_guard(heap->vm, frames->sites[i],
							  i == first ? NEAR : NEXT,
							  i == first && !signs.pool);
	}
	return signs;
}

bool holders_waiter_repeats(const struct vm *vm, const struct java_stack *frames)
{
	unsigned first = first_caller(NULL, frames);

	for (unsigned i = first; i < MIN(first + LOOP_CALLERS, frames->frame_count); i++) {
		if (frames->frames[i]->origin != ORIGIN_RUNTIME &&
		    bytecode_is_in_loop(vm, frames->sites[i]))
			return true;
	}
	return false;
}

static bool is_in_guard(const struct guard *guard, const struct java_stack *frames)
{
	for (unsigned i = 0; i < frames->frame_count; i++) {
		if (guard_contains(guard, frames->sites[i]))
			return true;
	}
	return false;
}

/* From weakest to strongest. */
enum reference {
	REFERS_TO_NONE,
	REFERS_TO_ANOTHER,
	REFERS_TO_IT,
};

static enum reference semaphore_reference(struct heap *heap, oop object, oop blocker)
{
	if (!classes_extends(heap_class_if_any(heap, object), SEMAPHORE_SYNC))
		return REFERS_TO_NONE;
	return object == blocker ? REFERS_TO_IT : REFERS_TO_ANOTHER;
}

/* A connection that was closed has let go of its pool's. */
static enum reference hikari_reference(struct heap *heap, oop object, oop blocker)
{
	oop entry, queue;

	if (!classes_extends(heap_class_if_any(heap, object), HIKARI_CONNECTION))
		return REFERS_TO_NONE;
	entry = heap_field(heap, object, "poolEntry");
	queue = heap_field(heap,
			   heap_field(heap, heap_field(heap, entry, "hikariPool"), "connectionBag"),
			   "handoffQueue");
	if (heap_field(heap, object, "delegate") != heap_field(heap, entry, "connection"))
		return REFERS_TO_ANOTHER;
	return queue == blocker || heap_field(heap, queue, "transferer") == blocker
		       ? REFERS_TO_IT
		       : REFERS_TO_ANOTHER;
}

static enum reference same_reference(struct heap *heap G_GNUC_UNUSED, oop object, oop blocker)
{
	return object == blocker ? REFERS_TO_IT : REFERS_TO_NONE;
}

static enum reference find_reference(struct heap *heap, oop thread, unsigned depth, oop blocker,
				     enum reference (*test)(struct heap *, oop, oop),
				     GArray *matches)
{
	g_autoptr(GArray) objects = references_of_thread(heap, thread);
	enum reference found = REFERS_TO_NONE;

	references_extend(heap, objects, depth);
	array_for_each(const oop, object, objects) {
		enum reference reference = test(heap, *object, blocker);

		found = MAX(found, reference);
		if (matches && reference == REFERS_TO_IT)
			g_array_append_val(matches, *object);
	}
	return found;
}

/* A task that runs the same code as the waiter refers to the future only to wait for it too. */
static enum holding match_future(struct heap *heap, const struct holder_signs *signs, oop thread)
{
	if (!signs->blocker ||
	    heap_class(heap, references_runnable(heap, thread)) == signs->runnable)
		return HOLDING_NO;
	return find_reference(heap, thread, FUTURE_DEPTH, signs->blocker, same_reference, NULL)
		       ? HOLDING_PROBABLY
		       : HOLDING_NO;
}

enum holding holders_match(struct heap *heap, const struct holder_signs *signs,
			   const struct examined_task *task, oop thread,
			   const struct java_stack *frames, GArray *loans)
{
	bool by_code = is_in_guard(&signs->guard, frames) ||
		       (signs->pool && pool_is_used(signs->pool, task->stack));
	bool is_hikari = signs->pool && !strcmp(signs->pool->name, "HikariCP");
	enum reference reference = REFERS_TO_NONE;

	if (!signs->pool && signs->kind != WAIT_SEMAPHORE)
		return match_future(heap, signs, thread);
	if (!by_code && !(is_hikari && loans))
		return HOLDING_NEVER;
	if (is_hikari)
		reference = find_reference(heap, thread, by_code, signs->blocker, hikari_reference,
					   loans);
	else if (!signs->pool)
		reference =
			find_reference(heap, thread, 2, signs->blocker, semaphore_reference, NULL);
	if (by_code)
		return reference == REFERS_TO_ANOTHER ? HOLDING_NO : HOLDING_PROBABLY;
	return reference == REFERS_TO_IT ? HOLDING_POSSIBLY : HOLDING_NO;
}
