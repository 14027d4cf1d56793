/*
 * The grab for HotSpot. Looking needs the thread's own fields and the futex that it sleeps on.
 * Saving copies the task's frames, from its carrier and from the heap, and reads the objects that
 * a collector could move before the adapter gets to them.
 */
#pragma once

#include <asm/unistd.h>

#include "hotspot_mount.h"

/* OSThread::_state */
#define HOTSPOT_OS_MONITOR_WAIT 3
#define HOTSPOT_OS_OBJECT_WAIT 5

#define HOTSPOT_OWNER_SEARCH 256
#define HOTSPOT_NATIVE_BYTES (32 * 1024)

/* Sets @thread_ret to the JavaThread, or to 0 on any other thread. */
grab_inline bool hotspot_find_thread(const struct hotspot_layout *layout,
				     const struct position *position, __u64 *thread_ret)
{
	__u64 thread;

	*thread_ret = 0;
	if (!position->tls)
		return true;
	if (!grab_value(&thread, position->tls + layout->tls_slot))
		return false;
	if (thread && layout->tls_index)
		thread = hotspot_word(thread + layout->tls_index);
	if (thread && hotspot_word(thread) == layout->thread_vtable)
		*thread_ret = thread;
	return true;
}

grab_inline __u64 hotspot_task_id(const struct hotspot_layout *layout, __u64 thread)
{
	struct hotspot_object task;

	if (layout->thread.owner_id)
		return hotspot_word(thread + layout->thread.owner_id);
	task = hotspot_object(layout, hotspot_handle(thread + layout->thread.task));
	return task.class == layout->task_class ? hotspot_word(task.address + layout->field.id) : 0;
}

grab_inline __u64 hotspot_tail(const struct hotspot_layout *layout, __u64 thread)
{
	return thread + layout->thread.statistics;
}

#define hotspot_tail_field(layout, thread, field)                                                  \
	(hotspot_tail(layout, thread) + __builtin_offsetof(struct hotspot_thread_tail, field))

/* A thread that the VM calls blocked waits for the program's sake, or else for the VM's own. */
grab_inline enum hotspot_doing hotspot_why_blocked(const struct hotspot_layout *layout,
						   const struct position *position, __u64 thread)
{
	__u64 futex = position->args[0];
	__u32 os_state;

	/* A safepoint's barrier, which a thread can meet on its way out of any wait. */
	if (futex >= layout->libjvm_start && futex < layout->libjvm_end)
		return HOTSPOT_PAUSED;
	if (futex >= hotspot_tail_field(layout, thread, parker.conditions) &&
	    futex < hotspot_tail_field(layout, thread, awaited_class))
		return HOTSPOT_PARKS;
	if (hotspot_word(hotspot_tail_field(layout, thread, awaited_class)))
		return HOTSPOT_AWAITS_CLASS;

	os_state = hotspot_int(hotspot_word(thread + layout->thread.os) + layout->thread.os_state);
	if (os_state != HOTSPOT_OS_MONITOR_WAIT && os_state != HOTSPOT_OS_OBJECT_WAIT)
		return HOTSPOT_PAUSED;
	/* Taking the monitor back is part of a wait. */
	if (hotspot_word(thread + layout->thread.waiting))
		return HOTSPOT_WAITS;
	return hotspot_word(thread + layout->thread.pending) ? HOTSPOT_ENTERS : HOTSPOT_PAUSED;
}

grab_inline enum hotspot_doing hotspot_doing(const struct hotspot_layout *layout,
					     const struct position *position, __u64 thread)
{
	__u32 state = hotspot_int(thread + layout->thread.state);

	if (state == HOTSPOT_BLOCKED)
		return position->syscall < 0 ? HOTSPOT_PAUSED
					     : hotspot_why_blocked(layout, position, thread);
	if (position->syscall == SYSCALL_RUNNING)
		return HOTSPOT_COMPUTES;
	if (position->syscall == SYSCALL_NONE)
		return HOTSPOT_FAULTS;
	if (state == HOTSPOT_IN_NATIVE)
		return HOTSPOT_CALLS_NATIVE;
	if (state == HOTSPOT_IN_JAVA && position->syscall != __NR_futex)
		return HOTSPOT_CALLS_UNMARKED;
	return HOTSPOT_PAUSED;
}

/* The VM counts a thread's waits, which tells the next one on the same monitor from this one. */
grab_inline __u64 hotspot_wait_key(const struct hotspot_layout *layout, __u64 thread,
				   enum hotspot_doing doing)
{
	struct hotspot_statistics counts = {};

	if (doing == HOTSPOT_AWAITS_CLASS)
		return hotspot_word(hotspot_tail_field(layout, thread, awaited_class));
	if (doing != HOTSPOT_ENTERS && doing != HOTSPOT_WAITS)
		return 0;
	grab_value(&counts, hotspot_word(hotspot_tail(layout, thread)));
	if (doing == HOTSPOT_WAITS)
		return grab_mix(hotspot_word(thread + layout->thread.waiting), counts.waits);
	return grab_mix(hotspot_word(thread + layout->thread.pending), counts.enters);
}

/* The Thread of a carrier of the JDK's own scheduler; 0 for any other. */
grab_inline __u64 hotspot_carrier(const struct hotspot_layout *layout, __u64 thread)
{
	struct hotspot_object object =
		hotspot_object(layout, hotspot_handle(thread + layout->thread.object));

	return object.class == layout->carrier_class ? object.address : 0;
}

grab_inline void hotspot_look(const struct hotspot_layout *layout, const struct position *position,
			      struct sighting *sighting)
{
	enum hotspot_doing doing;
	__u64 thread, entry = 0, carrier;

	if (!hotspot_find_thread(layout, position, &thread) ||
	    (thread && !grab_value(&entry, thread + layout->thread.entry))) {
		sighting->verdict = VERDICT_UNREADABLE;
		return;
	}
	if (!entry ||
	    !hotspot_int(entry + __builtin_offsetof(struct hotspot_entry, is_virtual_thread))) {
		/* The name, ForkJoinPool-1-worker-1, spares other threads the reads. */
		if (thread && position->name[0] == 'F')
			sighting->carrier = hotspot_carrier(layout, thread);
		return;
	}

	doing = hotspot_doing(layout, position, thread);
	sighting->carrier = true;
	sighting->verdict = doing == HOTSPOT_PAUSED ? VERDICT_PAUSED : VERDICT_HELD;
	sighting->task_id = hotspot_task_id(layout, thread);
	sighting->wait_key = hotspot_wait_key(layout, thread, doing);
	if (position->syscall == SYSCALL_RUNNING && (carrier = hotspot_carrier(layout, thread)))
		hotspot_identify_mount(layout, thread, entry, carrier, sighting);

	/* Up to JDK 23 the scheduler acts as the carrier on a task's stack, to reach its queues. */
	if (!sighting->task_id && doing != HOTSPOT_COMPUTES &&
	    hotspot_handle(thread + layout->thread.task) ==
		    hotspot_handle(thread + layout->thread.object))
		sighting->verdict = VERDICT_PAUSED;
}

grab_inline void hotspot_save_name(const struct hotspot_layout *layout, __u64 task, __u64 stale,
				   struct sample_buffer *buffer, struct hotspot_notes *notes)
{
	__u64 reference = hotspot_reference(layout, task + layout->field.name), bytes;
	struct hotspot_object string = hotspot_object(layout, reference);
	__u32 size;

	if (reference & stale || string.class != layout->string_class)
		return;
	reference = hotspot_reference(layout, string.address + layout->field.value);
	bytes = hotspot_object(layout, reference).address;
	if (reference & stale || !bytes || !grab_value(&size, bytes + layout->array_length) ||
	    size > HOTSPOT_NAME_BYTES)
		return;
	notes->name = bytes + layout->bytes_start;
	notes->name_size = size;
	notes->name_is_utf16 = size && hotspot_byte(string.address + layout->field.coder);
	notes->name_known = !size || grab_copy(buffer, notes->name, size) == (int)size;
}

grab_inline bool hotspot_on_lock_stack(const struct hotspot_layout *layout, __u64 thread,
				       __u64 object)
{
	__u32 top = hotspot_int(thread + layout->thread.lock_stack);
	__u64 at = layout->thread.lock_stack_base, found = 0;
	struct hotspot_lock_stack stack;

	if (top <= at || !grab_value(&stack, thread + at))
		return false;
	/* Without a branch: the sign is set for a slot below the top that holds the object. */
	for (int i = 0; i < HOTSPOT_LOCK_STACK; i++, at += sizeof(__u64))
		found |= (at - top) & ((stack.objects[i] ^ object) - 1);
	return (__s64)found < 0;
}

/* Up to JDK 23 an owner is a JavaThread or an address in its stack; later it is a thread id. */
grab_inline bool hotspot_owns(const struct hotspot_layout *layout, __u64 thread, __u64 owner,
			      __u64 locker, __u64 object)
{
	__u64 stack[2]; /* its base and size */

	if (locker)
		return thread == locker ||
		       (grab_value(&stack, thread + layout->thread.stack_base) &&
			stack[0] - locker <= stack[1]);
	if (owner == HOTSPOT_ANONYMOUS_OWNER)
		return hotspot_on_lock_stack(layout, thread, object);
	return hotspot_word(thread + layout->thread.owner_id) == owner;
}

grab_inline void hotspot_save_owner(const struct hotspot_layout *layout, __u64 monitor,
				    __u64 object, struct hotspot_notes *notes)
{
	__u64 owner = hotspot_word(monitor + layout->monitor.owner), locker = 0;
	__u64 list = hotspot_word(layout->thread_list);
	__u64 threads = hotspot_word(list + layout->list.threads);
	__u32 count = hotspot_int(list + layout->list.length);

	if (!owner || owner == HOTSPOT_DEFLATING)
		return;
	if (owner != HOTSPOT_ANONYMOUS_OWNER && !layout->thread.owner_id)
		locker = owner;
	else if (owner == HOTSPOT_ANONYMOUS_OWNER && layout->monitor.stack_locker)
		locker = hotspot_word(monitor + layout->monitor.stack_locker);

	for (__u32 i = 0; i < HOTSPOT_OWNER_SEARCH && i < count; i++) {
		__u64 thread;

		if (!grab_value(&thread, threads + i * sizeof(thread)))
			return;
		if (hotspot_owns(layout, thread, owner, locker, object)) {
			notes->owner_thread = thread;
			return;
		}
	}
	/* An id that no thread has is that of an unmounted task. */
	if (!locker && owner != HOTSPOT_ANONYMOUS_OWNER && count <= HOTSPOT_OWNER_SEARCH)
		notes->owner_id = owner;
}

/* What the task waits for: the object of a monitor, a class, or the blocker of a park. */
grab_inline void hotspot_save_lock(const struct hotspot_layout *layout, __u64 task, __u64 stale,
				   struct hotspot_notes *notes)
{
	__u64 thread = notes->thread, monitor = 0;
	struct hotspot_object lock, owner;

	if (notes->doing == HOTSPOT_AWAITS_CLASS) {
		notes->lock_klass = hotspot_word(hotspot_tail_field(layout, thread, awaited_class));
		notes->owner_thread = hotspot_word(notes->lock_klass + layout->init_thread);
		return;
	}
	if (notes->doing == HOTSPOT_ENTERS)
		monitor = hotspot_word(thread + layout->thread.pending);
	else if (notes->doing == HOTSPOT_WAITS)
		monitor = hotspot_word(thread + layout->thread.waiting);

	if (monitor)
		notes->lock = hotspot_handle(monitor + layout->monitor.object);
	else if (notes->doing == HOTSPOT_PARKS && task)
		notes->lock = hotspot_reference(layout, task + layout->field.blocker);
	lock = hotspot_object(layout, notes->lock);
	if (!lock.address)
		return;
	if (notes->doing == HOTSPOT_ENTERS)
		hotspot_save_owner(layout, monitor, lock.address, notes);
	if (notes->lock & stale)
		return;

	notes->lock_class = lock.class;
	if (lock.class == layout->mirror_class)
		notes->lock_klass = hotspot_word(lock.address + layout->field.mirrored);
	if (monitor)
		return;
	/* Only the adapter can tell whether a blocker of this class has such a field. */
	notes->owner = hotspot_reference(layout, lock.address + layout->field.lock_owner);
	owner = hotspot_object(layout, notes->owner);
	if (owner.address && !(notes->owner & stale)) {
		notes->owner_class = owner.class;
		notes->owner_id = hotspot_word(owner.address + layout->field.id);
	}
}

/*
 * A stale reference to a chunk is good enough while the old copy is still there, as thawing would
 * have mended it. A new chunk at that address would refer, freshly, to another continuation.
 */
grab_inline bool hotspot_is_displaced(const struct hotspot_layout *layout, __u64 chunk,
				      __u64 continuation, __u64 stale)
{
	__u64 reference = hotspot_word(chunk + layout->chunk.continuation);

	return !(reference & stale) && hotspot_uncolour(layout, reference) != continuation;
}

/* Copies the frames that lazy thawing has left in the heap. */
grab_inline void hotspot_save_chunks(const struct hotspot_layout *layout, __u64 stale,
				     struct sample_buffer *buffer, struct hotspot_notes *notes)
{
	__u64 continuation =
		hotspot_word(notes->entry + __builtin_offsetof(struct hotspot_entry, continuation));
	__u64 link;

	continuation = hotspot_object_at(layout, continuation).address;
	if (!continuation)
		return;
	link = hotspot_reference(layout, continuation + layout->field.tail);
	for (int i = 0; i < HOTSPOT_CHUNKS && hotspot_uncolour(layout, link); i++) {
		struct hotspot_object chunk = hotspot_object(layout, link);
		__u64 size, sp, bottom, bytes;

		if (chunk.class != layout->chunk_class ||
		    (link & stale &&
		     hotspot_is_displaced(layout, chunk.address, continuation, stale)))
			return;
		size = hotspot_int(chunk.address + layout->chunk.size);
		sp = hotspot_int(chunk.address + layout->chunk.sp);
		bottom = hotspot_int(chunk.address + layout->chunk.bottom);
		if (layout->traits & HOTSPOT_CHUNK_ARGSIZE)
			bottom = size - bottom;

		notes->chunk_count = i + 1;
		notes->last_chunk = 0;
		notes->chunks[i].segment = SAMPLE_SEGMENTS;
		if (sp < bottom) {
			notes->chunks[i].segment = buffer->sample.segment_count;
			notes->chunks[i].flags = hotspot_byte(chunk.address + layout->chunk.flags);
			bytes = (size - sp + 2) * 8;
			if (grab_copy(buffer, chunk.address + layout->chunk.stack + (sp - 2) * 8,
				      bytes) != (__s64)bytes)
				return;
			notes->chunks[i].spare_words = size - bottom;
			notes->last_chunk = link;
		}
		link = hotspot_reference(layout, chunk.address + layout->chunk.parent);
	}
	notes->chunks_whole = !hotspot_uncolour(layout, link);
}

grab_inline void hotspot_save(const struct hotspot_layout *layout, struct sample_buffer *buffer)
{
	const struct position *position = &buffer->sample.position;
	struct hotspot_notes *notes = (struct hotspot_notes *)buffer->sample.notes;
	__u64 thread, stale, low, end;
	struct hotspot_object task;

	__builtin_memset(notes, 0, sizeof(*notes));
	if (!hotspot_find_thread(layout, position, &thread) || !thread)
		return;
	notes->thread = thread;
	notes->entry = hotspot_word(thread + layout->thread.entry);
	notes->doing = hotspot_doing(layout, position, thread);
	notes->held = hotspot_int(thread + layout->thread.held);
	grab_value(&notes->anchor, thread + layout->thread.anchor);

	stale = hotspot_stale_bits(layout);
	notes->epoch = hotspot_heap_epoch(layout, stale);
	notes->task = hotspot_handle(thread + layout->thread.task);
	notes->task_is_stale = notes->task & stale;
	task = hotspot_object(layout, notes->task);
	if (task.class != layout->task_class || notes->task_is_stale)
		task.address = 0;
	if (task.address)
		hotspot_save_name(layout, task.address, stale, buffer, notes);
	hotspot_save_lock(layout, task.address, stale, notes);
	if (notes->owner_thread && hotspot_word(notes->owner_thread + layout->thread.entry))
		notes->owner_id = hotspot_task_id(layout, notes->owner_thread);

	/* The two words below the last Java frame are its pc and its frame pointer. */
	low = notes->anchor.sp ? notes->anchor.sp - 16 : position->sp;
	end = notes->entry + sizeof(struct hotspot_entry);
	if (!low || low >= end)
		return;
	grab_copy(buffer, low, end - low);
	hotspot_save_chunks(layout, stale, buffer, notes);

	if ((notes->doing == HOTSPOT_CALLS_NATIVE || notes->doing == HOTSPOT_COMPUTES) &&
	    position->sp && position->sp < low) {
		end = low + 16 - position->sp;
		grab_copy(buffer, position->sp,
			  end < HOTSPOT_NATIVE_BYTES ? end : HOTSPOT_NATIVE_BYTES);
	}
}
