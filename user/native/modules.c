#include "native/modules.h"

#include <inttypes.h>

#include "base/duration.h"
#include "native/symbols.h"

/* Binaries that no process has now are kept for the next: a build runs one compiler many times. */
#define MAX_UNUSED_BINARIES 64
#define MAX_DATA_NAMES 4096
#define MAX_VDSO_SIZE (256 * 1024)
#define REFRESH_INTERVAL (100 * MILLISECOND)

struct native_cache {
	struct catalog *catalog;
	GHashTable *binaries;  /* by a text that identifies the file */
	GQueue unused;	       /* the oldest first */
	GHashTable *processes; /* the set of live struct native */
};

struct native_cache *native_cache_create(struct catalog *catalog)
{
	struct native_cache *cache = g_new0(struct native_cache, 1);

	cache->catalog = catalog;
	cache->binaries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						(GDestroyNotify)binary_destroy);
	cache->processes = g_hash_table_new(NULL, NULL);
	return cache;
}

void native_cache_destroy(struct native_cache *cache)
{
	if (!cache)
		return;
	g_queue_clear(&cache->unused);
	g_hash_table_destroy(cache->binaries);
	g_hash_table_destroy(cache->processes);
	g_free(cache);
}

void native_cache_forget_names(struct native_cache *cache)
{
	GHashTableIter iter;

	table_for_each(struct binary, binary, &iter, cache->binaries)
		binary_forget_unused(binary);
	table_for_each(struct native, native, &iter, cache->processes)
		g_hash_table_remove_all(native->data_names);
}

static struct elf_file *open_mapped_file(struct target *target, const struct mapping *mapping)
{
	if (strcmp(mapping->path, "[vdso]") != 0)
		return elf_file_create(target_open_mapping(target, mapping));

	size_t size = MIN(mapping->end - mapping->start, MAX_VDSO_SIZE);
	g_autofree void *image = g_malloc(size);

	if (!target_read(target, mapping->start, image, size))
		return NULL;
	return elf_file_from_image(g_bytes_new_take(g_steal_pointer(&image), size));
}

/* Not the device and inode of the mapping, which several files can share on Btrfs. */
static char *identify(const struct elf_file *file, const char *path)
{
	const struct stat *status = &file->status;

	if (file->image)
		return g_strdup_printf("%x", g_bytes_hash(file->image));
	return g_strdup_printf("%jx %jx %jx %jx.%lx %s", (uintmax_t)status->st_dev,
			       (uintmax_t)status->st_ino, (uintmax_t)status->st_size,
			       (uintmax_t)status->st_mtime, status->st_mtim.tv_nsec,
			       basename(path));
}

static struct binary *acquire_binary(struct native *native, const struct mapping *mapping)
{
	struct native_cache *cache = native->cache;
	auto_ptr(elf_file) file = open_mapped_file(native->target, mapping);

	if (!file)
		return NULL;

	g_autofree char *key = identify(file, mapping->path);
	struct binary *binary = g_hash_table_lookup(cache->binaries, key);

	if (!binary) {
		binary = binary_create(g_steal_pointer(&file), mapping->path,
				       target_is_executable(native->target, mapping),
				       cache->catalog);
		g_hash_table_insert(cache->binaries, g_steal_pointer(&key), binary);
	}
	if (binary->users++ == 0)
		g_queue_remove(&cache->unused, binary);
	return binary;
}

static gboolean has_value(void *key G_GNUC_UNUSED, void *value, void *wanted)
{
	return value == wanted;
}

static void release_modules(struct native_cache *cache, GArray *modules)
{
	array_for_each(struct module, module, modules) {
		if (--module->binary->users == 0)
			g_queue_push_tail(&cache->unused, module->binary);
	}
	g_array_unref(modules);
	while (cache->unused.length > MAX_UNUSED_BINARIES)
		g_hash_table_foreach_remove(cache->binaries, has_value,
					    g_queue_pop_head(&cache->unused));
}

struct native *native_create(struct native_cache *cache, struct target *target)
{
	struct native *native = g_new0(struct native, 1);

	native->cache = cache;
	native->catalog = cache->catalog;
	native->target = target;
	native->modules = g_array_new(false, false, sizeof(struct module));
	native->data_names = g_hash_table_new(NULL, NULL);
	native->unknown_frame = frame_ref(
		catalog_frame(cache->catalog, &(struct frame){ .origin = ORIGIN_LIBRARY }));
	g_hash_table_add(cache->processes, native);
	return native;
}

void native_destroy(struct native *native)
{
	if (!native)
		return;
	g_hash_table_remove(native->cache->processes, native);
	release_modules(native->cache, native->modules);
	frame_unref(native->unknown_frame);
	g_hash_table_destroy(native->data_names);
	g_free(native);
}

static bool same_file(const struct mapping *a, const struct mapping *b)
{
	return a->device == b->device && a->inode == b->inode;
}

static int compare_address(const void *key, const void *element)
{
	const struct mapping *mapping = &((const struct module *)element)->mapping;
	uint64_t address = *(const uint64_t *)key;

	return address < mapping->start ? -1 : address >= mapping->end;
}

static struct module *search_modules(const GArray *modules, uint64_t address)
{
	return modules->len ? bsearch(&address, modules->data, modules->len, sizeof(struct module),
				      compare_address)
			    : NULL;
}

static void add_module(struct native *native, const struct mapping *mapping, const GArray *before)
{
	const struct module *old = search_modules(before, mapping->start);
	struct module module = { .mapping = *mapping,
				 .is_executable = target_is_executable(native->target, mapping) };

	module.mapping.path = NULL;
	if (old && same_file(&old->mapping, mapping)) {
		module.binary = old->binary;
		module.binary->users++;
	} else {
		module.binary = acquire_binary(native, mapping);
	}
	if (module.binary)
		g_array_append_val(native->modules, module);
}

void native_sync(struct native *native)
{
	unsigned generation = target_mappings_generation(native->target);
	GArray *before = native->modules;

	if (native->synced && generation == native->generation)
		return;
	native->synced = true;
	native->generation = generation;
	native->recent = NULL;
	native->libc_sought = false;
	native->modules = g_array_new(false, false, sizeof(struct module));
	g_hash_table_remove_all(native->data_names);
	array_for_each(const struct mapping, mapping, target_mappings(native->target)) {
		if (mapping->executable)
			add_module(native, mapping, before);
	}
	release_modules(native->cache, before);
}

static bool find_bias(struct module *module)
{
	struct elf_file *file = module->binary->file;

	if (!module->bias_sought)
		module->usable =
			elf_file_load(file) && elf_file_bias(file, &module->mapping, &module->bias);
	module->bias_sought = true;
	return module->usable;
}

struct module *native_module_at(struct native *native, uint64_t pc)
{
	if (!native->recent || compare_address(&pc, native->recent) != 0)
		native->recent = search_modules(native->modules, pc);
	return native->recent && find_bias(native->recent) ? native->recent : NULL;
}

struct module *native_seek_module(struct native *native, uint64_t pc)
{
	struct module *module = native_module_at(native, pc);

	if (module)
		return module;
	if (monotonic_ns() >= native->next_refresh_ns) {
		target_refresh_mappings(native->target);
		native->next_refresh_ns = monotonic_ns() + REFRESH_INTERVAL;
	}
	native_sync(native);
	return native_module_at(native, pc);
}

struct module *native_executable(struct native *native)
{
	array_for_each(struct module, module, native->modules) {
		if (module->is_executable && find_bias(module) &&
		    elf_file_load(module->binary->file))
			return module;
	}
	return NULL;
}

static const char *find_data_name(struct native *native, uint64_t address)
{
	array_for_each(struct module, module, native->modules) {
		const struct elf_file *file = module->binary->file;

		if (find_bias(module) && address - module->bias >= file->start &&
		    address - module->bias < file->end)
			return binary_data_name(module->binary, native->target,
						address - module->bias);
	}
	return NULL;
}

const char *native_data_name(struct native *native, uint64_t address)
{
	void *key = GSIZE_TO_POINTER(address), *name;

	if (g_hash_table_lookup_extended(native->data_names, key, NULL, &name))
		return name;
	cache_limit(native->data_names, MAX_DATA_NAMES);
	name = (void *)find_data_name(native, address);
	g_hash_table_insert(native->data_names, key, name);
	return name;
}

static struct module *module_of(struct native *native, const struct mapping *mapping)
{
	array_for_each(struct module, module, native->modules) {
		if (same_file(&module->mapping, mapping) && find_bias(module))
			return elf_file_load(module->binary->file) ? module : NULL;
	}
	return NULL;
}

uint64_t native_dynamic_symbol(struct native *native, const struct mapping *mapping,
			       const char *name)
{
	const struct module *module = module_of(native, mapping);
	uint64_t address = module ? symbols_look_up(module->binary->file, ".dynsym", name) : 0;

	return address ? address + module->bias : 0;
}

uint64_t native_symbol(struct native *native, const struct mapping *mapping, const char *name)
{
	const struct module *module = module_of(native, mapping);
	uint64_t address = module ? binary_symbol(module->binary, native->target, name) : 0;

	return address ? address + module->bias : native_dynamic_symbol(native, mapping, name);
}

uint64_t native_image_end(struct native *native, const struct mapping *mapping)
{
	const struct module *module = module_of(native, mapping);

	return module ? module->binary->file->end + module->bias : 0;
}

/* Counts @nth down over the notes of the executable, or of the other modules. */
static bool find_note(struct native *native, bool in_executable, const struct elf_note *wanted,
		      unsigned *nth, struct native_note *note_ret)
{
	const struct binary *previous = NULL;

	array_for_each(struct module, module, native->modules) {
		if (module->is_executable != in_executable || module->binary == previous ||
		    !find_bias(module) || !elf_file_load(module->binary->file))
			continue;
		previous = module->binary;
		array_for_each(const struct elf_note, note, module->binary->file->notes) {
			if (note->type != wanted->type || strcmp(note->owner, wanted->owner) != 0 ||
			    (*nth)-- != 0)
				continue;
			*note_ret = (struct native_note){ note->address + module->bias, note->size,
							  note->bytes, in_executable };
			return true;
		}
	}
	return false;
}

bool native_find_note(struct native *native, const char *owner, uint32_t type, unsigned nth,
		      struct native_note *note_ret)
{
	const struct elf_note wanted = { .owner = owner, .type = type };

	return find_note(native, true, &wanted, &nth, note_ret) ||
	       find_note(native, false, &wanted, &nth, note_ret);
}
