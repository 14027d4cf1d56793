/* What one instruction does to the stack and the pc. Each instruction_*.c reads those of one CPU.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum flow {
	FLOW_UNKNOWN, /* it is not understood, or only a register tells where it goes */
	FLOW_NEXT,
	FLOW_BRANCH, /* to the target, or on */
	FLOW_JUMP,
	FLOW_CALL,
	FLOW_RETURN,
	FLOW_TRAP,
};

/* The effects come in the order of the fields. */
struct instruction {
	enum flow flow;
	unsigned size;
	int64_t target; /* from its own address; 0 for a call through a register */
	bool sp_from_fp;
	int32_t sp_before;
	/* Whole registers that it saves or loads, in words that follow each other from the offset.
	 */
	unsigned saved, loaded;
	uint8_t registers[2];
	int32_t offset; /* from the sp */
	int32_t sp_after;
};

/* Where a return takes its address from, by its DWARF number. */
extern const uint8_t instruction_return_register;

struct instruction instruction_read(const uint8_t *code, size_t size);

/* Whether @code is musl's entry point, which its loader and each of its programs have. */
bool instruction_starts_musl(const uint8_t *code, size_t size);

/* Whether @code, which follows a call, does nothing but hand its result to another. */
bool instruction_passes_result(const uint8_t *code, size_t size);
