#include "runtimes/hotspot/explain.h"

#include "runtimes/hotspot/streams.h"
#include "runtimes/hotspot/walk.h"

/* The lock that a frame waits for, among those that walk_vet_lock() knows of it. */
#define AWAITED_LOCK (-1)

struct inquiry {
	struct vm *vm;
	const struct sample *sample;
	const struct hotspot_notes *notes;
	struct java_stack *stack;
	bool unmoved; /* the references in the sample were still good when the inquiry began */
	bool whole;   /* a fresh sample would add nothing */
	bool awaits_vm_lock;
};

static oop noted_object(const struct inquiry *inquiry, uint64_t reference)
{
	return inquiry->unmoved ? heap_decode(inquiry->vm, reference) : 0;
}

static void name_task(struct inquiry *inquiry, struct party *who)
{
	const struct hotspot_notes *notes = inquiry->notes;
	struct vm *vm = inquiry->vm;
	uint8_t bytes[HOTSPOT_NAME_BYTES];
	g_autofree char *name = NULL;
	oop task;

	who->thread_name = threads_carrier_name(vm, notes->thread, who->tid) ?: who->thread_name;
	if (notes->name_known && !notes->name_size)
		return;
	if (notes->name_known && notes->name_size <= sizeof(bytes) &&
	    sample_read(inquiry->sample, notes->name, bytes, notes->name_size)) {
		name = text_from_string_value(bytes, notes->name_size, notes->name_is_utf16);
		who->task_name = catalog_string(vm->context.catalog, name);
		return;
	}
	task = noted_object(inquiry, notes->task);
	if (heap_is_a(vm, task, "java.lang.VirtualThread")) {
		struct party read = { .task_id = heap_integer(vm, task, "tid"),
				      .task_name = threads_name(vm, task) };

		if (heap_is_sound(vm)) {
			who->task_id = read.task_id;
			who->task_name = read.task_name;
			return;
		}
	}
	inquiry->whole = false;
}

/* The class of the object that the task waits for. */
static const struct java_class *awaited_type(const struct inquiry *inquiry)
{
	return heap_decode_class(inquiry->vm, inquiry->notes->lock_class)
		       ?: heap_class(inquiry->vm, noted_object(inquiry, inquiry->notes->lock));
}

static const char *name_awaited(struct inquiry *inquiry)
{
	const struct hotspot_notes *notes = inquiry->notes;
	const struct java_stack *stack = inquiry->stack;
	struct vm *vm = inquiry->vm;
	const struct frame *frame = NULL;
	const char *name;

	if (notes->lock_class)
		name = threads_name_lock(vm, awaited_type(inquiry),
					 classes_at(vm, notes->lock_klass));
	else
		name = threads_lock_name(vm, noted_object(inquiry, notes->lock));
	for (unsigned i = 0; i < stack->frame_count && (!frame || frame->origin == ORIGIN_RUNTIME);
	     i++)
		frame = stack->frames[i];
	name = walk_vet_lock(vm, frame, AWAITED_LOCK, name, notes->epoch);
	inquiry->whole &= !!name;
	return name;
}

static bool is_awaited(const struct inquiry *inquiry, const struct locked *locked)
{
	const struct hotspot_notes *notes = inquiry->notes;
	struct vm *vm = inquiry->vm;
	oop object;

	if (locked->kind == LOCKED_ADDRESS &&
	    locked->value == hotspot_uncolour(&vm->layout, notes->lock))
		return true;
	/* One of the two may be an older address of the same object. */
	object = walk_locked_object(vm, locked);
	if (object && inquiry->unmoved)
		return object == noted_object(inquiry, notes->lock);
	return locked->kind != LOCKED_ADDRESS && object &&
	       heap_class(vm, object) == awaited_type(inquiry);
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
static struct party noted_thread(const struct inquiry *inquiry)
{
	const struct hotspot_notes *notes = inquiry->notes;
	struct vm *vm = inquiry->vm;
	struct party party = {};
	struct java_thread thread;

	if (notes->owner_thread && vm_word(vm, notes->owner_thread) &&
	    threads_read(vm, notes->owner_thread, &thread))
		party = threads_party(vm, &thread);
	if (!heap_is_unmoved(vm, heap_epoch(vm)))
		party.thread_name = party.task_name = NULL;
	if (party.task_id != notes->owner_id)
		party.task_name = NULL;
	party.task_id = notes->owner_id;
	return party;
}

static struct lock_wait find_wait(struct inquiry *inquiry)
{
	const struct hotspot_notes *notes = inquiry->notes;
	struct vm *vm = inquiry->vm;
	struct lock_wait wait = { .waiting = true, .owner = noted_thread(inquiry) };

	if (notes->doing == HOTSPOT_AWAITS_CLASS) {
		const struct java_class *class = classes_at(vm, notes->lock_klass);

		wait.lock = class ? class->name : NULL;
		wait.address = notes->lock_klass;
		return wait;
	}
	wait.lock = name_awaited(inquiry);
	wait.address = hotspot_uncolour(&vm->layout, notes->lock);
	return wait;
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
	if (!stack->has_top)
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
	case HOTSPOT_PARKS:
		return !pin->who.task_id && pin->reason == REASON_NATIVE && !stack->called_back;
	default:
		return false;
	}
}

static bool shows_native_frames(const struct inquiry *inquiry, enum reason reason)
{
	const struct java_stack *stack = inquiry->stack;
	bool in_jni = stack->top_roles & ROLE_NATIVE && stack->frame_count;

	if (inquiry->notes->doing != HOTSPOT_CALLS_NATIVE && reason != REASON_CPU)
		return false;
	if (!inquiry->notes->anchor.sp || (!in_jni && !stack->in_downcall))
		return false;
	/* What the JDK's own native methods do is plain from their names. */
	return reason == REASON_NATIVE || stack->in_downcall ||
	       stack->frames[0]->origin != ORIGIN_RUNTIME;
}

enum explanation explain_sample(struct vm *vm, const struct sample *sample, struct pin *pin)
{
	const struct hotspot_notes *notes = hotspot_notes_of(sample);
	struct inquiry inquiry = { .vm = vm, .sample = sample, .notes = notes, .whole = true };
	struct java_stack *stack;

	if (!notes->entry)
		return EXPLANATION_IDLE;
	heap_begin(vm);
	inquiry.unmoved = notes->epoch && notes->epoch == heap_epoch(vm);
	name_task(&inquiry, &pin->who);
	stack = inquiry.stack = walk_sample(vm, sample);

	if (notes->doing == HOTSPOT_ENTERS || notes->doing == HOTSPOT_WAITS)
		drop_awaited_monitor(&inquiry);
	if (notes->doing >= HOTSPOT_ENTERS)
		pin->waiting_for = find_wait(&inquiry);
	pin->reason = find_reason(&inquiry);
	if (is_pause(&inquiry, pin))
		return EXPLANATION_PAUSED;

	/* JNI can take a monitor for no frame. */
	if (pin->reason == REASON_MONITOR && !stack->lock_count)
		stack->locks[stack->lock_count++] = (struct locked){ .holder = STACK_MAX_FRAMES };
	pin->stack = walk_finish(
		vm, stack, notes->epoch,
		shows_native_frames(&inquiry, pin->reason) ? walk_native(vm, sample) : NULL,
		&inquiry.whole);
	if (stack->roles & ROLE_PROVISIONAL ||
	    (stack->state != STACK_WHOLE && stack->state != STACK_TRUNCATED))
		return EXPLANATION_PARTIAL;
	return inquiry.whole ? EXPLANATION_WHOLE : EXPLANATION_PARTIAL;
}
