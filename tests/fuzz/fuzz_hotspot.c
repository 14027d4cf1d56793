/*
 * The HotSpot adapter, reading a JVM that is all garbage. The input is decoded as each of the
 * packed formats, and then becomes the memory of a process, where half of the words point to
 * others.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "native/native.h"
#include "runtimes/hotspot/explain.h"
#include "runtimes/hotspot/stacks/bytecode.h"
#include "runtimes/hotspot/tasks/census.h"
#include "runtimes/hotspot/tasks/references.h"
#include "runtimes/hotspot/tasks/scheduler.h"
#include "runtimes/hotspot/vm/eras.h"
#include "runtimes/hotspot/vm/loaders.h"

#define ARENA 0x100000
#define ARENA_WORDS 2048
#define WORD_AT(index) (ARENA + 8 * (index))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct heap *heap;
static struct code *code;
static struct walker *walker;
static struct waits *waits;

static void decode(const uint8_t *data, size_t size)
{
	g_autoptr(GArray) fields = g_array_new(false, false, sizeof(struct field_record));
	g_autofree char *symbol = text_from_modified_utf8(data, size);
	g_autofree char *string = text_from_string_value(data, size, size & 1);
	struct place places[4];

	stream_line(cursor_over(data, size), size);
	stream_fields(cursor_over(data, size), fields);
	stream_scope(cursor_over(data, size), &(struct scope){});
	stream_monitors(cursor_over(data, size), places, G_N_ELEMENTS(places));
	g_assert(g_utf8_validate(symbol, -1, NULL) && g_utf8_validate(string, -1, NULL));
	origins_classify((struct code_source){ symbol, string },
			 (struct code_source){ string, symbol });
}

/* Two bytes of input make a word: a pointer, a small number of either sign, or bytes of text. */
static void fill_arena(uint64_t *arena, const uint8_t *data, size_t size)
{
	size_t count = MIN(size / 2, ARENA_WORDS);

	memset(arena, 0, ARENA_WORDS * sizeof(*arena));
	for (size_t i = 0; i < count; i++) {
		int16_t value = (int16_t)(data[2 * i] | data[2 * i + 1] << 8);

		if (value & 1)
			arena[i] = WORD_AT(((uint16_t)value >> 1) % count);
		else
			arena[i] = value & 2 ? (uint16_t)value * 0x0001000100010001ULL
					     : (uint64_t)(value / 4);
	}
}

/* Every struct is a few words long, and the statics are the first words of the arena. */
static void lay_out(struct vm *vm, uint8_t choice)
{
	uint64_t *offsets = (uint64_t *)&vm->at;

	for (size_t i = 0; i < sizeof(vm->at) / sizeof(*offsets); i++)
		offsets[i] = 8 * (i % 6);
	vm->at.klass.size = vm->at.thread.size = vm->at.nmethod.size = vm->at.const_method.size =
		48;
	vm->at.well_known_classes = WORD_AT(0);
	vm->at.vm_symbols = WORD_AT(1);
	vm->at.thread_list.address = WORD_AT(2);
	vm->at.counters = WORD_AT(3);
	vm->at.loader.first = WORD_AT(4);
	vm->at.loader.size = 48;
	vm->jdk = (struct jdk_traits){ .blobs_have_pointers = choice % 5 < 2,
				       .metadata_place = choice % 5 / 2,
				       .idle_worker_mask = 1 << 16 };
	vm->layout = (struct hotspot_layout){
		.traits = choice & 0x80 ? HOTSPOT_FORWARDS : HOTSPOT_CHUNK_ARGSIZE,
		.gc_active = WORD_AT(ARENA_WORDS - 4),
		.gc_counters = WORD_AT(ARENA_WORDS - 3),
		.array_length = 16,
		.bytes_start = 24,
		.class_serial = choice & 4 ? 40 : 0,
	};
	eras_describe(vm);
	loaders_describe(vm, WORD_AT(5));
}

static void explain_garbage(const uint64_t *arena, uint8_t choice)
{
	static struct sample_buffer buffer;
	struct sample *sample = &buffer.sample;
	struct hotspot_details *details = (struct hotspot_details *)sample->details;
	struct pin pin = {};

	*sample = (struct sample){
		.position = { .sp = arena[7], .syscall = choice & 8 ? SYSCALL_RUNNING : 0 },
		.registers = { .known = ~0ULL },
		.segment_count = 2,
		.data_size = ARENA_WORDS * 8,
		.segments = { { ARENA, 0, ARENA_WORDS * 8 }, { arena[8], arena[9], arena[10] } },
	};
	memcpy(buffer.data, arena, sample->data_size);
	memcpy(sample->registers.value, arena, sizeof(sample->registers.value));
	memcpy(details, arena + 11, sizeof(*details));
	details->name_known = details->name_is_utf16 = choice & 16;
	details->task_is_stale = choice & 32;
	details->activity = choice % (HOTSPOT_AWAITS_CLASS + 1);
	heap_begin(heap);
	details->epoch = choice & 64 ? heap->epoch : 0;
	explain_sample(heap, walker, waits, sample, &pin);
}

static void read_garbage(const uint64_t *arena, uint8_t choice)
{
	g_autoptr(GArray) threads = NULL;
	struct waiter waiter = { .who.task_id = 1 };

	explain_garbage(arena, choice);
	heap_begin(heap);
	threads = threads_read_all(heap);
	for (unsigned i = 0; i < MIN(threads->len, 2); i++)
		walk_thread(walker, &g_array_index(threads, struct java_thread, i));
	walk_task(walker, arena[7], arena[6]);
	code_at_bytecode(code, arena[8], arena[10]);
	g_free(heap_string(heap, arena[9]));
	waits_describe(waits, NULL, &waiter);
	scheduler_read(heap, &(struct scheduler_event){});
}

/* Garbage seldom has a list of tasks, so one task is made up. */
static void count_garbage(const uint64_t *arena, uint8_t choice)
{
	struct java_census *census = java_census_create(heap, walker, waits);
	g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct listed_task));
	g_autoptr(GArray) objects = NULL;
	const struct listed_task task = { 1, .resource = arena[12], .handle = arena[13] };
	const struct call_site site = { arena[14], (int)arena[15] };
	struct examined_task examined;

	if (java_census_begin(census, &(struct task_listing){ .tasks = tasks })) {
		java_census_read_lock(census, &task);
		if (java_census_examine(census, &task, &examined)) {
			java_census_describe_queue(census, &examined, &(struct census_queue){});
			java_census_holds(census, &examined, &examined, NULL);
		}
		java_census_end(census);
	}
	java_census_destroy(census);
	objects = references_of_thread(heap, arena[13]);
	references_extend(heap, objects, 2);
	bytecode_find_guard(heap->vm, site, 64, choice & 1);
	bytecode_is_in_loop(heap->vm, site);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct runtime_context context;
	static uint64_t *arena;
	struct vm *vm;
	const struct code_map map = {
		.interpreter_low = WORD_AT(16),
		.interpreter_high = WORD_AT(32),
		.call_stub_return = WORD_AT(33),
		.barrier_blob = WORD_AT(34),
		.heap_count = 1,
		.heaps = { { WORD_AT(6), ARENA, WORD_AT(ARENA_WORDS), WORD_AT(ARENA_WORDS / 2),
			     7 } },
	};

	if (!arena) {
		context.target = target_open(getpid(), NULL);
		context.catalog = catalog_create(NULL, 1 << 20);
		context.native =
			native_create(native_cache_create(context.catalog), context.target);
		arena = mmap((void *)ARENA, ARENA_WORDS * sizeof(*arena), PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
		g_assert(arena != MAP_FAILED);
	}
	decode(data, size);
	if (!size)
		return 0;
	fill_arena(arena, data + 1, size - 1);
	vm = vm_create(context.target, context.catalog);
	lay_out(vm, data[0]);
	heap = heap_create(vm, NULL);
	code = code_create(heap, &map);
	walker = walker_create(heap, code, context.native, "/jdk");
	waits = waits_create(heap, walker);
	read_garbage(arena, data[0]);
	count_garbage(arena, data[0]);
	code_poll(code);
	walker_clear(walker);
	catalog_collect(context.catalog);
	explain_garbage(arena, data[0]);

	waits_destroy(waits);
	walker_destroy(walker);
	code_destroy(code);
	heap_destroy(heap);
	vm_destroy(vm);
	return 0;
}
