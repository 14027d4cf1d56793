#include "runtimes/hotspot/vm/layout.h"

#include "native/arch.h"
#include "runtimes/hotspot/vm/eras.h"
#include "runtimes/hotspot/vm/loaders.h"
#include "runtimes/hotspot/vm/thread_key.h"

#define MAX_GC_CAUSES 64

static void describe_objects(struct vm *vm, const struct tables *tables)
{
	struct hotspot_layout *layout = &vm->layout;
	bool compact = vm_flag(vm, tables, "UseCompactObjectHeaders");

	if (vm_flag(vm, tables, "UseCompressedOops")) {
		layout->traits |= HOTSPOT_NARROW_OOPS;
		layout->oop_base = vm_word(vm, vm->at.heap.oop_base);
		layout->oop_shift = vm_int(vm, vm->at.heap.oop_shift) & 31;
	}
	layout->array_length = 16;
	if (vm->jdk.only_narrow_classes || vm_flag(vm, tables, "UseCompressedClassPointers")) {
		layout->traits |= HOTSPOT_NARROW_CLASSES;
		layout->array_length = 12;
	}
	if (compact) {
		layout->traits |= HOTSPOT_COMPACT_HEADERS;
		layout->class_shift = tables_get(tables, "markWord::klass_shift") & 63;
		layout->array_length = 8;
	}
	layout->bytes_start = layout->array_length + sizeof(int32_t);
	if (vm->jdk.word_aligned_arrays)
		layout->bytes_start = (layout->bytes_start + 7) & ~7;
	if (vm_flag(vm, tables, "UseZGC")) {
		zgc_describe(vm, tables,
			     vm->jdk.only_generational_zgc || vm_flag(vm, tables, "ZGenerational"));
	} else if (compact || vm_flag(vm, tables, "UseShenandoahGC")) {
		/* Other old copies keep their class and their fields until the pause is over. */
		layout->traits |= HOTSPOT_FORWARDS;
	}
}

static void describe_threads(struct vm *vm)
{
	const struct offsets *at = &vm->at;
	struct hotspot_layout *layout = &vm->layout;

	layout->thread_list = at->thread_list.address;
	layout->list =
		(__typeof__(layout->list)){ at->thread_list.length, at->thread_list.threads };
	layout->monitor = (__typeof__(layout->monitor)){ at->monitor.object, at->monitor.owner,
							 at->monitor.stack_locker };
	layout->init_thread = at->klass.init_thread;
	layout->thread = (__typeof__(layout->thread)){
		.os = at->thread.os,
		.os_state = at->os_thread.state,
		.object = at->thread.object,
		.task = at->thread.task,
		.anchor = at->thread.anchor,
		.state = at->thread.state,
		.pending = at->thread.pending,
		.waiting = at->thread.waiting,
		.stack_base = at->thread.stack_base,
		.owner_id = at->thread.owner_id,
		.entry = at->thread.entry,
		.held = at->thread.held,
		.statistics = (at->thread.before_tail + sizeof(int32_t) + 7) & ~7,
		.lock_stack = at->thread.lock_stack,
		.lock_stack_base = at->thread.lock_stack + at->lock_stack_base,
		.task_id = at->thread.owner_id,
	};
	if (vm->jdk.tail_to_lock_stack)
		layout->thread.statistics = at->thread.lock_stack - vm->jdk.tail_to_lock_stack -
					    sizeof(struct hotspot_thread_tail);
	/* Without an owner id, only the flight recorder has it outside the heap, even when off. */
	if (!at->thread.owner_id && at->recorder.start && at->recorder.task_id &&
	    at->recorder.has_task) {
		layout->thread.task_id = at->recorder.start + at->recorder.task_id;
		layout->thread.has_task = at->recorder.start + at->recorder.has_task;
	}
}

/* The present cause and the last one, both small, come before a pointer to a counter or NULL. */
static bool has_gc_causes(const struct vm *vm)
{
	uint64_t address = vm->layout.gc_counters +
			   (vm->jdk.late_gc_cause ? offsetof(struct hotspot_gc_counters, late_cause)
						  : offsetof(struct hotspot_gc_counters, cause));
	struct {
		uint32_t present, last;
		uint64_t counter;
	} causes;

	return target_value(vm->target, address, &causes) && causes.present < MAX_GC_CAUSES &&
	       causes.last < MAX_GC_CAUSES && (!causes.counter || vm_word(vm, causes.counter));
}

bool layout_from_tables(struct vm *vm, const struct tables *tables, const struct libjvm *libjvm,
			GError **error)
{
	const struct offsets *at = &vm->at;
	struct hotspot_layout *layout = &vm->layout;
	uint64_t heap = vm_word(vm, at->heap.address);

	layout->libjvm_start = libjvm->start;
	layout->libjvm_end = libjvm->end;
	layout->heap_low = vm_word(vm, heap + at->heap.reserved);
	layout->heap_high = layout->heap_low + vm_word(vm, heap + at->heap.reserved + 8) * 8;
	layout->gc_active = heap + at->heap.active;
	layout->gc_counters =
		heap + at->heap.collections - offsetof(struct hotspot_gc_counters, collections);
	layout->field.mirrored = vm_int(vm, at->klass.of_mirror);
	layout->traits |= vm->jdk.late_gc_cause ? HOTSPOT_LATE_CAUSE : 0;
	describe_objects(vm, tables);
	describe_threads(vm);

	if (layout->gc_counters - layout->gc_active > 64 || !has_gc_causes(vm))
		return fail(error, "its heap's counters are not where they were");
	if (vm_flag(vm, tables, "UseZGC") && !layout->bad_mask)
		return fail(error, "its ZGC is not described");
	if (at->entry_size !=
	    sizeof(struct hotspot_entry) - (at->thread.held ? 0 : sizeof(uint64_t)))
		return fail(error, "its continuations are entered in another way");
	if (at->thread.stack_size != at->thread.stack_base + sizeof(uint64_t) ||
	    layout->thread.statistics + sizeof(struct hotspot_thread_tail) > at->thread.lock_stack)
		return fail(error, "its threads are laid out in another way");
	return true;
}

/* Collects what is missing, so that a run of look-ups needs one test. */
struct finder {
	struct heap *heap;
	const char *missing;
};

static const struct java_class *need_class(struct finder *finder, const char *name)
{
	const struct java_class *class = classes_find_well_known(finder->heap->classes, name);

	if (!class)
		finder->missing = name;
	return class;
}

static uint16_t need_field(struct finder *finder, const struct java_class *class, const char *name)
{
	const struct java_field *field = classes_field(finder->heap->classes, class, name);

	if (!field && !finder->missing)
		finder->missing = name;
	return field ? field->offset : 0;
}

static void describe_chunks(struct finder *finder)
{
	const struct java_class *chunk = need_class(finder, "jdk.internal.vm.StackChunk");
	struct hotspot_layout *layout = &finder->heap->vm->layout;
	bool has_bottom = classes_field(finder->heap->classes, chunk, "bottom");

	layout->traits |= has_bottom ? 0 : HOTSPOT_CHUNK_ARGSIZE;
	layout->chunk_class = heap_encode_class(finder->heap, chunk);
	layout->chunk = (__typeof__(layout->chunk)){
		.parent = need_field(finder, chunk, "parent"),
		.size = need_field(finder, chunk, "size"),
		.sp = need_field(finder, chunk, "sp"),
		.bottom = need_field(finder, chunk, has_bottom ? "bottom" : "argsize"),
		.flags = need_field(finder, chunk, "flags"),
		.continuation = need_field(finder, chunk, "cont"),
		.stack = chunk ? classes_instance_size(chunk) : 0,
	};
	layout->field.tail =
		need_field(finder, need_class(finder, "jdk.internal.vm.Continuation"), "tail");
}

static bool describe_classes(struct heap *heap, GError **error)
{
	struct finder finder = { .heap = heap };
	struct hotspot_layout *layout = &heap->vm->layout;
	const struct java_class *task = need_class(&finder, "java.lang.VirtualThread");
	const struct java_class *string = need_class(&finder, "java.lang.String");
	const struct java_class *lock =
		need_class(&finder, "java.util.concurrent.locks.AbstractOwnableSynchronizer");

	layout->task_class = heap_encode_class(heap, task);
	layout->string_class = heap_encode_class(heap, string);
	layout->mirror_class = heap_encode_class(heap, need_class(&finder, "java.lang.Class"));

	layout->field.id = need_field(&finder, task, "tid");
	layout->field.name = need_field(&finder, task, "name");
	layout->field.blocker = need_field(&finder, task, "parkBlocker");
	layout->field.lock_owner = need_field(&finder, lock, "exclusiveOwnerThread");
	layout->field.value = need_field(&finder, string, "value");
	layout->field.coder = need_field(&finder, string, "coder");
	describe_chunks(&finder);
	return !finder.missing || fail(error, "its classes lack %s", finder.missing);
}

/* Checks the fields that no table describes against what they can hold. */
static bool is_plausible(const struct vm *vm, const struct java_thread *thread)
{
	struct hotspot_thread_tail tail;
	struct hotspot_statistics statistics;

	return (!thread->entry ||
		(thread->entry > thread->stack_low && thread->entry < thread->stack_high)) &&
	       target_value(vm->target, thread->address + vm->layout.thread.statistics, &tail) &&
	       target_value(vm->target, tail.statistics, &statistics) &&
	       (tail.parker.permit == 0 || tail.parker.permit == 1) &&
	       tail.parker.condition_in_use >= -1 && tail.parker.condition_in_use <= 1;
}

/* By the oldest thread, which is not in the middle of starting. */
static bool find_thread_pointer(struct vm *vm)
{
	const struct offsets *at = &vm->at;
	uint64_t list = vm_word(vm, at->thread_list.address);
	uint64_t oldest = vm_word(vm, vm_word(vm, list + at->thread_list.threads));
	uint64_t pthread = vm_word(vm, vm_word(vm, oldest + at->thread.os) + at->os_thread.pthread);

	vm->pthread_below = arch_find_thread_pointer(vm->target, pthread);
	return vm->pthread_below >= 0;
}

bool layout_from_process(struct heap *heap, GError **error)
{
	g_autoptr(GArray) threads = NULL;

	if (!describe_classes(heap, error))
		return false;
	eras_describe(heap->vm);
	loaders_describe(heap->vm, heap_decode_class(heap, heap->vm->layout.task_class)->address);
	heap_forget_classes(heap); /* they were read without their serials */
	if (!find_thread_pointer(heap->vm))
		return fail(error, "its C library lays out threads in another way");
	threads = threads_read_all(heap);
	if (!threads->len || !threads_mostly(heap->vm, threads, is_plausible))
		return fail(error, "its threads are laid out in another way");
	if (!thread_key_find(heap->vm, threads))
		return fail(error, "its C library keeps thread-local data in another way");
	/* The oldest is main or the reference handler, and neither is of a subclass. */
	heap->vm->layout.thread_vtable =
		vm_word(heap->vm, g_array_index(threads, struct java_thread, 0).address);
	return true;
}

void layout_add_scheduler(struct heap *heap)
{
	const struct java_class *task = heap_decode_class(heap, heap->vm->layout.task_class);
	const struct java_class *carrier =
		classes_find_used(heap->classes, task, "jdk.internal.misc.CarrierThread");
	const struct java_class *pool, *queue;
	struct hotspot_layout layout = heap->vm->layout;
	struct finder finder = { .heap = heap };

	if (!carrier)
		return;
	pool = classes_find_used(heap->classes, task, "java.util.concurrent.ForkJoinPool");
	queue = classes_find_used(heap->classes, pool,
				  "java.util.concurrent.ForkJoinPool$WorkQueue");
	layout.carrier_class = heap_encode_class(heap, carrier);
	layout.field.queue = need_field(&finder, carrier, "workQueue");
	layout.field.queue_base = need_field(&finder, queue, "base");
	layout.field.queue_steals = need_field(&finder, queue, "nsteals");
	if (!finder.missing)
		heap->vm->layout = layout;
}
