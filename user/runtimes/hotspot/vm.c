#include "runtimes/hotspot/tasks.h"
#include "runtimes/hotspot/walk.h"

/* Past this many cached points, methods and classes, about 30 MB, the caches start again. */
#define CACHE_ENTRIES 150000

struct vm *vm_create(const struct runtime_context *context)
{
	struct vm *vm = g_new0(struct vm, 1);

	vm->context = *context;
	vm->classes = classes_create();
	vm->methods = methods_create();
	vm->walker = walker_create();
	vm->names = g_string_chunk_new(STRING_MAX_BYTES);
	vm->carrier_names = g_hash_table_new(NULL, NULL);
	return vm;
}

void vm_destroy(struct vm *vm)
{
	if (!vm)
		return;
	census_destroy(vm->census);
	waits_destroy(vm->waits);
	g_hash_table_unref(vm->carrier_names);
	g_string_chunk_free(vm->names);
	walker_destroy(vm->walker);
	code_destroy(vm->code);
	methods_destroy(vm->methods);
	heap_destroy(vm->heap);
	classes_destroy(vm->classes);
	g_free(vm);
}

/* Points refer to methods and those to classes, so all go together. */
void vm_trim(struct vm *vm)
{
	struct code_map map = *code_map(vm);

	g_string_chunk_clear(vm->names);
	if (code_count(vm->code) + methods_count(vm->methods) + classes_count(vm->classes) <
	    CACHE_ENTRIES)
		return;
	code_destroy(vm->code);
	methods_destroy(vm->methods);
	classes_destroy(vm->classes);
	vm->code = code_create(&map);
	vm->methods = methods_create();
	vm->classes = classes_create();
}
