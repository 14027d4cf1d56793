/* A thread's user registers, indexed by their DWARF numbers. */
#pragma once

#include <linux/types.h>

#if defined(__TARGET_ARCH_x86) || defined(__x86_64__)
enum {
	REGISTER_FP = 6,
	REGISTER_SP = 7,
	REGISTER_PC = 16,
	REGISTER_COUNT
};
#elif defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
enum {
	REGISTER_FP = 29,
	REGISTER_LR = 30,
	REGISTER_SP = 31,
	REGISTER_PC = 32,
	REGISTER_COUNT
};
#else
#error "pinsnoop runs on x86-64 and aarch64"
#endif

struct registers {
	__u64 known; /* a bit for each; /proc gives only the stack pointer and the pc */
	__u64 value[REGISTER_COUNT];
};
