/*
 * A live task is always in one phase, and each step that changes it books the stretch that ends.
 * A stretch whose beginning was not seen, before the attach or in a gap of lost events, is not
 * booked at all, so totals can only be too low.
 */
#include "analysis/lives.h"

#include "base/duration.h"
#include "trace/task_step.h"

#define MAX_LIVE_TASKS (4 << 20)
#define MAX_HELD_LOCKS 4	  /* followed for one task */
#define PIN_DELAY_NS (2 * SECOND) /* by which a pin's event can trail its task's steps */

enum phase {
	PHASE_UNKNOWN,
	PHASE_QUEUED,
	PHASE_RUNNING,
	PHASE_BLOCKED, /* waiting on its carrier */
	PHASE_PARKED,
	PHASE_ENDED, /* after an overrun, and kept for a pin that may say where */
};

struct task_lock {
	uint64_t object, since_ns;
	struct task_wait *wait;
};

/* What a task did once it should have stopped. */
struct lateness {
	uint64_t ns, longest_ns, longest_pin_ns;
	const struct frame *frame, *pin_frame; /* of the longest stretch, and of the longest pin */
	const struct task_wait *wait;
};

struct task {
	uint64_t id;
	int pid;
	enum phase phase;
	char *name;
	struct family *family;
	uint64_t since_ns, mounted_ns, spawned_ns;
	bool seen_spawn, cancelled;
	struct task_wait *wait;	   /* NULL unless it is queued, blocked or parked */
	const struct frame *frame; /* where it was last seen */
	uint64_t stack_bytes, declared_bytes;
	uint64_t deadline_ns, cancelled_ns;
	struct lateness late;
	unsigned lock_count;
	struct task_lock locks[MAX_HELD_LOCKS];
};

struct lives {
	struct tally *tally;
	GHashTable *tasks;
	GQueue ended; /* the tasks in PHASE_ENDED, oldest first; they stay in `tasks` */
	struct task_wait *run_queue;
	struct held_bytes waiting;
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

static struct task *find_task(const struct lives *lives, int pid, uint64_t id)
{
	struct task key; /* not zeroed, for its size */

	key.id = id;
	key.pid = pid;
	return g_hash_table_lookup(lives->tasks, &key);
}

static uint64_t elapsed(uint64_t from_ns, uint64_t to_ns)
{
	return to_ns > from_ns ? to_ns - from_ns : 0;
}

/* When the task should have stopped; UINT64_MAX if nothing says so. */
static uint64_t due_ns(const struct task *task)
{
	return MIN(task->deadline_ns ?: UINT64_MAX,
		   task->cancelled ? task->cancelled_ns : UINT64_MAX);
}

/* Counts a waiting task in, with a @sign of 1, or out. */
static void count_waiter(struct lives *lives, const struct task *task, int sign)
{
	struct task_wait *wait = task->wait;

	if (!wait)
		return;
	for (unsigned i = 0; i < 2; i++) {
		struct held_bytes *now = i ? &wait->now : &lives->waiting;

		now->tasks += sign;
		now->stack += sign * task->stack_bytes;
		now->declared += sign * task->declared_bytes;
	}
	wait->peak_waiters = MAX(wait->peak_waiters, wait->now.tasks);
	keep_peak_bytes(&wait->peak_bytes, &wait->now);
	keep_peak_bytes(&lives->tally->report.peak_bytes, &lives->waiting);
}

static void book_wait(struct task *task, uint64_t ns)
{
	struct task_wait *wait = task->wait;

	wait->count++;
	wait->total_ns += ns;
	distribution_add(&wait->durations, ns);
	tally_place(wait->places, task->frame, 1, ns);
	if (task->phase == PHASE_BLOCKED)
		wait->pinned_ns += ns;
	if (task->phase != PHASE_PARKED)
		return;
	for (unsigned i = 0; i < task->lock_count; i++) {
		struct task_wait *lock = task->locks[i].wait;

		/* A lock that is handed to a parked task is acquired before the wake. */
		if (task->locks[i].since_ns > task->since_ns)
			continue;
		lock->held_count++;
		lock->held_ns += ns;
		tally_place(lock->held_places, task->frame, 1, ns);
	}
}

static void book_lateness(struct task *task, uint64_t time_ns)
{
	uint64_t ns = elapsed(MAX(task->since_ns, due_ns(task)), time_ns);

	task->late.ns += ns;
	if (ns > task->late.longest_ns) {
		task->late.longest_ns = ns;
		task->late.frame = task->frame;
		task->late.wait = task->wait;
	}
}

static bool is_mounted(enum phase phase)
{
	return phase == PHASE_RUNNING || phase == PHASE_BLOCKED;
}

/* @wait is what the new phase waits for, if anything. */
static void change_phase(struct lives *lives, struct task *task, enum phase phase,
			 struct task_wait *wait, const struct event *event)
{
	struct task_report *report = &lives->tally->report;
	uint64_t time_ns = event->time_ns, ns = elapsed(task->since_ns, time_ns);
	unsigned step = event->task.step;

	if (task->wait)
		book_wait(task, ns);
	if (task->phase == PHASE_QUEUED)
		distribution_add(&report->queued, ns);
	else if (task->phase != PHASE_UNKNOWN)
		book_lateness(task, time_ns);
	if (task->phase == PHASE_PARKED)
		distribution_add(&report->parked, ns);
	if (is_mounted(task->phase) && !is_mounted(phase))
		distribution_add(&report->mounted, elapsed(task->mounted_ns, time_ns));
	else if (!is_mounted(task->phase))
		task->mounted_ns = time_ns;

	count_waiter(lives, task, -1);
	if (step == STEP_YIELD || step == STEP_PARK || step == STEP_BLOCK)
		task->stack_bytes = event->task.value;
	if (step == STEP_YIELD || step == STEP_PARK || step == STEP_BLOCK || step == STEP_SPAWN)
		task->frame = telling_frame(event->task.stack);
	task->phase = phase;
	task->since_ns = time_ns;
	task->wait = wait;
	count_waiter(lives, task, 1);
}

static void book_overrun(struct lives *lives, const struct task *task)
{
	const struct lateness *late = &task->late;
	enum overrun_cause cause =
		due_ns(task) == task->deadline_ns ? OVERRUN_DEADLINE : OVERRUN_CANCELLATION;
	struct overrun *overrun;

	if (late->ns < OVERRUN_THRESHOLD_NS)
		return;
	/* Steps only say after which call a task ran. A pin says where. */
	overrun = tally_overrun(lives->tally, cause, late->wait ? late->frame : late->pin_frame ?: late->frame, late->wait);
	if (late->ns > overrun->durations.max_ns) {
		g_free(overrun->longest_task_name);
		overrun->longest_task_name = g_strdup(task->name);
		overrun->longest_task_id = task->id;
	}
	distribution_add(&overrun->durations, late->ns);
}

/* Books the overruns that are due by @time_ns, and drops their tasks. */
static void settle_ended(struct lives *lives, uint64_t time_ns)
{
	struct task *task;

	while ((task = g_queue_peek_head(&lives->ended)) &&
	       elapsed(task->since_ns, time_ns) > PIN_DELAY_NS) {
		book_overrun(lives, g_queue_pop_head(&lives->ended));
		g_hash_table_remove(lives->tasks, task);
	}
}

static void end_task(struct lives *lives, struct task *task, const struct event *event)
{
	struct task_report *report = &lives->tally->report;

	change_phase(lives, task, PHASE_ENDED, NULL, event);
	report->ended++;
	report->expired += task->deadline_ns && task->deadline_ns <= event->time_ns;
	if (task->family && task->seen_spawn)
		distribution_add(&task->family->lifetimes,
				 elapsed(task->spawned_ns, event->time_ns));
	if (task->late.ns >= OVERRUN_THRESHOLD_NS)
		g_queue_push_tail(&lives->ended, task);
	else
		g_hash_table_remove(lives->tasks, task);
}

/* Stops following a task. It is known to have stayed in its phase until @until_ns, if not 0. */
static void abandon_task(struct lives *lives, struct task *task, uint64_t until_ns)
{
	if (until_ns && task->wait)
		task->wait->unfinished++;
	if (until_ns)
		change_phase(lives, task, PHASE_UNKNOWN, NULL,
			     &(struct event){ .time_ns = until_ns });
	count_waiter(lives, task, -1);
	book_overrun(lives, task);
}

void lives_abandon(struct lives *lives, int pid, uint64_t until_ns)
{
	GHashTableIter iter;

	table_for_each(struct task, task, &iter, lives->tasks) {
		if (task->phase != PHASE_ENDED && (!pid || task->pid == pid)) {
			abandon_task(lives, task, until_ns);
			g_hash_table_iter_remove(&iter);
		}
	}
	if (!pid)
		settle_ended(lives, UINT64_MAX);
}

static void join_family(struct lives *lives, struct task *task, const struct task_event *step)
{
	struct task_report *report = &lives->tally->report;
	const struct task *parent = step->value ? find_task(lives, step->pid, step->value) : NULL;
	struct family *elders = parent && parent->family ? parent->family : &report->root;

	task->family = tally_family(lives->tally, elders, step->name, telling_frame(step->stack));
	if (!task->family)
		report->unplaced++;
	else if (!task->family->tasks++)
		task->family->first_task_id = task->id;
}

/* The task of @step, which may be met in the middle of its life; NULL if there is none to follow.
 */
static struct task *task_of(struct lives *lives, const struct task_event *step)
{
	struct task_report *report = &lives->tally->report;
	struct task *task = step->task_id ? find_task(lives, step->pid, step->task_id) : NULL;

	/* A runtime may use an id again, and an exec starts them anew. */
	if (task && step->step == STEP_SPAWN) {
		if (task->phase == PHASE_ENDED) {
			settle_ended(lives, task->since_ns + PIN_DELAY_NS + 1);
		} else {
			abandon_task(lives, task, 0);
			g_hash_table_remove(lives->tasks, task);
		}
		task = find_task(lives, step->pid, step->task_id);
	}
	if (task)
		return task->phase == PHASE_ENDED ? NULL : task;
	/* Others can cancel a task, or take steps on its behalf, after it has ended. */
	if (!step->task_id || step->step > STEP_UNBLOCK ||
	    g_hash_table_size(lives->tasks) >= MAX_LIVE_TASKS)
		return NULL;
	task = g_new0(struct task, 1);
	task->id = step->task_id;
	task->pid = step->pid;
	g_hash_table_add(lives->tasks, task);
	report->peak_in_flight =
		MAX(report->peak_in_flight, g_hash_table_size(lives->tasks) - lives->ended.length);
	return task;
}

/* Counts what a step says of its resource, whoever took the step. NULL if it has none. */
static struct task_wait *resource_of(struct lives *lives, const struct task_event *step)
{
	struct task_wait *wait;

	if (step->step != STEP_REFUSE && step->step != STEP_PARK && step->step != STEP_BLOCK &&
	    (step->step != STEP_ACQUIRE ||
	     (step->kind != WAIT_MUTEX && step->kind != WAIT_SEMAPHORE)))
		return NULL;
	wait = tally_wait(lives->tally, step->kind, step->name, false);
	wait->permits = MAX(wait->permits, step->limit);
	if (step->step == STEP_ACQUIRE)
		wait->peak_in_use = MAX(wait->peak_in_use, step->value);
	if (step->step == STEP_REFUSE) {
		lives->tally->report.refused++;
		if (!wait->refused++)
			wait->refused_at = telling_frame(step->stack);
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

static void take_step(struct lives *lives, struct task *task, struct task_wait *resource,
		      const struct event *event)
{
	const struct task_event *step = &event->task;

	if (!task->name && (step->step == STEP_SPAWN || step->step == STEP_RUN))
		task->name = g_strdup(step->name);
	switch (step->step) {
	case STEP_SPAWN:
		lives->tally->report.spawned++;
		task->seen_spawn = true;
		task->spawned_ns = event->time_ns;
		join_family(lives, task, step);
		__attribute__((fallthrough));
	case STEP_YIELD:
		change_phase(lives, task, PHASE_QUEUED, lives->run_queue, event);
		break;
	case STEP_WAKE:
		if (task->phase == PHASE_PARKED || task->phase == PHASE_UNKNOWN)
			change_phase(lives, task, PHASE_QUEUED, lives->run_queue, event);
		break;
	case STEP_RUN:
	case STEP_UNBLOCK:
		change_phase(lives, task, PHASE_RUNNING, NULL, event);
		break;
	case STEP_PARK:
	case STEP_BLOCK:
		change_phase(lives, task, step->step == STEP_PARK ? PHASE_PARKED : PHASE_BLOCKED,
			     resource, event);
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
			lives->tally->report.cancelled++;
			task->cancelled = true;
			task->cancelled_ns = event->time_ns;
		}
		break;
	case STEP_BYTES:
		count_waiter(lives, task, -1);
		task->declared_bytes = step->value;
		count_waiter(lives, task, 1);
		break;
	case STEP_END:
		end_task(lives, task, event);
		break;
	}
}

void lives_add_step(struct lives *lives, const struct event *event)
{
	const struct task_event *step = &event->task;
	struct task_wait *resource;
	struct task *task;

	if (step->step == STEP_UNKNOWN || step->step >= STEP_COUNT)
		return;
	if (!lives->run_queue)
		lives->run_queue = tally_wait(lives->tally, WAIT_QUEUE, "run queue", false);
	lives->tally->report.traced = true;
	settle_ended(lives, event->time_ns);
	resource = resource_of(lives, step);
	task = task_of(lives, step);
	if (task)
		take_step(lives, task, resource, event);
}

void lives_add_pin(struct lives *lives, const struct pin *pin)
{
	struct task *task = find_task(lives, pin->pid, pin->who.task_id);
	uint64_t late_ns;

	if (pin->reason != REASON_CPU)
		distribution_add(&lives->tally->report.pinned, pin->duration_ns);
	if (!task || !pin->stack->frame_count)
		return;
	late_ns = elapsed(MAX(pin->start_ns, due_ns(task)), pin->start_ns + pin->duration_ns);
	if (late_ns > task->late.longest_pin_ns) {
		task->late.longest_pin_ns = late_ns;
		task->late.pin_frame = telling_frame(pin->stack);
	}
}

struct lives *lives_create(struct tally *tally)
{
	struct lives *lives = g_new0(struct lives, 1);

	lives->tally = tally;
	lives->tasks = g_hash_table_new_full(hash_task, same_task, free_task, NULL);
	return lives;
}

void lives_destroy(struct lives *lives)
{
	if (!lives)
		return;
	g_queue_clear(&lives->ended);
	g_hash_table_unref(lives->tasks);
	g_free(lives);
}
