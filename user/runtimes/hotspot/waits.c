/*
 * The wait-for graph, one edge at a time.
 *
 * The recorder names a party by its ids, and asks about an owner just after the answer that named
 * it. Nothing in the JVM leads from an id to an unmounted task, so we remember where each task
 * that we name lives, until the collector next moves things. Only the owner of a monitor (JDK 24
 * and later) is not reached by a reference, and has to be searched for among all tasks.
 *
 * Hundreds of carriers can wait at once in a JVM with thousands of threads, so the list of threads
 * is kept too. It only suggests where to look: what it gives is read again and checked.
 */
#include "runtimes/hotspot/waits.h"

#include "runtimes/hotspot/budget.h"
#include "runtimes/hotspot/roster.h"
#include "runtimes/hotspot/synchronizers.h"
#include "runtimes/hotspot/task_state.h"
#include "runtimes/hotspot/tasks.h"
#include "runtimes/hotspot/walk.h"

#define MAX_KNOWN 1024
#define MAX_SEARCHED (1 << 18)
#define ATTEMPTS 3

struct waits {
	GArray *known; /* of oop: the tasks named during `epoch` */
	uint64_t epoch;
	struct budget searches;
	GArray *threads; /* of struct java_thread, as last listed; the latest owner comes first */
	GHashTable *by_tid; /* the address of a JavaThread */
};

void waits_destroy(struct waits *waits)
{
	if (!waits)
		return;
	g_array_unref(waits->known);
	g_array_unref(waits->threads);
	g_hash_table_unref(waits->by_tid);
	g_free(waits);
}

static struct waits *waits_in(struct vm *vm)
{
	if (!vm->waits) {
		vm->waits = g_new0(struct waits, 1);
		vm->waits->known = g_array_new(false, false, sizeof(oop));
		vm->waits->threads = g_array_new(false, false, sizeof(struct java_thread));
		vm->waits->by_tid = g_hash_table_new(NULL, NULL);
	}
	return vm->waits;
}

static void relist_threads(struct vm *vm)
{
	g_array_unref(waits_in(vm)->threads);
	vm->waits->threads = threads_read_all(vm);
}

static GArray *known_tasks(struct vm *vm)
{
	struct waits *waits = waits_in(vm);

	if (!waits->epoch || waits->epoch != heap_epoch(vm))
		g_array_set_size(waits->known, 0);
	waits->epoch = heap_epoch(vm);
	return waits->known;
}

static void remember(struct vm *vm, oop task)
{
	GArray *known = known_tasks(vm);

	array_for_each(oop, other, known)
		if (*other == task)
			return;
	if (known->len == MAX_KNOWN)
		g_array_remove_index(known, 0);
	g_array_append_val(known, task);
}

typedef bool task_test(struct vm *vm, oop task, uint64_t wanted);
typedef oop task_finder(struct vm *vm, task_test *test, uint64_t wanted);

static bool has_id(struct vm *vm, oop task, uint64_t id)
{
	return (uint64_t)heap_integer(vm, task, "tid") == id;
}

static oop find_among(struct vm *vm, const GArray *tasks, task_test *test, uint64_t wanted)
{
	array_for_each(oop, task, tasks)
		if (test(vm, *task, wanted))
			return *task;
	return 0;
}

static oop recall_task(struct vm *vm, task_test *test, uint64_t wanted)
{
	return find_among(vm, known_tasks(vm), test, wanted);
}

static oop find_task(struct vm *vm, task_test *test, uint64_t wanted)
{
	oop task = recall_task(vm, test, wanted);
	auto_ptr(roster) roster = NULL;

	if (task || !budget_begin(&vm->waits->searches))
		return task;
	roster = roster_create(vm, MAX_SEARCHED);
	task = find_among(vm, roster->tasks, test, wanted);
	budget_end(&vm->waits->searches);
	return task;
}

/* The platform thread that @object is, or that it is mounted on. */
static bool read_thread_of(struct vm *vm, oop object, struct java_thread *thread_ret)
{
	oop platform =
		task_is_virtual(vm, object) ? heap_field(vm, object, "carrierThread") : object;
	uint64_t address = heap_integer(vm, platform, "eetop");

	return address && threads_read(vm, address, thread_ret) && thread_ret->object == platform;
}

struct task_ref waits_task_ref(struct vm *vm, oop object)
{
	struct task_ref task_ref = { 0 };
	struct java_thread thread;

	if (read_thread_of(vm, object, &thread))
		task_ref = threads_task_ref(vm, &thread);
	if (task_is_virtual(vm, object)) {
		task_ref.task_id = heap_integer(vm, object, "tid");
		task_ref.task_name = threads_name(vm, object);
		remember(vm, object);
	} else if (object) {
		/* It may have ended, or be a carrier that took the lock for itself. */
		task_ref = (struct task_ref){ .tid = task_ref.tid,
					      .thread_name = threads_name(vm, object) };
	}
	return task_ref;
}

struct lock_wait waits_of_park(struct vm *vm, oop thread)
{
	struct synchronizer lock = synchronizer_blocking(vm, thread);

	return (struct lock_wait){
		.waiting = lock.object != 0,
		.lock = lock.name,
		.address = lock.object,
		.owner = waits_task_ref(vm, lock.owner),
		.free = lock.free,
		.next = waits_task_ref(vm, lock.next),
	};
}

/* Looks for the owner among the threads listed earlier. True if that is one, and still is. */
static bool read_with_listed_owner(struct vm *vm, uint64_t address, struct monitor *monitor_ret)
{
	GArray *threads = waits_in(vm)->threads;
	g_autoptr(GArray) suspect = g_array_new(false, false, sizeof(struct java_thread));
	struct java_thread thread;

	threads_read_monitor(vm, threads, address, monitor_ret);
	if (monitor_ret->ownership != OWNERSHIP_THREAD ||
	    !threads_read(vm, monitor_ret->thread.address, &thread))
		return false;
	array_for_each(struct java_thread, listed, threads) {
		if (listed->address == thread.address) {
			*listed = g_array_index(threads, struct java_thread, 0);
			g_array_index(threads, struct java_thread, 0) = thread;
			break;
		}
	}
	g_array_append_val(suspect, thread);
	threads_read_monitor(vm, suspect, address, monitor_ret);
	return monitor_ret->ownership == OWNERSHIP_THREAD;
}

static oop find_owning_task(struct vm *vm, const struct monitor *monitor, task_finder *find)
{
	if (monitor->ownership == OWNERSHIP_TASK)
		return find(vm, has_id, monitor->task_id);
	if (monitor->ownership == OWNERSHIP_ANONYMOUS)
		return find(vm, walk_task_holds, monitor->object);
	return 0;
}

struct lock_wait waits_of_monitor(struct vm *vm, uint64_t address)
{
	struct lock_wait wait = { .waiting = true };
	struct monitor monitor;
	oop task = 0;

	if (!read_with_listed_owner(vm, address, &monitor) && monitor.ownership != OWNERSHIP_FREE &&
	    !(task = find_owning_task(vm, &monitor, recall_task))) {
		relist_threads(vm);
		threads_read_monitor(vm, vm->waits->threads, address, &monitor);
		task = find_owning_task(vm, &monitor, find_task);
	}
	wait.lock = threads_lock_name(vm, monitor.object);
	wait.address = monitor.object;
	wait.free = monitor.ownership == OWNERSHIP_FREE;
	wait.owner = monitor.ownership == OWNERSHIP_THREAD ? threads_task_ref(vm, &monitor.thread)
							   : waits_task_ref(vm, task);
	if (monitor.ownership == OWNERSHIP_TASK)
		wait.owner.task_id = monitor.task_id;
	return wait;
}

/* Object.wait is no edge: it waits for a notification, not for whoever has the monitor. */
static struct lock_wait thread_wait(struct vm *vm, const struct java_thread *thread)
{
	uint64_t initializer = 0;
	const struct java_class *class = threads_awaited_class(vm, thread, &initializer);
	struct lock_wait wait = { .waiting = true };
	struct java_thread owner;

	if (!class && thread->pending_monitor)
		return waits_of_monitor(vm, thread->pending_monitor);
	if (!class)
		return waits_of_park(vm, thread->task ?: thread->object);
	wait.lock = threads_name_lock(vm, class, NULL);
	wait.address = class->address;
	if (threads_read(vm, initializer, &owner))
		wait.owner = threads_task_ref(vm, &owner);
	return wait;
}

static void describe_thread(struct vm *vm, const struct java_thread *thread, bool asleep,
			    struct waiter *waiter)
{
	waiter->who = threads_task_ref(vm, thread);
	waiter->stack = walk_thread(vm, thread);
	if (!asleep) {
		waiter->activity = ACTIVITY_RUNNING;
	} else if (!thread->entry && threads_is_carrier(vm, thread)) {
		waiter->activity = ACTIVITY_IDLE;
	} else {
		waiter->activity = thread->entry ? ACTIVITY_PINNED : ACTIVITY_BLOCKED;
		waiter->waiting_for = thread_wait(vm, thread);
	}
}

static void describe_unmounted(struct vm *vm, oop task, struct waiter *waiter)
{
	enum task_state state = task_state(vm, task);
	uint64_t monitor = state == TASK_BLOCKED ? task_monitor(vm, task) : 0;

	if (state == TASK_ABSENT)
		return;
	waiter->who = waits_task_ref(vm, task);
	if (state == TASK_MOUNTED) {
		waiter->activity = ACTIVITY_RUNNING;
		return;
	}
	waiter->activity = state == TASK_RUNNABLE ? ACTIVITY_RUNNABLE : ACTIVITY_PARKED;
	waiter->stack = walk_task(vm, task);
	if (state == TASK_PARKED)
		waiter->waiting_for = waits_of_park(vm, task);
	else if (monitor)
		waiter->waiting_for = waits_of_monitor(vm, monitor);
}

static int tid_of(struct vm *vm, const struct java_thread *thread)
{
	return target_outer_tid(vm->context.target, thread->inner_tid);
}

static bool read_listed_thread(struct vm *vm, int tid, struct java_thread *thread_ret)
{
	void *address = g_hash_table_lookup(waits_in(vm)->by_tid, GINT_TO_POINTER(tid));

	return address && threads_read(vm, GPOINTER_TO_SIZE(address), thread_ret) &&
	       tid_of(vm, thread_ret) == tid;
}

static bool read_thread(struct vm *vm, int tid, struct java_thread *thread_ret)
{
	if (read_listed_thread(vm, tid, thread_ret))
		return true;
	relist_threads(vm);
	g_hash_table_remove_all(vm->waits->by_tid);
	array_for_each(struct java_thread, thread, vm->waits->threads)
		g_hash_table_insert(vm->waits->by_tid, GINT_TO_POINTER(tid_of(vm, thread)),
				    GSIZE_TO_POINTER(thread->address));
	return read_listed_thread(vm, tid, thread_ret);
}

static void describe(struct vm *vm, const struct sample *asleep, struct waiter *waiter)
{
	const struct task_ref who = waiter->who;
	struct java_thread thread;

	if (who.tid && read_thread(vm, who.tid, &thread) &&
	    (!who.task_id || who.task_id == thread.task_id))
		describe_thread(vm, &thread, asleep, waiter);
	else if (who.task_id)
		describe_unmounted(vm, find_task(vm, has_id, who.task_id), waiter);
}

void waits_describe(struct runtime *runtime, const struct sample *asleep, struct waiter *waiter)
{
	struct vm *vm = vm_of(runtime);

	for (int i = 0; i < ATTEMPTS; i++) {
		struct waiter described = *waiter;

		heap_begin(vm);
		describe(vm, asleep, &described);
		if (heap_is_sound(vm)) {
			*waiter = described;
			return;
		}
	}
}
