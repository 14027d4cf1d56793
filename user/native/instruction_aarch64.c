#include "native/instruction.h"

#ifdef __aarch64__

#include <string.h>

#include "bpf/registers.h"

const uint8_t instruction_return_register = REGISTER_LR;

/* The @nth instruction; 0, which is none, if @code is too short. */
static uint32_t word_at(const uint8_t *code, size_t size, unsigned nth)
{
	uint32_t word = 0;

	if (size / sizeof(word) > nth)
		memcpy(&word, code + nth * sizeof(word), sizeof(word));
	return word;
}

static int32_t signed_bits(uint32_t word, int shift, int width)
{
	return (int32_t)(word << (32 - shift - width)) >> (32 - width);
}

static enum flow read_branch(uint32_t word, struct instruction *out)
{
	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		out->target = 4 * (int64_t)signed_bits(word, 0, 26);
		return word >> 31 ? FLOW_CALL : FLOW_JUMP;
	}
	if ((word & 0xff000000) == 0x54000000 ||
	    (word & 0x7e000000) == 0x34000000) { /* b.eq, cbz */
		out->target = 4 * (int64_t)signed_bits(word, 5, 19);
		return FLOW_BRANCH;
	}
	if ((word & 0x7e000000) == 0x36000000) { /* tbz */
		out->target = 4 * (int64_t)signed_bits(word, 5, 14);
		return FLOW_BRANCH;
	}
	if (word == 0xd65f03c0 || (word & 0xfffffbff) == 0xd65f0bff) /* ret, retaa */
		return FLOW_RETURN;
	if ((word & 0xfffffc1f) == 0xd63f0000) /* blr */
		return FLOW_CALL;
	if ((word & 0xffe0001f) == 0xd4200000) /* brk */
		return FLOW_TRAP;
	/* What is left are branches through a register, and system instructions. */
	return (word & 0xfe000000) == 0xd6000000 ? FLOW_UNKNOWN : FLOW_NEXT;
}

/* Pairs and single registers code their @mode alike: 1 moves the sp afterwards, and 3 before. */
static void set_offset(struct instruction *out, unsigned mode, int32_t offset)
{
	*(mode == 1 ? &out->sp_after : mode == 3 ? &out->sp_before : &out->offset) = offset;
}

/* A load or a store whose base is the sp. */
static enum flow read_transfer(uint32_t word, struct instruction *out)
{
	unsigned *count = word >> 22 & 1 ? &out->loaded : &out->saved;
	bool is_vector = word >> 26 & 1;
	unsigned width = word >> 30;

	out->registers[0] = word & 31;
	out->registers[1] = word >> 10 & 31;
	if ((word & 0x3a000000) == 0x28000000) { /* ldp, stp */
		set_offset(out, word >> 23 & 3,
			   signed_bits(word, 15, 7) * (4 << (is_vector ? width : width >> 1)));
		*count = !is_vector && width == 2 ? 2 : 0;
	} else if ((word & 0x3b200000) == 0x38000000) { /* ldr and str, unscaled or indexed */
		set_offset(out, word >> 10 & 3, signed_bits(word, 12, 9));
		*count = !is_vector && width == 3 && !(word >> 23 & 1);
	} else if ((word & 0xff800000) == 0xf9000000) { /* ldr, str */
		out->offset = 8 * (int32_t)(word >> 10 & 0xfff);
		*count = 1;
	} else if ((word & 0xbe800000) == 0x0c800000) { /* ld1 and the like, which move the sp */
		return FLOW_UNKNOWN;
	}
	return FLOW_NEXT;
}

static enum flow read_effects(uint32_t word, struct instruction *out)
{
	unsigned base = word >> 5 & 31;

	if (!(word & 0x18000000) && !(word & 0x06000000))
		return FLOW_TRAP; /* udf */
	if ((word & 0x1c000000) == 0x14000000)
		return read_branch(word, out);
	if ((word & 0x0a000000) == 0x08000000)
		return base == REGISTER_SP ? read_transfer(word, out) : FLOW_NEXT;
	if ((word & 31) != REGISTER_SP)
		return FLOW_NEXT;
	if ((word & 0xbf800000) == 0x91000000 && (base == REGISTER_SP || base == REGISTER_FP)) {
		int32_t bytes = (int32_t)(word >> 10 & 0xfff) << (word >> 22 & 1 ? 12 : 0);

		out->sp_from_fp = base == REGISTER_FP;
		out->sp_before = word >> 30 & 1 ? -bytes : bytes; /* sub, add */
		return FLOW_NEXT;
	}
	/* Elsewhere 31 is the zero register, except in these: add or sub, and logic with a number.
	 */
	if ((word & 0x3f800000) == 0x11000000 || (word & 0x3fe00000) == 0x0b200000 ||
	    ((word & 0x1f800000) == 0x12000000 && (word >> 29 & 3) != 3))
		return FLOW_UNKNOWN;
	return FLOW_NEXT;
}

struct instruction instruction_read(const uint8_t *code, size_t size)
{
	struct instruction instruction = { .flow = FLOW_UNKNOWN, .size = sizeof(uint32_t) };

	if (size >= sizeof(uint32_t))
		instruction.flow = read_effects(word_at(code, size, 0), &instruction);
	return instruction;
}

/* mov x29, #0; mov x30, #0; mov x0, sp; the address of _DYNAMIC to x1; and sp, x0, #-16 */
bool instruction_starts_musl(const uint8_t *code, size_t size)
{
	return word_at(code, size, 0) == 0xd280001d && word_at(code, size, 1) == 0xd280001e &&
	       word_at(code, size, 2) == 0x910003e0 && word_at(code, size, 5) == 0x927cec1f;
}

/* bl, perhaps after sxtw x0, w0 */
bool instruction_passes_result(const uint8_t *code, size_t size)
{
	return word_at(code, size, word_at(code, size, 0) == 0x93407c00) >> 26 == 0x25;
}

#endif
