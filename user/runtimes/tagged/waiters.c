/*
 * Who waits for whom in a tagged process.
 *
 * There is no list of tasks. One that has no carrier is found through the resource that names it
 * as its owner or next in line, and its address is remembered for when the recorder asks about it.
 */
#include <string.h>
#include <sys/syscall.h>

#include "runtimes/tagged/adapter.h"

#define MAX_SEEN_TASKS 4096

static const char *const resource_types[] = {
	[PINSNOOP_QUEUE] = "a queue",	      [PINSNOOP_SEMAPHORE] = "a semaphore",
	[PINSNOOP_MUTEX] = "a task mutex",    [PINSNOOP_JOIN] = "the end of a task",
	[PINSNOOP_CONDITION] = "a condition",
};

static void remember(struct tagged *tagged, const struct tagged_task_ref *who)
{
	struct tagged_task_ref *copy = g_memdup2(who, sizeof(*who));

	cache_limit(tagged->seen_tasks, MAX_SEEN_TASKS);
	g_hash_table_replace(tagged->seen_tasks, &copy->task_id, copy);
}

static struct task_ref task_ref_of(struct tagged *tagged, const struct tagged_task_ref *saved)
{
	struct task_ref who = { .tid = target_outer_tid(tagged->context.target,
							(int)saved->inner_tid) };

	if ((int64_t)saved->task_id > 0) {
		who.task_id = saved->task_id;
		who.task_name = tagged_name(tagged->context.catalog, saved->name);
		remember(tagged, saved);
	} else if (who.tid) {
		who.thread_name =
			catalog_string(tagged->context.catalog,
				       target_thread_name(tagged->context.target, who.tid));
	}
	return who;
}

/* As the inspector's tagged_save_task_ref(), from the live process. */
static struct tagged_task_ref read_task_ref(const struct tagged *tagged, uint64_t who)
{
	struct tagged_task_ref found = { .task = who };
	struct pinsnoop_status status;
	struct pinsnoop_task task;

	if (who & 1) {
		target_value(tagged->context.target, who - 1, &status);
		found.inner_tid = status.tid;
		found.task = status.task;
	}
	if (found.task && target_value(tagged->context.target, found.task, &task)) {
		found.task_id = task.id;
		memcpy(found.name, task.name, sizeof(found.name));
	}
	return found;
}

/* The thread @inner_tid, with the task that it has now. */
static struct tagged_task_ref read_thread(const struct tagged *tagged, unsigned inner_tid)
{
	g_autoptr(GArray) carriers = tagged_read_carriers(tagged);

	array_for_each(struct pinsnoop_carrier, carrier, carriers)
		if (carrier->tid == inner_tid)
			return read_task_ref(tagged, carrier->record | 1);
	return (struct tagged_task_ref){ .inner_tid = inner_tid };
}

/* A timer or a socket is no lock: nobody in the process has to act for the wait to end. */
static void wait_for_resource(struct tagged *tagged, const struct tagged_details *details,
			      struct lock_wait *wait)
{
	unsigned kind = details->resource_kind;
	const char *type = kind < G_N_ELEMENTS(resource_types) ? resource_types[kind] : NULL;

	if (!details->resource_read || (!type && !details->resource_owned))
		return;
	*wait = (struct lock_wait){
		.waiting = true,
		.lock = tagged_name(tagged->context.catalog, details->resource_name)
				?: native_data_name(tagged->context.native, details->blocked_on) ?: type,
		.address = details->blocked_on,
		.free = !details->resource_owned && (kind == PINSNOOP_MUTEX || details->blocker.task),
	};
	*(details->resource_owned ? &wait->owner : &wait->next) =
		task_ref_of(tagged, &details->blocker);
}

static void read_resource_wait(struct tagged *tagged, uint64_t address, struct lock_wait *wait)
{
	struct tagged_details details = { .blocked_on = address };
	struct pinsnoop_resource resource;

	details.resource_read = target_value(tagged->context.target, address, &resource);
	details.resource_kind = resource.kind;
	details.resource_owned = resource.owner;
	details.blocker = read_task_ref(tagged, resource.owner ?: resource.next);
	memcpy(details.resource_name, resource.name, sizeof(resource.name));
	wait_for_resource(tagged, &details, wait);
}

/* For the waits that pass no wrapper: retaking the mutex of a condition, or any in a plugin. */
static bool find_unwrapped_wait(struct tagged *tagged, const struct sample *sample,
				struct lock_wait *wait)
{
	struct native_lock_wait found;
	struct tagged_task_ref owner = { 0 };

	if (!native_lock_wait(tagged->context.native, sample, &tagged->stack, &found))
		return false;
	/* Once the wait is over, the owner's thread may have another task. */
	if (found.owner_tid && !(sample->flags & SAMPLE_ENDED))
		owner = read_thread(tagged, found.owner_tid);
	owner.inner_tid = found.owner_tid;
	*wait = (struct lock_wait){
		.waiting = true,
		.lock = found.name,
		.address = found.address,
		.owner = task_ref_of(tagged, &owner),
	};
	return true;
}

bool tagged_find_wait(struct tagged *tagged, const struct sample *sample, struct lock_wait *wait)
{
	const struct tagged_details *details = tagged_details(sample);

	if (details->blocked_on) {
		wait_for_resource(tagged, details, wait);
		return false;
	}
	if (!details->wanted || sample->position.syscall == SYSCALL_NONE)
		return find_unwrapped_wait(tagged, sample, wait);
	*wait = (struct lock_wait){
		.waiting = true,
		.lock = native_data_name(tagged->context.native, details->wanted)
				?: tagged_lock_type(details->wanted_kind),
		.address = details->wanted,
		.owner = task_ref_of(tagged, &details->blocker),
	};
	return true;
}

static void describe_pinned(struct tagged *tagged, const struct sample *asleep,
			    struct waiter *waiter)
{
	waiter->who.task_id = asleep->task_id;
	waiter->who.task_name = tagged_name(tagged->context.catalog, tagged_details(asleep)->name);
	waiter->activity = ACTIVITY_PINNED;
	tagged_unwind(tagged, asleep);
	tagged_find_wait(tagged, asleep, &waiter->waiting_for);
	waiter->stack = native_intern(tagged->context.native, &tagged->stack);
}

static uint64_t thread_pointer(const struct tagged *tagged, const struct position *position)
{
	g_autoptr(GHashTable) pointers =
		position->tls ? NULL : native_thread_pointers(tagged->context.native);

	return pointers ? GPOINTER_TO_SIZE(g_hash_table_lookup(
				  pointers, GINT_TO_POINTER(position->inner_tid)))
			: position->tls;
}

static void describe_plain_thread(struct tagged *tagged, const struct sample *asleep,
				  struct waiter *waiter)
{
	uint64_t tls = thread_pointer(tagged, &asleep->position);
	struct pinsnoop_status status;

	native_unwind(tagged->context.native, asleep, &(struct native_walk){ .live = true },
		      &tagged->stack);
	waiter->activity = ACTIVITY_BLOCKED;
	if (tls && target_value(tagged->context.target, tls + tagged->layout.tls_offset, &status) &&
	    status.blocked_on)
		read_resource_wait(tagged, status.blocked_on, &waiter->waiting_for);
	else
		find_unwrapped_wait(tagged, asleep, &waiter->waiting_for);
	waiter->stack = native_intern(tagged->context.native, &tagged->stack);
}

/* The owner of one of the runtime's own locks is known by its id, even while it has a carrier. */
static void find_carrier(const struct tagged *tagged, struct task_ref *who)
{
	g_autoptr(GArray) carriers = NULL;

	if (!who->task_id || who->tid)
		return;
	carriers = tagged_read_carriers(tagged);
	array_for_each(struct pinsnoop_carrier, carrier, carriers) {
		struct pinsnoop_status status;

		if (target_value(tagged->context.target, carrier->record, &status) &&
		    status.task_id == who->task_id) {
			who->tid = target_outer_tid(tagged->context.target, (int)carrier->tid);
			return;
		}
	}
}

static void describe_unmounted(struct tagged *tagged, uint64_t address,
			       const struct pinsnoop_task *task, struct waiter *waiter)
{
	struct native_walk walk = { .sp_limit = task->stack_high };
	struct registers registers = {
		.known = 1ULL << REGISTER_PC | 1ULL << REGISTER_SP | 1ULL << REGISTER_FP,
		.value = { [REGISTER_PC] = task->pc,
			   [REGISTER_SP] = task->sp,
			   [REGISTER_FP] = task->fp },
	};
	struct pinsnoop_task again;

	waiter->activity = task->state == PINSNOOP_PARKED ? ACTIVITY_PARKED : ACTIVITY_RUNNABLE;
	if (task->state == PINSNOOP_PARKED)
		read_resource_wait(tagged, task->parked_on, &waiter->waiting_for);
	if (task->sp < task->stack_low || task->sp >= task->stack_high)
		return;
	native_unwind_from(tagged->context.native, &registers, NULL, &walk, &tagged->stack);
	/* If it ran meanwhile, the walk saw two different stacks. */
	if (target_value(tagged->context.target, address, &again) &&
	    !memcmp(&again, task, sizeof(again)))
		waiter->stack = native_intern(tagged->context.native, &tagged->stack);
}

static void describe_task(struct tagged *tagged, struct waiter *waiter)
{
	const struct tagged_task_ref *seen =
		g_hash_table_lookup(tagged->seen_tasks, &waiter->who.task_id);
	struct pinsnoop_task task;

	if (!seen || !target_value(tagged->context.target, seen->task, &task) ||
	    task.id != waiter->who.task_id)
		return;
	if (task.state == PINSNOOP_PARKED || task.state == PINSNOOP_RUNNABLE)
		describe_unmounted(tagged, seen->task, &task, waiter);
}

static void describe_running(struct tagged *tagged, struct waiter *waiter)
{
	struct tagged_task_ref now =
		read_thread(tagged, target_inner_tid(tagged->context.target, waiter->who.tid));

	waiter->activity = ACTIVITY_RUNNING;
	if ((int64_t)now.task_id > 0) {
		waiter->who.task_id = now.task_id;
		waiter->who.task_name = tagged_name(tagged->context.catalog, now.name);
	}
}

void tagged_describe(struct runtime *runtime, const struct sample *asleep, struct waiter *waiter)
{
	struct tagged *tagged = tagged_of(runtime);

	if (asleep && asleep->task_id && asleep->inspector_kind == INSPECTOR_TAGGED) {
		describe_pinned(tagged, asleep, waiter);
	} else if (waiter->who.task_id && (asleep || !waiter->who.tid)) {
		describe_task(tagged, waiter);
	} else if (asleep) {
		describe_plain_thread(tagged, asleep, waiter);
	} else {
		describe_running(tagged, waiter);
	}
	find_carrier(tagged, &waiter->waiting_for.owner);
}
