#include "runtimes/hotspot/offsets.h"

struct wanted {
	size_t member;
	const char *names;
	int since, until; /* the versions that have it */
	enum {
		KIND_OFFSET,
		KIND_OPTIONAL,
		KIND_ADDRESS,
	} kind;
};

#define WANTED(since, until, kind, member, names)                                                  \
	{                                                                                          \
		offsetof(struct offsets, member), names, since, until, kind                        \
	}
#define ALWAYS(member, names) WANTED(0, INT_MAX, KIND_OFFSET, member, names)
#define SINCE(version, member, names) WANTED(version, INT_MAX, KIND_OFFSET, member, names)
#define UNTIL(version, member, names) WANTED(0, version, KIND_OFFSET, member, names)
#define OPTIONAL(member, names) WANTED(0, INT_MAX, KIND_OPTIONAL, member, names)
#define STATIC(member, names) WANTED(0, INT_MAX, KIND_ADDRESS, member, names)

static const struct wanted wanted[] = {
	STATIC(well_known_classes,
	       "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]"),
	STATIC(vm_symbols, "Symbol::_vm_symbols[0]"),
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
	ALWAYS(klass.init_state, "InstanceKlass::_init_state"),
	ALWAYS(klass.init_thread, "InstanceKlass::_init_thread"),
	ALWAYS(klass.initializing, "InstanceKlass::being_initialized"),
	STATIC(klass.of_mirror, "java_lang_Class::_klass_offset"),
	ALWAYS(loader.classes, "ClassLoaderData::_klasses"),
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
	ALWAYS(thread.held, "JavaThread::_held_monitor_count"),
	ALWAYS(thread.lock_stack, "JavaThread::_lock_stack"),
	ALWAYS(thread.before_tail, "JavaThread::_should_post_on_exceptions_flag"),
	OPTIONAL(recorder.start, "Thread::_jfr_thread_local"),
	OPTIONAL(recorder.task_id, "JfrThreadLocal::_vthread_id"),
	OPTIONAL(recorder.has_task, "JfrThreadLocal::_vthread"),
	ALWAYS(os_thread.state, "OSThread::_state"),
	ALWAYS(os_thread.tid, "OSThread::_thread_id"),
	ALWAYS(os_thread.pthread, "OSThread::_pthread_id"),
	ALWAYS(lock_stack.base, "LockStack::_base[0]"),
	ALWAYS(monitor.object, "ObjectMonitor::_object"),
	ALWAYS(monitor.owner, "ObjectMonitor::_owner"),
	SINCE(24, monitor.stack_locker, "ObjectMonitor::_stack_locker"),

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
	STATIC(code.thaw, "StubRoutines::_cont_thaw"),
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
	ALWAYS(code.wrapper_anchor, "JavaCallWrapper::_anchor"),

	ALWAYS(blob.name, "CodeBlob::_name"),
	ALWAYS(blob.size, "CodeBlob::_size"),
	ALWAYS(blob.header_size, "CodeBlob::_header_size"),
	ALWAYS(blob.frame_size, "CodeBlob::_frame_size"),
	ALWAYS(blob.frame_complete, "CodeBlob::_frame_complete_offset"),
	ALWAYS(blob.code, "CodeBlob::_code_offset|CodeBlob::_code_begin"),
	ALWAYS(blob.data, "CodeBlob::_data_offset"),
	SINCE(24, blob.upcall_data, "UpcallStub::_frame_data_offset"),
	SINCE(25, blob.mutable_data, "CodeBlob::_mutable_data"),
	SINCE(25, blob.relocation_size, "CodeBlob::_relocation_size"),

	ALWAYS(nmethod.size, "sizeof nmethod"),
	ALWAYS(nmethod.method, "nmethod::_method|CompiledMethod::_method"),
	ALWAYS(nmethod.id, "nmethod::_compile_id"),
	ALWAYS(nmethod.original_pc, "nmethod::_orig_pc_offset"),
	ALWAYS(nmethod.deopt,
	       "nmethod::_deopt_handler_offset|CompiledMethod::_deopt_handler_begin"),
	ALWAYS(nmethod.deopt_method_handle,
	       "nmethod::_deopt_mh_handler_offset|CompiledMethod::_deopt_mh_handler_begin"),
	SINCE(23, nmethod.immutable_data, "nmethod::_immutable_data"),
	ALWAYS(nmethod.pcs, "nmethod::_scopes_pcs_offset"),
	ALWAYS(nmethod.pcs_end, "nmethod::_dependencies_offset|nmethod::_scopes_data_offset"),
	ALWAYS(nmethod.scopes, "nmethod::_scopes_data_offset|CompiledMethod::_scopes_data_begin"),
	UNTIL(24, nmethod.metadata, "nmethod::_metadata_offset"),
	UNTIL(22, nmethod.oops, "nmethod::_oops_offset"),
};

const char *offsets_find(const struct tables *tables, int version, struct offsets *offsets_ret)
{
	*offsets_ret = (struct offsets){};
	for (const struct wanted *row = wanted; row < wanted + G_N_ELEMENTS(wanted); row++) {
		uint64_t *value = G_STRUCT_MEMBER_P(offsets_ret, row->member);

		if (version < row->since || version > row->until)
			continue;
		if ((!tables_find(tables, row->names, value) && row->kind != KIND_OPTIONAL) ||
		    (row->kind != KIND_ADDRESS && *value > STRUCT_MAX_BYTES - sizeof(uint64_t)))
			return row->names;
	}
	/* Between the two lie _cont_fastpath and _cont_fastpath_thread_state. */
	if (!offsets_ret->thread.entry && offsets_ret->thread.held > 3 * sizeof(uint64_t))
		offsets_ret->thread.entry = offsets_ret->thread.held - 3 * sizeof(uint64_t);
	return NULL;
}
