/* glibc has unwind tables, so the rules that are inferred from its code can be compared. */
#include "unit.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include "native/epilogue.h"
#include "native/instruction.h"
#include "native/ranges.h"
#include "native/symbols.h"

struct score {
	unsigned calls, agreed;
};

/* 0 if the register keeps its value. */
static int32_t slot_of(const struct cfi_rule *rule, unsigned number)
{
	for (unsigned i = 0; i < rule->saved_count; i++) {
		if (rule->saved[i].number == number)
			return rule->saved[i].offset;
	}
	return 0;
}

static void compare(const struct elf_file *file, Dwarf_CFI *tables, uint64_t pc,
		    struct score *score)
{
	struct cfi_rule *given = cfi_rule_create(tables, pc - 1);
	struct cfi_rule *inferred = epilogue_rule_create(file, pc, true);

	score->calls++;
	if (given && inferred && !inferred->outermost && !given->cfa.ops &&
	    given->cfa.number == inferred->cfa.number) {
		assert_int_equal(inferred->cfa.offset, given->cfa.offset);
		assert_int_equal(slot_of(inferred, inferred->return_register),
				 slot_of(given, given->return_register));
		score->agreed++;
	}
	cfi_rule_destroy(inferred);
	cfi_rule_destroy(given);
}

TEST(inferred_rules_agree_with_the_tables)
{
	Dl_info libc;

	assert_true(dladdr(getppid, &libc));

	auto_ptr(elf_file) file = elf_file_create(open(libc.dli_fname, O_RDONLY | O_CLOEXEC));

	assert_true(elf_file_load(file));
	assert_false(file->is_musl);

	g_autoptr(GArray) functions = symbols_read(file, STT_FUNC);
	Dwarf_CFI *tables = dwarf_getcfi_elf(file->elf);
	struct score score = { 0 };

	array_for_each(const struct range, function, functions) {
		struct instruction next;
		size_t size;

		for (uint64_t pc = function->start; pc < function->end; pc += next.size) {
			const uint8_t *code = elf_file_view(file, pc, &size);

			next = instruction_read(code, size);
			if (next.flow == FLOW_UNKNOWN)
				break;
			/* What follows a function's last call is not its own. */
			if (next.flow == FLOW_CALL && pc + next.size < function->end)
				compare(file, tables, pc + next.size, &score);
		}
	}
	dwarf_cfi_end(tables);
	assert_true(score.calls > 1000);
	assert_true(score.agreed > score.calls * 3 / 4);
}

TEST(any_bytes_are_read_within_their_bounds)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int round = 0; round < 200000; round++) {
		size_t size = g_rand_int_range(random, 0, 20);
		g_autofree uint8_t *code = g_malloc(size);

		for (size_t i = 0; i < size; i++)
			code[i] = round % 2 && i < 14 ? 0x66 : g_rand_int(random);

		struct instruction instruction = instruction_read(code, size);

		assert_true(instruction.flow == FLOW_UNKNOWN ||
			    (instruction.size && instruction.size <= size));
		assert_false(instruction_starts_musl(code, size));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(inferred_rules_agree_with_the_tables),
		cmocka_unit_test(any_bytes_are_read_within_their_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
