/* What HotSpot's code for aarch64 says of its frame. This needs no such CPU. */
#include "unit.h"

#include <glib.h>

#include "bpf/inspectors/hotspot_aarch64.h"

/* As the assembler encodes them. */
#define PROBE_ADDRESS 0xd14053e9 /* sub x9, sp, #0x14000 */
#define PROBE 0xf900013f	 /* str xzr, [x9] */
#define SIGN 0xd503231f		 /* paciaz */
#define AUTHENTICATE 0xd503239f	 /* autiaz */
#define LOWER_48 0xd100c3ff	 /* sub sp, sp, #48 */
#define RAISE_48 0x9100c3ff	 /* add sp, sp, #48 */
#define LOWER_1024 0xd11003ff	 /* sub sp, sp, #1024 */
#define RAISE_1024 0x911003ff	 /* add sp, sp, #1024 */
#define LOWER_BY_X8 0xcb2863ff	 /* sub sp, sp, x8 */
#define STORE 0xa9027bfd	 /* stp x29, x30, [sp, #32] */
#define LOAD 0xa9427bfd		 /* ldp x29, x30, [sp, #32] */
#define PUSH 0xa9bf7bfd		 /* stp x29, x30, [sp, #-16]! */
#define POP 0xa8c17bfd		 /* ldp x29, x30, [sp], #16 */
#define READ_LIMIT 0xf9401788	 /* ldr x8, [x28, #40] */
#define COMPARE 0xeb2863ff	 /* cmp sp, x8 */
#define BRANCH_IF 0x54000208	 /* b.hi */
#define PAGE_OF 0x90000008	 /* adrp x8 */
#define JUMP 0x14000010		 /* b */
#define JUMP_TO_X8 0xd61f0100	 /* br x8 */
#define RETURN 0xd65f03c0
#define OTHER 0x91000400 /* add x0, x0, #1 */

/* An instruction, and the state of the frame just before it runs. */
struct row {
	uint32_t instruction;
	enum {
		WHOLE,
		IN_REGISTERS,
		SAVED,
	} caller;
	uint32_t bytes;
};

static void check_rows(bool in_prologue, const struct row *rows, size_t count)
{
	uint32_t code[64] = {}, *first = code + HOTSPOT_CODE_BEFORE / sizeof(*code);

	for (size_t i = 0; i < count; i++)
		first[i] = rows[i].instruction;
	for (size_t i = 0; i < count; i++) {
		struct hotspot_caller found[HOTSPOT_GUESSES] = {};
		int guesses = hotspot_find_caller((const uint8_t *)(first + i), in_prologue, found);

		assert_int_equal(guesses, rows[i].caller != WHOLE);
		assert_int_equal(found->bytes, rows[i].bytes);
		assert_int_equal(found->saved_pc, rows[i].caller == SAVED);
		assert_int_equal(found->saved_fp, rows[i].caller == SAVED);
	}
}

#define check(in_prologue, ...)                                                                    \
	check_rows(in_prologue, (struct row[]){ __VA_ARGS__ },                                     \
		   G_N_ELEMENTS(((struct row[]){ __VA_ARGS__ })))

TEST(a_small_frame_moves_the_sp_before_it_saves)
{
	check(true, { PROBE_ADDRESS, IN_REGISTERS, 0 }, { PROBE, IN_REGISTERS, 0 },
	      { SIGN, IN_REGISTERS, 0 }, { LOWER_48, IN_REGISTERS, 0 }, { STORE, IN_REGISTERS, 48 },
	      { OTHER, SAVED, 48 });
}

TEST(a_large_frame_saves_first)
{
	check(true, { PUSH, IN_REGISTERS, 0 }, { LOWER_1024, SAVED, 16 }, { OTHER, SAVED, 1040 });
	check(true, { PUSH, IN_REGISTERS, 0 }, { LOWER_BY_X8, SAVED, 16 }, { OTHER, WHOLE, 0 });
}

TEST(a_frame_is_gone_from_its_release_to_the_return)
{
	check(false, { OTHER, WHOLE, 0 }, { LOAD, WHOLE, 0 }, { RAISE_48, WHOLE, 0 },
	      { AUTHENTICATE, IN_REGISTERS, 0 }, { READ_LIMIT, IN_REGISTERS, 0 },
	      { COMPARE, IN_REGISTERS, 0 }, { BRANCH_IF, IN_REGISTERS, 0 },
	      { RETURN, IN_REGISTERS, 0 }, { OTHER, WHOLE, 0 });
	check(false, { RAISE_1024, WHOLE, 0 }, { POP, SAVED, 16 }, { RETURN, IN_REGISTERS, 0 },
	      { OTHER, WHOLE, 0 });
}

/* The check of the reserved stack branches to it, over code of its own. */
TEST(a_poll_far_from_the_release_has_no_frame)
{
	check(false, { JUMP_TO_X8, WHOLE, 0 }, { READ_LIMIT, IN_REGISTERS, 0 },
	      { COMPARE, IN_REGISTERS, 0 }, { BRANCH_IF, IN_REGISTERS, 0 },
	      { RETURN, IN_REGISTERS, 0 });
}

TEST(a_throw_leaves_its_frame_and_the_next_block_has_one)
{
	check(false, { LOAD, WHOLE, 0 }, { RAISE_48, WHOLE, 0 }, { JUMP, IN_REGISTERS, 0 },
	      { OTHER, WHOLE, 0 });
	check(false, { LOAD, WHOLE, 0 }, { RAISE_48, WHOLE, 0 }, { AUTHENTICATE, IN_REGISTERS, 0 },
	      { PAGE_OF, IN_REGISTERS, 0 }, { OTHER, IN_REGISTERS, 0 },
	      { JUMP_TO_X8, IN_REGISTERS, 0 }, { OTHER, WHOLE, 0 });
}

TEST(dropping_what_was_pushed_is_no_epilogue)
{
	check(false, { OTHER, WHOLE, 0 }, { RAISE_48, WHOLE, 0 }, { OTHER, WHOLE, 0 });
}

TEST(a_reference_of_zgc_has_its_remap_bit_clear)
{
	const uint64_t address = 0x40001234568;

	for (unsigned bit = 0; bit < 4; bit++) {
		uint64_t reference = address << 16 | (15 ^ 1 << bit) << 12 | 0x550;

		assert_int_equal(hotspot_zgc_address(reference), address);
		assert_int_equal(hotspot_zgc_remap_bits(reference), 1 << bit);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_small_frame_moves_the_sp_before_it_saves),
		cmocka_unit_test(a_large_frame_saves_first),
		cmocka_unit_test(a_frame_is_gone_from_its_release_to_the_return),
		cmocka_unit_test(a_poll_far_from_the_release_has_no_frame),
		cmocka_unit_test(a_throw_leaves_its_frame_and_the_next_block_has_one),
		cmocka_unit_test(dropping_what_was_pushed_is_no_epilogue),
		cmocka_unit_test(a_reference_of_zgc_has_its_remap_bit_clear),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
