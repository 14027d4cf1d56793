/* The command of `run`: forked first, and held back from its exec until it is traced. */
#pragma once

#include "base/base.h"

struct child {
	int pid;
	int channel; /* tells it to go, and brings back the errno of a failed exec */
	const char *name;
};

/* The environment that the user gave us. */
char **child_environment(void);

/* Under sudo it becomes the invoking user. */
bool child_fork(struct child *child, char **argv, char **environment, GError **error);

/* Lets it exec, and from then on passes on the signals that are sent to us alone. */
bool child_release(struct child *child, GError **error);

/* Waits for its end, and returns its status as a shell would. One never released just exits. */
int child_wait(struct child *child);
