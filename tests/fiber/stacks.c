/*
 * stacks overflow|fill|fill-unguarded [old-kernel]
 *
 * old-kernel has madvise() refuse guard regions in this process, as Linux before 6.13 does.
 */
#include <errno.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "check.h"

#define GUARD_INSTALL 102
#define STACK_SIZE (64 << 10)
#define FIBERS 100000

static void act_as_old_kernel(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, GUARD_INSTALL, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

static volatile size_t bytes_written;

static void report_fault(int signal __attribute__((unused)))
{
	dprintf(STDOUT_FILENO, "stack_size=%d written=%zu\n", STACK_SIZE, bytes_written);
	_exit(0);
}

static int overflow(void *unused __attribute__((unused)))
{
	static char signal_stack[1 << 16];
	struct sigaction action = { .sa_handler = report_fault, .sa_flags = SA_ONSTACK };
	volatile char *start = (char *)__builtin_frame_address(0) - 1024;

	MUST(sigaltstack(&(stack_t){ signal_stack, 0, sizeof(signal_stack) }, NULL));
	MUST(sigaction(SIGSEGV, &action, NULL));
	while (bytes_written < 2 * STACK_SIZE)
		*(start - bytes_written++) = 1;
	exit(EXIT_FAILURE);
}

static int doze(void *unused __attribute__((unused)))
{
	return pinsnoop_fiber_sleep(PINSNOOP_FOREVER);
}

static int count_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	int count = 0;

	for (int letter; (letter = getc_unlocked(maps)) != EOF;)
		count += letter == '\n';
	fclose(maps);
	return count;
}

static long resident_mb(void)
{
	FILE *statm = fopen("/proc/self/statm", "r");
	long pages;

	CHECK(fscanf(statm, "%*d %ld", &pages) == 1);
	fclose(statm);
	return pages * getpagesize() >> 20;
}

static void fill(struct pinsnoop_runtime *runtime)
{
	struct pinsnoop_runtime_stats stats = { .size = sizeof(stats) };
	struct pinsnoop_scope *scope;
	int error = 0;

	MUST(pinsnoop_scope_open(runtime, PINSNOOP_SCOPE_ALL, &scope));
	for (int i = 0; i < FIBERS && !error; i++)
		error = pinsnoop_scope_fork(scope, NULL, doze, NULL);
	pinsnoop_runtime_stats(runtime, &stats);
	printf("fibers=%" PRIu64 " unguarded=%" PRIu64 " errno=%d mappings=%d ", stats.fibers,
	       stats.unguarded_stacks, -error, count_mappings());
	pinsnoop_scope_close(scope);

	struct pinsnoop_fiber *one_more = start_fiber(runtime, NULL, doze, NULL);

	pinsnoop_fiber_cancel(one_more);
	await(one_more);
	pinsnoop_runtime_stats(runtime, &stats);
	printf("stacks_after=%" PRIu64 " resident_mb_after=%ld\n", stats.stacks, resident_mb());
}

int main(int argc, char **argv)
{
	struct pinsnoop_runtime_options options = { sizeof(options), STACK_SIZE, .carriers = 2 };
	struct pinsnoop_runtime *runtime;

	CHECK(argc > 1);
	if (argc > 2)
		act_as_old_kernel();
	if (strcmp(argv[1], "fill-unguarded") == 0)
		options.flags = PINSNOOP_RUNTIME_ALLOW_UNGUARDED;
	MUST(pinsnoop_runtime_create(&options, &runtime));
	if (strcmp(argv[1], "overflow") == 0)
		await(start_fiber(runtime, NULL, overflow, NULL));
	else
		fill(runtime);
	pinsnoop_runtime_destroy(runtime);
	return 0;
}
