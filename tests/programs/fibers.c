/* Fiber programs that try the tracer's edges: `fibers CASE`. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "../../samples/sample.h"

#define NOINLINE __attribute__((noinline))
#define MOST_FIBERS 16
#define MOVING_FIBERS 8

static struct pinsnoop_runtime *runtime;

static NOINLINE void sleep_under_lock(uint64_t duration)
{
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&lock);
	pinsnoop_fiber_sleep(duration);
	pthread_mutex_unlock(&lock);
}

static void spin(uint64_t duration)
{
	for (uint64_t end = pinsnoop_now() + duration; pinsnoop_now() < end;)
		;
}

static void rest(long milliseconds)
{
	nanosleep(&(struct timespec){ 0, milliseconds * 1000000 }, NULL);
}

static void run_fibers(unsigned carriers, int count, pinsnoop_fiber_fn *function, void *argument)
{
	struct pinsnoop_fiber *fibers[MOST_FIBERS];
	char name[16];

	runtime = start_runtime(carriers);
	for (int i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "fiber-%d", i);
		fibers[i] = start_fiber(runtime, name, function, argument);
	}
	for (int i = 0; i < count; i++)
		await(fibers[i]);
}

/* A fiber's sleep has a deadline, which can pass before a slow machine begins to block. */
static int pin_briefly(void *unused)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	(void)unused;
	pthread_mutex_lock(&lock);
	usleep(3000);
	_exit(0);
}

/* More fibers than carriers, which jostle until each has pinned on two of them. */
static int pin_and_move(void *unused)
{
	static atomic_int settled = MOVING_FIBERS;
	long first = syscall(SYS_gettid);

	(void)unused;
	for (bool moved = false; settled; pinsnoop_fiber_yield()) {
		sleep_under_lock(PINSNOOP_MS(3));
		if (!moved && syscall(SYS_gettid) != first) {
			moved = true;
			settled--;
		}
		pinsnoop_fiber_sleep(PINSNOOP_MS(1));
	}
	printf("%s %lu\n", pinsnoop_fiber_name(pinsnoop_fiber_self()),
	       (unsigned long)pinsnoop_fiber_id(pinsnoop_fiber_self()));
	return 0;
}

/* Alone it would take 20 ms. Sharing a CPU with 15 others, it is preempted for 300. */
static int compute_under_lock(void *unused)
{
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct timespec start, now;

	(void)unused;
	pthread_mutex_lock(&lock);
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	do
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < 20000000);
	pthread_mutex_unlock(&lock);
	return 0;
}

static void crowd_one_cpu(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	MUST(sched_setaffinity(0, sizeof(one), &one));
	run_fibers(MOST_FIBERS, MOST_FIBERS, compute_under_lock, NULL);
}

static int compute_and_yield(void *unused)
{
	(void)unused;
	for (int i = 0; i < 300; i++) {
		spin(PINSNOOP_MS(1));
		pinsnoop_fiber_yield();
	}
	return 0;
}

static void ignore(int signal)
{
	(void)signal;
}

static void *pester(void *carrier)
{
	for (int i = 0; i < 10; i++) {
		rest(5);
		pthread_kill(*(pthread_t *)carrier, SIGUSR1);
	}
	return NULL;
}

static int pin_through_signals(void *unused)
{
	static pthread_t carrier, thread;
	sigset_t wanted;

	(void)unused;
	carrier = pthread_self();
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	signal(SIGUSR1, ignore);
	MUST(pthread_sigmask(SIG_UNBLOCK, &wanted, NULL));
	MUST(pthread_create(&thread, NULL, pester, &carrier));
	sleep_under_lock(PINSNOOP_MS(150));
	return 0;
}

static NOINLINE int touch_page(void *page)
{
	return *(volatile char *)page;
}

/* userfaultfd stands in for a slow disk. */
static void fault_slowly(void)
{
	int faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
	char *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const struct uffdio_range range = { (uintptr_t)page, 4096 };
	struct uffd_msg fault;

	MUST(ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	MUST(ioctl(
		faults, UFFDIO_REGISTER,
		&(struct uffdio_register){ .range = range, .mode = UFFDIO_REGISTER_MODE_MISSING }));

	struct pinsnoop_fiber *reader = start_fiber(start_runtime(1), "reader", touch_page, page);

	MUST(read(faults, &fault, sizeof(fault)) != sizeof(fault));
	rest(80);
	MUST(ioctl(faults, UFFDIO_ZEROPAGE, &(struct uffdio_zeropage){ .range = range }));
	await(reader);
}

static int pin_for_good(void *unused)
{
	(void)unused;
	sleep_under_lock(PINSNOOP_MS(3600000));
	return 0;
}

static int compute_for_good(void *unused)
{
	(void)unused;
	spin(PINSNOOP_MS(3600000));
	return 0;
}

/* Once a line comes on stdin: execs @argv if there is one, else exits. */
static void leave_while_pinned(pinsnoop_fiber_fn *pin, char **argv)
{
	start_fiber(start_runtime(1), "stuck", pin, NULL);
	announce_ready();
	getchar();
	if (*argv)
		MUST(execv(argv[0], argv));
}

static NOINLINE int pin_once(void *unused)
{
	(void)unused;
	sleep_under_lock(PINSNOOP_MS(2));
	return 0;
}

/* Each runtime brings carriers of its own, and takes them away again. */
static void churn_threads(void)
{
	for (int round = 0; round < 125; round++) {
		run_fibers(8, 1, pin_once, NULL);
		pinsnoop_runtime_destroy(runtime);
	}
}

/* Recurses from one of two lines, by the bits of @path, so that no two paths share a stack. */
static NOINLINE void follow_path(unsigned path, unsigned depth)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	if (!depth) {
		pthread_mutex_lock(&lock);
		usleep(1000);
		pthread_mutex_unlock(&lock);
	} else if (path % 2) {
		follow_path(path / 2, depth - 1);
		__asm__ volatile("nop");
	} else {
		follow_path(path / 2, depth - 1);
		__asm__ volatile("nop; nop");
	}
}

static int pin_on_new_paths(void *unused)
{
	static unsigned path;

	(void)unused;
	for (int i = 0; i < 250; i++) {
		follow_path(path++, 900);
		pinsnoop_fiber_yield();
	}
	return 0;
}

/* A batch for each line on stdin, so that the test can let the tracer keep up. */
static void pin_in_batches(void)
{
	runtime = start_runtime(1);
	announce_ready();
	while (getchar() != EOF)
		await(start_fiber(runtime, "batch", pin_on_new_paths, NULL));
	await(start_fiber(runtime, "last", pin_once, NULL));
}

static void *wait_for_mutex(void *lock)
{
	pthread_mutex_lock(lock);
	return NULL;
}

/* The thread begins to wait while the program is still one of plain threads. */
static void adopt_late(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	pthread_t thread;

	pthread_mutex_lock(&lock);
	MUST(pthread_create(&thread, NULL, wait_for_mutex, &lock));
	rest(20);
	run_fibers(1, 1, pin_once, NULL);
	rest(200);
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";

	if (strcmp(name, "brief") == 0)
		run_fibers(1, 1, pin_briefly, NULL);
	else if (strcmp(name, "move") == 0)
		run_fibers(3, MOVING_FIBERS, pin_and_move, NULL);
	else if (strcmp(name, "preempted") == 0)
		crowd_one_cpu();
	else if (strcmp(name, "yielding") == 0)
		run_fibers(1, 1, compute_and_yield, NULL);
	else if (strcmp(name, "signals") == 0)
		run_fibers(1, 1, pin_through_signals, NULL);
	else if (strcmp(name, "fault") == 0)
		fault_slowly();
	else if (strcmp(name, "leave") == 0)
		leave_while_pinned(pin_for_good, argv + 2);
	else if (strcmp(name, "leave-computing") == 0)
		leave_while_pinned(compute_for_good, argv + 2);
	else if (strcmp(name, "churn") == 0)
		churn_threads();
	else if (strcmp(name, "paths") == 0)
		pin_in_batches();
	else if (strcmp(name, "late") == 0)
		adopt_late();
	else
		error(EXIT_FAILURE, 0, "there is no case '%s'", name);
	return 0;
}
