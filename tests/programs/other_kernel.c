/*
 * Preloaded, makes the kernel seem another. uname() gives the release in KERNEL_RELEASE, and the
 * errno in BPF_ERRNO or PERF_ERRNO is the result of every load of a program, or of perf_event_open.
 */
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

int uname(struct utsname *name)
{
	int result = (int)syscall(SYS_uname, name);
	const char *release = getenv("KERNEL_RELEASE");

	if (release)
		snprintf(name->release, sizeof(name->release), "%s", release);
	return result;
}

static unsigned action_in(const char *variable)
{
	const char *number = getenv(variable);

	return number ? SECCOMP_RET_ERRNO | strtoul(number, NULL, 10) : SECCOMP_RET_ALLOW;
}

__attribute__((constructor)) static void refuse_calls(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET, action_in("PERF_ERRNO")),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_bpf, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
		BPF_JUMP(BPF_JMP | BPF_JEQ, BPF_PROG_LOAD, 0, 1),
		BPF_STMT(BPF_RET, action_in("BPF_ERRNO")),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(steps) / sizeof(*steps), steps };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		abort();
}
