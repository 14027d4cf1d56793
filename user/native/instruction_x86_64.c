/* Finds the length of each integer and SSE instruction. AVX, which musl does not use, is unknown.
 */
#include "native/instruction.h"

#ifdef __x86_64__

#include <string.h>

#include "bpf/registers.h"

#define MAX_BYTES 15
#define TWO_BYTES 0x100 /* added to an opcode that follows 0x0f */
#define RSP 4		/* as instructions number them */
#define RBP 5

enum {
	REX_B = 1,
	REX_R = 4,
	REX_W = 8,
};

/*
 * The operands of each opcode, sixteen to a row. '.': none. '?': not understood.
 *   r, m, x, e  a ModRM byte, and it may write its register, its other operand, both, or neither
 *   1, 4        an immediate of that size; z: of 4 bytes or 2; v: of 8, 4 or 2
 *   b, w        as m, with an immediate 1 or z; B, W: as r; E: as e, with 1
 */
static const char operands[] = "mmrr1z??mmrr1z??"
			       "mmrr1z??mmrr1z??"
			       "mmrr1z??mmrr1z??"
			       "mmrr1z??eeee1z??"
			       "????????????????"
			       "................"
			       "???r????zW1B????"
			       "1111111111111111"
			       "bw?beexxmmrrmr??"
			       "..........?.??.."
			       "????....1z......"
			       "11111111vvvvvvvv"
			       "bb?.??bw?.??.???"
			       "mmmm????eeeeeeee"
			       "???1????44?1????"
			       "????..mm..??..mm"
			       /* After 0x0f. */
			       "?????.?????.?e??"
			       "eeeeeeeeeeeeeeee"
			       "????????eeeerree"
			       "?.??????????????"
			       "rrrrrrrrrrrrrrrr"
			       "reeeeeeeeeeeeeee"
			       "eeeeeeeeeeeeeeee"
			       "EEEEeee.????eeee"
			       "4444444444444444"
			       "eeeeeeeeeeeeeeee"
			       "??.ebm?????mbmer"
			       "mm?m??rrr?bmrrrr"
			       "xxEeEBEe........"
			       "eeeeeeereeeeeeee"
			       "eeeeeeeeeeeeeeee"
			       "eeeeeeeeeeeeeee?";

static const uint8_t dwarf_numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };

const uint8_t instruction_return_register = REGISTER_PC;

struct fields {
	uint8_t bytes[2 * MAX_BYTES]; /* padded, so that only the whole length needs a check */
	unsigned size, rex, opcode;
	char form;
	bool is_short; /* its operands have 16 bits */
	unsigned mode, reg, base;
	bool indexed;
	int32_t displacement, immediate;
};

static int32_t take_number(struct fields *fields, unsigned size)
{
	const uint8_t *at = fields->bytes + fields->size;
	int32_t value = size ? (int8_t)*at : 0;

	if (size >= sizeof(value))
		memcpy(&value, at, sizeof(value));
	fields->size += size;
	return value;
}

static void take_opcode(struct fields *fields)
{
	static const char prefixes[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
	const uint8_t *bytes = fields->bytes;

	while (memchr(prefixes, bytes[fields->size], sizeof(prefixes) - 1))
		fields->is_short |= bytes[fields->size++] == 0x66;
	if ((bytes[fields->size] & 0xf0) == 0x40)
		fields->rex = bytes[fields->size++];
	fields->is_short &= !(fields->rex & REX_W);
	fields->opcode = bytes[fields->size++];
	if (fields->opcode == 0x0f)
		fields->opcode = TWO_BYTES + bytes[fields->size++];
	fields->form = operands[fields->opcode];
}

static void take_modrm(struct fields *fields)
{
	unsigned modrm = fields->bytes[fields->size++], base = modrm & 7;

	fields->mode = modrm >> 6;
	fields->reg = (modrm >> 3 & 7) | (fields->rex & REX_R ? 8 : 0);
	if (fields->mode != 3 && base == RSP) {
		fields->indexed = (fields->bytes[fields->size] >> 3 & 7) != RSP || fields->rex & 2;
		base = fields->bytes[fields->size++] & 7;
	}
	fields->base = base | (fields->rex & REX_B ? 8 : 0);
	if (fields->mode == 2 || (fields->mode == 0 && base == RBP))
		fields->displacement = take_number(fields, 4);
	else if (fields->mode == 1)
		fields->displacement = take_number(fields, 1);
}

static unsigned immediate_size(const struct fields *fields)
{
	bool is_test = (fields->opcode | 1) == 0xf7 && (fields->reg & 7) < 2;

	if (strchr("1bBE", fields->form) || (is_test && fields->opcode == 0xf6))
		return 1;
	if (fields->form == '4')
		return 4;
	if (fields->form == 'v' && fields->rex & REX_W)
		return 8;
	return strchr("zvwW", fields->form) || is_test ? (fields->is_short ? 2 : 4) : 0;
}

static bool writes_rsp(const struct fields *fields)
{
	return (strchr("rxBW", fields->form) && fields->reg == RSP) ||
	       (strchr("mxbw", fields->form) && fields->mode == 3 && fields->base == RSP);
}

/* False unless it adds a number to rsp or to rbp. */
static bool read_rsp_write(const struct fields *fields, struct instruction *out)
{
	bool is_arithmetic = fields->opcode == 0x81 || fields->opcode == 0x83;

	if (!(fields->rex & REX_W))
		return false;
	if (is_arithmetic && fields->immediate != INT32_MIN) {
		out->sp_before = fields->reg == 0 ? fields->immediate : -fields->immediate;
		return fields->reg == 0 || fields->reg == 5; /* add, sub */
	}
	if (fields->opcode == 0x8d && fields->mode && !fields->indexed) { /* lea */
		out->sp_from_fp = fields->base == RBP;
		out->sp_before = fields->displacement;
		return fields->base == RBP || fields->base == RSP;
	}
	out->sp_from_fp = true;
	return fields->opcode == 0x89 && fields->reg == RBP; /* mov */
}

static void pop(struct instruction *out, unsigned number)
{
	out->loaded = 1;
	out->registers[0] = number;
	out->sp_after = 8;
}

static enum flow read_effects(const struct fields *fields, struct instruction *out)
{
	unsigned number = dwarf_numbers[(fields->opcode & 7) | (fields->rex & REX_B ? 8 : 0)];
	unsigned extension = fields->reg & 7;

	switch (fields->opcode) {
	case 0x50 ... 0x57: /* push */
		out->saved = 1;
		out->registers[0] = number;
		out->sp_before = -8;
		return FLOW_NEXT;
	case 0x68:
	case 0x6a:
		out->sp_before = -8;
		return FLOW_NEXT;
	case 0x58 ... 0x5f:
		pop(out, number);
		return number == REGISTER_SP ? FLOW_UNKNOWN : FLOW_NEXT;
	case 0x90 ... 0x97: /* xchg, mov and bswap, with the register in the opcode */
	case 0xb8 ... 0xbf:
	case TWO_BYTES + 0xc8 ... TWO_BYTES + 0xcf:
		return number == REGISTER_SP ? FLOW_UNKNOWN : FLOW_NEXT;
	case 0xc9: /* leave */
		out->sp_from_fp = true;
		pop(out, REGISTER_FP);
		return FLOW_NEXT;
	case 0xc3:
		pop(out, REGISTER_PC);
		return FLOW_RETURN;
	case 0x70 ... 0x7f:
	case 0xe3:
	case TWO_BYTES + 0x80 ... TWO_BYTES + 0x8f:
		out->target = (int64_t)fields->size + fields->immediate;
		return FLOW_BRANCH;
	case 0xe8:
	case 0xe9:
	case 0xeb:
		out->target = (int64_t)fields->size + fields->immediate;
		return fields->opcode == 0xe8 ? FLOW_CALL : FLOW_JUMP;
	case 0xcc:
	case 0xf4:
	case TWO_BYTES + 0x0b:
		return FLOW_TRAP;
	case 0xff:
		if (extension == 6) { /* push */
			out->sp_before = -8;
			return FLOW_NEXT;
		}
		if (extension >= 2)
			return extension == 2 ? FLOW_CALL : FLOW_UNKNOWN;
		break;
	default:
		break;
	}
	return !writes_rsp(fields) || read_rsp_write(fields, out) ? FLOW_NEXT : FLOW_UNKNOWN;
}

struct instruction instruction_read(const uint8_t *code, size_t size)
{
	struct instruction instruction = { .flow = FLOW_UNKNOWN };
	struct fields fields = { 0 };

	size = size < MAX_BYTES ? size : MAX_BYTES;
	if (!size)
		return instruction;
	memcpy(fields.bytes, code, size);
	take_opcode(&fields);
	if (strchr("rmxebwBWE", fields.form))
		take_modrm(&fields);
	fields.immediate = take_number(&fields, immediate_size(&fields));
	instruction.size = fields.size;
	if (fields.form != '?' && fields.size <= size)
		instruction.flow = read_effects(&fields, &instruction);
	return instruction;
}

#define HAS_BYTES(code, size, at, text)                                                            \
	((size) >= (at) + sizeof(text) - 1 && memcmp((code) + (at), text, sizeof(text) - 1) == 0)

/* xor %rbp, %rbp; mov %rsp, %rdi; the address of _DYNAMIC to rsi; and $-16, %rsp; call */
bool instruction_starts_musl(const uint8_t *code, size_t size)
{
	return (HAS_BYTES(code, size, 0, "\x48\x31\xed\x48\x89\xe7\x48\x8d\x35") ||
		HAS_BYTES(code, size, 0, "\x48\x31\xed\x48\x89\xe7\x48\xc7\xc6")) &&
	       HAS_BYTES(code, size, 13, "\x48\x83\xe4\xf0\xe8");
}

/* mov %eax, %edi; mov %rax, %rdi; or movslq %eax, %rdi. Then call. */
bool instruction_passes_result(const uint8_t *code, size_t size)
{
	return HAS_BYTES(code, size, 0, "\x89\xc7\xe8") ||
	       HAS_BYTES(code, size, 0, "\x48\x89\xc7\xe8") ||
	       HAS_BYTES(code, size, 0, "\x48\x63\xf8\xe8");
}

#endif
