#include "analysis/task_table.h"

#include "analysis/task_phase.h"
#include "base/duration.h"
#include "trace/task_step.h"

#define MAX_LIVE_TASKS (4 << 20)
#define PIN_DELAY_NS (2 * SECOND) /* by which a pin's event can trail its task's steps */

struct task_table {
	struct task_totals *totals;
	GHashTable *tasks;
	GQueue ended; /* the tasks in PHASE_ENDED, oldest first; they stay in `tasks` */
	struct task_wait *run_queue;
};

static unsigned hash_task(const void *key)
{
	const struct task *task = key;

	return (task->id * UINT64_C(0x9e3779b97f4a7c15) >> 32) + task->pid;
}

static gboolean same_task(const void *a, const void *b)
{
	const struct task *x = a, *y = b;

	return x->id == y->id && x->pid == y->pid;
}

static void free_task(void *task)
{
	g_free(((struct task *)task)->name);
	g_free(task);
}

static struct task *find_task(const struct task_table *table, int pid, uint64_t id)
{
	struct task key; /* not zeroed, for its size */

	key.id = id;
	key.pid = pid;
	return g_hash_table_lookup(table->tasks, &key);
}

/* Books the overruns that are due by @time_ns, and drops their tasks. */
static void settle_ended(struct task_table *table, uint64_t time_ns)
{
	struct task *task;

	while ((task = g_queue_peek_head(&table->ended)) &&
	       elapsed(task->since_ns, time_ns) > PIN_DELAY_NS) {
		task_book_overrun(table->totals, g_queue_pop_head(&table->ended));
		g_hash_table_remove(table->tasks, task);
	}
}

static void end_task(struct task_table *table, struct task *task, const struct event *event)
{
	struct task_report *report = &table->totals->report;

	task_change_phase(table->totals, task, PHASE_ENDED, NULL, event);
	report->ended++;
	report->expired += task->deadline_ns && task->deadline_ns <= event->time_ns;
	if (task->group && task->seen_spawn)
		distribution_add(&task->group->lifetimes,
				 elapsed(task->spawned_ns, event->time_ns));
	if (task->late.ns >= OVERRUN_THRESHOLD_NS)
		g_queue_push_tail(&table->ended, task);
	else
		g_hash_table_remove(table->tasks, task);
}

/* Stops following a task. It is known to have stayed in its phase until @until_ns, if not 0. */
static void abandon_task(struct task_table *table, struct task *task, uint64_t until_ns)
{
	if (until_ns && task->wait)
		task->wait->unfinished++;
	if (until_ns)
		task_change_phase(table->totals, task, PHASE_UNKNOWN, NULL,
				  &(struct event){ .time_ns = until_ns });
	task_count_waiter(table->totals, task, -1);
	task_book_overrun(table->totals, task);
}

void task_table_abandon(struct task_table *table, int pid, uint64_t until_ns)
{
	GHashTableIter iter;

	table_for_each(struct task, task, &iter, table->tasks) {
		if (task->phase != PHASE_ENDED && (!pid || task->pid == pid)) {
			abandon_task(table, task, until_ns);
			g_hash_table_iter_remove(&iter);
		}
	}
	if (!pid)
		settle_ended(table, UINT64_MAX);
}

static void join_group(struct task_table *table, struct task *task, const struct task_event *step)
{
	struct task_report *report = &table->totals->report;
	const struct task *parent = step->value ? find_task(table, step->pid, step->value) : NULL;
	struct task_group *parent_group = parent && parent->group ? parent->group : &report->root;

	task->group = task_totals_group(table->totals, parent_group, step->name,
					task_totals_frame(table->totals, step->stack));
	if (!task->group)
		report->unplaced++;
	else if (!task->group->tasks++)
		task->group->first_task_id = task->id;
}

/*
 * The task of @step, which may be met in the middle of its life; NULL if there is none to follow.
 */
static struct task *task_of(struct task_table *table, const struct task_event *step)
{
	struct task_report *report = &table->totals->report;
	struct task *task = step->task_id ? find_task(table, step->pid, step->task_id) : NULL;

	/* A runtime may use an id again, and an exec starts them anew. */
	if (task && step->step == STEP_SPAWN) {
		if (task->phase == PHASE_ENDED) {
			settle_ended(table, task->since_ns + PIN_DELAY_NS + 1);
		} else {
			abandon_task(table, task, 0);
			g_hash_table_remove(table->tasks, task);
		}
		task = find_task(table, step->pid, step->task_id);
	}
	if (task)
		return task->phase == PHASE_ENDED ? NULL : task;
	/* Others can cancel a task, or take steps on its behalf, after it has ended. */
	if (!step->task_id || step->step > STEP_UNBLOCK ||
	    g_hash_table_size(table->tasks) >= MAX_LIVE_TASKS)
		return NULL;
	task = g_new0(struct task, 1);
	task->id = step->task_id;
	task->pid = step->pid;
	g_hash_table_add(table->tasks, task);
	report->peak_in_flight =
		MAX(report->peak_in_flight, g_hash_table_size(table->tasks) - table->ended.length);
	return task;
}

/* Counts what a step says of its resource. NULL if it has none, or is a plain thread's wait. */
static struct task_wait *resource_of(struct task_table *table, const struct task_event *step)
{
	bool waits = step->task_id && (step->step == STEP_PARK || step->step == STEP_BLOCK);
	bool takes = step->step == STEP_ACQUIRE &&
		     (step->kind == WAIT_MUTEX || step->kind == WAIT_SEMAPHORE);
	struct task_wait *wait;

	if (!waits && !takes && step->step != STEP_REFUSE)
		return NULL;
	wait = task_totals_wait(table->totals, step->kind, step->name, false);
	wait->permits = MAX(wait->permits, step->limit);
	if (step->step == STEP_ACQUIRE)
		wait->peak_in_use = MAX(wait->peak_in_use, step->value);
	if (step->step == STEP_REFUSE) {
		table->totals->report.refused++;
		if (!wait->refused++)
			wait->refused_at = task_totals_frame(table->totals, step->stack);
	}
	return wait;
}

static void release_lock(struct task *task, uint64_t object)
{
	for (unsigned i = 0; i < task->lock_count; i++) {
		if (task->locks[i].object == object) {
			task->locks[i] = task->locks[--task->lock_count];
			return;
		}
	}
}

static void apply_step(struct task_table *table, struct task *task, struct task_wait *resource,
		       const struct event *event)
{
	const struct task_event *step = &event->task;

	if (!task->name && (step->step == STEP_SPAWN || step->step == STEP_RUN))
		task->name = g_strdup(step->name);
	switch (step->step) {
	case STEP_SPAWN:
		table->totals->report.spawned++;
		task->seen_spawn = true;
		task->spawned_ns = event->time_ns;
		join_group(table, task, step);
		__attribute__((fallthrough));
	case STEP_YIELD:
		task_change_phase(table->totals, task, PHASE_QUEUED, table->run_queue, event);
		break;
	case STEP_WAKE:
		if (task->phase == PHASE_PARKED || task->phase == PHASE_UNKNOWN)
			task_change_phase(table->totals, task, PHASE_QUEUED, table->run_queue,
					  event);
		break;
	case STEP_RUN:
	case STEP_UNBLOCK:
		task_change_phase(table->totals, task, PHASE_RUNNING, NULL, event);
		break;
	case STEP_PARK:
	case STEP_BLOCK:
		task_change_phase(table->totals, task,
				  step->step == STEP_PARK ? PHASE_PARKED : PHASE_BLOCKED, resource,
				  event);
		break;
	case STEP_ACQUIRE:
		if (step->kind == WAIT_MUTEX && task->lock_count < MAX_HELD_LOCKS)
			task->locks[task->lock_count++] =
				(struct task_lock){ step->object, event->time_ns, resource };
		break;
	case STEP_RELEASE:
		release_lock(task, step->object);
		break;
	case STEP_DEADLINE:
		task->deadline_ns = step->value ? MAX(step->value, event->time_ns) : 0;
		break;
	case STEP_CANCEL:
		if (!task->cancelled) {
			table->totals->report.cancelled++;
			task->cancelled = true;
			task->cancelled_ns = event->time_ns;
		}
		break;
	case STEP_BYTES:
		task_count_waiter(table->totals, task, -1);
		task->declared_bytes = step->value;
		task_count_waiter(table->totals, task, 1);
		break;
	case STEP_END:
		end_task(table, task, event);
		break;
	}
}

void task_table_add_step(struct task_table *table, const struct event *event)
{
	const struct task_event *step = &event->task;
	struct task_wait *resource;
	struct task *task;

	if (step->step == STEP_UNKNOWN || step->step >= STEP_COUNT)
		return;
	if (!table->run_queue)
		table->run_queue =
			task_totals_wait(table->totals, WAIT_QUEUE, RUN_QUEUE_NAME, false);
	table->totals->report.traced = true;
	settle_ended(table, event->time_ns);
	resource = resource_of(table, step);
	task = task_of(table, step);
	if (task)
		apply_step(table, task, resource, event);
}

void task_table_add_pin(struct task_table *table, const struct pin *pin)
{
	struct task *task = find_task(table, pin->pid, pin->who.task_id);
	uint64_t late_ns;

	if (pin->reason != REASON_CPU)
		distribution_add(&table->totals->report.pinned, pin->duration_ns);
	if (!task || !pin->stack->frame_count)
		return;
	late_ns = elapsed(MAX(pin->start_ns, due_ns(task)), pin->start_ns + pin->duration_ns);
	if (late_ns > task->late.longest_pin_ns) {
		task->late.longest_pin_ns = late_ns;
		task->late.pin_frame = task_totals_frame(table->totals, pin->stack);
	}
}

struct task_table *task_table_create(struct task_totals *totals)
{
	struct task_table *table = g_new0(struct task_table, 1);

	table->totals = totals;
	table->tasks = g_hash_table_new_full(hash_task, same_task, free_task, NULL);
	return table;
}

void task_table_destroy(struct task_table *table)
{
	if (!table)
		return;
	g_queue_clear(&table->ended);
	g_hash_table_unref(table->tasks);
	g_free(table);
}
