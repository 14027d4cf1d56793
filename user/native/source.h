/* From an address to functions, files and lines, by DWARF. */
#pragma once

#include <elfutils/libdw.h>

#include "base/base.h"

struct source_line {
	char *function; /* any of these is NULL or 0 when unknown */
	char *path;
	const char *file; /* the end of the path: without the directory that it was compiled in */
	unsigned line;
};

/* @dwarf must outlive it. */
struct source *source_create(Dwarf *dwarf);
void source_destroy(struct source *source);

bool source_covers(const struct source *source, uint64_t address);

/*
 * Returns the struct source_line of each function at @address, the innermost inlined one first.
 * There is always one, and the caller frees the array. @source may be NULL.
 */
GArray *source_lines_at(struct source *source, uint64_t address);
