/*
 * musl is built without unwind tables or frame pointers, and is often stripped, so not even the
 * start of a function is known. But any way from a pc to a return gives up the frame and reloads
 * the caller's pc. This follows the instructions to one, and notes only that much.
 *
 * A call that never returns is followed by unrelated code. So the ways with the fewest calls are
 * tried first, and a way must agree with the ABI: the stack was aligned at each of its calls, and
 * the return address was there before it began. A way into the next function breaks one of these.
 */
#include "native/epilogue.h"

#include "native/arch.h"
#include "native/instruction.h"

#define MAX_INSTRUCTIONS 4096
#define MAX_SAVES 16
#define MAX_FRAME_BYTES (1 << 24)

/* Where the value that a register has now was at the first pc: a slot's offset, or one of these. */
#define UNCHANGED INT32_MAX
#define LOST INT32_MIN

struct save {
	int32_t slot, source;
	uint8_t number;
};

/* Offsets count from the value that the base register had at the first pc. */
struct way {
	uint64_t pc;
	uint8_t base;
	int32_t sp;
	unsigned call_alignments; /* a bit for each remainder of the sp at a call */
	int32_t sources[REGISTER_COUNT];
	unsigned save_count;
	struct save saves[MAX_SAVES];
};

struct search {
	const struct elf_file *file;
	GQueue ways;
	GHashTable *seen; /* pcs */
};

/* Compilers reload the other registers in too many ways, and no caller's frame is found by them. */
static bool matters(unsigned number)
{
	return number == instruction_return_register || number == REGISTER_FP;
}

static void call(struct way *way)
{
	way->call_alignments |= 1U << (way->sp & (ARCH_STACK_ALIGNMENT - 1));
	way->sources[instruction_return_register] = LOST;
}

/* Only a frame that was whole at the first pc is of use, and the rule can have only one base. */
static bool rebase(struct way *way)
{
	for (unsigned number = 0; number < REGISTER_COUNT; number++) {
		if (way->sources[number] != UNCHANGED && way->sources[number] != LOST)
			return false;
	}
	way->base = REGISTER_FP;
	way->sp = 0;
	way->call_alignments = 0;
	return !way->save_count;
}

static bool save(struct way *way, uint8_t number, int32_t slot)
{
	if (way->save_count == MAX_SAVES)
		return false;
	way->saves[way->save_count++] = (struct save){ slot, way->sources[number], number };
	return true;
}

static void load(struct way *way, uint8_t number, int32_t slot)
{
	way->sources[number] = slot;
	for (const struct save *save = way->saves; save < way->saves + way->save_count; save++) {
		if (save->slot == slot)
			way->sources[number] = save->number == number ? save->source : LOST;
	}
}

static bool apply(struct way *way, const struct instruction *instruction)
{
	int64_t sp;

	if (instruction->sp_from_fp && !rebase(way))
		return false;
	sp = (int64_t)way->sp + instruction->sp_before;
	if (ABS(sp) > MAX_FRAME_BYTES)
		return false;
	for (unsigned i = 0; i < instruction->saved + instruction->loaded; i++) {
		int32_t slot = (int32_t)sp + instruction->offset + 8 * (int)i;

		if (!matters(instruction->registers[i]))
			continue;
		if (instruction->loaded)
			load(way, instruction->registers[i], slot);
		else if (!save(way, instruction->registers[i], slot))
			return false;
	}
	way->sp = (int32_t)sp + instruction->sp_after;
	return true;
}

static struct cfi_rule *rule_of(const struct way *way)
{
	struct cfi_rule *rule;

	if (way->sp < 0 || way->call_alignments & ~(1U << (way->sp & (ARCH_STACK_ALIGNMENT - 1))))
		return NULL;
	for (unsigned number = 0; number < REGISTER_COUNT; number++) {
		int32_t source = way->sources[number];

		if (source != UNCHANGED && (source == LOST || source >= way->sp ||
					    (source < 0 && way->base == REGISTER_SP)))
			return NULL;
	}
	rule = g_malloc0(sizeof(*rule) + REGISTER_COUNT * sizeof(*rule->saved));
	rule->inferred = true;
	rule->return_register = instruction_return_register;
	rule->cfa = (struct cfi_value){ .number = way->base, .offset = way->sp };
	for (unsigned number = 0; number < REGISTER_COUNT; number++) {
		if (way->sources[number] != UNCHANGED)
			rule->saved[rule->saved_count++] =
				(struct cfi_value){ .number = number,
						    .offset = way->sources[number] - way->sp };
	}
	return g_realloc(rule, sizeof(*rule) + rule->saved_count * sizeof(*rule->saved));
}

static struct way *copy_way(const struct way *way, uint64_t pc)
{
	struct way *copy = g_memdup2(way, sizeof(*way));

	copy->pc = pc;
	return copy;
}

/* Goes as far as the next call, and leaves each branch for later. */
static struct cfi_rule *follow(struct search *search, struct way *way)
{
	while (g_hash_table_add(search->seen, GSIZE_TO_POINTER(way->pc))) {
		size_t size;
		const uint8_t *code = elf_file_view(search->file, way->pc, &size);
		struct instruction next = instruction_read(code, size);

		if (next.flow == FLOW_UNKNOWN || !apply(way, &next) ||
		    g_hash_table_size(search->seen) > MAX_INSTRUCTIONS)
			break;
		if (next.flow == FLOW_RETURN)
			return rule_of(way);
		if (next.flow == FLOW_CALL) {
			call(way);
			g_queue_push_tail(&search->ways, copy_way(way, way->pc + next.size));
		}
		if (next.flow == FLOW_CALL || next.flow == FLOW_TRAP)
			break;
		if (next.flow == FLOW_BRANCH)
			g_queue_push_head(&search->ways, copy_way(way, way->pc + next.target));
		way->pc += next.flow == FLOW_JUMP ? next.target : next.size;
	}
	return NULL;
}

/* musl runs a program as exit(main()), and a thread in the same way. Nothing else does that. */
static bool ends_with_result(const struct elf_file *file, uint64_t pc)
{
	size_t size;
	const uint8_t *code = elf_file_view(file, pc - ARCH_CALL_BYTES, &size);
	uint64_t callee;

	return size >= ARCH_CALL_BYTES && arch_follows_call(code, pc, &callee) && !callee &&
	       instruction_passes_result(code + ARCH_CALL_BYTES, size - ARCH_CALL_BYTES);
}

struct cfi_rule *epilogue_rule_create(const struct elf_file *file, uint64_t pc, bool is_return)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	struct search search = { .file = file, .seen = seen };
	struct way first = { .base = REGISTER_SP };
	struct cfi_rule *rule = NULL;

	for (unsigned number = 0; number < REGISTER_COUNT; number++)
		first.sources[number] = UNCHANGED;
	if (is_return)
		call(&first);
	g_queue_push_head(&search.ways, copy_way(&first, pc));
	while (!rule && search.ways.length) {
		g_autofree struct way *way = g_queue_pop_head(&search.ways);

		rule = follow(&search, way);
	}
	g_queue_clear_full(&search.ways, g_free);
	if (!rule && is_return && ends_with_result(file, pc)) {
		rule = g_malloc0(sizeof(*rule));
		rule->outermost = rule->inferred = true;
	}
	return rule;
}
