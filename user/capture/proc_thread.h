/* One thread as /proc shows it. */
#pragma once

#include "capture/capture.h"

struct schedule {
	uint64_t running_ns, preempted_ns;
	uint64_t timeslices; /* the same in two readings of a sleeper means the same sleep */
};

struct proc_thread {
	int tid;
	int schedstat, syscall; /* kept open, which halves the cost of a reading */
};

bool proc_thread_open(struct proc_thread *thread, const struct target *target, int tid);
void proc_thread_close(struct proc_thread *thread);

/* Both fail once the thread has exited. */
bool proc_thread_schedule(const struct proc_thread *thread, struct schedule *schedule);
bool proc_thread_position(const struct proc_thread *thread, struct position *position,
			  struct registers *registers);

/* Not yet gone, after a fatal signal or another thread's exit_group or exec. */
bool proc_thread_is_killed(const struct proc_thread *thread, const struct target *target);

enum sleep_kind {
	SLEEP_INTERRUPTIBLE,
	SLEEP_UNINTERRUPTIBLE, /* or frozen in its sleep, by a version 1 cgroup */
	SLEEP_HALTED,	       /* stopped by a signal or a debugger, or woken to be frozen */
};

/* Also reads the thread's name into @position. */
enum sleep_kind proc_thread_sleep(const struct proc_thread *thread, const struct target *target,
				  struct position *position);

uint32_t proc_file_mode(const struct target *target, uint64_t fd);
