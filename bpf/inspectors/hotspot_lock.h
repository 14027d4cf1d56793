/* What a task waits for and who has that, read before either can change. */
#pragma once

#include "hotspot_observe.h"

#define HOTSPOT_OWNER_SEARCH 256

shared_inline bool hotspot_on_lock_stack(const struct hotspot_layout *layout, __u64 thread,
					 __u64 object)
{
	__u32 top = hotspot_int(thread + layout->thread.lock_stack);
	__u64 at = layout->thread.lock_stack_base;

	for (int i = 0; i < HOTSPOT_LOCK_STACK && at < top; i++, at += sizeof(__u64)) {
		if (hotspot_word(thread + at) == object)
			return true;
	}
	return false;
}

/* Up to JDK 23 an owner is a JavaThread or an address in its stack; later it is a thread id. */
shared_function int hotspot_owns(const struct hotspot_layout *layout, __u64 thread, __u64 owner,
				 __u64 locker, __u64 object)
{
	__u64 stack[2]; /* its base and size */

	if (!layout)
		return false;
	if (locker)
		return thread == locker ||
		       (user_value(&stack, thread + layout->thread.stack_base) &&
			stack[0] - locker <= stack[1]);
	if (owner == HOTSPOT_ANONYMOUS_OWNER)
		return hotspot_on_lock_stack(layout, thread, object);
	return hotspot_word(thread + layout->thread.owner_id) == owner;
}

/* Saves the owner if it is a thread. False if there are too many threads to search. */
shared_function int hotspot_find_owner(const struct hotspot_layout *layout, __u64 owner,
				       __u64 locker, __u64 object, struct hotspot_details *details)
{
	if (!layout || !details)
		return false;

	__u64 list = hotspot_word(layout->thread_list);
	__u64 threads = hotspot_word(list + layout->list.threads);
	__u64 end = threads + hotspot_int(list + layout->list.length) * sizeof(__u64);

	for (int i = 0; i < HOTSPOT_OWNER_SEARCH; i++, threads += sizeof(__u64)) {
		__u64 thread = hotspot_word(threads);

		if (threads >= end)
			return true;
		if (hotspot_owns(layout, thread, owner, locker, object)) {
			details->owner_thread = thread;
			return true;
		}
	}
	return false;
}

shared_inline void hotspot_save_owner(const struct hotspot_layout *layout, __u64 monitor,
				      __u64 object, struct hotspot_details *details)
{
	__u64 owner = hotspot_word(monitor + layout->monitor.owner), locker = 0;

	if (!owner || owner == HOTSPOT_DEFLATING)
		return;
	if (owner != HOTSPOT_ANONYMOUS_OWNER && !layout->thread.owner_id)
		locker = owner;
	else if (owner == HOTSPOT_ANONYMOUS_OWNER && layout->monitor.stack_locker)
		locker = hotspot_word(monitor + layout->monitor.stack_locker);

	/* An id that no thread has is that of an unmounted task. */
	if (hotspot_find_owner(layout, owner, locker, object, details) && !details->owner_thread &&
	    !locker && owner != HOTSPOT_ANONYMOUS_OWNER)
		details->owner_id = owner;
}

/* Only the adapter can tell whether a blocker of this class has an owner's field at all. */
shared_inline void hotspot_save_lock_owner(const struct hotspot_layout *layout, __u64 blocker,
					   __u64 stale, struct hotspot_details *details)
{
	struct hotspot_object owner;

	details->owner = hotspot_reference(layout, blocker + layout->field.lock_owner);
	owner = hotspot_object(layout, details->owner);
	if (owner.class == layout->task_class && !(details->owner & stale))
		details->owner_id = hotspot_word(owner.address + layout->field.id);
}

/* What the task waits for: the object of a monitor, a class, or the blocker of a park. */
shared_function int hotspot_save_lock(const struct hotspot_layout *layout, __u64 task, __u64 stale,
				      struct hotspot_details *details)
{
	if (!layout || !details)
		return 0;

	__u64 thread = details->thread, monitor = 0;
	struct hotspot_object lock;

	if (details->activity == HOTSPOT_AWAITS_CLASS) {
		details->lock_klass =
			hotspot_word(hotspot_tail_field(layout, thread, awaited_class));
		details->owner_thread = hotspot_word(details->lock_klass + layout->init_thread);
		return 0;
	}
	if (details->activity == HOTSPOT_ENTERS)
		monitor = hotspot_word(thread + layout->thread.pending);
	else if (details->activity == HOTSPOT_WAITS)
		monitor = hotspot_word(thread + layout->thread.waiting);

	if (monitor)
		details->lock = hotspot_handle(monitor + layout->monitor.object);
	else if (details->activity == HOTSPOT_PARKS && task)
		details->lock = hotspot_reference(layout, task + layout->field.blocker);
	lock = hotspot_object(layout, details->lock);
	if (details->activity == HOTSPOT_ENTERS)
		hotspot_save_owner(layout, monitor, lock.address, details);
	if (!lock.address || details->lock & stale)
		return 0;

	details->lock_class = lock.class;
	if (lock.class == layout->mirror_class)
		details->lock_klass = hotspot_word(lock.address + layout->field.mirrored);
	if (!monitor)
		hotspot_save_lock_owner(layout, lock.address, stale, details);
	return 0;
}
