/*
 * The wait-for graph, one edge at a time.
 *
 * The recorder names a party by its ids, and asks about an owner just after the answer that named
 * it. Nothing in the JVM leads from an id to an unmounted task, so we remember where each task
 * that we name lives, until the collector next moves things. Only the owner of a monitor (JDK 24
 * and later) is not reached by a reference, and has to be searched for among all tasks.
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
};

void waits_destroy(struct waits *waits)
{
	if (!waits)
		return;
	g_array_unref(waits->known);
	g_free(waits);
}

static GArray *known_tasks(struct vm *vm)
{
	if (!vm->waits) {
		vm->waits = g_new0(struct waits, 1);
		vm->waits->known = g_array_new(false, false, sizeof(oop));
	}
	if (!vm->waits->epoch || vm->waits->epoch != heap_epoch(vm))
		g_array_set_size(vm->waits->known, 0);
	vm->waits->epoch = heap_epoch(vm);
	return vm->waits->known;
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

static oop find_task(struct vm *vm, task_test *test, uint64_t wanted)
{
	oop task = find_among(vm, known_tasks(vm), test, wanted);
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

struct party waits_party(struct vm *vm, oop object)
{
	struct party party = { 0 };
	struct java_thread thread;

	if (read_thread_of(vm, object, &thread))
		party = threads_party(vm, &thread);
	if (task_is_virtual(vm, object)) {
		party.task_id = heap_integer(vm, object, "tid");
		party.task_name = threads_name(vm, object);
		remember(vm, object);
	} else if (object) {
		/* It may have ended, or be a carrier that took the lock for itself. */
		party = (struct party){ .tid = party.tid, .thread_name = threads_name(vm, object) };
	}
	return party;
}

struct lock_wait waits_of_park(struct vm *vm, oop thread)
{
	struct synchronizer lock = synchronizer_blocking(vm, thread);

	return (struct lock_wait){
		.waiting = lock.object != 0,
		.lock = lock.name,
		.address = lock.object,
		.owner = waits_party(vm, lock.owner),
		.free = lock.free,
		.next = waits_party(vm, lock.next),
	};
}

static struct lock_wait monitor_wait(struct vm *vm, const GArray *threads, uint64_t address)
{
	struct lock_wait wait = { .waiting = true };
	struct monitor monitor;

	threads_read_monitor(vm, threads, address, &monitor);
	wait.lock = threads_lock_name(vm, monitor.object);
	wait.address = monitor.object;
	switch (monitor.ownership) {
	case OWNERSHIP_UNKNOWN:
		break;
	case OWNERSHIP_FREE:
		wait.free = true;
		break;
	case OWNERSHIP_THREAD:
		wait.owner = threads_party(vm, &monitor.thread);
		break;
	case OWNERSHIP_TASK:
		wait.owner = waits_party(vm, find_task(vm, has_id, monitor.task_id));
		wait.owner.task_id = monitor.task_id;
		break;
	case OWNERSHIP_ANONYMOUS:
		wait.owner = waits_party(vm, find_task(vm, walk_task_holds, monitor.object));
		break;
	}
	return wait;
}

struct lock_wait waits_of_monitor(struct vm *vm, uint64_t address)
{
	g_autoptr(GArray) threads = threads_read_all(vm);

	return monitor_wait(vm, threads, address);
}

/* Object.wait is no edge: it waits for a notification, not for whoever has the monitor. */
static struct lock_wait thread_wait(struct vm *vm, const GArray *threads,
				    const struct java_thread *thread)
{
	uint64_t initializer = 0;
	const struct java_class *class = threads_awaited_class(vm, thread, &initializer);
	struct lock_wait wait = { .waiting = true };
	struct java_thread owner;

	if (!class && thread->pending_monitor)
		return monitor_wait(vm, threads, thread->pending_monitor);
	if (!class)
		return waits_of_park(vm, thread->task ?: thread->object);
	wait.lock = class->name;
	wait.address = class->address;
	if (threads_read(vm, initializer, &owner))
		wait.owner = threads_party(vm, &owner);
	return wait;
}

static void describe_thread(struct vm *vm, const GArray *threads, const struct java_thread *thread,
			    bool asleep, struct waiter *waiter)
{
	waiter->who = threads_party(vm, thread);
	waiter->stack = walk_thread(vm, thread);
	if (!asleep) {
		waiter->activity = ACTIVITY_RUNNING;
	} else if (!thread->entry && threads_is_carrier(vm, thread)) {
		waiter->activity = ACTIVITY_IDLE;
	} else {
		waiter->activity = thread->entry ? ACTIVITY_PINNED : ACTIVITY_BLOCKED;
		waiter->waiting_for = thread_wait(vm, threads, thread);
	}
}

static void describe_unmounted(struct vm *vm, const GArray *threads, oop task,
			       struct waiter *waiter)
{
	enum task_state state = task_state(vm, task);
	uint64_t monitor = state == TASK_BLOCKED ? task_monitor(vm, task) : 0;

	if (state == TASK_ABSENT)
		return;
	waiter->who = waits_party(vm, task);
	if (state == TASK_MOUNTED) {
		waiter->activity = ACTIVITY_RUNNING;
		return;
	}
	waiter->activity = state == TASK_RUNNABLE ? ACTIVITY_RUNNABLE : ACTIVITY_PARKED;
	waiter->stack = walk_task(vm, task);
	if (state == TASK_PARKED)
		waiter->waiting_for = waits_of_park(vm, task);
	else if (monitor)
		waiter->waiting_for = monitor_wait(vm, threads, monitor);
}

static bool is_party(struct vm *vm, const struct java_thread *thread, const struct party *who)
{
	if (who->task_id)
		return thread->task_id == who->task_id;
	return who->tid && target_outer_tid(vm->context.target, thread->inner_tid) == who->tid;
}

static void describe(struct vm *vm, const struct sample *asleep, struct waiter *waiter)
{
	g_autoptr(GArray) threads = threads_read_all(vm);

	array_for_each(struct java_thread, thread, threads) {
		if (is_party(vm, thread, &waiter->who)) {
			describe_thread(vm, threads, thread, asleep, waiter);
			return;
		}
	}
	if (waiter->who.task_id)
		describe_unmounted(vm, threads, find_task(vm, has_id, waiter->who.task_id), waiter);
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
