/* All that differs between JDKs: which rows of the VM's tables we need, and what no row says. */
#pragma once

#include "runtimes/hotspot/vm/tables.h"

/* No struct that we copy is larger, and no offset comes within a word of this. */
#define STRUCT_MAX_BYTES 4096

/* Offsets of fields, unless a name says otherwise. 0 where this version has no such thing. */
struct offsets {
	uint64_t well_known_classes, vm_symbols, counters, can_redefine; /* addresses */
	struct {
		uint64_t length, body;
	} symbol;
	struct {
		uint64_t size, name, super, next, mirror, layout_helper, loader;
		uint64_t fields, pool, init_thread;
		uint64_t of_mirror; /* the address of an offset */
	} klass;
	uint64_t loader_classes;
	struct {
		uint64_t first; /* an address */
		uint64_t size, next, is_hidden, unloading;
	} loader;
	struct {
		uint64_t size, holder, classes, source_file, tags, length;
	} pool;
	struct {
		uint64_t constant, access;
	} method;
	struct {
		uint64_t size, words, pool, flags, code_size, name, signature;
	} const_method;
	struct {
		uint64_t address, length, threads;
	} thread_list;
	struct {
		uint64_t size, os, object, task, anchor, state, pending, waiting;
		uint64_t stack_base, stack_size, owner_id, entry, held, lock_stack, before_tail;
	} thread;
	struct {
		uint64_t start, task_id, has_task; /* a JDK can be built without it */
	} recorder;
	struct {
		uint64_t state, tid, pthread;
	} os_thread;
	uint64_t entry_size, lock_stack_base;
	struct {
		uint64_t object, owner, stack_locker;
	} monitor;
	struct {
		uint64_t address, reserved, active, collections;
		uint64_t oop_base, oop_shift, class_base, class_shift; /* addresses */
	} heap;
	struct {
		uint64_t heaps, interpreter, call_stub_return, thaw; /* addresses */
		uint64_t array_length, array_data, stubs, stubs_size;
		uint64_t memory, segment_map, segment_shift, low, high_boundary;
		uint64_t block_size, block_length, block_used;
		uint64_t wrapper_anchor;
	} code;
	struct {
		uint64_t name, size, header_size, frame_size, frame_complete, upcall_data;
		uint64_t code, mutable_data, relocation_size;
	} blob;
	struct {
		uint64_t size, method, id, original_pc, deopt, deopt_method_handle;
		uint64_t immutable_data, pcs, pcs_end, scopes, metadata, oops;
	} nmethod;
};

/* What the tables do not say of a JDK. 0 where versions.c has no row for it. */
struct jdk_traits {
	uint64_t word_aligned_arrays;	/* the elements of every array begin on a whole word */
	uint64_t only_generational_zgc; /* so it has no flag for that */
	uint64_t entry_before_held;	/* bytes from _cont_entry to _held_monitor_count */
	uint64_t blobs_have_pointers;	/* not offsets; and they contain their debug info */
	uint64_t metadata_place;	/* enum metadata_place */
	uint64_t idle_worker_mask;	/* in ForkJoinPool.WorkQueue.phase */
	uint64_t monitors_unmount;	/* a task that holds or waits for one frees its carrier */
	uint64_t selectors_unmount;	/* and so does one in Selector.select */
	uint64_t class_waits_unmount;	/* and mostly one that waits for a class's initializer */
	uint64_t wakeups_fixed_in;	/* the first update without JDK-8369227 */
	uint64_t late_gc_cause;		/* HOTSPOT_LATE_CAUSE */
	uint64_t only_narrow_classes;	/* so it has no flag for that */
	uint64_t tail_to_lock_stack;	/* bytes from the end of struct hotspot_thread_tail */
};

/* Where a compiled method lists the methods that it refers to. */
enum metadata_place {
	METADATA_IN_BLOB,
	METADATA_AFTER_OOPS,
	METADATA_IN_MUTABLE_DATA,
};

/* Fails, calling the JDK @name, unless it is of a @version that we know and has all the rows. */
bool versions_describe(const struct tables *tables, int version, const char *name,
		       struct offsets *at_ret, struct jdk_traits *jdk_ret, GError **error);
