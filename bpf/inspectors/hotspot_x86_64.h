/*
 * All that the HotSpot inspector and adapter know of x86-64. The facts are those of
 * src/hotspot/cpu/x86 in OpenJDK. Another CPU needs a file with the same names in it.
 */
#pragma once

#include "hotspot_cpu.h"

/* The words of an interpreted frame, from its frame pointer. */
enum {
	HOTSPOT_SLOT_CALLER_SP = -1,
	HOTSPOT_SLOT_METHOD = -3,
	HOTSPOT_SLOT_CALL_WRAPPER = -6, /* in an entry frame */
	HOTSPOT_SLOT_LOCALS = -7,
	HOTSPOT_SLOT_BYTECODE = -8,
	HOTSPOT_SLOT_MONITORS = -9,
};

#define HOTSPOT_BYTECODE_REGISTER 13 /* r13, by its DWARF number */
#define HOTSPOT_LOCATION_FP 10	     /* rbp, by its number in a Location */

/* How many arguments a C function takes in registers. */
#define HOTSPOT_INTEGER_ARGUMENTS 6
#define HOTSPOT_FLOAT_ARGUMENTS 8

/* A call pushes its return address. */
#define HOTSPOT_FRAMELESS ((struct hotspot_caller){ .bytes = 8, .saved_pc = true })
#define hotspot_link(registers) 0

/* The pthread_mutex_t in a Parker. */
#define HOTSPOT_MUTEX_WORDS 5

/* In a reference of generational ZGC, one of these four bits is set. */
shared_inline unsigned hotspot_zgc_remap_bits(__u64 reference)
{
	return reference >> 12 & 15;
}

/* The address is shifted to just above that bit. */
shared_inline __u64 hotspot_zgc_address(__u64 reference)
{
	__u64 bits = reference >> 12;

	return reference >> (13 + (bits >> 1 & 1) + (bits >> 1 & 2) + 3 * (bits >> 3 & 1));
}

#define HOTSPOT_CODE_BEFORE 0
#define HOTSPOT_CODE_AFTER 8

/* Whether a compiled method has given up its frame: pop rbp, the poll on return, and ret. */
shared_inline bool x86_is_epilogue(const __u8 *code)
{
	return code[0] == 0x5d || code[0] == 0xc3 ||
	       (code[0] == 0x49 && code[1] == 0x3b && (code[2] == 0xa7 || code[2] == 0x67)) ||
	       (code[0] == 0x0f && code[1] == 0x87 && code[6] == 0xc3);
}

shared_inline int hotspot_find_caller(const __u8 *pc, bool in_prologue,
				      struct hotspot_caller callers_ret[HOTSPOT_GUESSES])
{
	if (!in_prologue && !x86_is_epilogue(pc))
		return HOTSPOT_FRAME_WHOLE;
	callers_ret[0] = HOTSPOT_FRAMELESS;
	callers_ret[1] = HOTSPOT_RECORD_AT(0);
	return 2;
}
