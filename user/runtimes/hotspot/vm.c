#include "runtimes/hotspot/tasks.h"
#include "runtimes/hotspot/walk.h"

/* Room for about 10,000 methods. Past it the caches start again, as unloaded code only adds up. */
#define MAX_CACHED_BYTES (8 << 20)
#define MAX_CARRIER_NAMES 4096

struct vm *vm_create(const struct runtime_context *context)
{
	struct vm *vm = g_new0(struct vm, 1);

	vm->context = *context;
	vm->classes = classes_create();
	vm->methods = methods_create();
	vm->walker = walker_create();
	vm->names = g_string_chunk_new(STRING_MAX_BYTES);
	vm->carrier_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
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
	g_free(vm->libraries);
	g_free(vm->build);
	g_free(vm->name);
	g_free(vm);
}

/* Points refer to methods and those to classes, so all go together. */
void vm_trim(struct vm *vm)
{
	g_string_chunk_clear(vm->names);
	cache_limit(vm->carrier_names, MAX_CARRIER_NAMES);
	if (vm->cached_bytes < MAX_CACHED_BYTES || !vm_is_readable(vm))
		return;
	code_clear(vm->code);
	methods_clear(vm->methods);
	classes_clear(vm->classes);
	vm->cached_bytes = 0;
}
