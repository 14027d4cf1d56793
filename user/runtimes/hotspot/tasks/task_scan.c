#include "runtimes/hotspot/tasks/task_scan.h"

#include "runtimes/census.h"
#include "runtimes/hotspot/tasks/synchronizers.h"
#include "runtimes/hotspot/tasks/task_list.h"

#define HEAD_BYTES 64 /* of any other object, which has the fields that we read near its start */

struct reading {
	struct heap *heap;
	struct task_scan *scan;
	const struct java_class *last_blocker; /* most are of the same class as the one before */
	bool last_is_lock;
	GHashTable *waiters;  /* the index of a record plus 1, by its ObjectWaiter */
	GArray *next_waiters; /* for each record */
};

static void prefetch_field(struct heap *heap, const oop *objects, unsigned count, const char *name,
			   oop *values_ret)
{
	for (unsigned i = 0; i < count; i++)
		values_ret[i] = heap_field(heap, objects[i], name);
	heap_prefetch(heap, values_ret, count, HEAD_BYTES);
}

static bool is_lock(struct reading *reading, oop blocker)
{
	const struct java_class *class = heap_class(reading->heap, blocker);

	if (class && class != reading->last_blocker) {
		reading->last_blocker = class;
		reading->last_is_lock = synchronizer_is_lock(class);
	}
	return class && reading->last_is_lock;
}

static void add_record(struct reading *reading, oop task, oop chunk, oop blocker, uint64_t waiter)
{
	struct heap *heap = reading->heap;
	struct task_record record = {
		.task = task,
		.id = heap_integer(heap, task, "tid"),
		.blocker = blocker,
		.monitor = waiter ? task_monitor(heap, task) : 0,
		.join_blocker = heap_field(heap, heap_field(heap, task, "termination"), "sync"),
		.state = task_state(heap, task),
		.stack_words = heap_integer(heap, chunk, "size") - heap_integer(heap, chunk, "sp"),
	};
	uint64_t next = 0;

	if (record.state == TASK_ABSENT)
		return;
	record.wants_lock = record.state == TASK_BLOCKED ||
			    (record.state == TASK_PARKED && is_lock(reading, blocker));
	if (record.state == TASK_BLOCKED && record.monitor) {
		next = task_next_waiter(heap, waiter);
		g_hash_table_insert(reading->waiters, GSIZE_TO_POINTER(waiter),
				    GUINT_TO_POINTER(reading->scan->records->len + 1));
	}
	if (heap_integer(heap, chunk, "lockStackSize"))
		g_array_append_val(reading->scan->lockers, task);
	g_array_append_val(reading->scan->records, record);
	g_array_append_val(reading->next_waiters, next);
}

static void read_batch(struct reading *reading, const oop *tasks, unsigned count)
{
	struct heap *heap = reading->heap;
	oop others[HEAP_BATCH], chunks[HEAP_BATCH], blockers[HEAP_BATCH];
	uint64_t waiters[HEAP_BATCH];

	heap_prefetch(heap, tasks, count, THREAD_BYTES);
	prefetch_field(heap, tasks, count, "cont", others);
	prefetch_field(heap, others, count, "tail", chunks);
	prefetch_field(heap, tasks, count, "parkBlocker", blockers);
	prefetch_field(heap, tasks, count, "timeoutTask", others);
	for (unsigned i = 0; i < count; i++)
		waiters[i] = task_waiter(heap, tasks[i]);
	heap_prefetch(heap, waiters, count, HEAD_BYTES);
	for (unsigned i = 0; i < count; i++)
		add_record(reading, tasks[i], chunks[i], blockers[i], waiters[i]);
}

/* The index of the record that follows the one at @index in a monitor's list, or -1. */
static int next_in_line(const struct reading *reading, int index)
{
	void *waiter = GSIZE_TO_POINTER(g_array_index(reading->next_waiters, uint64_t, index));

	return GPOINTER_TO_INT(g_hash_table_lookup(reading->waiters, waiter)) - 1;
}

/* A task that enters one monitor again and again looks the same each time, but for its place. */
static void count_ahead(const struct reading *reading)
{
	struct task_record *records = (void *)reading->scan->records->data;
	g_autoptr(GArray) path = g_array_new(false, false, sizeof(int));

	for (int first = 0; first < (int)reading->scan->records->len; first++) {
		uint32_t ahead;
		int at = first;

		if (records[first].state != TASK_BLOCKED)
			continue;
		g_array_set_size(path, 0);
		for (; at >= 0 && !records[at].ahead; at = next_in_line(reading, at)) {
			records[at].ahead = 1; /* which also ends a cycle */
			g_array_append_val(path, at);
		}
		ahead = at < 0 ? 0 : records[at].ahead;
		for (unsigned i = path->len; i--;)
			records[g_array_index(path, int, i)].ahead = ++ahead;
	}
}

struct task_scan *task_scan_create(struct heap *heap)
{
	auto_ptr(task_list) list = task_list_create(heap, CENSUS_MAX_TASKS);
	g_autoptr(GHashTable) waiters = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) next_waiters = g_array_new(false, false, sizeof(uint64_t));
	struct task_scan *scan = g_new0(struct task_scan, 1);
	struct reading reading = { heap, scan, .waiters = waiters, .next_waiters = next_waiters };
	unsigned count = list->torn ? 0 : list->tasks->len;

	scan->records = g_array_sized_new(false, false, sizeof(struct task_record), count);
	scan->lockers = g_array_new(false, false, sizeof(oop));
	heap_sort(list->tasks);
	for (unsigned i = 0; i < count; i += HEAP_BATCH)
		read_batch(&reading, &g_array_index(list->tasks, oop, i),
			   MIN(count - i, HEAP_BATCH));
	count_ahead(&reading);
	scan->total = list->stride == 1 ? scan->records->len : list->total;
	scan->torn = list->torn;
	return scan;
}

void task_scan_destroy(struct task_scan *scan)
{
	if (!scan)
		return;
	g_array_unref(scan->records);
	g_array_unref(scan->lockers);
	g_clear_pointer(&scan->by_id, g_hash_table_unref);
	g_free(scan);
}

const struct task_record *task_scan_find(struct task_scan *scan, uint64_t id)
{
	if (!scan->by_id) {
		scan->by_id = g_hash_table_new(NULL, NULL);
		array_for_each(struct task_record, record, scan->records)
			g_hash_table_insert(scan->by_id, GSIZE_TO_POINTER(record->id), record);
	}
	return g_hash_table_lookup(scan->by_id, GSIZE_TO_POINTER(id));
}

oop task_scan_find_locker(const struct task_scan *scan, struct heap *heap, oop object)
{
	array_for_each(const oop, task, scan->lockers) {
		if (walk_task_holds(heap, *task, object))
			return *task;
	}
	return 0;
}
