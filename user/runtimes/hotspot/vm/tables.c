#include "runtimes/hotspot/vm/tables.h"

#include <string.h>

#define PAGE_BYTES 4096
#define MAX_ROWS 16384
#define MAX_ROW_BYTES 256
#define MAX_NAME 200
#define MAX_DATA_BYTES (16 << 20)

struct tables {
	GHashTable *values;
};

/* The tables are thousands of pointers to short strings, all in libjvm: read it by the page. */
struct loader {
	const struct libjvm *libjvm;
	GHashTable *pages;
	GHashTable *values;
};

/* Where each column is within a row of a table of fields. */
struct field_columns {
	uint64_t stride, type, field, is_static, offset, address;
};

static bool in_libjvm(const struct loader *loader, uint64_t address)
{
	return address >= loader->libjvm->start && address < loader->libjvm->end;
}

/* The bytes from @address to the end of its page. What cannot be read is zeros. */
static const uint8_t *view(struct loader *loader, uint64_t address)
{
	static const uint8_t zeros[PAGE_BYTES];
	uint64_t start = address & -PAGE_BYTES;
	uint8_t *page = g_hash_table_lookup(loader->pages, GSIZE_TO_POINTER(start));

	if (!in_libjvm(loader, address))
		return zeros;
	if (!page) {
		page = g_malloc(PAGE_BYTES);
		target_read(loader->libjvm->target, start, page, PAGE_BYTES);
		g_hash_table_insert(loader->pages, GSIZE_TO_POINTER(start), page);
	}
	return page + (address - start);
}

static uint64_t number(struct loader *loader, uint64_t address, size_t size)
{
	uint64_t value = 0;

	if (address % size == 0)
		memcpy(&value, view(loader, address), size);
	return value;
}

static uint64_t word(struct loader *loader, uint64_t address)
{
	return number(loader, address, sizeof(uint64_t));
}

/* Reads the string that the word at @address points to. It must be printable and not empty. */
static bool name_at(struct loader *loader, uint64_t address, char name[MAX_NAME])
{
	uint64_t text = word(loader, address);
	const uint8_t *bytes = view(loader, text);

	for (size_t i = 0; i < MAX_NAME; i++) {
		if ((text + i) % PAGE_BYTES == 0)
			bytes = view(loader, text + i);
		name[i] = (char)*bytes++;
		if (!g_ascii_isprint(name[i]))
			return i > 0 && !name[i];
	}
	return false;
}

static uint64_t exported(struct loader *loader, const char *table, const char *suffix)
{
	g_autofree char *name = g_strconcat("gHotSpotVM", table, suffix, NULL);

	return word(loader,
		    native_dynamic_symbol(loader->libjvm->native, loader->libjvm->first, name));
}

/* Takes @name. The first value of a name stays. */
static void add(struct loader *loader, char *name, uint64_t value)
{
	if (g_hash_table_contains(loader->values, name))
		g_free(name);
	else
		g_hash_table_insert(loader->values, name, GSIZE_TO_POINTER(value));
}

static bool add_field(struct loader *loader, const struct field_columns *columns, uint64_t row)
{
	uint64_t is_static = number(loader, row + columns->is_static, sizeof(int32_t));
	char type[MAX_NAME], field[MAX_NAME];

	if (is_static > 1 || !name_at(loader, row + columns->type, type) ||
	    !name_at(loader, row + columns->field, field))
		return false;
	add(loader, g_strconcat(type, "::", field, NULL),
	    word(loader, row + (is_static ? columns->address : columns->offset)));
	return true;
}

static void add_fields(struct loader *loader, const struct field_columns *columns, uint64_t row,
		       int64_t step)
{
	for (int i = 0; i < MAX_ROWS && add_field(loader, columns, row); i++)
		row += step;
}

static void add_values(struct loader *loader, const char *table, const char *prefix,
		       const char *name_column, const char *value_column, size_t size)
{
	uint64_t row = exported(loader, table, "s");
	uint64_t stride = exported(loader, table, "EntryArrayStride");
	uint64_t name_offset = exported(loader, table, name_column);
	uint64_t value_offset = exported(loader, table, value_column);
	char name[MAX_NAME];

	for (int i = 0; i < MAX_ROWS && stride && name_at(loader, row + name_offset, name); i++) {
		add(loader, g_strconcat(prefix, name, NULL),
		    number(loader, row + value_offset, size));
		row += stride;
	}
}

static bool is_named(struct loader *loader, uint64_t address, const char *wanted)
{
	char name[MAX_NAME];

	return name_at(loader, address, name) && !strcmp(name, wanted);
}

/*
 * JVMCI has a table of its own, with fields that the main one lacks. No dynamic symbol leads to
 * it, so look in libjvm's data for a row that only it has, and read on in both directions. Its
 * type's name is likely the very string that the main table uses, which saves reading others.
 */
static bool add_jvmci_fields(struct loader *loader, const struct field_columns *columns,
			     const struct mapping *data, uint64_t java_thread)
{
	for (uint64_t row = data->start; row < MIN(data->end, data->start + MAX_DATA_BYTES);
	     row += sizeof(uint64_t)) {
		uint64_t type = word(loader, row + columns->type);

		if ((java_thread ? type == java_thread : in_libjvm(loader, type)) &&
		    is_named(loader, row + columns->type, "JavaThread") &&
		    is_named(loader, row + columns->field, "_should_post_on_exceptions_flag")) {
			add_fields(loader, columns, row, (int64_t)columns->stride);
			add_fields(loader, columns, row, -(int64_t)columns->stride);
			return true;
		}
	}
	return false;
}

static void find_jvmci_fields(struct loader *loader, const struct field_columns *columns,
			      uint64_t row)
{
	uint64_t java_thread = 0;

	for (int i = 0; i < MAX_ROWS && !java_thread && word(loader, row + columns->type); i++) {
		if (is_named(loader, row + columns->type, "JavaThread"))
			java_thread = word(loader, row + columns->type);
		row += columns->stride;
	}
	array_for_each(struct mapping, mapping, target_mappings(loader->libjvm->target)) {
		if (mapping->writable && in_libjvm(loader, mapping->start) &&
		    (add_jvmci_fields(loader, columns, mapping, java_thread) ||
		     add_jvmci_fields(loader, columns, mapping, 0)))
			return;
	}
}

static void add_flags(struct loader *loader, const struct tables *tables)
{
	uint64_t row = word(loader, tables_get(tables, "JVMFlag::flags"));
	uint64_t count = word(loader, tables_get(tables, "JVMFlag::numFlags"));
	uint64_t stride = tables_get(tables, "sizeof JVMFlag");
	uint64_t name_offset = tables_get(tables, "JVMFlag::_name");
	uint64_t address_offset = tables_get(tables, "JVMFlag::_addr");
	char name[MAX_NAME];

	for (uint64_t i = 0; i < MIN(count, MAX_ROWS); i++, row += stride) {
		if (name_at(loader, row + name_offset, name))
			add(loader, g_strconcat("-XX:", name, NULL),
			    word(loader, row + address_offset));
	}
}

struct tables *tables_create(const struct libjvm *libjvm)
{
	g_autoptr(GHashTable) pages = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct loader loader = { .libjvm = libjvm, .pages = pages };
	uint64_t rows = exported(&loader, "Struct", "s");
	struct field_columns columns = {
		.stride = exported(&loader, "Struct", "EntryArrayStride"),
		.type = exported(&loader, "Struct", "EntryTypeNameOffset"),
		.field = exported(&loader, "Struct", "EntryFieldNameOffset"),
		.is_static = exported(&loader, "Struct", "EntryIsStaticOffset"),
		.offset = exported(&loader, "Struct", "EntryOffsetOffset"),
		.address = exported(&loader, "Struct", "EntryAddressOffset"),
	};
	struct tables *tables;

	if (!columns.stride || columns.stride > MAX_ROW_BYTES || !in_libjvm(&loader, rows))
		return NULL;
	tables = g_new(struct tables, 1);
	tables->values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	loader.values = tables->values;

	add_fields(&loader, &columns, rows, (int64_t)columns.stride);
	add_values(&loader, "Type", "sizeof ", "EntryTypeNameOffset", "EntrySizeOffset", 8);
	add_values(&loader, "IntConstant", "", "EntryNameOffset", "EntryValueOffset", 4);
	add_values(&loader, "LongConstant", "", "EntryNameOffset", "EntryValueOffset", 8);
	if (tables_get(tables, "INCLUDE_JVMCI"))
		find_jvmci_fields(&loader, &columns, rows);
	add_flags(&loader, tables);
	return tables;
}

void tables_destroy(struct tables *tables)
{
	if (!tables)
		return;
	g_hash_table_unref(tables->values);
	g_free(tables);
}

bool tables_find(const struct tables *tables, const char *names, uint64_t *value_ret)
{
	g_auto(GStrv) choices = g_strsplit(names, "|", -1);
	void *value = NULL;
	bool found = false;

	for (char **name = choices; *name && !found; name++)
		found = g_hash_table_lookup_extended(tables->values, *name, NULL, &value);
	*value_ret = GPOINTER_TO_SIZE(value);
	return found;
}

uint64_t tables_get(const struct tables *tables, const char *names)
{
	uint64_t value;

	tables_find(tables, names, &value);
	return value;
}
