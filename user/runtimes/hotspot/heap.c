#include "runtimes/hotspot/heap.h"

#include "runtimes/hotspot/streams.h"
#include "runtimes/hotspot/zgc.h"

/* A read of the target costs the same up to about this size, and a line never spans two pages. */
#define LINE_BYTES 512
#define LINES 512

/* Code and classes are freed by a collection, but not always within its epoch. */
#define GENERATION_US (200 * G_TIME_SPAN_MILLISECOND)

struct line {
	uint64_t address, round;
	uint8_t bytes[LINE_BYTES];
};

struct heap {
	uint64_t class_base;
	unsigned class_shift;
	struct zgc zgc;

	uint64_t round; /* counts the calls of heap_begin() */
	uint64_t epoch, stale_bits;
	bool doubtful;
	int64_t generation_began_us;
	struct line lines[LINES];
};

struct heap *heap_create(struct vm *vm, const struct tables *tables)
{
	struct heap *heap = g_new0(struct heap, 1);

	if (vm->layout.traits & HOTSPOT_NARROW_CLASSES) {
		heap->class_base = vm_word(vm, vm->at.heap.class_base);
		heap->class_shift = vm_int(vm, vm->at.heap.class_shift) & 31;
	}
	if (vm->layout.bad_mask)
		zgc_init(&heap->zgc, vm, tables);
	return heap;
}

void heap_destroy(struct heap *heap)
{
	g_free(heap);
}

static uint64_t read_epoch(const struct vm *vm, uint64_t *stale_bits_ret)
{
	uint8_t copy[STRUCT_MAX_BYTES];
	size_t skip = vm->layout.gc_counters - vm->layout.gc_active;
	struct hotspot_gc_counters counters;

	*stale_bits_ret = vm->layout.bad_mask ? vm_word(vm, vm->layout.bad_mask) : 0;
	if (!target_read(vm->context.target, vm->layout.gc_active, copy, skip + sizeof(counters)) ||
	    copy[0])
		return 0;
	memcpy(&counters, copy + skip, sizeof(counters));
	return hotspot_epoch(&counters, *stale_bits_ret);
}

void heap_begin(struct vm *vm)
{
	struct heap *heap = vm->heap;
	uint64_t epoch = read_epoch(vm, &heap->stale_bits);
	int64_t now_us = g_get_monotonic_time();

	if (epoch != heap->epoch || now_us - heap->generation_began_us > GENERATION_US) {
		vm->generation++;
		heap->generation_began_us = now_us;
	}
	heap->epoch = epoch;
	heap->doubtful = false;
	heap->round++;
}

bool heap_is_unmoved(struct vm *vm, uint64_t epoch)
{
	uint64_t stale_bits;

	return epoch && epoch == vm->heap->epoch && epoch == read_epoch(vm, &stale_bits);
}

bool heap_is_sound(struct vm *vm)
{
	return !vm->heap->doubtful && heap_is_unmoved(vm, vm->heap->epoch);
}

uint64_t heap_epoch(const struct vm *vm)
{
	return vm->heap->epoch;
}

bool heap_read(struct vm *vm, uint64_t address, void *out, size_t size)
{
	struct heap *heap = vm->heap;
	uint64_t start = address & -LINE_BYTES;
	struct line *line = &heap->lines[address / LINE_BYTES % LINES];
	bool read;

	if (address - start + size > LINE_BYTES) {
		read = target_read(vm->context.target, address, out, size);
	} else {
		read = (line->address == start && line->round == heap->round) ||
		       target_read(vm->context.target, start, line->bytes, LINE_BYTES);
		line->address = start;
		line->round = read ? heap->round : 0;
		memcpy(out, line->bytes + (address - start), size);
	}
	heap->doubtful |= !read;
	return read;
}

static uint64_t read_number(struct vm *vm, uint64_t address, size_t size)
{
	uint64_t value = 0;

	heap_read(vm, address, &value, size);
	return value;
}

static oop follow_header(struct vm *vm, oop object)
{
	if (!object || !(vm->layout.traits & HOTSPOT_FORWARDS))
		return object;
	return hotspot_forwardee(&vm->layout, read_number(vm, object, sizeof(uint64_t))) ?: object;
}

oop heap_decode(struct vm *vm, uint64_t reference)
{
	struct heap *heap = vm->heap;
	oop object;

	if (!vm->layout.bad_mask)
		return follow_header(vm, reference);
	heap->doubtful |= !zgc_resolve(&heap->zgc, vm, reference, heap->stale_bits, &object);
	return object;
}

static const struct java_class *class_if_any(struct vm *vm, oop object)
{
	bool doubtful = vm->heap->doubtful;
	const struct java_class *class = heap_class(vm, object);

	vm->heap->doubtful = doubtful;
	return class;
}

/*
 * Generational ZGC mends a stack lazily, and nothing in a slot says whether it has. An address
 * that was forwarded may also be a new object's by now: then only agreement on the class helps.
 */
oop heap_follow(struct vm *vm, uint64_t address)
{
	const struct java_class *here;
	oop copy;

	if (!vm->heap->zgc.generational)
		return heap_decode(vm, address);
	if (!address || !(copy = zgc_forwardee(&vm->heap->zgc, vm, address)))
		return address;
	here = class_if_any(vm, address);
	return !here || here == class_if_any(vm, copy) ? copy : 0;
}

static oop read_reference(struct vm *vm, uint64_t address)
{
	if (vm->layout.traits & HOTSPOT_NARROW_OOPS)
		return heap_decode(
			vm, hotspot_widen(&vm->layout, read_number(vm, address, sizeof(uint32_t))));
	return heap_decode(vm, read_number(vm, address, sizeof(uint64_t)));
}

oop heap_handle(struct vm *vm, uint64_t address)
{
	uint64_t slot = read_number(vm, address, sizeof(slot));

	return slot ? heap_decode(vm, read_number(vm, slot, sizeof(uint64_t))) : 0;
}

const struct java_class *heap_decode_class(struct vm *vm, uint64_t encoded)
{
	if (!encoded)
		return NULL;
	return classes_at(vm, vm->heap->class_base + (encoded << vm->heap->class_shift));
}

uint64_t heap_encode_class(const struct vm *vm, const struct java_class *class)
{
	return class ? (class->address - vm->heap->class_base) >> vm->heap->class_shift : 0;
}

const struct java_class *heap_class(struct vm *vm, oop object)
{
	const struct java_class *class;
	__u64 header[2] = {};
	/* An object with a compact header can end after its first word. */
	size_t size =
		vm->layout.traits & HOTSPOT_COMPACT_HEADERS ? sizeof(*header) : sizeof(header);

	if (!object || !heap_read(vm, object, header, size))
		return NULL;
	class = heap_decode_class(vm, hotspot_header_class(&vm->layout, header));
	vm->heap->doubtful |= !class;
	return class;
}

bool heap_is_a(struct vm *vm, oop object, const char *class_name)
{
	return classes_extends(heap_class(vm, object), class_name);
}

oop heap_mirror(struct vm *vm, const struct java_class *class)
{
	return class ? heap_handle(vm, class->address + vm->at.klass.mirror) : 0;
}

const struct java_class *heap_mirrored(struct vm *vm, oop mirror)
{
	if (!heap_is_a(vm, mirror, "java.lang.Class"))
		return NULL;
	return classes_at(vm,
			  read_number(vm, mirror + vm->layout.field.mirrored, sizeof(uint64_t)));
}

static oop reference_of(struct vm *vm, oop holder, const struct java_field *field)
{
	if (!holder || !field || (field->type != 'L' && field->type != '['))
		return 0;
	return read_reference(vm, holder + field->offset);
}

static int64_t integer_of(struct vm *vm, oop holder, const struct java_field *field)
{
	uint64_t address = holder && field ? holder + field->offset : 0;

	switch (address ? field->type : 0) {
	case 'Z':
	case 'B':
		return (int8_t)read_number(vm, address, sizeof(int8_t));
	case 'C':
		return (uint16_t)read_number(vm, address, sizeof(uint16_t));
	case 'S':
		return (int16_t)read_number(vm, address, sizeof(int16_t));
	case 'I':
		return (int32_t)read_number(vm, address, sizeof(int32_t));
	case 'J':
		return (int64_t)read_number(vm, address, sizeof(int64_t));
	default:
		return 0;
	}
}

static const struct java_field *find_field(struct vm *vm, const struct java_class *class,
					   const char *name, bool is_static)
{
	const struct java_field *field = classes_field(vm, class, name);

	return field && field->is_static == is_static ? field : NULL;
}

oop heap_field(struct vm *vm, oop object, const char *name)
{
	return reference_of(vm, object, find_field(vm, heap_class(vm, object), name, false));
}

int64_t heap_integer(struct vm *vm, oop object, const char *name)
{
	return integer_of(vm, object, find_field(vm, heap_class(vm, object), name, false));
}

oop heap_static_of(struct vm *vm, const struct java_class *class, const char *name)
{
	return reference_of(vm, heap_mirror(vm, class), find_field(vm, class, name, true));
}

oop heap_static(struct vm *vm, const char *class_name, const char *name)
{
	return heap_static_of(vm, classes_find(vm, class_name), name);
}

int64_t heap_static_integer(struct vm *vm, const char *class_name, const char *name)
{
	const struct java_class *class = classes_find(vm, class_name);

	return integer_of(vm, heap_mirror(vm, class), find_field(vm, class, name, true));
}

uint32_t heap_length(struct vm *vm, oop array)
{
	const struct java_class *class = heap_class(vm, array);

	if (!class || class->layout_helper >= 0)
		return 0;
	return MAX((int32_t)read_number(vm, array + vm->layout.array_length, sizeof(int32_t)), 0);
}

oop heap_element(struct vm *vm, oop array, uint32_t index)
{
	const struct java_class *class = heap_class(vm, array);
	uint64_t size =
		vm->layout.traits & HOTSPOT_NARROW_OOPS ? sizeof(uint32_t) : sizeof(uint64_t);

	if (index >= heap_length(vm, array) || !strchr("L[", class->name[1]))
		return 0;
	return read_reference(vm, array + classes_array_start(class) + index * size);
}

char *heap_string(struct vm *vm, oop string)
{
	oop value = heap_is_a(vm, string, "java.lang.String") ? heap_field(vm, string, "value") : 0;
	uint8_t bytes[STRING_MAX_BYTES / 3 & ~1]; /* a byte can become three of UTF-8 */
	size_t size = MIN(heap_length(vm, value), sizeof(bytes));

	if (!heap_is_a(vm, value, "[B") ||
	    !heap_read(vm, value + vm->layout.bytes_start, bytes, size))
		return NULL;
	return text_from_string_value(bytes, size, heap_integer(vm, string, "coder"));
}
