/* glibc's list of threads, read by the offsets that it publishes for debuggers. */
#include "native/modules.h"

#define MAX_LISTED_THREADS 65536

struct libc {
	struct native *native;
	const struct mapping *mapping;
};

static const struct mapping *find_libc(const struct target *target)
{
	array_for_each(const struct mapping, mapping, target_mappings(target)) {
		if (g_str_has_suffix(mapping->path, "/libc.so.6"))
			return mapping;
	}
	return NULL;
}

static bool read_symbol(const struct libc *libc, const char *name, void *out, size_t size)
{
	uint64_t address = native_dynamic_symbol(libc->native, libc->mapping, name);

	return address && target_read(libc->native->target, address, out, size);
}

static bool read_offset(const struct libc *libc, const char *name, uint32_t *offset_ret)
{
	struct {
		uint32_t bits, count, offset;
	} field = { 0 };
	bool found = read_symbol(libc, name, &field, sizeof(field));

	*offset_ret = field.offset;
	return found;
}

GHashTable *native_thread_pointers(struct native *native)
{
	static const char *const lists[] = { "_thread_db_rtld_global__dl_stack_used",
					     "_thread_db_rtld_global__dl_stack_user" };
	const struct libc libc = { native, find_libc(native->target) };
	GHashTable *pointers = g_hash_table_new(NULL, NULL);
	uint32_t size, link_offset, tid_offset, list_offset, tid;
	uint64_t loader;

	if (!libc.mapping || !read_symbol(&libc, "__nptl_rtld_global", &loader, sizeof(loader)) ||
	    !read_symbol(&libc, "_thread_db_sizeof_pthread", &size, sizeof(size)) ||
	    !read_offset(&libc, "_thread_db_pthread_list", &link_offset) ||
	    !read_offset(&libc, "_thread_db_pthread_tid", &tid_offset))
		return pointers;
	for (size_t i = 0; i < G_N_ELEMENTS(lists) && read_offset(&libc, lists[i], &list_offset);
	     i++) {
		uint64_t head = loader + list_offset, link = head;

		for (int count = 0;
		     count < MAX_LISTED_THREADS && target_value(native->target, link, &link) &&
		     link != head &&
		     target_value(native->target, link - link_offset + tid_offset, &tid);
		     count++)
			g_hash_table_insert(
				pointers, GUINT_TO_POINTER(tid),
				GSIZE_TO_POINTER(arch_thread_pointer(link - link_offset, size)));
	}
	return pointers;
}
