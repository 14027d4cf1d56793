/*
 * Java objects, read while the JVM runs and its collector moves them.
 *
 *	heap_begin(vm);
 *	id = heap_integer(vm, heap_field(vm, lock, "exclusiveOwnerThread"), "tid");
 *	if (heap_is_sound(vm))
 *		use(id);
 *
 * Every reader takes a null object, and gives 0 or NULL for it and for a field that its class
 * lacks, so reads can be chained. Memory is cached from one heap_begin() to the next, and an oop
 * must not be kept past that.
 */
#pragma once

#include "runtimes/hotspot/classes.h"

/* It needs the part of the layout that says how objects and references look. */
struct heap *heap_create(struct vm *vm, const struct tables *tables);
void heap_destroy(struct heap *heap);

void heap_begin(struct vm *vm);

/* True if no object moved and no read failed since heap_begin(). It costs a read. */
bool heap_is_sound(struct vm *vm);

/* Whether an oop that the grab saw at @epoch is still good. It costs a read. */
bool heap_is_unmoved(struct vm *vm, uint64_t epoch);

/* The epoch at heap_begin(); 0 in the middle of a pause. */
uint64_t heap_epoch(const struct vm *vm);

const struct java_class *heap_class(struct vm *vm, oop object);

/* Between a class and what the headers of its objects hold. */
const struct java_class *heap_decode_class(struct vm *vm, uint64_t encoded);
uint64_t heap_encode_class(const struct vm *vm, const struct java_class *class);

bool heap_is_a(struct vm *vm, oop object, const char *class_name);

oop heap_field(struct vm *vm, oop object, const char *name);

/* Any field from boolean to long. */
int64_t heap_integer(struct vm *vm, oop object, const char *name);

/* Statics of a class of the boot loader; 0 also while the class is not loaded. */
oop heap_static(struct vm *vm, const char *class_name, const char *name);
int64_t heap_static_integer(struct vm *vm, const char *class_name, const char *name);
oop heap_static_of(struct vm *vm, const struct java_class *class, const char *name);

uint32_t heap_length(struct vm *vm, oop array);
oop heap_element(struct vm *vm, oop array, uint32_t index);

/* A java.lang.String as UTF-8 to be freed, cut to what the catalog keeps; or NULL. */
char *heap_string(struct vm *vm, oop string);

/* The java.lang.Class of a class, and back; NULL for a primitive type. */
oop heap_mirror(struct vm *vm, const struct java_class *class);
const struct java_class *heap_mirrored(struct vm *vm, oop mirror);

/* The object of the OopHandle or WeakHandle at @address. */
oop heap_handle(struct vm *vm, uint64_t address);

/* The object for a full-width reference as heap fields hold it, or one as thread stacks do. */
oop heap_decode(struct vm *vm, uint64_t reference);
oop heap_follow(struct vm *vm, uint64_t address);

bool heap_read(struct vm *vm, uint64_t address, void *out, size_t size);
