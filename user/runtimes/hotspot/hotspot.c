/* The adapter for HotSpot, OpenJDK's virtual machine: recognising one, and its entry points. */
#include <elf.h>

#include "native/native.h"
#include "runtimes/hotspot/description.h"
#include "runtimes/hotspot/explain.h"
#include "runtimes/hotspot/layout.h"
#include "runtimes/hotspot/tasks.h"
#include "runtimes/hotspot/walk.h"

#define MAX_SEGMENTS 64
#define CLASSES_PER_POLL 400

extern const struct runtime_ops hotspot_runtime;

struct library {
	struct libjvm libjvm;
	struct native *native;
	struct mapping first;
};

static uint64_t find_symbol(const struct libjvm *libjvm, const char *name)
{
	const struct library *library = container_of(libjvm, struct library, libjvm);

	return native_dynamic_symbol(library->native, &library->first, name);
}

static const struct mapping *find_library(const struct target *target, const char *name)
{
	array_for_each(struct mapping, mapping, target_mappings(target)) {
		const char *slash = strrchr(mapping->path, '/');

		if (slash && g_str_has_prefix(slash + 1, name))
			return mapping;
	}
	return NULL;
}

/* No mapping of the file shows its zero-filled data, but its program headers do. */
static uint64_t find_image_end(const struct target *target, uint64_t start)
{
	uint64_t end = start;
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	target_value(target, start, &header);
	for (unsigned i = 0; i < MIN(header.e_phnum, MAX_SEGMENTS); i++) {
		target_value(target, start + header.e_phoff + i * sizeof(segment), &segment);
		if (segment.p_type == PT_LOAD)
			end = MAX(end, start + segment.p_vaddr + segment.p_memsz);
	}
	return end;
}

static bool find_libjvm(const struct runtime_context *context, struct library *library_ret)
{
	const struct mapping *first = find_library(context->target, "libjvm.so");

	if (!first)
		return false;
	*library_ret = (struct library){
		.libjvm = { context->target, first->start,
			    find_image_end(context->target, first->start), find_symbol },
		.native = context->native,
		.first = *first,
	};
	return true;
}

/* libjvm is in a directory of its own, named after the kind of VM, among the others. */
static char *find_libraries(const char *libjvm_path)
{
	g_autofree char *variant = g_path_get_dirname(libjvm_path);

	return g_path_get_dirname(variant);
}

/* The second thread starts after every class and stub that we need, and before the program. */
static bool has_started(struct vm *vm)
{
	uint64_t list = vm_word(vm, vm->at.thread_list.address);
	uint64_t oldest = vm_word(vm, vm_word(vm, list + vm->at.thread_list.threads));

	return vm_word(vm, oldest + vm->at.thread.object) &&
	       vm_int(vm, list + vm->at.thread_list.length) > 1;
}

static enum detection read_vm(struct vm *vm, const struct libjvm *libjvm, GError **error)
{
	auto_ptr(tables) tables = tables_create(libjvm);
	struct code_map map;
	uint64_t version_address;
	int version;

	if (!tables)
		return DETECTION_PENDING;
	version_address = tables_get(tables, "Abstract_VM_Version::_vm_major_version");
	version = vm_int(vm, version_address);
	if (version_address && !version)
		return DETECTION_PENDING;
	vm->name = description_name(vm, tables);
	if (!HOTSPOT_CPU_IS_SUPPORTED) {
		fail(error, "%s cannot be read on this CPU yet; trace it on x86-64", vm->name);
		return DETECTION_REFUSED;
	}
	if (!versions_describe(tables, version, vm->name, &vm->at, &vm->jdk, error))
		return DETECTION_REFUSED;
	if (!has_started(vm) || !code_map_init(&map, vm))
		return DETECTION_PENDING;
	vm->code = code_create(&map);

	if (layout_from_tables(vm, tables, libjvm, error)) {
		vm->heap = heap_create(vm, tables);
		heap_begin(vm);
		if (layout_from_process(vm, error)) {
			description_fill(vm, tables);
			layout_update(vm);
			return DETECTION_FOUND;
		}
	}
	if (error && *error) {
		g_autoptr(GError) cause = g_steal_pointer(error);

		fail(error, "%s cannot be read safely, as %s; try another build, such as Temurin's",
		     vm->name, cause->message);
	}
	return DETECTION_REFUSED;
}

static enum detection detect(const struct runtime_context *context, struct runtime **runtime_ret,
			     GError **error)
{
	auto_ptr(vm) vm = NULL;
	struct library library;
	enum detection detection;

	if (find_library(context->target, "libj9vm")) {
		fail(error, "this JVM is OpenJ9, which pinsnoop cannot read; "
			    "run the program on a HotSpot build of OpenJDK");
		return DETECTION_REFUSED;
	}
	if (!find_libjvm(context, &library) || !find_symbol(&library.libjvm, "gHotSpotVMStructs"))
		return DETECTION_ABSENT;
	vm = vm_create(context);
	vm->runtime.ops = &hotspot_runtime;
	vm->libraries = find_libraries(library.first.path);
	detection = read_vm(vm, &library.libjvm, error);
	/* One that exits while it is read looks broken. */
	if (detection == DETECTION_REFUSED && !vm_word(vm, library.libjvm.start)) {
		g_clear_error(error);
		return DETECTION_ABSENT;
	}
	if (detection == DETECTION_FOUND)
		*runtime_ret = &g_steal_pointer(&vm)->runtime;
	return detection;
}

static void destroy(struct runtime *runtime)
{
	vm_destroy(runtime ? vm_of(runtime) : NULL);
}

static enum explanation explain(struct runtime *runtime, const struct sample *sample,
				struct pin *pin)
{
	return explain_sample(vm_of(runtime), sample, pin);
}

static void list_threads(struct runtime *runtime, GArray *threads)
{
	struct vm *vm = vm_of(runtime);
	g_autoptr(GArray) all = NULL;

	heap_begin(vm);
	all = threads_read_all(vm);
	array_for_each(struct java_thread, thread, all) {
		struct runtime_thread found = {
			.tid = target_outer_tid(vm->context.target, thread->inner_tid),
			.tls = thread->tls,
			.carrier = threads_is_carrier(vm, thread),
		};

		if (found.carrier)
			found.name = threads_carrier_name(vm, thread->address, found.tid);
		if (found.tid)
			g_array_append_val(threads, found);
	}
}

/* The caches reference their frames, so they outlast a collection and stay warm. */
static void forget_names(struct runtime *runtime)
{
	walker_clear(vm_of(runtime)->walker);
	vm_trim(vm_of(runtime));
}

static void poll_vm(struct runtime *runtime, uint64_t time_ns, bool last)
{
	vm_trim(vm_of(runtime));
	layout_update(vm_of(runtime));
	classes_index(vm_of(runtime), CLASSES_PER_POLL);
	census_poll(runtime, time_ns, last);
}

const struct runtime_ops hotspot_runtime = {
	.detect = detect,
	.destroy = destroy,
	.explain = explain,
	.list_threads = list_threads,
	.forget_names = forget_names,
	.read_scheduler = scheduler_read,
	.describe = waits_describe,
	.poll = poll_vm,
};
