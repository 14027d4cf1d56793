/* Rules for code that has no unwind table, from what it does on its way to returning. */
#pragma once

#include "native/cfi.h"
#include "native/elf_file.h"

/* The rule at @pc, an address of @file; NULL if no way from there to a return can be followed. */
struct cfi_rule *epilogue_rule_create(const struct elf_file *file, uint64_t pc, bool is_return);
