#include "native/arch.h"
#include "native/cfi.h"

#ifdef __x86_64__

#include <ucontext.h>

/* Without decoding instructions, these are looked for this far into a function. */
#define PROLOGUE_BYTES 128

const uint64_t arch_preserved_registers = 1 << 3 | 1 << REGISTER_FP | 0xf << 12; /* rbx, r12-15 */

uint64_t arch_strip_signature(uint64_t address)
{
	return address;
}

/* The segment ends at the thread pointer, less the padding that keeps its alignment. */
int64_t arch_tls_offset(uint64_t address, uint64_t size, uint64_t alignment)
{
	return -(int64_t)(size + (-(address + size) & (alignment - 1)));
}

uint64_t arch_thread_pointer(uint64_t pthread, uint64_t size G_GNUC_UNUSED)
{
	return pthread;
}

int arch_find_thread_pointer(struct target *target G_GNUC_UNUSED, uint64_t pthread G_GNUC_UNUSED)
{
	return 0;
}

static int32_t read_int32(const uint8_t *code)
{
	int32_t value;

	memcpy(&value, code, sizeof(value));
	return value;
}

/* What the instruction at @code takes from rsp, if it is "sub $N, %rsp" or "add $-128, %rsp". */
static int32_t stack_reserved(const uint8_t *code, size_t size)
{
	if (size >= 4 && memcmp(code, "\x48\x83\xec", 3) == 0)
		return (int8_t)code[3];
	if (size >= 4 && memcmp(code, "\x48\x83\xc4\x80", 4) == 0)
		return 128;
	if (size >= 7 && memcmp(code, "\x48\x81\xec", 3) == 0)
		return read_int32(code + 3);
	return 0;
}

/* "sub %reg, %rsp", "mov %reg, %rsp" or "and $N, %rsp": alloca, or a realigned stack. */
static bool moves_stack_freely(const uint8_t *code)
{
	bool wide = (code[0] & 0xfb) == 0x48;

	return wide && (((code[1] == 0x29 || code[1] == 0x89) && (code[2] & 0xc7) == 0xc4) ||
			((code[1] == 0x81 || code[1] == 0x83) && code[2] == 0xe4));
}

struct frame_size arch_frame_size(const uint8_t *code, size_t size, uint32_t saved_bytes)
{
	bool fixed = true;
	int32_t reserved = 0;

	for (size_t at = 0; at + 3 <= size; at++) {
		int32_t bytes = stack_reserved(code + at, size - at);

		/* With stack probes, a large frame is reserved a page at a time. */
		if (bytes > 0 && at < PROLOGUE_BYTES && reserved % SAMPLE_PAGE_SIZE == 0)
			reserved = MIN((int64_t)reserved + bytes, INT32_MAX / 2);
		if (moves_stack_freely(code + at))
			fixed = false;
	}
	return (struct frame_size){ saved_bytes + reserved, fixed };
}

/* The length of "call *operand", from its ModRM byte and the one after. */
static int indirect_call_length(uint8_t modrm, uint8_t sib)
{
	int mode = modrm >> 6, base = modrm & 7;

	if (mode == 3)
		return 2;
	if (mode == 0)
		return 2 + (base == 4) + ((base == 4 ? sib & 7 : base) == 5 ? 4 : 0);
	return 2 + (base == 4) + (mode == 1 ? 1 : 4);
}

bool arch_follows_call(const uint8_t *code, uint64_t pc, uint64_t *target_ret)
{
	const uint8_t *end = code + ARCH_CALL_BYTES;

	*target_ret = 0;
	if (end[-5] == 0xe8) {
		*target_ret = pc + read_int32(end - 4);
		return true;
	}
	for (int length = 2; length < ARCH_CALL_BYTES; length++) {
		const uint8_t *call = end - length;

		if (call[0] == 0xff && (call[1] & 0x38) == 0x10 &&
		    indirect_call_length(call[1], length > 2 ? call[2] : 0) == length)
			return true;
	}
	return false;
}

/* musl's trampoline has no rule. The sp points at the signal's context. */
struct cfi_rule *arch_signal_rule(const uint8_t *code, size_t size)
{
	static const char trampoline[] = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"; /* rt_sigreturn() */
	static const int slots[REGISTER_COUNT] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9,	 REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
	};
	const int32_t first = offsetof(ucontext_t, uc_mcontext.gregs);

	if (size < sizeof(trampoline) - 1 || memcmp(code, trampoline, sizeof(trampoline) - 1) != 0)
		return NULL;

	struct cfi_rule *rule = cfi_signal_rule_create();

	for (int number = 0; number < REGISTER_COUNT; number++)
		rule->saved[number].offset = first + 8 * slots[number];
	return rule;
}

#endif
