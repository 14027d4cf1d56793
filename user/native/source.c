/*
 * libdw's own look-ups need .debug_aranges, which clang leaves out, and miss functions inside
 * namespaces and other functions. So this file keeps two indexes: the ranges of the compilation
 * units, read at once, and those of a unit's functions, read when an address first falls in it.
 */
#include "native/source.h"

#include <string.h>

#include "native/die.h"
#include "native/ranges.h"
#include "native/symbols.h"

struct unit {
	Dwarf_Die die;
	GArray *functions; /* ranges, each with the offset of its DIE */
};

struct source {
	Dwarf *dwarf;
	GPtrArray *units;
	GArray *ranges; /* each with its unit */
};

static void add_ranges(GArray *ranges, Dwarf_Die *die, struct range range)
{
	Dwarf_Addr base;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;) {
		/* A linker leaves the code that it dropped at address 0. */
		if (range.start && range.start < range.end)
			g_array_append_val(ranges, range);
	}
}

static void unit_destroy(void *pointer)
{
	struct unit *unit = pointer;

	g_clear_pointer(&unit->functions, g_array_unref);
	g_free(unit);
}

struct source *source_create(Dwarf *dwarf)
{
	struct source *source = g_new0(struct source, 1);
	struct unit found = { 0 };
	Dwarf_CU *cu = NULL;

	source->dwarf = dwarf;
	source->units = g_ptr_array_new_with_free_func(unit_destroy);
	source->ranges = ranges_create();
	/* Asking for the split unit would have libdw open a path that the target chose. */
	while (dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &found.die, NULL) == 0) {
		struct unit *unit = g_memdup2(&found, sizeof(found));

		g_ptr_array_add(source->units, unit);
		if (unit->die.addr)
			add_ranges(source->ranges, &unit->die, (struct range){ .object = unit });
	}
	g_array_sort(source->ranges, ranges_compare);
	return source;
}

void source_destroy(struct source *source)
{
	if (!source)
		return;
	g_array_unref(source->ranges);
	g_ptr_array_unref(source->units);
	g_free(source);
}

bool source_covers(const struct source *source, uint64_t address)
{
	return source && ranges_find(source->ranges, address);
}

static bool names_a_scope(Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_namespace:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_subprogram:
		return true;
	default:
		return false;
	}
}

static void index_functions(GArray *functions, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	die_for_each_child(&die, parent) {
		if (dwarf_tag(&die) == DW_TAG_subprogram)
			add_ranges(functions, &die,
				   (struct range){ .offset = dwarf_dieoffset(&die) });
		if (depth < MAX_NESTING &&
		    (names_a_scope(&die) || dwarf_tag(&die) == DW_TAG_lexical_block))
			index_functions(functions, &die, depth + 1);
	}
}

static bool find_function(struct source *source, struct unit *unit, uint64_t address,
			  Dwarf_Die *die_ret)
{
	if (!unit->functions) {
		unit->functions = ranges_create();
		index_functions(unit->functions, &unit->die, 0);
		g_array_sort(unit->functions, ranges_compare);
	}

	const struct range *range = ranges_find(unit->functions, address);

	return range && dwarf_offdie(source->dwarf, range->offset, die_ret);
}

static bool find_inlined(Dwarf_Die *parent, uint64_t address, int depth, Dwarf_Die *die_ret)
{
	Dwarf_Die die;

	die_for_each_child(&die, parent) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) == 1) {
			*die_ret = die;
			return true;
		}
		if (tag == DW_TAG_lexical_block && depth < MAX_NESTING &&
		    find_inlined(&die, address, depth + 1, die_ret))
			return true;
	}
	return false;
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute link;

	for (int i = 0; i < MAX_NESTING && (dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
					    dwarf_attr(&die, DW_AT_specification, &link));
	     i++)
		dwarf_formref_die(&link, &die);
	return die;
}

/* Moves @scope to its child that is, or holds, the DIE at @offset. */
static bool descend_towards(Dwarf_Die *scope, Dwarf_Off offset)
{
	Dwarf_Die die, parent = *scope;
	bool moved = false;

	die_for_each_child(&die, &parent) {
		if (dwarf_dieoffset(&die) > offset)
			break;
		*scope = die;
		moved = true;
	}
	return moved;
}

/* GCC gives no linkage name to a C++ function that is local to its file, such as a lambda. */
static char *name_with_scopes(Dwarf_Die *function, const char *name)
{
	Dwarf_Die declaration = declaration_of(*function), scope;
	Dwarf_Off offset = dwarf_dieoffset(&declaration);
	GString *text = g_string_new(NULL);
	int depth = dwarf_diecu(&declaration, &scope, NULL, NULL) ? 0 : MAX_NESTING;

	while (depth++ < MAX_NESTING && descend_towards(&scope, offset) &&
	       dwarf_dieoffset(&scope) != offset) {
		const char *unnamed = dwarf_tag(&scope) == DW_TAG_namespace
					      ? "(anonymous namespace)"
					      : "{unnamed}";

		if (names_a_scope(&scope))
			g_string_append_printf(text, "%.256s::", dwarf_diename(&scope) ?: unnamed);
	}
	return g_string_free(g_string_append(text, name), false);
}

static void name_function(struct source_line *line, struct unit *unit, Dwarf_Die *function)
{
	const char *linkage = die_string(function, DW_AT_linkage_name)
				      ?: die_string(function, DW_AT_MIPS_linkage_name);
	const char *name = die_string(function, DW_AT_name);
	int language = dwarf_srclang(&unit->die);
	bool is_c = language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11;

	if (linkage)
		line->function = symbols_readable_name(linkage);
	else if (name)
		line->function = is_c ? g_strdup(name) : name_with_scopes(function, name);
}

static void set_place(struct source_line *line, struct unit *unit, const char *path,
		      uint64_t number)
{
	const char *directory = die_string(&unit->die, DW_AT_comp_dir) ?: "";
	size_t length = strlen(directory);

	if (!path)
		return;
	line->line = number;
	if (!length || g_path_is_absolute(path) || g_str_has_prefix(path, directory))
		line->path = g_strdup(path);
	else
		line->path = g_build_filename(directory, path, NULL);
	line->file = line->path;
	if (length && g_str_has_prefix(line->path, directory) && line->path[length] == '/')
		line->file += length + 1;
}

static void set_call_place(struct source_line *line, struct unit *unit, Dwarf_Die *inlined)
{
	Dwarf_Word index = die_number(inlined, DW_AT_call_file, UINT64_MAX);
	Dwarf_Files *files;

	if (dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
		set_place(line, unit, dwarf_filesrc(files, index, NULL, NULL),
			  die_number(inlined, DW_AT_call_line, 0));
}

static void clear_line(void *pointer)
{
	struct source_line *line = pointer;

	g_free(line->function);
	g_free(line->path);
}

GArray *source_lines_at(struct source *source, uint64_t address)
{
	GArray *lines = g_array_new(false, false, sizeof(struct source_line));
	const struct range *range = source ? ranges_find(source->ranges, address) : NULL;
	struct unit *unit = range ? range->object : NULL;
	struct source_line line = { 0 };
	Dwarf_Die die;

	g_array_set_clear_func(lines, clear_line);
	if (unit && find_function(source, unit, address, &die)) {
		name_function(&line, unit, &die);
		while (lines->len < MAX_NESTING && find_inlined(&die, address, 0, &die)) {
			set_call_place(&line, unit, &die);
			g_array_prepend_val(lines, line);
			line = (struct source_line){ 0 };
			name_function(&line, unit, &die);
		}
	}

	Dwarf_Line *row = unit ? dwarf_getsrc_die(&unit->die, address) : NULL;
	int number;

	if (row && dwarf_lineno(row, &number) == 0)
		set_place(&line, unit, dwarf_linesrc(row, NULL, NULL), number);
	g_array_prepend_val(lines, line);
	return lines;
}
