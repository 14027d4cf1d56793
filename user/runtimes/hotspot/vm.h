/* One JVM: what every file of the HotSpot adapter works on. docs/hotspot.md has the design. */
#pragma once

#include <string.h>

#include "bpf/inspectors/hotspot_layout.h"
#include "runtimes/hotspot/versions.h"
#include "runtimes/runtime.h"

/* The address of a Java object. It means nothing once a collector has moved the object. */
typedef uint64_t oop;

/* About what an entry of a cache takes besides its contents, in tables and in the allocator. */
#define CACHE_ENTRY_BYTES 64

struct vm {
	struct runtime runtime;
	struct runtime_context context;
	char *name, *build; /* for the description */
	char *libraries;    /* the JDK's directory of them, as the target sees it */
	struct offsets at;
	struct jdk_traits jdk;
	struct hotspot_layout layout; /* what the grab knows */
	/* Cached metadata is checked again when this changes, as a collection can free it. */
	unsigned generation;
	size_t cached_bytes; /* of classes, methods and code, with the frames that they reference */

	/* The state of each layer, private to the file of that name. */
	struct classes *classes;
	struct heap *heap;
	struct methods *methods;
	struct code *code;
	struct walker *walker;
	GStringChunk *names;	   /* of threads, until the next poll: each task can have its own */
	GHashTable *carrier_names; /* threads.c */
	struct waits *waits;
	struct census *census;
	struct scheduler_event scheduler; /* the latest sound reading */
};

/* Its heap and its code come later, when the tables have been read. */
struct vm *vm_create(const struct runtime_context *context);
void vm_destroy(struct vm *vm);
DEFINE_AUTO(vm)

/* Frees the names handed out, and empties the caches if they are over their limit. */
void vm_trim(struct vm *vm);

static inline struct vm *vm_of(struct runtime *runtime)
{
	return container_of(runtime, struct vm, runtime);
}

static inline const struct hotspot_notes *hotspot_notes_of(const struct sample *sample)
{
	return (const struct hotspot_notes *)sample->notes;
}

static inline bool sample_may_go_on(const struct sample *sample)
{
	return (sample->flags & (SAMPLE_ENDED | SAMPLE_MAY_RESUME)) != SAMPLE_ENDED;
}

/* An unsigned number of @size bytes, at most 8, from the VM's own memory; 0 if unreadable. */
static inline uint64_t vm_number(const struct vm *vm, uint64_t address, size_t size)
{
	uint64_t value = 0;

	target_read(vm->context.target, address, &value, size);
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
