#include "runtimes/hotspot/tasks/wait_names.h"

#include "runtimes/hotspot/tasks/pools.h"
#include "runtimes/hotspot/tasks/synchronizers.h"

#define WAIT_FRAME_DEPTH 12 /* how deep the class library goes between a call and its park */

/* Waits that have no blocker, or one that hides what they are. */
static const struct {
	const char *frame; /* the start of a function's name */
	enum wait_kind kind;
	const char *name;
} wait_frames[] = {
	{ "java.lang.VirtualThread.sleepNanos", WAIT_SLEEP, "Thread.sleep" },
	{ "java.lang.Thread.sleep", WAIT_SLEEP, "Thread.sleep" },
	{ "java.lang.VirtualThread.joinNanos", WAIT_JOIN, "Thread.join" },
	{ "java.lang.Thread.join", WAIT_JOIN, "Thread.join" },
	{ "jdk.internal.misc.ThreadFlock.awaitAll", WAIT_JOIN, "StructuredTaskScope.join" },
	{ "java.util.concurrent.ThreadPerTaskExecutor.awaitTermination", WAIT_JOIN,
	  "ExecutorService.awaitTermination" },
	{ "sun.nio.ch.Poller.", WAIT_IO, "socket" },
};

static bool name_by_frames(struct examined_task *task)
{
	const struct stack *stack = task->stack;

	for (unsigned i = 0; i < MIN(stack->frame_count, WAIT_FRAME_DEPTH); i++) {
		const char *function = stack->frames[i]->function;

		if (!function || stack->frames[i]->origin != ORIGIN_RUNTIME)
			break;
		for (size_t j = 0; j < G_N_ELEMENTS(wait_frames); j++) {
			if (g_str_has_prefix(function, wait_frames[j].frame)) {
				task->kind = wait_frames[j].kind;
				task->name = wait_frames[j].name;
				return true;
			}
		}
	}
	return false;
}

/* From JDK 22 on, virtual threads of the JDK's own wait for the sockets of all others. */
static bool is_poller(const struct stack *stack)
{
	for (unsigned i = 0; i < MIN(stack->frame_count, WAIT_FRAME_DEPTH); i++) {
		if (!g_strcmp0(stack->frames[i]->function, "sun.nio.ch.Poller.subPollerLoop"))
			return true;
	}
	return false;
}

oop resource_object(struct heap *heap, uint64_t resource)
{
	if (!resource || resource_type(resource) == AWAITS_CLASS)
		return 0;
	if (resource_type(resource) == AWAITS_BLOCKER)
		return heap_follow(heap, resource);
	return heap_handle(heap, resource_address(resource) + heap->vm->at.monitor.object);
}

static void name_resource(struct heap *heap, oop thread, struct examined_task *task)
{
	enum awaited_type type = resource_type(task->resource);
	oop object = resource_object(heap, task->resource);

	if (type == AWAITS_BLOCKER) {
		struct synchronizer blocker = synchronizer_read(heap, object, thread);

		task->kind = blocker.kind;
		task->name = blocker.name;
	} else if (type == AWAITS_CLASS) {
		task->kind = WAIT_MUTEX;
		task->name = threads_class_lock_name(
			heap->vm, classes_at(heap->classes, resource_address(task->resource)),
			NULL);
	} else {
		task->kind = type == AWAITS_MONITOR ? WAIT_MUTEX : WAIT_CONDITION;
		task->name = threads_lock_name(heap, object);
	}
}

void name_wait(struct heap *heap, oop thread, struct examined_task *task)
{
	const struct pool *pool;

	task->internal = is_poller(task->stack);
	if (task->activity == ACTIVITY_RUNNABLE) {
		task->kind = WAIT_QUEUE;
		task->name = "scheduler";
	} else if (task->activity != ACTIVITY_RUNNING &&
		   (resource_type(task->resource) == AWAITS_MONITOR || !name_by_frames(task))) {
		name_resource(heap, thread, task);
		/* To wait for the pool's own lock is not to wait for a connection. */
		pool = task->resource && task->kind != WAIT_MUTEX ? pool_awaited(task->stack)
								  : NULL;
		task->pool = pool ? pool->name : NULL;
	}
}
