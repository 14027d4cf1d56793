/* Where each binary lies in a process. Private to this folder. */
#pragma once

#include "native/binary.h"
#include "native/native.h"

/* How far the sp moves within a frame as the arguments of a call are pushed. */
#define MAX_PUSHED_BYTES 128

/* One executable mapping of a binary. */
struct module {
	struct mapping mapping; /* without its path */
	struct binary *binary;
	bool is_executable;
	bool bias_sought, usable; /* the bias was looked for; and found */
	uint64_t bias;
};

struct native {
	struct native_cache *cache;
	struct catalog *catalog;
	struct target *target;
	GArray *modules; /* by address */
	unsigned generation;
	bool synced;
	bool libc_sought, is_musl;
	struct module *recent;		   /* the last one found */
	uint64_t next_refresh_ns;	   /* for modules that were loaded since the last sync */
	GHashTable *data_names;		   /* the catalog's, by address */
	const struct frame *unknown_frame; /* referenced */
};

/* The module with code at @pc, or NULL. It is valid until the next call of either. */
struct module *native_module_at(struct native *native, uint64_t pc);

/* The same, but it reads the mappings again if it finds none and has not done so lately. */
struct module *native_seek_module(struct native *native, uint64_t pc);

/* The module of the executable, or NULL. */
struct module *native_executable(struct native *native);

static inline struct pc_info *module_pc_info(struct native *native, const struct module *module,
					     uint64_t pc, bool is_return)
{
	return binary_pc_info(module->binary, native->target, pc - module->bias, is_return);
}
