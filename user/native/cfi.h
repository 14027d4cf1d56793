/* Call frame information: libdw finds the rule for a pc, and this file keeps and applies it. */
#pragma once

#include <elfutils/libdw.h>
#include <string.h>

#include "target/copies.h"
#include "target/target.h"

/* The memory that a walk may read. */
struct stack_memory {
	const struct sample *sample; /* or NULL */
	const struct target *target; /* or NULL */
	uint64_t address;	     /* of the bytes read last, which the next read is likely in */
	const uint8_t *bytes;
	size_t size;
	bool ran_out; /* a read fell outside it */
	uint8_t page[SAMPLE_PAGE_SIZE];
};

bool stack_memory_fetch(struct stack_memory *memory, uint64_t address);

static inline bool stack_memory_read(struct stack_memory *memory, uint64_t address,
				     uint64_t *value_ret)
{
	if ((address - memory->address >= memory->size ||
	     memory->size - (address - memory->address) < sizeof(*value_ret)) &&
	    !stack_memory_fetch(memory, address))
		return false;
	memcpy(value_ret, memory->bytes + (address - memory->address), sizeof(*value_ret));
	return true;
}

static inline void register_set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->value[number] = value;
	registers->known |= UINT64_C(1) << number;
}

/* How to find the canonical frame address (the caller's sp), or a register of the caller. */
struct cfi_value {
	uint8_t number; /* of the register; for the CFA, of the one that it counts from */
	uint8_t op_count;
	int32_t offset; /* from that register; for a register, of its slot from the CFA */
	Dwarf_Op *ops;	/* an expression instead, or NULL */
};

struct cfi_rule {
	bool outermost; /* there is no caller */
	bool signal;	/* the caller was interrupted, so its pc is no return address */
	bool inferred;	/* from the code, so it gives only the pc, the sp and the frame pointer */
	uint8_t return_register;
	uint8_t saved_count;
	struct cfi_value cfa;
	struct cfi_value saved[];
};

/* NULL if @cfi, which may be NULL, has nothing for @address. */
struct cfi_rule *cfi_rule_create(Dwarf_CFI *cfi, uint64_t address);

/* For a signal's trampoline. It saves each register in order, at an offset for the caller to set.
 */
struct cfi_rule *cfi_signal_rule_create(void);
void cfi_rule_destroy(struct cfi_rule *rule);

bool cfi_find_cfa(const struct cfi_rule *rule, const struct registers *registers,
		  struct stack_memory *memory, uint64_t *cfa_ret);

/* Turns @registers into the caller's. False if its pc cannot be found. */
bool cfi_step(const struct cfi_rule *rule, uint64_t cfa, struct stack_memory *memory,
	      struct registers *registers);
