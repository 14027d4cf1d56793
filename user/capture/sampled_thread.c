#include "capture/sampled_thread.h"

#include <sys/syscall.h>

#include "base/duration.h"
#include "capture/inspect.h"

bool sampled_thread_still_asleep(const struct sampled_thread *thread)
{
	struct schedule now;

	return proc_thread_schedule(&thread->proc, &now) &&
	       now.timeslices == thread->schedule.timeslices;
}

static void begin_wait(struct sampled_thread *thread, const struct observation *observation,
		       uint64_t now)
{
	struct interval *wait = &thread->wait;
	uint64_t key = hash_mix(thread->position.sp, observation->wait_key);

	if (!observation->wait_key || key != wait->key) {
		*wait = (struct interval){ .key = key, .start_ns = now };
		thread->began_earlier = false;
	}
	wait->running_ns = thread->schedule.running_ns;
	thread->may_resume = observation->wait_key;
}

static void follow_computation(struct sampled_thread *thread, const struct observation *observation,
			       uint64_t now)
{
	struct interval *computation = &thread->computation;

	if (observation->occupancy != OCCUPANCY_IDLE && observation->occupancy != OCCUPANCY_HELD)
		return;
	if (!computation->key || !same_mount(&thread->mount, observation))
		*computation = (struct interval){ .start_ns = now,
						  .running_ns = thread->schedule.running_ns };
	thread->mount = *observation;
	computation->key = observation->occupancy == OCCUPANCY_HELD ? observation->mount_key : 0;
	computation->duration_ns = thread->schedule.running_ns - computation->running_ns;
}

static bool sleeps_interruptibly(int syscall)
{
	return syscall == SYS_futex || syscall == SYS_nanosleep || syscall == SYS_clock_nanosleep;
}

/* The thread has run since the last reading, so it is somewhere new. */
static void observe(const struct sampled_process *process, struct sampled_thread *thread,
		    uint64_t now)
{
	struct observation observation =
		capture_observe(process->target, &process->config, &thread->position);

	thread->totals.carrier |= observation.carrier;
	thread->task_id = observation.task_id;
	if (!thread->may_resume ||
	    thread->schedule.running_ns - thread->wait.running_ns >= KEYED_RESUME_GAP_NS)
		thread->wait.key = 0;
	if (thread->position.syscall == SYSCALL_RUNNING) {
		thread->state = THREAD_RUNNING;
		follow_computation(thread, &observation, now);
		return;
	}
	thread->state = occupancy_state(observation.occupancy);
	if (thread->state == THREAD_HELD) {
		enum sleep_kind kind =
			proc_thread_sleep(&thread->proc, process->target, &thread->position);

		thread->interruptible = kind == SLEEP_INTERRUPTIBLE ||
					sleeps_interruptibly(thread->position.syscall);
		if (kind == SLEEP_HALTED)
			thread->state = THREAD_PAUSED;
	}
	if (thread->state == THREAD_HELD) {
		begin_wait(thread, &observation, now);
	} else if (thread->state != THREAD_PAUSED) {
		thread->wait.key = thread->computation.key = 0;
	}
}

/* The kernel's own figures cover the time awake. The rest goes to the sleep that was seen. */
static void account(struct sampled_thread *thread, const struct schedule *before,
		    enum thread_state earlier_state, uint64_t elapsed_ns)
{
	uint64_t running_ns = thread->schedule.running_ns - before->running_ns;
	uint64_t preempted_ns = thread->schedule.preempted_ns - before->preempted_ns;
	enum thread_state state = thread_is_asleep(earlier_state) ? earlier_state : thread->state;

	thread->totals.ns[THREAD_RUNNING] += running_ns;
	thread->totals.ns[THREAD_PREEMPTED] += preempted_ns;
	if (elapsed_ns > running_ns + preempted_ns && thread_is_asleep(state))
		thread->totals.ns[state] += elapsed_ns - running_ns - preempted_ns;
}

static bool read_position(struct sampled_thread *thread)
{
	int earlier_syscall = thread->position.syscall;

	if (!proc_thread_position(&thread->proc, &thread->position, &thread->registers))
		return false;
	if (thread->position.syscall == SYS_restart_syscall && earlier_syscall >= 0)
		thread->position.syscall = earlier_syscall;
	return true;
}

/* Whether it is in the sleep of the last reading. */
static bool sleeps_on(struct sampled_thread *thread)
{
	if (!thread->seen_ns || thread->state == THREAD_UNKNOWN || !thread_is_asleep(thread->state))
		return false;
	/* One that has been woken and waits for a CPU has had no timeslice either. */
	if (thread->state == THREAD_HELD &&
	    (!read_position(thread) || thread->position.syscall == SYSCALL_RUNNING))
		return false;
	return sampled_thread_still_asleep(thread);
}

bool sampled_thread_read(struct sampled_thread *thread, struct sampled_process *process,
			 struct sampler_scan *scan)
{
	const struct schedule before = thread->schedule;
	enum thread_state earlier_state = thread->state;
	uint64_t now = monotonic_ns();

	if (sleeps_on(thread)) {
		if (thread->state == THREAD_HELD && thread->interruptible && scan->has_freezer &&
		    freezer_check(&process->freezer, scan->number, process->target,
				  thread->proc.tid))
			earlier_state = THREAD_PAUSED;
		else if (thread->state == THREAD_HELD)
			thread->wait.duration_ns += now - thread->seen_ns;
	} else {
		uint64_t cpu_ns = thread_cpu_ns();

		if (!proc_thread_schedule(&thread->proc, &thread->schedule) ||
		    !read_position(thread))
			return false;
		now = monotonic_ns();
		observe(process, thread, now);
		if (thread->state == THREAD_HELD)
			scan->wait_cost_ns += thread_cpu_ns() - cpu_ns;
	}
	if (thread->seen_ns)
		account(thread, &before, earlier_state, now - thread->seen_ns);
	thread->totals.readings++;
	thread->totals.longest_gap_ns =
		MAX(thread->totals.longest_gap_ns, now - (thread->seen_ns ?: scan->previous_ns));
	thread->seen_ns = now;
	return true;
}
