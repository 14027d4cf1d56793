#include "native/arch.h"
#include "native/cfi.h"

#ifdef __aarch64__

#include <signal.h>
#include <ucontext.h>

#define PROLOGUE_BYTES 128
#define MAX_DESCRIPTOR_WORDS 512
#define MAX_TLS_ALIGNMENT 256

const uint64_t arch_preserved_registers = UINT64_C(0xfff) << 19; /* x19 to x30 */

/* Which bits are the signature depends on the kernel's size of addresses, so ask the CPU. */
uint64_t arch_strip_signature(uint64_t address)
{
	register uint64_t link __asm__("x30") = address;

	__asm__("hint #7" : "+r"(link)); /* xpaclri, which a CPU that cannot sign skips */
	return link;
}

/* The segment follows two words at the thread pointer, and the padding that keeps its alignment. */
int64_t arch_tls_offset(uint64_t address, uint64_t size G_GNUC_UNUSED, uint64_t alignment)
{
	return (int64_t)(16 + ((address - 16) & (alignment - 1)));
}

uint64_t arch_thread_pointer(uint64_t pthread, uint64_t size)
{
	return pthread + size;
}

/*
 * glibc before 2.34 does not publish the size of its descriptor. But the word at the thread pointer
 * leads to the table of thread-local segments, and the first of those begins just after that word.
 * musl's descriptor, which begins with its own address, is laid out otherwise.
 */
int arch_find_thread_pointer(struct target *target, uint64_t pthread)
{
	uint64_t words[MAX_DESCRIPTOR_WORDS], segment;
	size_t count = target_read_some(target, pthread, words, sizeof(words)) / sizeof(*words);

	for (size_t i = 2; i < count && words[0] != pthread; i += 2) {
		uint64_t after = pthread + (i + 2) * sizeof(*words);

		if (words[i] && target_value(target, words[i] + 2 * sizeof(*words), &segment) &&
		    segment - after < MAX_TLS_ALIGNMENT)
			return (int)(i * sizeof(*words));
	}
	return -1;
}

static uint32_t instruction_at(const uint8_t *code)
{
	uint32_t instruction;

	memcpy(&instruction, code, sizeof(instruction));
	return instruction;
}

static int64_t signed_field(uint32_t instruction, int shift, int width)
{
	return (int32_t)(instruction << (32 - shift - width)) >> (32 - width);
}

static int64_t stack_reserved(uint32_t instruction)
{
	if ((instruction & 0xff8003ff) == 0xd10003ff) /* sub sp, sp, #N {, lsl #12} */
		return (instruction >> 10 & 0xfff) << (instruction >> 22 & 1 ? 12 : 0);
	if ((instruction & 0xffc003e0) == 0xa98003e0 || /* stp x, x, [sp, #-N]! */
	    (instruction & 0xffc003e0) == 0x6d8003e0)	/* stp d, d, [sp, #-N]! */
		return -8 * signed_field(instruction, 15, 7);
	if ((instruction & 0xfbe00fe0) == 0xf8000fe0) /* str x or d, [sp, #-N]! */
		return -signed_field(instruction, 12, 9);
	return 0;
}

static bool moves_stack_freely(uint32_t instruction)
{
	return (instruction & 0xffe0001f) == 0xcb20001f || /* sub sp, x, x */
	       (instruction & 0xfffffc1f) == 0x9100001f || /* mov sp, x */
	       (instruction & 0xff80001f) == 0x9200001f;   /* and sp, x, #N */
}

struct frame_size arch_frame_size(const uint8_t *code, size_t size,
				  uint32_t saved_bytes G_GNUC_UNUSED)
{
	struct frame_size frame = { .fixed = true };

	for (size_t at = 0; at + sizeof(uint32_t) <= size; at += sizeof(uint32_t)) {
		uint32_t instruction = instruction_at(code + at);

		if (at < PROLOGUE_BYTES)
			frame.bytes += MAX(stack_reserved(instruction), 0);
		if (moves_stack_freely(instruction))
			frame.fixed = false;
	}
	return frame;
}

bool arch_follows_call(const uint8_t *code, uint64_t pc, uint64_t *target_ret)
{
	uint32_t instruction = instruction_at(code + ARCH_CALL_BYTES - sizeof(instruction));
	bool direct = (instruction & 0xfc000000) == 0x94000000; /* bl */

	*target_ret = direct ? pc - 4 + 4 * signed_field(instruction, 0, 26) : 0;
	return direct || (instruction & 0xfffffc1f) == 0xd63f0000; /* blr */
}

/* The vDSO's trampoline has no rule. The sp points at the signal's information and context. */
struct cfi_rule *arch_signal_rule(const uint8_t *code, size_t size)
{
	const int32_t first = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);

	if (size < 8 || instruction_at(code) != 0xd2801168 || /* mov x8, #__NR_rt_sigreturn */
	    instruction_at(code + 4) != 0xd4000001)	      /* svc #0 */
		return NULL;

	struct cfi_rule *rule = cfi_signal_rule_create();

	/* The context has x0 to x30, the sp and the pc in the order of our numbers. */
	for (int number = 0; number < REGISTER_COUNT; number++)
		rule->saved[number].offset = first + 8 * number;
	return rule;
}

#endif
