/* An executable or shared library, with its debug file and all that was learnt from them. */
#pragma once

#include "base/recent.h"
#include "native/arch.h"
#include "native/cfi.h"
#include "native/elf_file.h"
#include "trace/catalog.h"

/* What is known of one pc. It is valid until the next look-up in its binary. */
struct pc_info {
	struct cfi_rule *rule;	/* NULL: there is none */
	uint64_t function;	/* its start; 0: unknown */
	struct frame_size size; /* read when first needed, and 0 bytes until then */
	bool used;		/* since the last binary_forget_unused() */
	unsigned frame_count;
	const struct frame *frames[]; /* referenced; innermost first */
};

struct binary {
	struct elf_file *file;
	struct catalog *catalog;
	char *path;	    /* in the first process that had it */
	enum origin origin; /* the default for its functions */
	unsigned users;
	GHashTable *pcs;
	struct recent recent_pcs;
	GHashTable *texts; /* what each search of a section found */

	/* Opened for the first pc or data address that falls in it. */
	bool opened;
	struct elf_file *debug, *shared_debug;
	Dwarf *dwarf, *shared_dwarf;
	Dwarf_CFI *eh_frame;
	struct source *source;
	bool main_has_lines;
	GArray *functions, *data;
};

/* Takes over @file. */
struct binary *binary_create(struct elf_file *file, const char *path, bool executable,
			     struct catalog *catalog);
void binary_destroy(struct binary *binary);

/* Drops each pc that was not looked up since the previous call, and its references. */
void binary_forget_unused(struct binary *binary);

/* Opens its debug files, once. False if a file cannot be read, or can no longer be. */
bool binary_open(struct binary *binary, const struct target *target);
const struct elf_file *binary_symbol_file(const struct binary *binary);

/*
 * Addresses here are the file's own. Debug files are looked for in the root of @target. A return
 * address stands for the call before it.
 */
struct pc_info *binary_pc_info(struct binary *binary, const struct target *target, uint64_t address,
			       bool is_return);
const char *binary_data_name(struct binary *binary, const struct target *target, uint64_t address);
uint64_t binary_symbol(struct binary *binary, const struct target *target, const char *name);
