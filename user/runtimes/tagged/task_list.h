/* The library's list of tasks, read from outside. */
#pragma once

#include "tag/pinsnoop_layout.h"
#include "target/target.h"

struct task_copy {
	uint64_t address;
	struct pinsnoop_task task;
};

struct task_copies {
	GArray *tasks;	/* of struct task_copy: those that have not ended */
	uint64_t total; /* more than those, if they are a sample */
	bool overflowed, forked;
};

/* From the struct pinsnoop_task_list at @address. NULL if that cannot be read. */
struct task_copies *task_copies_create(const struct target *target, uint64_t address);
void task_copies_destroy(struct task_copies *copies);
DEFINE_AUTO(task_copies)

static inline bool task_is_alive(const struct pinsnoop_task *task)
{
	return (int64_t)task->id > 0 && task->state >= PINSNOOP_RUNNABLE &&
	       task->state <= PINSNOOP_PARKED;
}
