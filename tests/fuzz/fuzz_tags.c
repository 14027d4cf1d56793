/*
 * Fuzzes what reads a tagged process. This process is the target: the input becomes its anchor,
 * a record and all that those lead to, and then a file of rings whose events reach a report.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "analysis/task_analysis.h"
#include "capture/inspect.h"
#include "render/json/json.h"
#include "render/live/task_log.h"
#include "render/sections/sections.h"
#include "render/text/printer.h"
#include "runtimes/tagged/adapter.h"

#define RINGS 3
#define TASKS 4
#define CAPACITY 16
#define GRAPH_DEPTH 4

struct arena {
	struct pinsnoop_anchor anchor;
	struct pinsnoop_record record;
	uint64_t rest[256];
	struct pinsnoop_task tasks[TASKS];
} arena;

static uint64_t table[PINSNOOP_TABLE_SLOTS(0)];
static struct pinsnoop_task_list task_list;

__asm__(".pushsection .note.pinsnoop, \"a\", %note\n"
	".balign 4; .4byte 9, 8, 1; .asciz \"pinsnoop\"; .balign 4; .8byte arena - .\n"
	".popsection");

static struct {
	struct pinsnoop_rings header;
	struct pinsnoop_event slots[RINGS][CAPACITY];
} * file;

static int rings_fd;
static struct sample_buffer buffer;
static struct runtime_context context;
static struct task_analysis *analysis;
static struct task_log *task_log;
static struct page page;

static void show(struct sink *sink G_GNUC_UNUSED, const struct event *event)
{
	sink_emit(task_analysis_sink(analysis), event);
	if (event->type == EVENT_TASK) {
		json_t *line = task_event_json(event);

		g_assert(line);
		json_decref(line);
		task_log_print(task_log, &page, event);
	}
}

static void set_up(void)
{
	static const struct runtime_options options = { .tasks = true };
	static struct sink sink = { show };

	context.target = target_open(getpid(), NULL);
	target_refresh_mappings(context.target);
	context.catalog = catalog_create(NULL, 1 << 20);
	context.native = native_create(native_cache_create(context.catalog), context.target);
	context.options = &options;
	context.sink = &sink;
	native_sync(context.native);
	page = page_on(fopen("/dev/null", "we"));
	rings_fd = memfd_create("pinsnoop-tasks", MFD_CLOEXEC);
	if (ftruncate(rings_fd, sizeof(*file)))
		abort();
	file = mmap(NULL, sizeof(*file), PROT_READ | PROT_WRITE, MAP_SHARED, rings_fd, 0);
}

/* Repeats the input over @bytes, so that a short one already reaches every field. */
static void fill(void *bytes, size_t size, const uint8_t *data, size_t data_size)
{
	for (size_t done = 0; done < size; done += data_size)
		memcpy((char *)bytes + done, data, MIN(data_size, size - done));
}

/* A word with its top bit set becomes an address in the arena. The head must stay valid. */
static void build_arena(const uint8_t *data, size_t size)
{
	fill(&arena, sizeof(arena), data, size);
	for (int64_t *word = (void *)&arena; word < (int64_t *)(&arena + 1); word++)
		if (*word < 0)
			*word = (intptr_t)&arena + (uint16_t)*word % sizeof(arena);
	arena.anchor.magic = PINSNOOP_MAGIC;
	arena.anchor.version = PINSNOOP_LAYOUT_VERSION;
	arena.anchor.adopted = arena.anchor.asked.by.environment = 1;
	arena.anchor.tls_offset = offsetof(struct arena, record);
	arena.anchor.tracer = getpid();
	arena.anchor.rings_fd = rings_fd;
}

/* An input of even size gets a sound list, so that its tasks are reached. */
static void build_task_list(size_t size)
{
	if (size % 2)
		return;
	task_list = (struct pinsnoop_task_list){ .table_count = 1, .tables = { (uintptr_t)table } };
	arena.anchor.task_list = (uintptr_t)&task_list;
	for (unsigned i = 0; i < TASKS; i++) {
		table[i] = (uintptr_t)&arena.tasks[i];
		arena.tasks[i].slot = G_N_ELEMENTS(table) + i;
		arena.tasks[i].state %= PINSNOOP_ENDED;
	}
}

/* The first round is sound but for its events. The second has noise in the headers too. */
static void build_rings(const uint8_t *data, size_t size, bool sound)
{
	fill(file->slots, sizeof(file->slots), data, size);
	if (!sound) {
		fill(file->header.rings, RINGS * sizeof(file->header.rings[0]), data, size);
		return;
	}
	file->header.magic = PINSNOOP_MAGIC;
	file->header.event_size = sizeof(struct pinsnoop_event);
	file->header.count = RINGS;
	for (unsigned i = 0; i < RINGS; i++) {
		file->header.rings[i] = (struct pinsnoop_ring){
			.written = data[i % size] % (2 * CAPACITY),
			.offset = (char *)file->slots[i] - (char *)file,
			.capacity = CAPACITY,
		};
		for (unsigned slot = 0; slot < CAPACITY; slot++)
			file->slots[i][slot].time_ns &= UINT32_MAX;
	}
}

static void read_thread(struct runtime *runtime)
{
	struct sample *sample = &buffer.sample;
	struct waiter waiter = { .who.tid = getpid() };
	struct pin pin = { 0 };

	*sample = (struct sample){
		.inspector_kind = INSPECTOR_TAGGED,
		.position = { .tls = (uintptr_t)&arena,
			      .sp = arena.rest[0],
			      .syscall = SYS_futex,
			      .inner_tid = arena.record.status.tid },
	};
	if (capture_save_any(context.target, &runtime->inspector, &buffer) == OCCUPANCY_HELD)
		runtime->ops->explain(runtime, sample, &pin);
	for (unsigned depth = 0; depth < GRAPH_DEPTH; depth++) {
		const struct lock_wait *wait = &waiter.waiting_for;

		runtime->ops->describe(runtime, depth ? NULL : sample, &waiter);
		waiter = (struct waiter){ .who = wait->free ? wait->next : wait->owner };
	}
}

static void take_census(struct runtime *runtime)
{
	const struct census_ops *ops = runtime->ops->census;
	g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct listed_task));
	struct examined_task examined, earlier = { 0 };
	struct census_queue queue;

	if (!ops->begin(runtime, &(struct task_listing){ .tasks = tasks }))
		return;
	array_for_each(const struct listed_task, task, tasks) {
		if (task->wants_lock)
			ops->read_lock(runtime, task);
		if (!ops->examine(runtime, task, &examined))
			continue;
		g_assert(examined.stack);
		ops->describe_queue(runtime, &examined, &queue);
		ops->holds(runtime, &earlier, &examined);
		earlier = examined;
	}
	ops->end(runtime);
}

static void report(void)
{
	const struct task_report *tasks = task_analysis_finish(analysis);
	json_t *object = json_object();
	auto_ptr(block) document = document_create();

	add_tasks(document, tasks, &(struct report_options){ 0 });
	text_print_document(&page, document);
	tasks_add_json(object, tasks);
	g_assert(!tasks || json_object_get(object, "tasks"));
	json_decref(object);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GArray) threads = g_array_new(false, false, sizeof(struct runtime_thread));
	struct scheduler_event scheduler;
	struct runtime *runtime;

	if (!size)
		return 0;
	if (!file)
		set_up();
	analysis = task_analysis_create();
	task_log = task_log_create();
	show(NULL, &(struct event){ EVENT_SESSION, .session.tasks = true });
	build_arena(data, size);
	build_task_list(size);
	build_rings(data, size, true);
	if (tagged_runtime.detect(&context, &runtime, NULL) != DETECTION_FOUND)
		abort();
	runtime->ops->list_threads(runtime, threads);
	runtime->ops->read_scheduler(runtime, &scheduler);
	read_thread(runtime);
	take_census(runtime);
	runtime->ops->poll(runtime, 0, false);
	build_rings(data, size, false);
	runtime->ops->poll(runtime, 0, true);
	runtime->ops->destroy(runtime);
	report();
	task_log_destroy(task_log);
	task_analysis_destroy(analysis);
	return 0;
}
