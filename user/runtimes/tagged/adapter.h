/* The state of the adapter for programs that use libpinsnoop-tag, shared by its files. */
#pragma once

#include "runtimes/runtime.h"
#include "runtimes/tagged/library.h"

struct tagged {
	struct runtime runtime;
	struct runtime_context context;
	struct tagged_layout layout;
	char *name;		    /* of the runtime, for the description */
	struct task_stream *stream; /* NULL without --tasks */
	GHashTable *seen_tasks;	    /* of struct tagged_task_ref, by task id */
	struct native_stack stack;
};

static inline struct tagged *tagged_of(struct runtime *runtime)
{
	return container_of(runtime, struct tagged, runtime);
}

/* Interns a name field of the target, which need not end in a NUL. NULL if it is empty. */
const char *tagged_name(struct catalog *catalog, const char name[PINSNOOP_NAME_SIZE]);

/* The carriers now: a GArray of struct pinsnoop_carrier for the caller to free. */
GArray *tagged_read_carriers(const struct tagged *tagged);

/* Whom a sampled task waits for. tagged->stack must be its stack. True for a pthread lock. */
bool tagged_find_wait(struct tagged *tagged, const struct sample *sample, struct lock_wait *wait);

/* Leaves the stack of a sampled task, with its locks, in tagged->stack. */
void tagged_unwind(struct tagged *tagged, const struct sample *sample);

void tagged_describe(struct runtime *runtime, const struct sample *asleep, struct waiter *waiter);

static inline const struct tagged_details *tagged_details(const struct sample *sample)
{
	return (const void *)sample->details;
}
