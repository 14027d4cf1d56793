/*
 * Listing the tasks takes long enough for each to change state, so a task is read when its
 * turn comes, and again if it woke meanwhile. They are examined in random order: those done by
 * the time that the limit is reached, or a collection invalidates the list, are a fair sample.
 */
#include "runtimes/hotspot/tasks/census.h"

#include <math.h>

#include "runtimes/hotspot/tasks/budget.h"
#include "runtimes/hotspot/tasks/synchronizers.h"
#include "runtimes/hotspot/tasks/task_list.h"
#include "runtimes/hotspot/tasks/task_state.h"

#define MIN_INTERVAL_NS (20 * MILLISECOND)
#define ATTEMPTS 3
#define RETRY_PAUSE_US 50000
#define MAX_LISTED 4096
#define MIN_EXAMINED 100
#define WAIT_FRAME_DEPTH 12 /* how deep the class library goes between a call and its park */

struct limits {
	unsigned listed_with_scopes, examined;
};

/* While it traces, the recorder must soon be back at its ring buffer. */
static const struct limits while_tracing = { MAX_LISTED, 1000 }, at_the_end = { 1 << 17, 4000 };

struct census {
	struct heap *heap;
	struct walker *walker;
	struct sink *sink;
	struct budget budget;
	uint64_t previous_ns;
	bool noted_untracked;
};

struct census *census_create(struct heap *heap, struct walker *walker, struct sink *sink,
			     uint64_t time_ns)
{
	struct census census = { heap, walker, sink, .previous_ns = time_ns };

	return g_memdup2(&census, sizeof(census));
}

void census_destroy(struct census *census)
{
	g_free(census);
}

/* Waits that have no blocker, or one that hides what they are. */
static const struct {
	const char *frame; /* the start of a function's name */
	enum wait_kind kind;
	const char *name;
} wait_frames[] = {
	{ "java.lang.VirtualThread.sleepNanos", WAIT_SLEEP, "Thread.sleep" },
	{ "java.lang.VirtualThread.joinNanos", WAIT_JOIN, "Thread.join" },
	{ "jdk.internal.misc.ThreadFlock.awaitAll", WAIT_JOIN, "StructuredTaskScope.join" },
	{ "java.util.concurrent.ThreadPerTaskExecutor.awaitTermination", WAIT_JOIN,
	  "ExecutorService.awaitTermination" },
	{ "sun.nio.ch.Poller.", WAIT_IO, "socket" },
};

static bool name_by_frames(const struct vm *vm, struct census_group *group)
{
	const struct stack *stack = group->stack;

	for (unsigned i = 0; i < MIN(stack->frame_count, WAIT_FRAME_DEPTH); i++) {
		const char *function = stack->frames[i]->function;

		if (!function || stack->frames[i]->origin != ORIGIN_RUNTIME)
			break;
		for (size_t j = 0; j < G_N_ELEMENTS(wait_frames); j++) {
			if (g_str_has_prefix(function, wait_frames[j].frame)) {
				group->kind = wait_frames[j].kind;
				group->name = catalog_string(vm->catalog, wait_frames[j].name);
				return true;
			}
		}
	}
	return false;
}

static void name_wait(struct heap *heap, oop task, enum task_state state,
		      struct census_group *group)
{
	if (state == TASK_RUNNABLE) {
		group->kind = WAIT_QUEUE;
		group->name = catalog_string(heap->vm->catalog, "scheduler");
	} else if (state != TASK_PARKED) {
		uint64_t monitor = task_monitor(heap, task);

		group->kind = state == TASK_BLOCKED ? WAIT_MUTEX : WAIT_CONDITION;
		if (monitor)
			group->name = threads_lock_name(
				heap, heap_handle(heap, monitor + heap->vm->at.monitor.object));
	} else if (!name_by_frames(heap->vm, group)) {
		struct synchronizer blocker = synchronizer_blocking(heap, task);

		group->kind = blocker.kind;
		group->name = blocker.name;
	}
}

/* If none of this changes while a task is read, it stayed in one wait. */
struct wait_state {
	enum task_state state;
	oop task, blocker, chunk;
	int64_t chunk_top;
};

static struct wait_state read_wait_state(struct heap *heap, oop listed)
{
	struct wait_state now;

	heap_begin(heap);
	now.task = heap_follow(heap, listed); /* a concurrent collector may have copied it */
	now.state = task_state(heap, now.task);
	now.blocker = heap_field(heap, now.task, "parkBlocker");
	now.chunk = heap_field(heap, heap_field(heap, now.task, "cont"), "tail");
	now.chunk_top = heap_integer(heap, now.chunk, "sp");
	return now;
}

static bool is_same_wait(const struct wait_state *a, const struct wait_state *b)
{
	return a->state == b->state && a->task == b->task && a->blocker == b->blocker &&
	       a->chunk == b->chunk && a->chunk_top == b->chunk_top;
}

/* False if it could not be read. For a task that does not wait, the group is empty. */
static bool examine(struct census *census, oop listed, uint64_t epoch,
		    struct census_group *group_ret)
{
	struct heap *heap = census->heap;
	struct wait_state now = read_wait_state(heap, listed), before;

	for (int i = 0; i < ATTEMPTS && heap->epoch == epoch; i++) {
		bool valid;

		*group_ret = (struct census_group){ 0 };
		if (now.state == TASK_ABSENT || now.state == TASK_MOUNTED)
			return heap_is_valid(heap);
		group_ret->tasks = 1;
		group_ret->stack = walk_task(census->walker, now.task);
		group_ret->stack_bytes = task_stack_bytes(heap, now.task);
		name_wait(heap, now.task, now.state, group_ret);
		valid = heap_is_valid(heap);
		before = now;
		now = read_wait_state(heap, listed);
		if (valid && is_same_wait(&before, &now))
			return true;
	}
	return false;
}

static int compare_waits(const void *left, const void *right)
{
	const struct census_group *a = left, *b = right;

	if (a->kind != b->kind)
		return (int)a->kind - (int)b->kind;
	if (a->stack != b->stack)
		return a->stack->id < b->stack->id ? -1 : 1;
	return g_strcmp0(a->name, b->name);
}

/* Turns one entry for each task into one for each wait, standing for @scale times as many. */
static void merge_groups(GArray *groups, double scale)
{
	struct census_group *merged = (struct census_group *)(void *)groups->data;
	unsigned count = 0;

	g_array_sort(groups, compare_waits);
	array_for_each(struct census_group, group, groups) {
		if (count && compare_waits(&merged[count - 1], group) == 0) {
			merged[count - 1].tasks += group->tasks;
			merged[count - 1].stack_bytes += group->stack_bytes;
		} else {
			merged[count++] = *group;
		}
	}
	g_array_set_size(groups, count);
	array_for_each(struct census_group, group, groups) {
		group->tasks = llround(group->tasks * scale);
		group->stack_bytes = llround(group->stack_bytes * scale);
	}
}

static oop pop_random(GArray *tasks)
{
	unsigned index = g_random_int_range(0, (int)tasks->len);
	oop task = g_array_index(tasks, oop, index);

	g_array_remove_index_fast(tasks, index);
	return task;
}

static bool emit_census(struct census *census, const struct limits *limits, uint64_t time_ns)
{
	struct heap *heap = census->heap;
	g_autoptr(GArray) groups = g_array_new(false, false, sizeof(struct census_group));
	struct event event = { .type = EVENT_CENSUS, .time_ns = time_ns };
	struct census_event *result = &event.census;
	auto_ptr(task_list) list = NULL;
	uint64_t epoch, needed;

	heap_begin(heap);
	epoch = heap->epoch;
	if (!epoch)
		return false;
	list = task_list_create(heap, task_list_has_scopes(heap) ? limits->listed_with_scopes
								 : MAX_LISTED);
	if (list->corrupt || !heap_is_valid(heap))
		return false;

	needed = MIN((list->tasks->len + 1) / 2, MIN_EXAMINED);
	for (unsigned i = 0; i < limits->examined && list->tasks->len; i++) {
		struct census_group group;

		if (examine(census, pop_random(list->tasks), epoch, &group)) {
			result->examined++;
			g_array_append_vals(groups, &group, group.tasks);
		} else if (heap->epoch != epoch) {
			break;
		}
	}
	if (result->examined < needed)
		return false;

	result->pid = target_pid(heap->vm->target);
	result->covers_ns = time_ns - census->previous_ns;
	result->tasks = list->total;
	merge_groups(groups, (double)result->tasks / MAX(result->examined, 1));
	result->count = groups->len;
	result->groups = (struct census_group *)(void *)groups->data;
	sink_emit(census->sink, &event);
	census->previous_ns = time_ns;
	return true;
}

static void note(struct census *census, uint64_t time_ns, const char *text)
{
	struct event event = {
		.type = EVENT_NOTE,
		.time_ns = time_ns,
		.note = { target_pid(census->heap->vm->target), text },
	};

	sink_emit(census->sink, &event);
}

static void note_untracked(struct census *census, uint64_t time_ns)
{
	heap_begin(census->heap);
	if (census->noted_untracked || task_list_is_complete(census->heap) ||
	    !heap_is_valid(census->heap))
		return;
	census->noted_untracked = true;
	note(census, time_ns,
	     "This JVM runs with -Djdk.trackAllThreads=false, so the census has only the virtual "
	     "threads of executors and structured scopes.");
}

static void emit_last_census(struct census *census, uint64_t time_ns)
{
	for (int i = 0; i < ATTEMPTS; i++) {
		/* A shorter count is more likely to finish before the next collection. */
		if (emit_census(census, i ? &while_tracing : &at_the_end, time_ns) ||
		    !target_alive(census->heap->vm->target))
			return;
		g_usleep(RETRY_PAUSE_US);
	}
	note(census, time_ns,
	     "The virtual threads were not counted: each attempt met a collection or a broken list.");
}

void census_poll(struct census *census, uint64_t time_ns, bool last)
{
	if (last) {
		note_untracked(census, time_ns);
		emit_last_census(census, time_ns);
	} else if (time_ns - census->previous_ns >= MIN_INTERVAL_NS &&
		   budget_begin(&census->budget)) {
		note_untracked(census, time_ns);
		emit_census(census, &while_tracing, time_ns);
		budget_end(&census->budget);
	}
}
