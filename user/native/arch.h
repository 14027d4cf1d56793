/* What unwinding must know of the CPU. Each arch_*.c has it for one. */
#pragma once

#include "target/target.h"

struct cfi_rule;

/* A bit for each register that keeps its value in the caller unless a rule says otherwise. */
extern const uint64_t arch_preserved_registers;

/* A return address without its pointer signature, if it has one. */
uint64_t arch_strip_signature(uint64_t address);

/* Where the executable's thread-local segment begins, from the thread pointer. */
int64_t arch_tls_offset(uint64_t address, uint64_t size, uint64_t alignment);

/* The thread pointer, given glibc's struct pthread. */
uint64_t arch_thread_pointer(uint64_t pthread, uint64_t size);

/*
 * How far above @pthread, a pthread_t of the target's, its thread pointer is. That is the same for
 * all its threads. -1 if its C library has an unknown layout.
 */
int arch_find_thread_pointer(struct target *target, uint64_t pthread);

/* How much stack a function's prologue takes. */
struct frame_size {
	uint32_t bytes; /* from the sp to the CFA */
	bool fixed;	/* nothing was seen that moves the sp by an amount found at run time */
};

/*
 * Reads @code, from the start of a function to a pc in it. @saved_bytes reaches from the CFA to
 * the lowest register that the function saves.
 */
struct frame_size arch_frame_size(const uint8_t *code, size_t size, uint32_t saved_bytes);

#define ARCH_STACK_ALIGNMENT 16 /* at a call */
#define ARCH_CALL_BYTES 8

/*
 * Whether @code, the ARCH_CALL_BYTES before @pc, ends in a call. Its target is 0 unless the
 * instruction itself gives it.
 */
bool arch_follows_call(const uint8_t *code, uint64_t pc, uint64_t *target_ret);

/* The rule for the signal trampoline at @code, where its file's is of no use; else NULL. */
struct cfi_rule *arch_signal_rule(const uint8_t *code, size_t size);
