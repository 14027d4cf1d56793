/* ELF symbol tables, and names as people read them. */
#pragma once

#include "native/elf_file.h"
#include "native/ranges.h"

/* The named ranges of one type, such as STT_FUNC, with the best known of any aliases last. */
GArray *symbols_read(const struct elf_file *file, int type);

/* The address of a symbol in the table of that section name; 0 if it defines none. */
uint64_t symbols_look_up(const struct elf_file *file, const char *table, const char *name);

/* Without its version or a compiler's suffix. The caller frees it. */
char *symbols_linkage_name(const char *name);

/* The same, demangled and without parameters or hash. */
char *symbols_readable_name(const char *name);
