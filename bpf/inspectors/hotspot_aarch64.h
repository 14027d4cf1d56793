/*
 * All that the HotSpot inspector and adapter know of aarch64. The facts are those of
 * src/hotspot/cpu/aarch64 in OpenJDK. It has the same names as hotspot_x86_64.h.
 */
#pragma once

#include "hotspot_cpu.h"

/* The words of an interpreted frame, from its frame pointer. */
enum {
	HOTSPOT_SLOT_CALLER_SP = -1,
	HOTSPOT_SLOT_METHOD = -3,
	HOTSPOT_SLOT_CALL_WRAPPER = -8, /* in an entry frame */
	HOTSPOT_SLOT_LOCALS = -8,
	HOTSPOT_SLOT_BYTECODE = -9,
	HOTSPOT_SLOT_MONITORS = -10,
};

#define HOTSPOT_BYTECODE_REGISTER 22 /* x22 */
#define HOTSPOT_LOCATION_FP 58	     /* x29, by its number in a Location */

/* How many arguments a C function takes in registers. */
#define HOTSPOT_INTEGER_ARGUMENTS 8
#define HOTSPOT_FLOAT_ARGUMENTS 8

/* A call leaves its return address in x30. */
#define HOTSPOT_FRAMELESS ((struct hotspot_caller){ 0 })
#define hotspot_link(registers)                                                                    \
	((registers)->known >> REGISTER_LR & 1 ? (registers)->value[REGISTER_LR] : 0)

/* The pthread_mutex_t in a Parker, as glibc has it. */
#define HOTSPOT_MUTEX_WORDS 6

/* In a reference of generational ZGC, one of these four bits is clear. Here that one is set. */
shared_inline unsigned hotspot_zgc_remap_bits(__u64 reference)
{
	return ~reference >> 12 & 15;
}

shared_inline __u64 hotspot_zgc_address(__u64 reference)
{
	return reference >> 16;
}

/* Enough to reach back from the end of a prologue to where it moved the sp. */
#define HOTSPOT_CODE_BEFORE 128
#define HOTSPOT_CODE_AFTER 8

/* The most instructions that lie between the end of a frame and a return's poll, or a jump. */
#define A64_EXIT_INSTRUCTIONS 4

#define A64_PUSH_RECORD 0xa9bf7bfd /* stp x29, x30, [sp, #-16]! */
#define A64_POP_RECORD 0xa8c17bfd  /* ldp x29, x30, [sp], #16 */
#define A64_COMPARE_SP 0xeb2863ff  /* cmp sp, x8 */
#define A64_RETURN 0xd65f03c0
#define A64_SUBTRACT_X8_FROM_SP 0xcb2863ff

#define a64_stores_record(word) (((word)&0xffc07fff) == 0xa9007bfd) /* stp x29, x30, [sp, #N] */
#define a64_loads_record(word) (((word)&0xffc07fff) == 0xa9407bfd)  /* ldp x29, x30, [sp, #N] */
#define a64_lowers_sp(word) (((word)&0xff8003ff) == 0xd10003ff)	    /* sub sp, sp, #N */
#define a64_raises_sp(word) (((word)&0xff8003ff) == 0x910003ff)	    /* add sp, sp, #N */
#define a64_immediate(word) (((word) >> 10 & 0xfff) << ((word) >> 22 & 1 ? 12 : 0))
#define a64_leaves(word) /* b, br or ret */                                                        \
	(((word)&0xfc000000) == 0x14000000 || ((word)&0xffbffc1f) == 0xd61f0000)

/* The instruction that is @index after the one at @pc. */
shared_inline __u32 a64_at(const __u8 *pc, __s64 index)
{
	__u32 word;

	__builtin_memcpy(&word, pc + index * 4, sizeof(word));
	return word;
}

/*
 * A frame under 528 bytes is made by lowering the sp, and then storing the frame pointer and the
 * return address at its top. A larger one, or a wrapper's, begins by pushing those two.
 */
shared_inline int a64_find_in_prologue(const __u8 *pc, struct hotspot_caller *caller_ret)
{
	__u32 bytes = 0;

	for (int i = -HOTSPOT_CODE_BEFORE / 4; i < 0; i++) {
		__u32 word = a64_at(pc, i);

		if (word == A64_SUBTRACT_X8_FROM_SP)
			return HOTSPOT_FRAME_WHOLE;
		if (word == A64_PUSH_RECORD)
			bytes += 16;
		else if (a64_lowers_sp(word))
			bytes += a64_immediate(word);
	}
	caller_ret->bytes = bytes;
	caller_ret->saved_pc = caller_ret->saved_fp = bytes && !a64_stores_record(a64_at(pc, 0));
	return 1;
}

/* After its frame is gone, a method checks the reserved stack and polls, or jumps to a handler. */
shared_inline bool a64_has_left_frame(const __u8 *pc)
{
	if (a64_at(pc, 0) == A64_RETURN || a64_at(pc, -1) == A64_COMPARE_SP ||
	    a64_at(pc, 0) == A64_COMPARE_SP || a64_at(pc, 1) == A64_COMPARE_SP)
		return true;
	for (int i = -1; i >= -A64_EXIT_INSTRUCTIONS && !a64_leaves(a64_at(pc, i)); i--) {
		if (a64_at(pc, i) == A64_POP_RECORD ||
		    (a64_raises_sp(a64_at(pc, i)) && a64_loads_record(a64_at(pc, i - 1))))
			return true;
	}
	return false;
}

/*
 * Every frame is a multiple of 16 bytes, and the return address is in x30 for longer than the sp
 * stays put. A walk from a wrong sp could pass its checks, so this gives one answer and no guess.
 */
shared_inline int hotspot_find_caller(const __u8 *pc, bool in_prologue,
				      struct hotspot_caller callers_ret[HOTSPOT_GUESSES])
{
	if (in_prologue)
		return a64_find_in_prologue(pc, callers_ret);
	if (a64_at(pc, 0) == A64_POP_RECORD)
		callers_ret[0] = HOTSPOT_RECORD_AT(0);
	else if (a64_has_left_frame(pc))
		callers_ret[0] = HOTSPOT_FRAMELESS;
	else
		return HOTSPOT_FRAME_WHOLE;
	return 1;
}
