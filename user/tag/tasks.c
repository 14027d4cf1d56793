/* The calls on tasks and resources that are not inline. */
#include <string.h>

#include "private.h"

/* Cuts between characters, not inside one. */
static void copy_name(char *out, const char *name)
{
	size_t length = name ? strnlen(name, PINSNOOP_NAME_SIZE - 1) : 0;

	while (length && (name[length] & 0xc0) == 0x80)
		length--;
	if (length)
		memmove(out, name, length);
	out[length] = '\0';
}

void pinsnoop_name_runtime(const char *name)
{
	copy_name(pinsnoop_anchor.runtime, name);
}

void pinsnoop_set_name(struct pinsnoop_task *task, const char *name)
{
	copy_name(task->name, name);
}

uint64_t pinsnoop_spawn(struct pinsnoop_task *task, uint64_t id, const char *name, const void *site)
{
	static uint64_t last_id;
	__u32 slot = pinsnoop_list(task);

	/* After both atomic instructions, which would wait for any store before them. */
	task->id = id ?: __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
	task->slot = slot;
	task->state = PINSNOOP_RUNNABLE;
	task->pin_depth = 0;
	task->stack_low = task->stack_high = task->parked_on = 0;
	task->pc = task->sp = task->fp = 0;
	task->parks = task->site = 0;
	task->permits[0] = task->permits[1] = 0;
	copy_name(task->name, name);
	pinsnoop_event(PINSNOOP_STEP_SPAWN, task, NULL, pinsnoop_thread_record.status.task_id,
		       site);
	return task->id;
}

void pinsnoop_resource_init(struct pinsnoop_resource *resource, enum pinsnoop_kind kind,
			    const char *name, uint32_t limit)
{
	*resource = (struct pinsnoop_resource){ .kind = kind, .limit = limit };
	copy_name(resource->name, name);
}

void pinsnoop_block_begin(const struct pinsnoop_resource *resource, const void *site)
{
	struct pinsnoop_status *status = &pinsnoop_thread_record.status;

	pinsnoop_tid();
	pinsnoop_event(PINSNOOP_STEP_BLOCK, pinsnoop_current(), resource, 0, site);
	PINSNOOP_STORE(status->blocks, status->blocks + 1);
	PINSNOOP_STORE(status->blocked_on, (uintptr_t)resource);
}

void pinsnoop_block_end(void)
{
	PINSNOOP_STORE(pinsnoop_thread_record.status.blocked_on, 0);
	pinsnoop_event(PINSNOOP_STEP_UNBLOCK, pinsnoop_current(), NULL, 0, NULL);
}
