/*
 * Java objects, read while the JVM runs and its collector moves them.
 *
 *	heap_begin(heap);
 *	id = heap_integer(heap, heap_field(heap, lock, "exclusiveOwnerThread"), "tid");
 *	if (heap_is_valid(heap))
 *		use(id);
 *
 * Every reader takes a null object, and gives 0 or NULL for it and for a field that its class
 * lacks, so reads can be chained. Memory is cached from one heap_begin() to the next, and an oop
 * must not be kept past that. The name of a field is a constant: it is remembered by its address.
 */
#pragma once

#include "runtimes/hotspot/vm/classes.h"
#include "runtimes/hotspot/vm/zgc.h"

struct heap {
	struct vm *vm;
	struct classes *classes;
	uint64_t epoch; /* at heap_begin(); 0 in the middle of a pause */

	/* The rest is private to heap.c. */
	uint64_t class_base;
	unsigned class_shift;
	struct zgc zgc;
	uint64_t round; /* counts the calls of heap_begin() */
	uint64_t stale_bits;
	bool read_failed; /* in this round; reading nonsense counts too */
	int64_t generation_began_us;
	struct heap_cache *cache;
	struct heap_recent *recent;
};

/* It needs the part of the layout that describes objects and references. */
struct heap *heap_create(struct vm *vm, const struct tables *tables);
void heap_destroy(struct heap *heap);

void heap_begin(struct heap *heap);

/* As classes_clear(), for this cache too. */
void heap_forget_classes(struct heap *heap);

/* True if no object moved and no read failed since heap_begin(). It costs a read. */
bool heap_is_valid(struct heap *heap);

/* Whether an oop that the inspector saw at @epoch is still valid. It costs a read. */
bool heap_is_unmoved(struct heap *heap, uint64_t epoch);

#define HEAP_BATCH 64

/* Caches @size bytes, at most 512, at up to HEAP_BATCH @addresses in one call. It skips 0. */
void heap_prefetch(struct heap *heap, const uint64_t *addresses, unsigned count, size_t size);

/* Puts a GArray of oop in order of address, in which they are quicker to read. */
void heap_sort(GArray *objects);

const struct java_class *heap_class(struct heap *heap, oop object);

/* The same for what may be no object at all, which then does not count as a failed read. */
const struct java_class *heap_class_if_any(struct heap *heap, oop object);

/* Between a class and what the headers of its objects hold. */
const struct java_class *heap_decode_class(struct heap *heap, uint64_t encoded);
uint64_t heap_encode_class(const struct heap *heap, const struct java_class *class);

bool heap_is_a(struct heap *heap, oop object, const char *class_name);

oop heap_field(struct heap *heap, oop object, const char *name);
oop heap_field_at(struct heap *heap, oop holder, const struct java_field *field);

/* Any field from boolean to long. */
int64_t heap_integer(struct heap *heap, oop object, const char *name);

/* Statics of a class of the boot loader; 0 also while the class is not loaded. */
oop heap_static(struct heap *heap, const char *class_name, const char *name);
int64_t heap_static_integer(struct heap *heap, const char *class_name, const char *name);
int64_t heap_static_integer_of(struct heap *heap, const struct java_class *class, const char *name);
oop heap_static_of(struct heap *heap, const struct java_class *class, const char *name);

uint32_t heap_length(struct heap *heap, oop array);
oop heap_element(struct heap *heap, oop array, uint32_t index);
void heap_elements(struct heap *heap, oop array, uint32_t first, unsigned count, oop *elements_ret);

/* A java.lang.String as UTF-8 to be freed, cut to what the catalog keeps; or NULL. */
char *heap_string(struct heap *heap, oop string);

/* The java.lang.Class of a class, and back; NULL for a primitive type. */
oop heap_mirror(struct heap *heap, const struct java_class *class);
const struct java_class *heap_mirrored(struct heap *heap, oop mirror);

/* The object of the OopHandle or WeakHandle at @address. */
oop heap_handle(struct heap *heap, uint64_t address);

/* The object for a full-width reference as heap fields hold it, or one as thread stacks do. */
oop heap_decode(struct heap *heap, uint64_t reference);
oop heap_follow(struct heap *heap, uint64_t address);

bool heap_read(struct heap *heap, uint64_t address, void *out, size_t size);
