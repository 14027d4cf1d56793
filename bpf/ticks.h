/* Reason CPU: a task computes if every tick finds it mounted without a break. */
#pragma once

#include "sight.h"

/* A stack can be unwalkable at one tick and fine at the next, so the first few all carry one. */
#define EARLY_REPORTS 12
#define REPORTS_PER_STACK 16

#define SAME_STACK (64 * 1024)

const volatile __u64 cpu_threshold_ns;

static __always_inline struct timing stretch_timing(const struct stretch *stretch, __u64 now)
{
	return (struct timing){
		.start_ns = stretch->start_ns,
		.duration_ns = stretch->computed_ns,
		.now = now,
		.flags = SAMPLE_SAMPLED,
	};
}

static __always_inline void report_stretch(struct thread *thread,
					   const struct process_state *process, __u64 now)
{
	struct stretch *stretch = &thread->stretch;
	struct timing timing = stretch_timing(stretch, now);

	if (stretch->reports < EARLY_REPORTS || stretch->reports % REPORTS_PER_STACK == 0) {
		timing.saved = save(thread, process);
		thread->wait.saved = false;
	}
	if (!submit(thread, &timing) && !stretch->reports)
		__sync_fetch_and_add(&counters.lost_pins, 1);
	stretch->reports++;
}

/*
 * For a thread that dies within a tick of computing. Its memory can be gone by now, so no grab can
 * say whether the task had ended. It had if the thread has left that stack, or exits by itself.
 */
static __always_inline void cut_off_stretch(struct thread *thread, struct task_struct *task)
{
	struct timing timing = stretch_timing(&thread->stretch, bpf_ktime_get_ns());
	struct position last;

	if (!thread->stretch.last.mount_key || !thread->stretch.reports ||
	    thread->position.syscall != SYSCALL_RUNNING)
		return;
	arch_read_call(task, task_user_regs(task), &last);
	timing.flags |= SAMPLE_ENDED | SAMPLE_CUT_OFF;
	timing.saved = true;
	if (last.syscall != SYS_exit && last.sp - thread->position.sp + SAME_STACK < 2 * SAME_STACK)
		submit(thread, &timing);
}

/*
 * Our running time includes what a hypervisor took from the CPU. The time that the scheduler
 * charges does not, but is up to one of its own ticks behind. So the smaller of them counts.
 */
static __always_inline void follow_stretch(struct thread *thread, struct task_struct *task,
					   const struct process_state *process,
					   const struct sighting *sighting, __u64 now)
{
	struct stretch *stretch = &thread->stretch;
	__u64 running_ns = thread_running_ns(thread, now), charged_ns = task->se.sum_exec_runtime;

	if (!same_mount(&stretch->last, sighting))
		*stretch = (struct stretch){ .start_ns = now,
					     .start_running_ns = running_ns,
					     .start_charged_ns = charged_ns };
	stretch->last = *sighting;
	if (sighting->verdict != VERDICT_HELD)
		stretch->last.mount_key = 0;
	stretch->computed_ns = smaller(running_ns - stretch->start_running_ns,
				       charged_ns - stretch->start_charged_ns);
	if (stretch->last.mount_key && stretch->computed_ns >= cpu_threshold_ns) {
		thread->task_id = sighting->task_id;
		report_stretch(thread, process, now);
	}
}

SEC("perf_event")
int on_tick(void *context __attribute__((unused)))
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_of(task);
	struct process_state *process = thread ? process_at(thread->process) : NULL;
	struct sighting sighting = { 0 };

	if (!process || (task->flags & PF_EXITING))
		return 0;

	__u64 now = bpf_ktime_get_ns();

	begin_change(thread);
	thread->state = THREAD_RUNNING; /* as at a switch-out */
	notice_new_code(thread, process, task);
	locate(thread, task);
	thread->position.syscall = SYSCALL_RUNNING;
	look(config_of(process), &thread->position, &sighting);
	thread->carrier |= sighting.carrier;
	if (sighting.verdict == VERDICT_IDLE || sighting.verdict == VERDICT_HELD)
		follow_stretch(thread, task, process, &sighting, now);
	end_change(thread);
	return 0;
}
