/*
 * The anchor, from which a tracer finds everything else, and the tables of carriers and queues.
 *
 * An ELF note points to the anchor: notes survive strip and --gc-sections, and need no dynamic
 * symbols. A tracer that is already watching would find the note too late for a pin in the first
 * milliseconds, so the process also announces the anchor in a system call that the probes see.
 */
#include <errno.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libc.h"
#include "private.h"

#define TEXT(value) #value
#define TEXT_OF(macro) TEXT(macro)

static struct pinsnoop_carrier carriers[PINSNOOP_MAX_CARRIERS];
static struct pinsnoop_queue queues[PINSNOOP_MAX_QUEUES];
static pthread_once_t initialised = PTHREAD_ONCE_INIT;
static pthread_key_t exit_key;
static bool has_exit_key, announced;

extern const char pinsnoop_probe[] __attribute__((visibility("hidden")));

/* clang-format off */
__asm__(".pushsection .note.pinsnoop, \"a\", %note\n"
	"	.balign 4\n"
	"	.4byte 2f - 1f, 8, " TEXT_OF(PINSNOOP_NOTE_TYPE) "\n"
	"1:	.asciz \"" PINSNOOP_NOTE_NAME "\"\n"
	"2:	.balign 4\n"
	"	.8byte pinsnoop_anchor - .\n"
	".popsection\n"
	".pushsection .text\n"
	"	.balign 4\n"
	"	.globl pinsnoop_probe\n"
	"	.hidden pinsnoop_probe\n"
	"pinsnoop_probe:\n"
	"	nop\n"
	"	ret\n"
	".popsection");
/* clang-format on */

__attribute__((used)) struct pinsnoop_anchor pinsnoop_anchor = {
	.magic = PINSNOOP_MAGIC,
	.version = PINSNOOP_LAYOUT_VERSION,
	.rings_fd = PINSNOOP_RINGS_ABSENT,
	.probe = (uintptr_t)pinsnoop_probe,
	.carriers = (uintptr_t)carriers,
	.queues = (uintptr_t)queues,
	.task_list = (uintptr_t)&pinsnoop_task_list,
};

__attribute__((used)) THREAD_LOCAL struct pinsnoop_record pinsnoop_thread_record = {
	.asked = &pinsnoop_anchor.asked.any,
};

/* The kernel ignores the last arguments, and the thread keeps its name. */
static void announce(void)
{
	char name[16];

	if (prctl(PR_GET_NAME, name) == 0)
		prctl(PR_SET_NAME, name, PINSNOOP_MAGIC, &pinsnoop_anchor,
		      __builtin_thread_pointer());
}

static void on_thread_exit(void *record __attribute__((unused)))
{
	pinsnoop_carrier_end();
	pinsnoop_ring_give_back();
}

/* Only this thread lives on. It is no carrier of the child until it says so. */
static void after_fork(void)
{
	struct pinsnoop_status *status = &pinsnoop_thread_record.status;

	for (unsigned i = 0; i < pinsnoop_anchor.carrier_slots; i++)
		carriers[i] = (struct pinsnoop_carrier){ 0 };
	for (unsigned i = 0; i < pinsnoop_anchor.queue_slots; i++)
		queues[i] = (struct pinsnoop_queue){ 0 };
	pinsnoop_anchor.carrier_slots = pinsnoop_anchor.queue_slots = 0;
	pinsnoop_anchor.adopted = pinsnoop_anchor.parallelism = 0;
	status->carrier = status->tid = 0;
	announced = false;
	pinsnoop_unmount();
	pinsnoop_list_after_fork();
	pinsnoop_rings_after_fork();
}

static void initialise(void)
{
	pinsnoop_locks_init();
	pinsnoop_rings_init();
	has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
	pinsnoop_libc_after_fork(after_fork);
	pinsnoop_anchor.musl = pinsnoop_libc_is_musl();
	pinsnoop_anchor.tls_offset =
		(intptr_t)&pinsnoop_thread_record - (intptr_t)__builtin_thread_pointer();
	/* Even with no carriers, the records now list the locks. */
	announce();
}

/* Another constructor can begin a carrier before this one has run. */
__attribute__((constructor)) static void initialise_once(void)
{
	int saved_errno = errno;

	pthread_once(&initialised, initialise);
	errno = saved_errno;
}

/* It stays in the record: in a static program, nothing else leads a tracer to the thread. */
__u32 pinsnoop_tid(void)
{
	struct pinsnoop_status *status = &pinsnoop_thread_record.status;

	if (!status->tid)
		status->tid = syscall(SYS_gettid);
	return status->tid;
}

void pinsnoop_adopt(void)
{
	int saved_errno = errno;

	initialise_once();
	pinsnoop_tid();
	if (has_exit_key)
		pthread_setspecific(exit_key, &pinsnoop_thread_record);

	pinsnoop_pause_begin();
	if (pinsnoop_tracing())
		pinsnoop_rings_open();
	/* Threads that race here all announce, so that none runs a task before one has. */
	if (!__atomic_load_n(&announced, __ATOMIC_ACQUIRE)) {
		publish(pinsnoop_anchor.adopted, 1);
		announce();
		publish(announced, true);
	}
	pinsnoop_rings_await_reader();
	pinsnoop_pause_end();
	errno = saved_errno;
}

static void note_own_stack(struct pinsnoop_record *self)
{
	pthread_attr_t attributes;
	size_t size;
	void *low;

	if (pthread_getattr_np(pthread_self(), &attributes))
		return;
	if (pthread_attr_getstack(&attributes, &low, &size) == 0) {
		self->stack_low = (uintptr_t)low;
		self->stack_high = (uintptr_t)low + size;
	}
	pthread_attr_destroy(&attributes);
}

int pinsnoop_carrier_begin(void)
{
	struct pinsnoop_record *self = &pinsnoop_thread_record;
	__u64 tid = syscall(SYS_gettid);

	if (self->status.carrier)
		return 0;
	note_own_stack(self);
	for (unsigned i = 0; i < PINSNOOP_MAX_CARRIERS; i++) {
		if (!claim(carriers[i].tid, tid))
			continue;
		self->status.carrier = i + 1;
		publish(carriers[i].record, (uintptr_t)self);
		raise_to(&pinsnoop_anchor.carrier_slots, i + 1);
		pinsnoop_adopt();
		return 0;
	}
	return -ENOSPC;
}

void pinsnoop_carrier_end(void)
{
	struct pinsnoop_status *status = &pinsnoop_thread_record.status;

	pinsnoop_unmount();
	if (!status->carrier)
		return;
	publish(carriers[status->carrier - 1].record, 0);
	publish(carriers[status->carrier - 1].tid, 0);
	status->carrier = 0;
}

void pinsnoop_add_parallelism(int change)
{
	__atomic_fetch_add(&pinsnoop_anchor.parallelism, change, __ATOMIC_RELAXED);
	pinsnoop_adopt();
}

int pinsnoop_queue_add(const void *added, const void *taken, size_t width)
{
	if (!added || (width != 4 && width != 8))
		return -EINVAL;
	for (unsigned i = 0; i < PINSNOOP_MAX_QUEUES; i++) {
		if (!claim(queues[i].width, width))
			continue;
		queues[i].taken = (uintptr_t)taken;
		publish(queues[i].added, (uintptr_t)added);
		raise_to(&pinsnoop_anchor.queue_slots, i + 1);
		pinsnoop_adopt();
		return 0;
	}
	return -ENOSPC;
}

void pinsnoop_queue_remove(const void *added)
{
	for (unsigned i = 0; added && i < PINSNOOP_LOAD(pinsnoop_anchor.queue_slots); i++) {
		if (PINSNOOP_LOAD(queues[i].added) == (uintptr_t)added) {
			publish(queues[i].added, 0);
			publish(queues[i].width, 0);
			return;
		}
	}
}
