#include "runtimes/hotspot/explain.h"

#include "runtimes/hotspot/inquiry.h"
#include "runtimes/hotspot/vm/streams.h"

static void name_task(struct inquiry *inquiry, struct task_ref *who)
{
	const struct hotspot_notes *notes = inquiry->notes;
	struct heap *heap = inquiry->heap;
	uint8_t bytes[HOTSPOT_NAME_BYTES];
	g_autofree char *name = NULL;
	oop task;

	who->thread_name = threads_carrier_name(heap, notes->thread, who->tid) ?: who->thread_name;
	if (notes->name_known && !notes->name_size)
		return;
	if (notes->name_known && notes->name_size <= sizeof(bytes) &&
	    sample_read(inquiry->sample, notes->name, bytes, notes->name_size)) {
		name = text_from_string_value(bytes, notes->name_size, notes->name_is_utf16);
		who->task_name = g_string_chunk_insert(inquiry->vm->names, name);
		return;
	}
	task = noted_object(inquiry, notes->task);
	if (heap_is_a(heap, task, "java.lang.VirtualThread")) {
		uint64_t id = heap_integer(heap, task, "tid");
		const char *found = threads_name(heap, task);

		if (heap_is_sound(heap) &&
		    (id == who->task_id || !inquiry->vm->layout.thread.task_id)) {
			who->task_id = id;
			who->task_name = found;
			return;
		}
	}
	inquiry->whole = false;
}

static uint32_t read_pin_count(const struct inquiry *inquiry)
{
	struct hotspot_entry entry;

	sample_value(inquiry->sample, inquiry->notes->entry, &entry);
	return entry.pin_count;
}

/* The first that applies, in the order of the documentation. */
static enum reason find_reason(const struct inquiry *inquiry)
{
	const struct java_stack *stack = inquiry->stack;
	enum hotspot_doing doing = inquiry->notes->doing;
	bool in_native = doing == HOTSPOT_CALLS_NATIVE || doing == HOTSPOT_CALLS_UNMARKED;

	if (sample_is_running(inquiry->sample))
		return REASON_CPU;
	if (doing == HOTSPOT_AWAITS_CLASS || inquiry->awaits_vm_lock ||
	    stack->roles & ROLE_LOADS_CLASS)
		return REASON_CLASS_INIT;
	if (doing == HOTSPOT_FAULTS)
		return REASON_FILE_IO;
	if (!stack->has_top && !stack->in_downcall)
		return REASON_UNKNOWN;
	/* With no native method on top, it is the VM that reads a class for the boot loader. */
	if (in_native && !(stack->top_roles & ROLE_NATIVE) && !stack->in_downcall)
		return REASON_CLASS_INIT;
	if (in_native && stack->top_roles & ROLE_FILE_CALL)
		return REASON_FILE_IO;
	if (in_native || stack->called_back)
		return REASON_NATIVE;
	if (read_pin_count(inquiry))
		return REASON_CRITICAL_SECTION;
	if (doing == HOTSPOT_ENTERS)
		return REASON_MONITOR_ENTER;
	if (doing == HOTSPOT_WAITS)
		return REASON_MONITOR_WAIT;
	if (inquiry->notes->held)
		return REASON_MONITOR;
	/* Nothing kept it from unmounting, so it called Unsafe.park itself. */
	return stack->carrier_is_whole ? REASON_NATIVE : REASON_UNKNOWN;
}

/* Waits that only the stack shows to be the VM's own. */
static bool is_pause(const struct inquiry *inquiry, const struct pin *pin)
{
	const struct java_stack *stack = inquiry->stack;

	switch (inquiry->notes->doing) {
	case HOTSPOT_PAUSED:
		return true;
	case HOTSPOT_CALLS_UNMARKED:
		return !stack->in_downcall;
	case HOTSPOT_CALLS_NATIVE:
		return stack->has_top && !(stack->top_roles & ROLE_NATIVE) && !stack->in_downcall &&
		       pin->operation != OPERATION_FILE;
	default:
		return false;
	}
}

static bool shows_native_frames(const struct inquiry *inquiry, enum reason reason)
{
	const struct java_stack *stack = inquiry->stack;
	bool in_jni = stack->top_roles & ROLE_NATIVE && stack->frame_count;

	if (inquiry->notes->doing == HOTSPOT_CALLS_UNMARKED)
		return true;
	if (inquiry->notes->doing != HOTSPOT_CALLS_NATIVE && reason != REASON_CPU)
		return false;
	if (!inquiry->notes->anchor.sp || (!in_jni && !stack->in_downcall))
		return false;
	/* What the JDK's own native methods do is plain from their names. */
	return reason == REASON_NATIVE || stack->in_downcall ||
	       stack->frames[0]->origin != ORIGIN_RUNTIME;
}

enum explanation explain_sample(struct heap *heap, struct walker *walker, struct waits *waits,
				const struct sample *sample, struct pin *pin)
{
	const struct hotspot_notes *notes = hotspot_notes_of(sample);
	struct inquiry inquiry = { heap->vm, heap, walker, waits, sample, notes, .whole = true };
	struct java_stack *stack;

	if (!notes->entry)
		return EXPLANATION_IDLE;
	heap_begin(heap);
	inquiry.unmoved = notes->epoch && notes->epoch == heap_epoch(heap);
	name_task(&inquiry, &pin->who);
	stack = inquiry.stack = walk_sample(walker, sample);

	pin->waiting_for = inquiry_find_wait(&inquiry);
	pin->reason = find_reason(&inquiry);
	if (is_pause(&inquiry, pin))
		return EXPLANATION_PAUSED;

	/* JNI can take a monitor for no frame. */
	if (pin->reason == REASON_MONITOR && !stack->lock_count)
		stack->locks[stack->lock_count++] = (struct locked){ .holder = STACK_MAX_FRAMES };
	pin->stack = walk_finish(
		walker, stack, notes->epoch,
		shows_native_frames(&inquiry, pin->reason) ? walk_native(walker, sample) : NULL,
		&inquiry.whole);
	if (stack->roles & ROLE_PROVISIONAL || stack->lacks_top ||
	    (stack->state != STACK_WHOLE && stack->state != STACK_TRUNCATED))
		return EXPLANATION_PARTIAL;
	return inquiry.whole ? EXPLANATION_WHOLE : EXPLANATION_PARTIAL;
}
