#include "runtimes/hotspot/vm/vm.h"

#define MAX_CARRIER_NAMES 4096

struct vm *vm_create(struct target *target, struct catalog *catalog)
{
	struct vm *vm = g_new0(struct vm, 1);

	vm->target = target;
	vm->catalog = catalog;
	vm->moment.time_ns = UINT64_MAX;
	vm->names = g_string_chunk_new(STRING_MAX_BYTES);
	vm->carrier_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return vm;
}

void vm_destroy(struct vm *vm)
{
	if (!vm)
		return;
	g_hash_table_unref(vm->carrier_names);
	g_string_chunk_free(vm->names);
	g_free(vm);
}

void vm_release_names(struct vm *vm)
{
	g_string_chunk_clear(vm->names);
	cache_limit(vm->carrier_names, MAX_CARRIER_NAMES);
}

bool vm_flag(const struct vm *vm, const struct tables *tables, const char *name)
{
	g_autofree char *key = g_strconcat("-XX:", name, NULL);

	return vm_number(vm, tables_get(tables, key), sizeof(bool));
}

uint64_t vm_epoch(const struct vm *vm, uint64_t *stale_bits_ret)
{
	uint8_t copy[STRUCT_MAX_BYTES];
	size_t skip = vm->layout.gc_counters - vm->layout.gc_active;
	struct hotspot_gc_counters counters;
	uint64_t stale_bits = vm->layout.bad_mask ? vm_word(vm, vm->layout.bad_mask) : 0;

	if (stale_bits_ret)
		*stale_bits_ret = stale_bits;
	if (!target_read(vm->target, vm->layout.gc_active, copy, skip + sizeof(counters)) ||
	    copy[0])
		return 0;
	memcpy(&counters, copy + skip, sizeof(counters));
	return hotspot_epoch(&vm->layout, &counters, stale_bits);
}
