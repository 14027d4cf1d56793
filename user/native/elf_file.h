/* One ELF file: its segments, notes and sections. Nothing is read until it is asked for. */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "target/target.h"

struct elf_note {
	const char *owner;
	uint32_t type;
	uint64_t address;
	const void *bytes;
	size_t size;
};

struct elf_file {
	int fd; /* -1 for an image in memory */
	struct stat status;
	GBytes *image;

	/* Set by elf_file_load(). Addresses are the file's own, before the loader's bias. */
	bool loaded;
	Elf *elf; /* NULL if it is not a 64-bit ELF file */
	GArray *segments, *notes;
	uint64_t start, end;
	bool is_static; /* it needs no shared library, so it has its own libc */
	bool is_musl;	/* it is musl, or a program that was linked with it */
};

/* Each takes over its argument. The first gives NULL for a descriptor of -1. */
struct elf_file *elf_file_create(int fd);
struct elf_file *elf_file_from_image(GBytes *image);
void elf_file_destroy(struct elf_file *file);
DEFINE_AUTO(elf_file)

/*
 * Call before each use of the rest. False if the file cannot be read, or was rewritten in place:
 * it is mapped, so what was read from it no longer holds, and a shorter file would fault.
 */
bool elf_file_load(struct elf_file *file);

/* What the loader added to the file's addresses, given an executable mapping of it. */
bool elf_file_bias(const struct elf_file *file, const struct mapping *mapping, uint64_t *bias_ret);

/* The bytes from @address to the end of its segment, or NULL. */
const uint8_t *elf_file_view(const struct elf_file *file, uint64_t address, size_t *size_ret);

/* The start of the function around @address, by the index of .eh_frame; 0 if there is none. */
uint64_t elf_file_function_start(const struct elf_file *file, uint64_t address);

const struct elf_note *elf_file_build_id(const struct elf_file *file);
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);

/*
 * The separate debug file of @file, which @target has at @path; NULL if there is none. It is
 * loaded. Only local files are tried: the target's, then ours.
 */
struct elf_file *elf_file_find_debug(const struct elf_file *file, const struct target *target,
				     const char *path);

/* The same for the file that dwz shares among debug files, which names it by @path and @id. */
struct elf_file *elf_file_find_shared_debug(const struct target *target, const char *path,
					    const struct elf_note *id);
