#include "runtimes/hotspot/vm/versions.h"

#include <string.h>

#include "bpf/inspectors/hotspot_layout.h"

#define OLDEST_VERSION 21
#define NEWEST_VERSION 27

struct row {
	int since, until; /* the versions that it applies to */
	enum {
		KIND_OFFSET,
		KIND_OPTIONAL,
		KIND_ADDRESS,
		KIND_TRAIT,
		KIND_CONSTANT,
	} kind;
	size_t member;	   /* of struct jdk_traits for a trait, else of struct offsets */
	const char *names; /* as tables_find() takes them */
	uint64_t value;	   /* of a trait or a constant */
};

#define ROW(since, until, kind, type, member, ...)                                                 \
	{                                                                                          \
		since, until, kind, offsetof(struct type, member), __VA_ARGS__                     \
	}
#define ALWAYS(member, names) ROW(0, INT_MAX, KIND_OFFSET, offsets, member, names, 0)
#define SINCE(version, member, names) ROW(version, INT_MAX, KIND_OFFSET, offsets, member, names, 0)
#define BETWEEN(since, until, member, names)                                                       \
	ROW(since, until, KIND_OFFSET, offsets, member, names, 0)
#define UNTIL(version, member, names) ROW(0, version, KIND_OFFSET, offsets, member, names, 0)
#define OPTIONAL(member, names) ROW(0, INT_MAX, KIND_OPTIONAL, offsets, member, names, 0)
#define STATIC(member, names) ROW(0, INT_MAX, KIND_ADDRESS, offsets, member, names, 0)
#define TRAIT(since, until, member, value)                                                         \
	ROW(since, until, KIND_TRAIT, jdk_traits, member, NULL, value)
/* A value that our code takes for granted. */
#define CONSTANT(since, name, value)                                                               \
	{                                                                                          \
		since, INT_MAX, KIND_CONSTANT, 0, name, value                                      \
	}

static const struct row rows[] = {
	TRAIT(21, 22, word_aligned_arrays, true),
	TRAIT(24, INT_MAX, only_generational_zgc, true),
	/* Between the two lie _cont_fastpath and _cont_fastpath_thread_state. */
	TRAIT(21, 23, entry_before_held, 3 * sizeof(uint64_t)),
	TRAIT(21, 22, blobs_have_pointers, true),
	TRAIT(21, 22, metadata_place, METADATA_IN_BLOB),
	TRAIT(23, 24, metadata_place, METADATA_AFTER_OOPS),
	TRAIT(25, INT_MAX, metadata_place, METADATA_IN_MUTABLE_DATA),
	TRAIT(21, 21, idle_worker_mask, 1U << 31),
	TRAIT(22, INT_MAX, idle_worker_mask, 1U << 16),
	TRAIT(24, INT_MAX, monitors_unmount, true),
	TRAIT(24, INT_MAX, selectors_unmount, true),
	TRAIT(25, 25, wakeups_fixed_in, 3),
	TRAIT(26, 26, wakeups_fixed_in, 1),
	TRAIT(26, INT_MAX, class_waits_unmount, true),
	TRAIT(26, INT_MAX, late_gc_cause, true),
	TRAIT(27, INT_MAX, only_narrow_classes, true),
	/* The class being initialized, an event, and the result and the time of the last freeze. */
	TRAIT(27, INT_MAX, tail_to_lock_stack, 5 * sizeof(uint64_t)),

	CONSTANT(0, "_thread_in_native", HOTSPOT_IN_NATIVE),
	CONSTANT(0, "_thread_in_vm", HOTSPOT_IN_VM),
	CONSTANT(0, "_thread_in_Java", HOTSPOT_IN_JAVA),
	CONSTANT(0, "_thread_blocked", HOTSPOT_BLOCKED),
	CONSTANT(0, "MONITOR_WAIT", HOTSPOT_OS_MONITOR_WAIT),
	CONSTANT(0, "OBJECT_WAIT", HOTSPOT_OS_OBJECT_WAIT),
	CONSTANT(24, "ObjectMonitor::ANONYMOUS_OWNER", HOTSPOT_ANONYMOUS_OWNER),
	CONSTANT(24, "ObjectMonitor::DEFLATER_MARKER", HOTSPOT_DEFLATING),

	STATIC(well_known_classes,
	       "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]"),
	STATIC(vm_symbols, "Symbol::_vm_symbols[0]"),
	STATIC(counters, "PerfMemory::_start"),
	STATIC(can_redefine, "JvmtiExport::_can_hotswap_or_post_breakpoint"),
	ALWAYS(symbol.length, "Symbol::_length"),
	ALWAYS(symbol.body, "Symbol::_body"),

	ALWAYS(klass.size, "sizeof Klass"),
	ALWAYS(klass.name, "Klass::_name"),
	ALWAYS(klass.super, "Klass::_super"),
	ALWAYS(klass.next, "Klass::_next_link"),
	ALWAYS(klass.mirror, "Klass::_java_mirror"),
	ALWAYS(klass.layout_helper, "Klass::_layout_helper"),
	ALWAYS(klass.loader, "Klass::_class_loader_data"),
	ALWAYS(klass.fields, "InstanceKlass::_fieldinfo_stream"),
	ALWAYS(klass.pool, "InstanceKlass::_constants"),
	ALWAYS(klass.init_thread, "InstanceKlass::_init_thread"),
	STATIC(klass.of_mirror, "java_lang_Class::_klass_offset"),
	ALWAYS(loader_classes, "ClassLoaderData::_klasses"),
	STATIC(loader.first, "ClassLoaderDataGraph::_head"),
	ALWAYS(loader.size, "sizeof ClassLoaderData"),
	ALWAYS(loader.next, "ClassLoaderData::_next"),
	ALWAYS(loader.is_hidden, "ClassLoaderData::_has_class_mirror_holder"),
	ALWAYS(pool.tags, "ConstantPool::_tags"),
	ALWAYS(pool.length, "ConstantPool::_length"),
	ALWAYS(pool.size, "sizeof ConstantPool"),
	ALWAYS(pool.holder, "ConstantPool::_pool_holder"),
	ALWAYS(pool.classes, "ConstantPool::_resolved_klasses"),
	ALWAYS(pool.source_file, "ConstantPool::_source_file_name_index"),

	ALWAYS(method.constant, "Method::_constMethod"),
	ALWAYS(method.access, "Method::_access_flags"),
	ALWAYS(const_method.size, "sizeof ConstMethod"),
	ALWAYS(const_method.words, "ConstMethod::_constMethod_size"),
	ALWAYS(const_method.pool, "ConstMethod::_constants"),
	ALWAYS(const_method.flags, "ConstMethod::_flags._flags"),
	ALWAYS(const_method.code_size, "ConstMethod::_code_size"),
	ALWAYS(const_method.name, "ConstMethod::_name_index"),
	ALWAYS(const_method.signature, "ConstMethod::_signature_index"),

	STATIC(thread_list.address, "ThreadsSMRSupport::_java_thread_list"),
	ALWAYS(thread_list.length, "ThreadsList::_length"),
	ALWAYS(thread_list.threads, "ThreadsList::_threads"),
	ALWAYS(thread.size, "sizeof JavaThread"),
	ALWAYS(thread.os, "Thread::_osthread|JavaThread::_osthread"),
	ALWAYS(thread.object, "JavaThread::_threadObj"),
	ALWAYS(thread.task, "JavaThread::_vthread"),
	ALWAYS(thread.anchor, "JavaThread::_anchor"),
	ALWAYS(thread.state, "JavaThread::_thread_state"),
	ALWAYS(thread.pending, "JavaThread::_current_pending_monitor"),
	ALWAYS(thread.waiting, "JavaThread::_current_waiting_monitor"),
	ALWAYS(thread.stack_base, "JavaThread::_stack_base"),
	ALWAYS(thread.stack_size, "JavaThread::_stack_size"),
	SINCE(24, thread.owner_id, "JavaThread::_monitor_owner_id"),
	SINCE(24, thread.entry, "JavaThread::_cont_entry"),
	UNTIL(25, thread.held, "JavaThread::_held_monitor_count"),
	ALWAYS(thread.lock_stack, "JavaThread::_lock_stack"),
	UNTIL(26, thread.before_tail, "JavaThread::_should_post_on_exceptions_flag"),
	OPTIONAL(recorder.start, "Thread::_jfr_thread_local"),
	OPTIONAL(recorder.task_id, "JfrThreadLocal::_vthread_id"),
	OPTIONAL(recorder.has_task, "JfrThreadLocal::_vthread"),
	ALWAYS(os_thread.state, "OSThread::_state"),
	ALWAYS(os_thread.tid, "OSThread::_thread_id"),
	ALWAYS(os_thread.pthread, "OSThread::_pthread_id"),
	OPTIONAL(entry_size, "sizeof ContinuationEntry"),
	SINCE(26, entry_size, "sizeof ContinuationEntry"),
	ALWAYS(lock_stack_base, "LockStack::_base[0]"),
	ALWAYS(monitor.object, "ObjectMonitor::_object"),
	ALWAYS(monitor.owner, "ObjectMonitor::_owner"),
	BETWEEN(24, 25, monitor.stack_locker, "ObjectMonitor::_stack_locker"),

	STATIC(heap.address, "Universe::_collectedHeap"),
	ALWAYS(heap.reserved, "CollectedHeap::_reserved"),
	ALWAYS(heap.active, "CollectedHeap::_is_stw_gc_active|CollectedHeap::_is_gc_active"),
	ALWAYS(heap.collections, "CollectedHeap::_total_collections"),
	STATIC(heap.oop_base, "CompressedOops::_base|CompressedOops::_narrow_oop._base"),
	STATIC(heap.oop_shift, "CompressedOops::_shift|CompressedOops::_narrow_oop._shift"),
	STATIC(heap.class_base,
	       "CompressedKlassPointers::_base|CompressedKlassPointers::_narrow_klass._base"),
	STATIC(heap.class_shift,
	       "CompressedKlassPointers::_shift|CompressedKlassPointers::_narrow_klass._shift"),

	STATIC(code.heaps, "CodeCache::_heaps"),
	STATIC(code.interpreter, "AbstractInterpreter::_code"),
	STATIC(code.call_stub_return, "StubRoutines::_call_stub_return_address"),
	STATIC(code.thaw, "StubRoutines::_cont_thaw|StubRoutines::_cont_returnBarrier"),
	ALWAYS(code.array_length, "GrowableArrayBase::_len"),
	ALWAYS(code.array_data, "GrowableArray<int>::_data"),
	ALWAYS(code.stubs, "StubQueue::_stub_buffer"),
	ALWAYS(code.stubs_size, "StubQueue::_buffer_limit"),
	ALWAYS(code.memory, "CodeHeap::_memory"),
	ALWAYS(code.segment_map, "CodeHeap::_segmap"),
	ALWAYS(code.segment_shift, "CodeHeap::_log2_segment_size"),
	ALWAYS(code.low, "VirtualSpace::_low"),
	ALWAYS(code.high_boundary, "VirtualSpace::_high_boundary"),
	ALWAYS(code.block_size, "sizeof HeapBlock"),
	ALWAYS(code.block_length, "HeapBlock::Header::_length"),
	ALWAYS(code.block_used, "HeapBlock::Header::_used"),
	ALWAYS(code.wrapper_anchor, "JavaCallWrapper::_anchor"),

	ALWAYS(blob.name, "CodeBlob::_name"),
	ALWAYS(blob.size, "CodeBlob::_size"),
	ALWAYS(blob.header_size, "CodeBlob::_header_size"),
	ALWAYS(blob.frame_size, "CodeBlob::_frame_size"),
	ALWAYS(blob.frame_complete, "CodeBlob::_frame_complete_offset"),
	ALWAYS(blob.code, "CodeBlob::_code_offset|CodeBlob::_code_begin"),
	SINCE(24, blob.upcall_data, "UpcallStub::_frame_data_offset"),
	SINCE(25, blob.mutable_data, "CodeBlob::_mutable_data"),
	SINCE(25, blob.relocation_size, "CodeBlob::_relocation_size"),

	ALWAYS(nmethod.size, "sizeof nmethod"),
	ALWAYS(nmethod.method, "nmethod::_method|CompiledMethod::_method"),
	ALWAYS(nmethod.id, "nmethod::_compile_id"),
	ALWAYS(nmethod.original_pc, "nmethod::_orig_pc_offset"),
	ALWAYS(nmethod.deopt, "nmethod::_deopt_handler_entry_offset|nmethod::_deopt_handler_offset|"
			      "CompiledMethod::_deopt_handler_begin"),
	UNTIL(25, nmethod.deopt_method_handle,
	      "nmethod::_deopt_mh_handler_offset|CompiledMethod::_deopt_mh_handler_begin"),
	SINCE(23, nmethod.immutable_data, "nmethod::_immutable_data"),
	ALWAYS(nmethod.pcs, "nmethod::_scopes_pcs_offset"),
	ALWAYS(nmethod.pcs_end, "nmethod::_dependencies_offset|nmethod::_scopes_data_offset"),
	ALWAYS(nmethod.scopes, "nmethod::_scopes_data_offset|CompiledMethod::_scopes_data_begin"),
	UNTIL(24, nmethod.metadata, "nmethod::_metadata_offset"),
	UNTIL(22, nmethod.oops, "nmethod::_oops_offset"),
	SINCE(23, nmethod.oops, "CodeBlob::_data_offset"),
};

static bool apply_row(const struct row *row, const struct tables *tables, struct offsets *offsets,
		      struct jdk_traits *traits)
{
	uint64_t constant, *value = G_STRUCT_MEMBER_P(
				   row->kind == KIND_TRAIT ? (void *)traits : offsets, row->member);

	if (row->kind == KIND_CONSTANT)
		return tables_find(tables, row->names, &constant) && constant == row->value;
	if (row->kind == KIND_TRAIT) {
		*value = row->value;
		return true;
	}
	return (tables_find(tables, row->names, value) || row->kind == KIND_OPTIONAL) &&
	       (row->kind == KIND_ADDRESS || *value <= STRUCT_MAX_BYTES - sizeof(uint64_t));
}

bool versions_describe(const struct tables *tables, int version, const char *name,
		       struct offsets *at_ret, struct jdk_traits *jdk_ret, GError **error)
{
	if (version < OLDEST_VERSION || g_str_has_prefix(strchr(name, ' '), " 1."))
		return fail(error,
			    "%s is too old for virtual threads, which became final in JDK %d; "
			    "run the program on JDK %d to %d",
			    name, OLDEST_VERSION, OLDEST_VERSION, NEWEST_VERSION);
	if (version > NEWEST_VERSION)
		return fail(error,
			    "%s is newer than this pinsnoop can read safely; "
			    "use a newer pinsnoop, or JDK %d to %d",
			    name, OLDEST_VERSION, NEWEST_VERSION);

	*at_ret = (struct offsets){};
	*jdk_ret = (struct jdk_traits){};
	for (const struct row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
		if (version >= row->since && version <= row->until &&
		    !apply_row(row, tables, at_ret, jdk_ret))
			return fail(error,
				    "%s cannot be read safely, as its tables %s %s; "
				    "try another build, such as Temurin's",
				    name, row->kind == KIND_CONSTANT ? "differ in" : "lack",
				    row->names);
	}
	if (jdk_ret->entry_before_held && at_ret->thread.held > jdk_ret->entry_before_held)
		at_ret->thread.entry = at_ret->thread.held - jdk_ret->entry_before_held;
	at_ret->entry_size = at_ret->entry_size ?: sizeof(struct hotspot_entry);
	at_ret->loader.unloading = MAX(at_ret->loader.is_hidden, 1) - 1;
	return true;
}
