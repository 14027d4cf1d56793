/* ELF symbol tables, and names as people read them. */
#pragma once

#include "native/elf_file.h"
#include "native/ranges.h"

/* The named ranges of functions or of data, with the best known of any aliases last. */
GArray *symbols_read(const struct elf_file *file, bool functions);

/* The address of a symbol in the table of that section name; 0 if it defines none. */
uint64_t symbols_look_up(const struct elf_file *file, const char *table, const char *name);

/* Demangled, without parameters, hash, version or compiler's suffix. The caller frees it. */
char *symbols_readable_name(const char *name);
