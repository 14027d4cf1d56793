#include "record/operation.h"

#include <sys/stat.h>
#include <sys/syscall.h>

#define SYSCALL_LIMIT 512

/* The descriptor in the first argument decides. */
#define BY_DESCRIPTOR OPERATION_COUNT

#define CALL(name, operation) [SYS_##name] = { #name, operation }
#define ON_FD(name) CALL(name, BY_DESCRIPTOR)
#define ON_FILE(name) CALL(name, OPERATION_FILE)
#define ON_SOCKET(name) CALL(name, OPERATION_SOCKET)
#define POLL(name) CALL(name, OPERATION_POLL)
#define OTHER(name) CALL(name, OPERATION_SYSCALL)

/* The calls that sleep in practice. */
// clang-format off
static const struct call {
	const char *name;
	enum operation operation;
} calls[SYSCALL_LIMIT] = {
	CALL(futex, OPERATION_FUTEX),
	CALL(nanosleep, OPERATION_NANOSLEEP), CALL(clock_nanosleep, OPERATION_NANOSLEEP),

	ON_FD(read), ON_FD(write), ON_FD(readv), ON_FD(writev), ON_FD(preadv2), ON_FD(pwritev2),
	ON_FD(ioctl), ON_FD(fcntl), ON_FD(sendfile), ON_FD(splice), ON_FD(vmsplice), ON_FD(tee),
	ON_FD(close),

	ON_FILE(pread64), ON_FILE(pwrite64), ON_FILE(preadv), ON_FILE(pwritev), ON_FILE(lseek),
	ON_FILE(openat), ON_FILE(openat2), ON_FILE(fstat), ON_FILE(newfstatat), ON_FILE(statx),
	ON_FILE(statfs), ON_FILE(fstatfs), ON_FILE(faccessat), ON_FILE(faccessat2),
	ON_FILE(getdents64), ON_FILE(readlinkat), ON_FILE(mkdirat), ON_FILE(mknodat),
	ON_FILE(unlinkat), ON_FILE(renameat), ON_FILE(renameat2), ON_FILE(linkat),
	ON_FILE(symlinkat), ON_FILE(fchmod), ON_FILE(fchmodat), ON_FILE(fchown), ON_FILE(fchownat),
	ON_FILE(utimensat), ON_FILE(truncate), ON_FILE(ftruncate), ON_FILE(fallocate),
	ON_FILE(fsync), ON_FILE(fdatasync), ON_FILE(sync), ON_FILE(syncfs), ON_FILE(msync),
	ON_FILE(sync_file_range), ON_FILE(flock), ON_FILE(copy_file_range), ON_FILE(readahead),
	ON_FILE(getxattr), ON_FILE(fgetxattr), ON_FILE(setxattr), ON_FILE(fsetxattr),
	ON_FILE(io_submit), ON_FILE(io_getevents),

	ON_SOCKET(accept), ON_SOCKET(accept4), ON_SOCKET(connect), ON_SOCKET(recvfrom),
	ON_SOCKET(recvmsg), ON_SOCKET(recvmmsg), ON_SOCKET(sendto), ON_SOCKET(sendmsg),
	ON_SOCKET(sendmmsg), ON_SOCKET(socket), ON_SOCKET(bind), ON_SOCKET(shutdown),

	POLL(ppoll), POLL(pselect6), POLL(epoll_pwait), POLL(epoll_pwait2), POLL(io_uring_enter),

	OTHER(wait4), OTHER(waitid), OTHER(clone), OTHER(clone3), OTHER(execve), OTHER(getrandom),
	OTHER(rt_sigsuspend), OTHER(rt_sigtimedwait), OTHER(semop), OTHER(semtimedop),
	OTHER(msgsnd), OTHER(msgrcv), OTHER(mq_timedsend), OTHER(mq_timedreceive), OTHER(mmap),
	OTHER(munmap), OTHER(mremap), OTHER(mprotect), OTHER(madvise), OTHER(mlock), OTHER(brk),
	OTHER(membarrier), OTHER(epoll_ctl), OTHER(sched_setaffinity), OTHER(restart_syscall),

#ifdef SYS_open /* Newer CPUs have only the forms above. */
	ON_FILE(open), ON_FILE(creat), ON_FILE(stat), ON_FILE(lstat), ON_FILE(access),
	ON_FILE(readlink), ON_FILE(mkdir), ON_FILE(rmdir), ON_FILE(unlink), ON_FILE(rename),
	ON_FILE(link), ON_FILE(symlink), ON_FILE(chmod), ON_FILE(chown),
	POLL(poll), POLL(select), POLL(epoll_wait), OTHER(pause), OTHER(fork), OTHER(vfork),
#endif
};
// clang-format on

static enum operation operation_on(uint32_t file_mode)
{
	if (S_ISFIFO(file_mode))
		return OPERATION_PIPE;
	if (S_ISSOCK(file_mode))
		return OPERATION_SOCKET;
	/* An eventfd or a timerfd has no file type. */
	return file_mode & S_IFMT ? OPERATION_FILE : OPERATION_SYSCALL;
}

void describe_operation(const struct sample *sample, struct pin *pin)
{
	int number = sample->position.syscall;

	if (number < 0) {
		pin->operation = number == SYSCALL_RUNNING ? OPERATION_CPU : OPERATION_PAGE_FAULT;
		return;
	}
	pin->operation = OPERATION_SYSCALL;
	if (number >= SYSCALL_LIMIT || !calls[number].name)
		return;
	pin->syscall = calls[number].name;
	pin->operation = calls[number].operation;
	if (pin->operation == BY_DESCRIPTOR)
		pin->operation = operation_on(sample->file_mode);
	if (number == SYS_futex) {
		pin->futex_word = sample->position.args[0];
		pin->futex_op = (uint32_t)sample->position.args[1];
	}
}
