/* One JVM's memory, and where things lie in it. docs/hotspot.md has the layers built on this. */
#pragma once

#include <string.h>

#include "bpf/inspectors/hotspot_layout.h"
#include "runtimes/hotspot/vm/versions.h"
#include "target/copies.h"
#include "trace/event.h"

/* The address of a Java object. It means nothing once a collector has moved the object. */
typedef uint64_t oop;

/* About what an entry of a cache takes besides its contents, in tables and in the allocator. */
#define CACHE_ENTRY_BYTES 64

/* When the addresses that are being looked up were on a stack. eras.h explains eras. */
struct moment {
	uint64_t time_ns; /* monotonic; the stack was no different at this time, or came later */
	uint64_t class_era, code_era;
	uint64_t class_serial;	/* classes up to this one were made before */
	bool before_collection; /* there may have been one since */
};

/* An era, and a time by which it had begun. */
struct era {
	uint64_t number, seen_ns;
};

struct vm {
	struct target *target;
	struct catalog *catalog;
	struct offsets at;
	struct jdk_traits jdk;
	struct hotspot_layout layout; /* what the inspector knows */
	uint8_t task_states[32];      /* what each value of VirtualThread.state means */
	int pthread_below; /* how far a thread's descriptor lies below its thread pointer */
	/* Cached metadata is checked again when this changes, as a collection can free it. */
	unsigned generation;
	struct moment moment;
	struct era class_era, code_era; /* as of the latest poll */
	uint64_t serial_at_attach;	/* classes up to this one are older than any sample */
	size_t cached_bytes; /* of all the metadata, with the frames that it references */
	GStringChunk *names; /* of threads and tasks, which are too many for the catalog */
	GHashTable *carrier_names;
};

/* The caller fills in the offsets and the layout. */
struct vm *vm_create(struct target *target, struct catalog *catalog);
void vm_destroy(struct vm *vm);

/* Frees the names of threads and tasks that were handed out. */
void vm_release_names(struct vm *vm);

/* The value of a boolean -XX: flag; false if this JVM has no such flag. */
bool vm_flag(const struct vm *vm, const struct tables *tables, const char *name);

/* Changes when objects move, and is 0 while a pause moves them. @stale_bits_ret may be NULL. */
uint64_t vm_epoch(const struct vm *vm, uint64_t *stale_bits_ret);

static inline const struct hotspot_details *hotspot_details_of(const struct sample *sample)
{
	return (const struct hotspot_details *)sample->details;
}

static inline bool sample_may_continue(const struct sample *sample)
{
	return (sample->flags & (SAMPLE_ENDED | SAMPLE_MAY_RESUME)) != SAMPLE_ENDED;
}

/* An unsigned number of @size bytes, at most 8, from the VM's own memory; 0 if unreadable. */
static inline uint64_t vm_number(const struct vm *vm, uint64_t address, size_t size)
{
	uint64_t value = 0;

	target_read(vm->target, address, &value, size);
	return value;
}

/* A field of a copy of a struct. The offsets were checked against the size of such copies. */
static inline uint64_t copied_number(const uint8_t *copy, uint64_t offset, size_t size)
{
	uint64_t value = 0;

	memcpy(&value, copy + offset, size);
	return value;
}

#define copied_word(copy, offset) copied_number(copy, offset, sizeof(uint64_t))
#define copied_short(copy, offset) ((uint16_t)copied_number(copy, offset, sizeof(uint16_t)))
#define copied_int(copy, offset) ((int32_t)copied_number(copy, offset, sizeof(int32_t)))

static inline uint64_t vm_word(const struct vm *vm, uint64_t address)
{
	return vm_number(vm, address, sizeof(uint64_t));
}

static inline int32_t vm_int(const struct vm *vm, uint64_t address)
{
	return (int32_t)vm_number(vm, address, sizeof(int32_t));
}

/* Once the process is gone, what was cached is all there is, and stays as it was. */
static inline bool vm_is_readable(const struct vm *vm)
{
	return vm_word(vm, vm->at.well_known_classes);
}
