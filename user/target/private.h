#pragma once

#include "target/target.h"

struct target {
	int pid;
	int living_tid; /* memory and maps go through it, as a main thread can end before the rest
			 */
	int dir;	/* /proc/PID, which goes on naming this process if the pid is reused */
	int pidfd, root;
	bool nested; /* in a pid namespace below ours */
	char *name, *command;

	GArray *mappings; /* each path is an interned GRefString */
	unsigned generation;
	char *executable;

	GHashTable *outer_tids, *thread_names;
};

/* Opens a file of the living thread's /proc directory. */
int target_open_proc(const struct target *target, const char *name, int flags);
