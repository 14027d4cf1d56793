/*
 * The wait-for graph, one edge at a time.
 *
 * The recorder asks about an owner by its id, just after the answer that named it. Nothing in the
 * JVM leads from an id to an unmounted task, so we keep the address of each task that we name,
 * until the next collection. Only the owner of a monitor (JDK 24 and later) is not reached by a
 * reference, and has to be searched for among all tasks.
 *
 * Hundreds of carriers can wait at once in a JVM with thousands of threads, so the list of threads
 * is kept too. It is only a hint: a thread found in it is read again and checked.
 */
#include "runtimes/hotspot/tasks/waits.h"

#include "runtimes/hotspot/tasks/budget.h"
#include "runtimes/hotspot/tasks/synchronizers.h"
#include "runtimes/hotspot/tasks/task_list.h"
#include "runtimes/hotspot/tasks/task_state.h"

#define MAX_KNOWN 1024
#define MAX_SEARCHED (1 << 18)
#define ATTEMPTS 3

struct waits {
	struct heap *heap;
	struct walker *walker;
	GArray *known; /* of oop: the tasks named during `epoch` */
	uint64_t epoch;
	struct budget searches;
	GArray *threads; /* of struct java_thread, as last listed; the latest owner comes first */
	GHashTable *by_tid; /* the address of a JavaThread */
};

struct waits *waits_create(struct heap *heap, struct walker *walker)
{
	struct waits *waits = g_new0(struct waits, 1);

	waits->heap = heap;
	waits->walker = walker;
	waits->known = g_array_new(false, false, sizeof(oop));
	waits->threads = g_array_new(false, false, sizeof(struct java_thread));
	waits->by_tid = g_hash_table_new(NULL, NULL);
	return waits;
}

void waits_destroy(struct waits *waits)
{
	if (!waits)
		return;
	g_array_unref(waits->known);
	g_array_unref(waits->threads);
	g_hash_table_unref(waits->by_tid);
	g_free(waits);
}

static void relist_threads(struct waits *waits)
{
	g_array_unref(waits->threads);
	waits->threads = threads_read_all(waits->heap);
}

static GArray *known_tasks(struct waits *waits)
{
	if (!waits->epoch || waits->epoch != waits->heap->epoch)
		g_array_set_size(waits->known, 0);
	waits->epoch = waits->heap->epoch;
	return waits->known;
}

static void remember(struct waits *waits, oop task)
{
	GArray *known = known_tasks(waits);

	array_for_each(oop, other, known)
		if (*other == task)
			return;
	if (known->len == MAX_KNOWN)
		g_array_remove_index(known, 0);
	g_array_append_val(known, task);
}

typedef bool task_test(struct heap *heap, oop task, uint64_t wanted);
typedef oop task_finder(struct waits *waits, task_test *test, uint64_t wanted);

static bool has_id(struct heap *heap, oop task, uint64_t id)
{
	return (uint64_t)heap_integer(heap, task, "tid") == id;
}

static oop find_among(struct heap *heap, const GArray *tasks, task_test *test, uint64_t wanted)
{
	array_for_each(oop, task, tasks)
		if (test(heap, *task, wanted))
			return *task;
	return 0;
}

static oop find_known_task(struct waits *waits, task_test *test, uint64_t wanted)
{
	return find_among(waits->heap, known_tasks(waits), test, wanted);
}

static oop find_task(struct waits *waits, task_test *test, uint64_t wanted)
{
	oop task = find_known_task(waits, test, wanted);
	auto_ptr(task_list) list = NULL;

	if (task || !budget_begin(&waits->searches))
		return task;
	list = task_list_create(waits->heap, MAX_SEARCHED);
	task = find_among(waits->heap, list->tasks, test, wanted);
	budget_end(&waits->searches);
	return task;
}

/* The platform thread that @object is, or that it is mounted on. */
static bool read_thread_of(struct heap *heap, oop object, struct java_thread *thread_ret)
{
	oop platform =
		task_is_virtual(heap, object) ? heap_field(heap, object, "carrierThread") : object;
	uint64_t address = heap_integer(heap, platform, "eetop");

	return address && threads_read(heap, address, thread_ret) && thread_ret->object == platform;
}

struct task_ref waits_task_ref(struct waits *waits, oop object)
{
	struct heap *heap = waits->heap;
	struct task_ref who = { 0 };
	struct java_thread thread;

	if (read_thread_of(heap, object, &thread))
		who = threads_task_ref(heap, &thread);
	if (task_is_virtual(heap, object)) {
		who.task_id = heap_integer(heap, object, "tid");
		who.task_name = threads_name(heap, object);
		remember(waits, object);
	} else if (object) {
		/* It may have ended, or be a carrier that took the lock for itself. */
		who = (struct task_ref){ .tid = who.tid,
					 .thread_name = threads_name(heap, object) };
	}
	return who;
}

struct lock_wait waits_of_park(struct waits *waits, oop thread)
{
	struct synchronizer lock = synchronizer_blocking(waits->heap, thread);

	return (struct lock_wait){
		.waiting = lock.object != 0,
		.lock = lock.name,
		.address = lock.object,
		.owner = waits_task_ref(waits, lock.owner),
		.free = lock.free,
		.next = waits_task_ref(waits, lock.next),
	};
}

/* Looks for the owner among the threads listed earlier. True if that is one, and still is. */
static bool read_with_listed_owner(struct waits *waits, uint64_t address,
				   struct monitor *monitor_ret)
{
	GArray *threads = waits->threads;
	g_autoptr(GArray) candidate = g_array_new(false, false, sizeof(struct java_thread));
	struct java_thread thread;

	threads_read_monitor(waits->heap, threads, address, monitor_ret);
	if (monitor_ret->ownership != OWNERSHIP_THREAD ||
	    !threads_read(waits->heap, monitor_ret->thread.address, &thread))
		return false;
	array_for_each(struct java_thread, listed, threads) {
		if (listed->address == thread.address) {
			*listed = g_array_index(threads, struct java_thread, 0);
			g_array_index(threads, struct java_thread, 0) = thread;
			break;
		}
	}
	g_array_append_val(candidate, thread);
	threads_read_monitor(waits->heap, candidate, address, monitor_ret);
	return monitor_ret->ownership == OWNERSHIP_THREAD;
}

static oop find_owning_task(struct waits *waits, const struct monitor *monitor, task_finder *find)
{
	if (monitor->ownership == OWNERSHIP_TASK)
		return find(waits, has_id, monitor->task_id);
	if (monitor->ownership == OWNERSHIP_ANONYMOUS)
		return find(waits, walk_task_holds, monitor->object);
	return 0;
}

struct lock_wait waits_of_monitor(struct waits *waits, uint64_t address)
{
	struct lock_wait wait = { .waiting = true };
	struct monitor monitor;
	oop task = 0;

	if (!read_with_listed_owner(waits, address, &monitor) &&
	    monitor.ownership != OWNERSHIP_FREE &&
	    !(task = find_owning_task(waits, &monitor, find_known_task))) {
		relist_threads(waits);
		threads_read_monitor(waits->heap, waits->threads, address, &monitor);
		task = find_owning_task(waits, &monitor, find_task);
	}
	wait.lock = threads_lock_name(waits->heap, monitor.object);
	wait.address = monitor.object;
	wait.free = monitor.ownership == OWNERSHIP_FREE;
	wait.owner = monitor.ownership == OWNERSHIP_THREAD
			     ? threads_task_ref(waits->heap, &monitor.thread)
			     : waits_task_ref(waits, task);
	if (monitor.ownership == OWNERSHIP_TASK)
		wait.owner.task_id = monitor.task_id;
	return wait;
}

/* Object.wait is no edge: it waits for a notification, not for whoever has the monitor. */
static struct lock_wait thread_wait(struct waits *waits, const struct java_thread *thread)
{
	uint64_t initializer = 0;
	const struct java_class *class = threads_awaited_class(waits->heap, thread, &initializer);
	struct lock_wait wait = { .waiting = true };
	struct java_thread owner;

	if (!class && thread->pending_monitor)
		return waits_of_monitor(waits, thread->pending_monitor);
	if (!class)
		return waits_of_park(waits, thread->task ?: thread->object);
	wait.lock = threads_class_lock_name(waits->heap->vm, class, NULL);
	wait.address = class->address;
	if (threads_read(waits->heap, initializer, &owner))
		wait.owner = threads_task_ref(waits->heap, &owner);
	return wait;
}

static void describe_thread(struct waits *waits, const struct java_thread *thread, bool asleep,
			    struct waiter *waiter)
{
	waiter->who = threads_task_ref(waits->heap, thread);
	waiter->stack = walk_thread(waits->walker, thread);
	if (!asleep) {
		waiter->activity = ACTIVITY_RUNNING;
	} else if (!thread->entry && threads_is_carrier(waits->heap, thread)) {
		waiter->activity = ACTIVITY_IDLE;
	} else {
		waiter->activity = thread->entry ? ACTIVITY_PINNED : ACTIVITY_BLOCKED;
		waiter->waiting_for = thread_wait(waits, thread);
	}
}

static void describe_unmounted(struct waits *waits, oop task, struct waiter *waiter)
{
	enum task_state state = task_state(waits->heap, task);
	uint64_t monitor = state == TASK_BLOCKED ? task_monitor(waits->heap, task) : 0;

	if (state == TASK_ABSENT)
		return;
	waiter->who = waits_task_ref(waits, task);
	if (state == TASK_MOUNTED) {
		waiter->activity = ACTIVITY_RUNNING;
		return;
	}
	waiter->activity = state == TASK_RUNNABLE ? ACTIVITY_RUNNABLE : ACTIVITY_PARKED;
	waiter->stack = walk_task(waits->walker, task);
	if (state == TASK_PARKED)
		waiter->waiting_for = waits_of_park(waits, task);
	else if (monitor)
		waiter->waiting_for = waits_of_monitor(waits, monitor);
}

static int tid_of(const struct vm *vm, const struct java_thread *thread)
{
	return target_outer_tid(vm->target, thread->inner_tid);
}

static bool read_listed_thread(struct waits *waits, int tid, struct java_thread *thread_ret)
{
	void *address = g_hash_table_lookup(waits->by_tid, GINT_TO_POINTER(tid));

	return address && threads_read(waits->heap, GPOINTER_TO_SIZE(address), thread_ret) &&
	       tid_of(waits->heap->vm, thread_ret) == tid;
}

static bool read_thread(struct waits *waits, int tid, struct java_thread *thread_ret)
{
	if (read_listed_thread(waits, tid, thread_ret))
		return true;
	relist_threads(waits);
	g_hash_table_remove_all(waits->by_tid);
	array_for_each(struct java_thread, thread, waits->threads)
		g_hash_table_insert(waits->by_tid, GINT_TO_POINTER(tid_of(waits->heap->vm, thread)),
				    GSIZE_TO_POINTER(thread->address));
	return read_listed_thread(waits, tid, thread_ret);
}

static void describe(struct waits *waits, const struct sample *asleep, struct waiter *waiter)
{
	const struct task_ref who = waiter->who;
	struct java_thread thread;

	if (who.tid && read_thread(waits, who.tid, &thread) &&
	    (!who.task_id || who.task_id == thread.task_id))
		describe_thread(waits, &thread, asleep, waiter);
	else if (who.task_id)
		describe_unmounted(waits, find_task(waits, has_id, who.task_id), waiter);
}

void waits_describe(struct waits *waits, const struct sample *asleep, struct waiter *waiter)
{
	for (int i = 0; i < ATTEMPTS; i++) {
		struct waiter described = *waiter;

		heap_begin(waits->heap);
		describe(waits, asleep, &described);
		if (heap_is_valid(waits->heap)) {
			*waiter = described;
			return;
		}
	}
}
