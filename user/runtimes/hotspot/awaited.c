/*
 * What a pinned task waits for. The inspector saved that when the task blocked. While the pin
 * lasts, the heap can add an owner that has no thread, or who is next in line.
 */
#include "runtimes/hotspot/explainer.h"
#include "runtimes/hotspot/tasks/synchronizers.h"

/* For walk_check_lock(): the index that stands for the lock that a frame waits for. */
#define AWAITED_LOCK (-1)

/* @class is at an address that the sample has. NULL if another may have been there then. */
static const struct java_class *saved_class(const struct explainer *explainer,
					    const struct java_class *class)
{
	return class && classes_existed(explainer->heap->classes, class) ? class : NULL;
}

/* The class of the object that the task waits for. */
static const struct java_class *awaited_type(const struct explainer *explainer)
{
	const struct hotspot_details *details = explainer->details;
	struct heap *heap = explainer->heap;

	return saved_class(explainer, heap_decode_class(heap, details->lock_class))
		       ?: heap_class(heap, saved_object(explainer, details->lock));
}

/* The class that the task waits for, or whose own lock. */
static const struct java_class *awaited_class(const struct explainer *explainer)
{
	return saved_class(explainer,
			   classes_at(explainer->heap->classes, explainer->details->lock_klass));
}

static const char *awaited_lock_name(struct explainer *explainer)
{
	const struct hotspot_details *details = explainer->details;
	const struct java_stack *stack = explainer->stack;
	struct heap *heap = explainer->heap;
	const struct frame *frame = NULL;
	const char *name;

	if (details->activity == HOTSPOT_PARKS)
		name = awaited_type(explainer)
			       ? synchronizer_name(explainer->vm, awaited_type(explainer))
			       : NULL;
	else if (details->lock_klass && !awaited_class(explainer))
		name = NULL;
	else if (details->lock_class)
		name = threads_class_lock_name(explainer->vm, awaited_type(explainer),
					       awaited_class(explainer));
	else
		name = threads_lock_name(heap, saved_object(explainer, details->lock));
	for (unsigned i = 0; i < stack->frame_count && (!frame || frame->origin == ORIGIN_RUNTIME);
	     i++)
		frame = stack->frames[i];
	name = walk_check_lock(explainer->walker, frame, AWAITED_LOCK, name,
			       details->lock_class ? details->epoch != 0
						   : heap_is_unmoved(heap, details->epoch));
	explainer->whole &= !!name;
	return name;
}

static bool is_awaited(const struct explainer *explainer, const struct locked *locked)
{
	const struct hotspot_details *details = explainer->details;
	struct heap *heap = explainer->heap;
	oop object;

	if (locked->kind == LOCKED_ADDRESS &&
	    locked->value == hotspot_uncolour(&explainer->vm->layout, details->lock))
		return true;
	/* One of the two may be an older address of the same object. */
	object = walk_locked_object(heap, locked);
	if (object && explainer->unmoved)
		return object == saved_object(explainer, details->lock);
	return locked->kind != LOCKED_ADDRESS && object &&
	       heap_class(heap, object) == awaited_type(explainer);
}

static void drop_lock(struct java_stack *stack, unsigned index)
{
	stack->lock_count--;
	memmove(&stack->locks[index], &stack->locks[index + 1],
		(stack->lock_count - index) * sizeof(*stack->locks));
}

/* Frames list a monitor that they are still entering, or that a wait has released. */
static void drop_awaited_monitor(struct explainer *explainer)
{
	const struct java_class *type = awaited_type(explainer);
	struct java_stack *stack = explainer->stack;
	unsigned listed = stack->lock_count;

	for (unsigned i = stack->lock_count; i--;) {
		if (is_awaited(explainer, &stack->locks[i]))
			drop_lock(stack, i);
	}
	if (stack->lock_count < listed)
		return;
	/* The VM itself locks an int[] to link a class, and a loader to load one. */
	if (explainer->details->activity == HOTSPOT_ENTERS && type &&
	    (!strcmp(type->name, "[I") || classes_extends(type, "java.lang.ClassLoader")))
		explainer->awaits_vm_lock = true;
	else if (listed &&
		 (explainer->details->activity == HOTSPOT_ENTERS ? stack->locks[0].on_top
								 : stack->state == STACK_WHOLE))
		drop_lock(stack, 0);
}

/* The thread that owned the lock. It may have another task by now, or have ended. */
static struct task_ref saved_thread(const struct explainer *explainer)
{
	const struct hotspot_details *details = explainer->details;
	struct heap *heap = explainer->heap;
	struct task_ref who = {};
	struct java_thread thread;

	if (details->owner_thread && threads_read(heap, details->owner_thread, &thread))
		who = threads_task_ref(heap, &thread);
	if (!heap_is_unmoved(heap, heap->epoch))
		who.thread_name = who.task_name = NULL;
	if (who.task_id != details->owner_id)
		who.task_name = NULL;
	who.task_id = details->owner_id;
	return who;
}

static bool may_be_in_progress(const struct explainer *explainer)
{
	return explainer->unmoved && sample_may_continue(explainer->sample);
}

static struct lock_wait class_wait(const struct explainer *explainer)
{
	return (struct lock_wait){
		.waiting = true,
		.lock = threads_class_lock_name(explainer->vm, awaited_class(explainer), NULL),
		.address = explainer->details->lock_klass,
		.owner = saved_thread(explainer),
	};
}

static struct lock_wait monitor_wait(struct explainer *explainer)
{
	const struct hotspot_details *details = explainer->details;
	struct heap *heap = explainer->heap;
	struct lock_wait now, wait = {
		.waiting = true,
		.lock = awaited_lock_name(explainer),
		.address = hotspot_uncolour(&explainer->vm->layout, details->lock),
		.owner = saved_thread(explainer),
	};
	uint64_t monitor;

	drop_awaited_monitor(explainer);
	if (details->activity != HOTSPOT_ENTERS || details->owner_thread ||
	    !may_be_in_progress(explainer) ||
	    !(monitor = vm_word(explainer->vm, details->thread + explainer->vm->at.thread.pending)))
		return wait;
	now = waits_of_monitor(explainer->waits, monitor);
	if (now.address == saved_object(explainer, details->lock) && !now.free &&
	    heap_is_valid(heap))
		wait.owner = now.owner;
	return wait;
}

static struct task_ref saved_lock_owner(const struct explainer *explainer)
{
	const struct hotspot_details *details = explainer->details;
	struct heap *heap = explainer->heap;
	struct task_ref owner =
		waits_task_ref(explainer->waits, saved_object(explainer, details->owner));

	/* A task can be on another carrier by now. */
	if (owner.task_id)
		owner = (struct task_ref){ .task_id = owner.task_id, .task_name = owner.task_name };
	if (explainer->unmoved && heap_is_valid(heap))
		return owner;
	return (struct task_ref){ .task_id = details->owner_id };
}

static struct lock_wait park_wait(struct explainer *explainer)
{
	const struct hotspot_details *details = explainer->details;
	struct heap *heap = explainer->heap;
	oop task = saved_object(explainer, details->task);
	struct lock_wait wait;

	/* A sleep has no blocker. But the inspector reads none from a stale task. */
	if (!details->task_is_stale && !hotspot_uncolour(&explainer->vm->layout, details->lock))
		return (struct lock_wait){};
	if (may_be_in_progress(explainer) &&
	    (details->task_is_stale ||
	     heap_field(heap, task, "parkBlocker") == saved_object(explainer, details->lock))) {
		wait = waits_of_park(explainer->waits, task);
		if (heap_is_valid(heap))
			return wait;
	}
	if (details->task_is_stale)
		return (struct lock_wait){};
	wait = (struct lock_wait){
		.waiting = true,
		.lock = awaited_lock_name(explainer),
		.address = hotspot_uncolour(&explainer->vm->layout, details->lock),
	};
	if (wait.lock && classes_extends(awaited_type(explainer),
					 "java.util.concurrent.locks.AbstractOwnableSynchronizer"))
		wait.owner = saved_lock_owner(explainer);
	return wait;
}

struct lock_wait explainer_find_wait(struct explainer *explainer)
{
	switch (explainer->details->activity) {
	case HOTSPOT_PARKS:
		return park_wait(explainer);
	case HOTSPOT_ENTERS:
	case HOTSPOT_WAITS:
		return monitor_wait(explainer);
	case HOTSPOT_AWAITS_CLASS:
		return class_wait(explainer);
	default:
		return (struct lock_wait){};
	}
}
