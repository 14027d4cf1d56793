/*
 * What a pinned task waits for. The inspector saved that when the task blocked. While the pin
 * lasts, the heap can add an owner that has no thread, or who is next in line.
 */
#include "runtimes/hotspot/inquiry.h"
#include "runtimes/hotspot/tasks/synchronizers.h"

/* The lock that a frame waits for, among those that walk_vet_lock() knows of it. */
#define AWAITED_LOCK (-1)

/* The class of the object that the task waits for. */
static const struct java_class *awaited_type(const struct inquiry *inquiry)
{
	return heap_decode_class(inquiry->heap, inquiry->notes->lock_class)
		       ?: heap_class(inquiry->heap, noted_object(inquiry, inquiry->notes->lock));
}

static const char *name_awaited(struct inquiry *inquiry)
{
	const struct hotspot_notes *notes = inquiry->notes;
	const struct java_stack *stack = inquiry->stack;
	struct heap *heap = inquiry->heap;
	const struct frame *frame = NULL;
	const char *name;

	if (notes->doing == HOTSPOT_PARKS)
		name = awaited_type(inquiry) ? synchronizer_name(inquiry->vm, awaited_type(inquiry))
					     : NULL;
	else if (notes->lock_class)
		name = threads_name_lock(inquiry->vm, awaited_type(inquiry),
					 classes_at(heap->classes, notes->lock_klass));
	else
		name = threads_lock_name(heap, noted_object(inquiry, notes->lock));
	for (unsigned i = 0; i < stack->frame_count && (!frame || frame->origin == ORIGIN_RUNTIME);
	     i++)
		frame = stack->frames[i];
	name = walk_vet_lock(inquiry->walker, frame, AWAITED_LOCK, name,
			     notes->lock_class ? notes->epoch != 0
					       : heap_is_unmoved(heap, notes->epoch));
	inquiry->whole &= !!name;
	return name;
}

static bool is_awaited(const struct inquiry *inquiry, const struct locked *locked)
{
	const struct hotspot_notes *notes = inquiry->notes;
	struct heap *heap = inquiry->heap;
	oop object;

	if (locked->kind == LOCKED_ADDRESS &&
	    locked->value == hotspot_uncolour(&inquiry->vm->layout, notes->lock))
		return true;
	/* One of the two may be an older address of the same object. */
	object = walk_locked_object(heap, locked);
	if (object && inquiry->unmoved)
		return object == noted_object(inquiry, notes->lock);
	return locked->kind != LOCKED_ADDRESS && object &&
	       heap_class(heap, object) == awaited_type(inquiry);
}

static void drop_lock(struct java_stack *stack, unsigned index)
{
	stack->lock_count--;
	memmove(&stack->locks[index], &stack->locks[index + 1],
		(stack->lock_count - index) * sizeof(*stack->locks));
}

/* Frames list a monitor that they are still entering, or that a wait has released. */
static void drop_awaited_monitor(struct inquiry *inquiry)
{
	const struct java_class *type = awaited_type(inquiry);
	struct java_stack *stack = inquiry->stack;
	unsigned listed = stack->lock_count;

	for (unsigned i = stack->lock_count; i--;) {
		if (is_awaited(inquiry, &stack->locks[i]))
			drop_lock(stack, i);
	}
	if (stack->lock_count < listed)
		return;
	/* The VM itself locks an int[] to link a class, and a loader to load one. */
	if (inquiry->notes->doing == HOTSPOT_ENTERS && type &&
	    (!strcmp(type->name, "[I") || classes_extends(type, "java.lang.ClassLoader")))
		inquiry->awaits_vm_lock = true;
	else if (listed && (inquiry->notes->doing == HOTSPOT_ENTERS ? stack->locks[0].on_top
								    : stack->state == STACK_WHOLE))
		drop_lock(stack, 0);
}

/* The thread may have another task by now, or have ended. */
static struct task_ref noted_thread(const struct inquiry *inquiry)
{
	const struct hotspot_notes *notes = inquiry->notes;
	struct heap *heap = inquiry->heap;
	struct task_ref task_ref = {};
	struct java_thread thread;

	if (notes->owner_thread && threads_read(heap, notes->owner_thread, &thread))
		task_ref = threads_task_ref(heap, &thread);
	if (!heap_is_unmoved(heap, heap_epoch(heap)))
		task_ref.thread_name = task_ref.task_name = NULL;
	if (task_ref.task_id != notes->owner_id)
		task_ref.task_name = NULL;
	task_ref.task_id = notes->owner_id;
	return task_ref;
}

static bool may_be_in_progress(const struct inquiry *inquiry)
{
	return inquiry->unmoved && sample_may_go_on(inquiry->sample);
}

static struct lock_wait class_wait(const struct inquiry *inquiry)
{
	const struct java_class *class =
		classes_at(inquiry->heap->classes, inquiry->notes->lock_klass);

	return (struct lock_wait){
		.waiting = true,
		.lock = threads_name_lock(inquiry->vm, class, NULL),
		.address = inquiry->notes->lock_klass,
		.owner = noted_thread(inquiry),
	};
}

static struct lock_wait monitor_wait(struct inquiry *inquiry)
{
	const struct hotspot_notes *notes = inquiry->notes;
	struct heap *heap = inquiry->heap;
	struct lock_wait now, wait = {
		.waiting = true,
		.lock = name_awaited(inquiry),
		.address = hotspot_uncolour(&inquiry->vm->layout, notes->lock),
		.owner = noted_thread(inquiry),
	};
	uint64_t monitor;

	drop_awaited_monitor(inquiry);
	if (notes->doing != HOTSPOT_ENTERS || notes->owner_thread || !may_be_in_progress(inquiry) ||
	    !(monitor = vm_word(inquiry->vm, notes->thread + inquiry->vm->at.thread.pending)))
		return wait;
	now = waits_of_monitor(inquiry->waits, monitor);
	if (now.address == noted_object(inquiry, notes->lock) && !now.free && heap_is_sound(heap))
		wait.owner = now.owner;
	return wait;
}

static struct task_ref noted_lock_owner(const struct inquiry *inquiry)
{
	const struct hotspot_notes *notes = inquiry->notes;
	struct heap *heap = inquiry->heap;
	struct task_ref owner = waits_task_ref(inquiry->waits, noted_object(inquiry, notes->owner));

	/* A task can be on another carrier by now. */
	if (owner.task_id)
		owner = (struct task_ref){ .task_id = owner.task_id, .task_name = owner.task_name };
	if (inquiry->unmoved && heap_is_sound(heap))
		return owner;
	return (struct task_ref){ .task_id = notes->owner_id };
}

static struct lock_wait park_wait(struct inquiry *inquiry)
{
	const struct hotspot_notes *notes = inquiry->notes;
	struct heap *heap = inquiry->heap;
	oop task = noted_object(inquiry, notes->task);
	struct lock_wait wait;

	/* A sleep has no blocker. If the grab could not reach the task, it did not look. */
	if (!notes->task_is_stale && !hotspot_uncolour(&inquiry->vm->layout, notes->lock))
		return (struct lock_wait){};
	if (may_be_in_progress(inquiry) &&
	    (notes->task_is_stale ||
	     heap_field(heap, task, "parkBlocker") == noted_object(inquiry, notes->lock))) {
		wait = waits_of_park(inquiry->waits, task);
		if (heap_is_sound(heap))
			return wait;
	}
	if (notes->task_is_stale)
		return (struct lock_wait){};
	wait = (struct lock_wait){
		.waiting = true,
		.lock = name_awaited(inquiry),
		.address = hotspot_uncolour(&inquiry->vm->layout, notes->lock),
	};
	if (wait.lock && classes_extends(awaited_type(inquiry),
					 "java.util.concurrent.locks.AbstractOwnableSynchronizer"))
		wait.owner = noted_lock_owner(inquiry);
	return wait;
}

struct lock_wait inquiry_find_wait(struct inquiry *inquiry)
{
	switch (inquiry->notes->doing) {
	case HOTSPOT_PARKS:
		return park_wait(inquiry);
	case HOTSPOT_ENTERS:
	case HOTSPOT_WAITS:
		return monitor_wait(inquiry);
	case HOTSPOT_AWAITS_CLASS:
		return class_wait(inquiry);
	default:
		return (struct lock_wait){};
	}
}
