#include "capture/proc_thread.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "target/procfs.h"

#define SYSCALL_FIELDS 8 /* six arguments, the stack pointer and the pc */
#define PF_SIGNALED 0x400

static int open_file(const struct target *target, int tid, const char *name)
{
	g_autofree char *path = g_strdup_printf("task/%d/%s", tid, name);

	return openat(target_proc_dir(target), path, O_RDONLY | O_CLOEXEC);
}

bool proc_thread_open(struct proc_thread *thread, const struct target *target, int tid)
{
	*thread = (struct proc_thread){
		.tid = tid,
		.schedstat = open_file(target, tid, "schedstat"),
		.syscall = open_file(target, tid, "syscall"),
	};
	return thread->schedstat >= 0 && thread->syscall >= 0;
}

void proc_thread_close(struct proc_thread *thread)
{
	close_fd(&thread->schedstat);
	close_fd(&thread->syscall);
}

bool proc_thread_schedule(const struct proc_thread *thread, struct schedule *schedule)
{
	char text[80];

	return procfs_reread(thread->schedstat, text, sizeof(text)) > 0 &&
	       sscanf(text, "%" SCNu64 " %" SCNu64 " %" SCNu64, &schedule->running_ns,
		      &schedule->preempted_ns, &schedule->timeslices) == 3;
}

/* The file says "running", "-1 SP PC" outside a syscall, or "NUMBER ARG... SP PC". */
bool proc_thread_position(const struct proc_thread *thread, struct position *position,
			  struct registers *registers)
{
	uint64_t fields[SYSCALL_FIELDS] = { 0 };
	char text[256], *at;

	if (procfs_reread(thread->syscall, text, sizeof(text)) <= 0)
		return false;

	int number = (int)strtol(text, &at, 10);

	if (at == text)
		number = SYSCALL_RUNNING;
	for (int i = number < 0 ? SYSCALL_FIELDS - 2 : 0; i < SYSCALL_FIELDS; i++)
		fields[i] = strtoull(at, &at, 16);
	position->syscall = number;
	position->sp = fields[SYSCALL_FIELDS - 2];
	memcpy(position->args, fields, sizeof(position->args));
	registers->value[REGISTER_SP] = position->sp;
	registers->value[REGISTER_PC] = fields[SYSCALL_FIELDS - 1];
	registers->known = position->sp ? 1ULL << REGISTER_SP | 1ULL << REGISTER_PC : 0;
	/* A thread that is exiting has no stack. */
	return position->sp || number == SYSCALL_RUNNING;
}

bool proc_thread_is_killed(const struct proc_thread *thread, const struct target *target)
{
	char text[PROCFS_STAT_SIZE];

	procfs_read(target_proc_dir(target), text, sizeof(text), "task/%d/stat", thread->tid);

	uint64_t pending = strtoull(procfs_stat_field(text, STAT_PENDING_SIGNALS), NULL, 10);
	uint64_t flags = strtoull(procfs_stat_field(text, STAT_FLAGS), NULL, 10);

	return (pending & 1U << (SIGKILL - 1)) || (flags & PF_SIGNALED);
}

enum sleep_kind proc_thread_sleep(const struct proc_thread *thread, const struct target *target,
				  struct position *position)
{
	char text[PROCFS_STAT_SIZE];

	procfs_read(target_proc_dir(target), text, sizeof(text), "task/%d/stat", thread->tid);

	const char *name = strchr(text, '('), *end = strrchr(text, ')');
	char state = *procfs_stat_field(text, STAT_STATE);

	if (name && end > name)
		g_strlcpy(position->name, name + 1,
			  MIN(sizeof(position->name), (size_t)(end - name)));
	if (g_ascii_tolower(state) == 't')
		return SLEEP_HALTED;
	procfs_read(target_proc_dir(target), text, sizeof(text), "task/%d/wchan", thread->tid);
	/* The freezer's trap is often inlined into get_signal(). */
	if (strstr(text, "freezer") || strstr(text, "refrigerator") || strstr(text, "get_signal"))
		return SLEEP_HALTED;
	return state == 'D' ? SLEEP_UNINTERRUPTIBLE : SLEEP_INTERRUPTIBLE;
}

uint32_t proc_file_mode(const struct target *target, uint64_t fd)
{
	g_autofree char *path = g_strdup_printf("fd/%" PRIu64, fd);
	struct statx status;

	/* The file may be on the very server that keeps the thread waiting, so do not ask it. */
	if (fd > INT32_MAX ||
	    statx(target_proc_dir(target), path, AT_STATX_DONT_SYNC, STATX_TYPE, &status) != 0)
		return 0;
	return status.stx_mode;
}
