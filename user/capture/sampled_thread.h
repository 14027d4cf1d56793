/* What the sampler knows of a thread, and how one more reading changes that. */
#pragma once

#include "capture/freezer.h"
#include "capture/proc_thread.h"

struct interval {
	uint64_t key; /* 0: there is none */
	uint64_t start_ns, duration_ns;
	/* The thread's, at the last sleep of a wait or at the start of a computation. */
	uint64_t running_ns;
};

struct sampled_thread {
	struct proc_thread proc;
	struct schedule schedule;
	struct position position;
	struct registers registers;
	enum thread_state state;
	uint64_t seen_ns;
	uint64_t task_id;
	struct interval wait, computation;
	struct observation mount;	/* the latest while it ran */
	bool began_earlier, may_resume; /* of the wait */
	bool interruptible;		/* of the latest sleep with a task */
	struct thread_totals totals;
};

struct sampled_process {
	struct target *target;
	struct inspector_config config;
	GHashTable *threads;
	GHashTable *unopened; /* tids that count as lost */
	struct freezer freezer;
	bool just_attached; /* what the next scan finds began before we came */
};

/* The scan that a reading is part of. */
struct sampler_scan {
	uint64_t number;
	uint64_t previous_ns;  /* when the one before began */
	uint64_t wait_cost_ns; /* the part of its CPU time that went into new waits */
	bool has_freezer;
};

/* Returns false once the thread has exited. */
bool sampled_thread_read(struct sampled_thread *thread, struct sampled_process *process,
			 struct sampler_scan *scan);

/* Whether it has had no timeslice since the last reading. */
bool sampled_thread_still_asleep(const struct sampled_thread *thread);
