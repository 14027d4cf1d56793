/*
 * Counts the virtual threads that have no carrier, by what they wait for and by stack.
 *
 * Listing them takes long enough for each to have moved on, so a task is read afresh when its
 * turn comes, and again if it woke meanwhile. They are examined in random order: those done by
 * the time that the limit is reached, or a collection voids the list, are a fair sample.
 */
#include <math.h>

#include "runtimes/hotspot/budget.h"
#include "runtimes/hotspot/roster.h"
#include "runtimes/hotspot/synchronizers.h"
#include "runtimes/hotspot/task_state.h"
#include "runtimes/hotspot/tasks.h"
#include "runtimes/hotspot/walk.h"

#define SHORTEST_INTERVAL_NS (20 * MILLISECOND)
#define ATTEMPTS 3
#define RETRY_PAUSE_US 50000
#define MOST_LISTED 4096
#define FEWEST_EXAMINED 100
#define TELLING_FRAMES 12 /* how deep the class library goes between a call and its park */

struct limits {
	unsigned listed_with_scopes, examined;
};

/* While it traces, the recorder must soon be back at its ring buffer. */
static const struct limits while_tracing = { MOST_LISTED, 1000 }, at_the_end = { 1 << 17, 4000 };

struct census {
	struct budget budget;
	uint64_t previous_ns;
	bool noted_untracked;
};

void census_destroy(struct census *census)
{
	g_free(census);
}

/* Waits that have no blocker, or one that hides what they are. */
static const struct {
	const char *frame; /* the start of a function's name */
	enum wait_kind kind;
	const char *name;
} telling_frames[] = {
	{ "java.lang.VirtualThread.sleepNanos", WAIT_SLEEP, "Thread.sleep" },
	{ "java.lang.VirtualThread.joinNanos", WAIT_JOIN, "Thread.join" },
	{ "jdk.internal.misc.ThreadFlock.awaitAll", WAIT_JOIN, "StructuredTaskScope.join" },
	{ "java.util.concurrent.ThreadPerTaskExecutor.awaitTermination", WAIT_JOIN,
	  "ExecutorService.awaitTermination" },
	{ "sun.nio.ch.Poller.", WAIT_IO, "socket" },
};

static bool name_by_frames(struct vm *vm, struct census_group *group)
{
	const struct stack *stack = group->stack;

	for (unsigned i = 0; i < MIN(stack->frame_count, TELLING_FRAMES); i++) {
		const char *function = stack->frames[i]->function;

		if (!function || stack->frames[i]->origin != ORIGIN_RUNTIME)
			break;
		for (size_t j = 0; j < G_N_ELEMENTS(telling_frames); j++) {
			if (g_str_has_prefix(function, telling_frames[j].frame)) {
				group->kind = telling_frames[j].kind;
				group->name =
					catalog_string(vm->context.catalog, telling_frames[j].name);
				return true;
			}
		}
	}
	return false;
}

static void name_wait(struct vm *vm, oop task, enum task_state state, struct census_group *group)
{
	if (state == TASK_RUNNABLE) {
		group->kind = WAIT_QUEUE;
		group->name = catalog_string(vm->context.catalog, "scheduler");
	} else if (state != TASK_PARKED) {
		uint64_t monitor = task_monitor(vm, task);

		group->kind = state == TASK_BLOCKED ? WAIT_MUTEX : WAIT_CONDITION;
		if (monitor)
			group->name = threads_lock_name(
				vm, heap_handle(vm, monitor + vm->at.monitor.object));
	} else if (!name_by_frames(vm, group)) {
		struct synchronizer blocker = synchronizer_blocking(vm, task);

		group->kind = blocker.kind;
		group->name = blocker.name;
	}
}

/* If none of this changes while a task is read, it stayed in one wait. */
struct resting_place {
	enum task_state state;
	oop task, blocker, chunk;
	int64_t chunk_top;
};

static struct resting_place find_afresh(struct vm *vm, oop listed)
{
	struct resting_place place;

	heap_begin(vm);
	place.task = heap_follow(vm, listed); /* a concurrent collector may have copied it */
	place.state = task_state(vm, place.task);
	place.blocker = heap_field(vm, place.task, "parkBlocker");
	place.chunk = heap_field(vm, heap_field(vm, place.task, "cont"), "tail");
	place.chunk_top = heap_integer(vm, place.chunk, "sp");
	return place;
}

static bool is_same_place(const struct resting_place *a, const struct resting_place *b)
{
	return a->state == b->state && a->task == b->task && a->blocker == b->blocker &&
	       a->chunk == b->chunk && a->chunk_top == b->chunk_top;
}

/* False if it could not be read. A task that does not wait makes a group of no tasks. */
static bool examine(struct vm *vm, oop listed, uint64_t epoch, struct census_group *group_ret)
{
	struct resting_place place = find_afresh(vm, listed), before;

	for (int i = 0; i < ATTEMPTS && heap_epoch(vm) == epoch; i++) {
		bool sound;

		*group_ret = (struct census_group){ 0 };
		if (place.state == TASK_ABSENT || place.state == TASK_MOUNTED)
			return heap_is_sound(vm);
		group_ret->tasks = 1;
		group_ret->stack = walk_task(vm, place.task);
		group_ret->stack_bytes = task_stack_bytes(vm, place.task);
		name_wait(vm, place.task, place.state, group_ret);
		sound = heap_is_sound(vm);
		before = place;
		place = find_afresh(vm, listed);
		if (sound && is_same_place(&before, &place))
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

static oop draw(GArray *tasks)
{
	unsigned index = g_random_int_range(0, (int)tasks->len);
	oop task = g_array_index(tasks, oop, index);

	g_array_remove_index_fast(tasks, index);
	return task;
}

static bool take_census(struct vm *vm, const struct limits *limits, uint64_t time_ns)
{
	g_autoptr(GArray) groups = g_array_new(false, false, sizeof(struct census_group));
	struct event event = { .type = EVENT_CENSUS, .time_ns = time_ns };
	struct census_event *census = &event.census;
	auto_ptr(roster) roster = NULL;
	uint64_t epoch, fewest;

	heap_begin(vm);
	epoch = heap_epoch(vm);
	if (!epoch)
		return false;
	roster =
		roster_create(vm, roster_has_scopes(vm) ? limits->listed_with_scopes : MOST_LISTED);
	if (roster->tangled || !heap_is_sound(vm))
		return false;

	fewest = MIN((roster->tasks->len + 1) / 2, FEWEST_EXAMINED);
	for (unsigned i = 0; i < limits->examined && roster->tasks->len; i++) {
		struct census_group group;

		if (examine(vm, draw(roster->tasks), epoch, &group)) {
			census->examined++;
			g_array_append_vals(groups, &group, group.tasks);
		} else if (heap_epoch(vm) != epoch) {
			break;
		}
	}
	if (census->examined < fewest)
		return false;

	census->pid = target_pid(vm->context.target);
	census->covers_ns = time_ns - vm->census->previous_ns;
	census->tasks = roster->total;
	merge_groups(groups, (double)census->tasks / MAX(census->examined, 1));
	census->count = groups->len;
	census->groups = (struct census_group *)(void *)groups->data;
	sink_emit(vm->context.sink, &event);
	vm->census->previous_ns = time_ns;
	return true;
}

static void note(struct vm *vm, uint64_t time_ns, const char *text)
{
	struct event event = {
		.type = EVENT_NOTE,
		.time_ns = time_ns,
		.note = { target_pid(vm->context.target), text },
	};

	sink_emit(vm->context.sink, &event);
}

static void note_untracked(struct vm *vm, uint64_t time_ns)
{
	heap_begin(vm);
	if (vm->census->noted_untracked || roster_is_complete(vm) || !heap_is_sound(vm))
		return;
	vm->census->noted_untracked = true;
	note(vm, time_ns,
	     "This JVM runs with -Djdk.trackAllThreads=false, so the census has only the virtual "
	     "threads of executors and structured scopes.");
}

static void take_last_census(struct vm *vm, uint64_t time_ns)
{
	for (int i = 0; i < ATTEMPTS; i++) {
		/* A short list is less likely to be overtaken by the next collection. */
		if (take_census(vm, i ? &while_tracing : &at_the_end, time_ns) ||
		    !target_alive(vm->context.target))
			return;
		g_usleep(RETRY_PAUSE_US);
	}
	note(vm, time_ns,
	     "The virtual threads were not counted: each attempt met a collection or a broken list.");
}

void census_poll(struct runtime *runtime, uint64_t time_ns, bool last)
{
	struct vm *vm = vm_of(runtime);
	struct census *census = vm->census;

	if (!vm->context.options->tasks && !(vm->context.options->snapshot && last))
		return;
	if (!census) {
		census = vm->census = g_new0(struct census, 1);
		census->previous_ns = time_ns;
	}
	if (last) {
		note_untracked(vm, time_ns);
		take_last_census(vm, time_ns);
	} else if (time_ns - census->previous_ns >= SHORTEST_INTERVAL_NS &&
		   budget_begin(&census->budget)) {
		note_untracked(vm, time_ns);
		take_census(vm, &while_tracing, time_ns);
		budget_end(&census->budget);
	}
}
