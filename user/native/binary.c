#include "native/binary.h"

#include <elfutils/libdwelf.h>
#include <inttypes.h>

#include "native/epilogue.h"
#include "native/origin.h"
#include "native/source.h"
#include "native/symbols.h"

#define MAX_CACHED_PCS 32768
#define OWN_SYMBOLS_BEFORE 16
#define OWN_SYMBOLS_AFTER 3

static void pc_info_destroy(void *pointer)
{
	struct pc_info *info = pointer;

	for (unsigned i = 0; i < info->frame_count; i++)
		frame_unref(info->frames[i]);
	cfi_rule_destroy(info->rule);
	g_free(info);
}

struct binary *binary_create(struct elf_file *file, const char *path, bool executable,
			     struct catalog *catalog)
{
	struct binary *binary = g_new0(struct binary, 1);

	binary->file = file;
	binary->catalog = catalog;
	binary->path = g_strdup(path);
	binary->origin = origin_of_module(path, executable);
	binary->pcs = g_hash_table_new_full(NULL, NULL, NULL, pc_info_destroy);
	binary->texts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return binary;
}

void binary_destroy(struct binary *binary)
{
	if (!binary)
		return;
	g_hash_table_destroy(binary->texts);
	g_hash_table_destroy(binary->pcs);
	g_clear_pointer(&binary->functions, g_array_unref);
	g_clear_pointer(&binary->data, g_array_unref);
	source_destroy(binary->source);
	dwarf_cfi_end(binary->eh_frame);
	dwarf_end(binary->dwarf);
	dwarf_end(binary->shared_dwarf);
	elf_file_destroy(binary->shared_debug);
	elf_file_destroy(binary->debug);
	elf_file_destroy(binary->file);
	g_free(binary->path);
	g_free(binary);
}

void binary_forget_unused(struct binary *binary)
{
	GHashTableIter iter;

	binary->recent_pcs = (struct recent){ 0 };
	table_for_each(struct pc_info, info, &iter, binary->pcs) {
		if (info->used)
			info->used = false;
		else
			g_hash_table_iter_remove(&iter);
	}
}

/* Left to itself, libdw would open the shared file by the target's path, in our root. */
static bool link_shared_dwarf(struct binary *binary, const struct target *target)
{
	struct elf_note id;
	const char *path;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(binary->dwarf, &path, &id.bytes);

	if (size <= 0)
		return size == 0;
	id.size = size;
	binary->shared_debug = elf_file_find_shared_debug(target, path, &id);
	if (binary->shared_debug)
		binary->shared_dwarf =
			dwarf_begin_elf(binary->shared_debug->elf, DWARF_C_READ, NULL);
	dwarf_setalt(binary->dwarf, binary->shared_dwarf);
	return binary->shared_dwarf;
}

static void open_dwarf(struct binary *binary, const struct target *target)
{
	binary->dwarf = dwarf_begin_elf((binary->debug ?: binary->file)->elf, DWARF_C_READ, NULL);
	if (binary->dwarf && elf_file_section(binary->debug ?: binary->file, ".debug_info") &&
	    link_shared_dwarf(binary, target))
		binary->source = source_create(binary->dwarf);
}

bool binary_open(struct binary *binary, const struct target *target)
{
	if (!elf_file_load(binary->file))
		return false;
	if (binary->opened)
		return (!binary->debug || elf_file_load(binary->debug)) &&
		       (!binary->shared_debug || elf_file_load(binary->shared_debug));

	binary->opened = true;
	binary->eh_frame = dwarf_getcfi_elf(binary->file->elf);
	if (!elf_file_section(binary->file, ".debug_info"))
		binary->debug = elf_file_find_debug(binary->file, target, binary->path);
	/* libc's lines help no user, and its DWARF takes longer to inflate than all the rest. */
	if (binary->origin != ORIGIN_RUNTIME)
		open_dwarf(binary, target);
	if (binary->source)
		binary->main_has_lines =
			source_covers(binary->source, symbols_look_up(binary_symbol_file(binary),
								      ".symtab", "main"));
	return true;
}

const struct elf_file *binary_symbol_file(const struct binary *binary)
{
	return binary->debug && elf_file_section(binary->debug, ".symtab") ? binary->debug
									   : binary->file;
}

static const struct range *find_symbol(struct binary *binary, bool function, uint64_t address)
{
	GArray **symbols = function ? &binary->functions : &binary->data;

	if (!*symbols)
		*symbols =
			symbols_read(binary_symbol_file(binary), function ? STT_FUNC : STT_OBJECT);
	return ranges_find(*symbols, address);
}

static struct cfi_rule *find_rule(struct binary *binary, uint64_t pc, uint64_t address)
{
	size_t size;
	const uint8_t *code = elf_file_view(binary->file, pc, &size);
	struct cfi_rule *rule = arch_signal_rule(code, size);

	rule = rule ?: cfi_rule_create(binary->eh_frame, address);
	rule = rule ?: cfi_rule_create(dwarf_getcfi(binary->dwarf), address);
	if (!rule && binary->file->is_musl)
		rule = epilogue_rule_create(binary->file, pc, pc != address);
	return rule;
}

/* A linker keeps the members of an archive together, after the program's own objects. */
static bool is_among_own_functions(const GArray *functions, const struct range *symbol)
{
	const struct range *all = (const void *)functions->data;
	ptrdiff_t at = symbol - all,
		  end = MIN(at + 1 + OWN_SYMBOLS_AFTER, (ptrdiff_t)functions->len);

	for (ptrdiff_t i = MAX(at - OWN_SYMBOLS_BEFORE, 0); i < end; i++) {
		if (g_str_has_prefix(all[i].name, "pinsnoop_") && !strchr(all[i].name, '.'))
			return true;
	}
	return false;
}

static const struct frame *intern_frame(const struct binary *binary, const struct range *symbol,
					const struct source_line *line, uint64_t pc, bool inlined)
{
	const struct origin_clues clues = {
		.module = binary->origin,
		.function = line->function,
		.source_path = line->path,
		.source_file = line->file,
		.module_has_libc = binary->file->is_static,
		.main_has_lines = binary->main_has_lines,
		.among_own_functions = symbol && is_among_own_functions(binary->functions, symbol),
	};
	const struct frame frame = {
		.function = line->function,
		.file = line->file,
		.line = line->line,
		.module = basename(binary->path),
		.offset = line->line ? 0 : pc,
		.origin = binary->origin == ORIGIN_RUNTIME ? ORIGIN_RUNTIME
							   : origin_of_function(&clues),
		.inlined = inlined,
	};

	return catalog_frame(binary->catalog, &frame);
}

static struct pc_info *read_pc_info(struct binary *binary, const struct target *target, uint64_t pc,
				    bool is_return)
{
	uint64_t address = pc - is_return;
	bool readable = binary_open(binary, target);
	const struct range *symbol = readable ? find_symbol(binary, true, address) : NULL;
	g_autoptr(GArray) lines = source_lines_at(readable ? binary->source : NULL, address);
	struct source_line *outermost = &g_array_index(lines, struct source_line, lines->len - 1);
	struct pc_info *info = g_malloc0(sizeof(*info) + lines->len * sizeof(*info->frames));

	if (symbol && !outermost->function)
		outermost->function = symbols_readable_name(symbol->name);
	array_for_each(const struct source_line, line, lines)
		info->frames[info->frame_count++] =
			frame_ref(intern_frame(binary, symbol, line, pc, line != outermost));
	if (readable)
		info->rule = find_rule(binary, pc, address);
	if (symbol)
		info->function = symbol->start;
	else if (info->rule && !info->rule->inferred)
		info->function = elf_file_function_start(binary->file, address);
	return info;
}

struct pc_info *binary_pc_info(struct binary *binary, const struct target *target, uint64_t address,
			       bool is_return)
{
	void *key = GSIZE_TO_POINTER(address << 1 | is_return);
	struct pc_info *info = recent_lookup(&binary->recent_pcs, binary->pcs, key);

	if (!info) {
		info = read_pc_info(binary, target, address, is_return);
		cache_limit(binary->pcs, MAX_CACHED_PCS);
		binary->recent_pcs = (struct recent){ 0 };
		g_hash_table_insert(binary->pcs, key, info);
	}
	info->used = true;
	return info;
}

const char *binary_data_name(struct binary *binary, const struct target *target, uint64_t address)
{
	const struct range *symbol =
		binary_open(binary, target) ? find_symbol(binary, false, address) : NULL;

	if (!symbol)
		return NULL;

	g_autofree char *name = symbols_readable_name(symbol->name);
	g_autofree char *inside = g_strdup_printf("%s+%#" PRIx64, name, address - symbol->start);

	return catalog_string(binary->catalog, address == symbol->start ? name : inside);
}

uint64_t binary_symbol(struct binary *binary, const struct target *target, const char *name)
{
	return binary_open(binary, target)
		       ? symbols_look_up(binary_symbol_file(binary), ".symtab", name)
		       : 0;
}
