/*
 * The bodies of the calls that pinsnoop_tag.h declares inline. Include that file, not this one.
 *
 * A tracer reads a record while its thread sleeps or is interrupted, so only the compiler could
 * show it stores out of order. Volatile relaxed stores prevent that, and cost what plain ones do.
 */
#ifndef PINSNOOP_TAG_H
#error "include pinsnoop_tag.h"
#endif

#ifdef PINSNOOP_NO_TAGS
#define PINSNOOP_TAGS 0
#else
#define PINSNOOP_TAGS 1
#endif

#define PINSNOOP_STORE(field, value)                                                               \
	(PINSNOOP_TAGS ? __atomic_store_n((volatile __typeof__(field) *)&(field), value,           \
					  __ATOMIC_RELAXED)                                        \
		       : (void)0)
#define PINSNOOP_LOAD(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

void pinsnoop_write_event(enum pinsnoop_step step, const struct pinsnoop_task *task,
			  const struct pinsnoop_resource *resource, uint64_t value,
			  const void *site);
bool pinsnoop_holds_lock(void);
void pinsnoop_unlist(struct pinsnoop_task *task);
__u32 pinsnoop_tid(void);

/*
 * A compiler may keep the address of a thread-local variable across a call, after which a fiber
 * can be on another thread. It cannot keep the result of volatile assembly.
 */
PINSNOOP_INLINE struct pinsnoop_record *pinsnoop_self(void)
{
	struct pinsnoop_record *self;

	if (!PINSNOOP_TAGS)
		return NULL;
#if defined(__x86_64__)
	__asm__ volatile("movq %%fs:0, %0\n\taddq pinsnoop_thread_record@gottpoff(%%rip), %0"
			 : "=r"(self)
			 :
			 : "cc");
#elif defined(__aarch64__)
	uint64_t offset;

	__asm__ volatile("adrp %1, :gottprel:pinsnoop_thread_record\n\t"
			 "ldr %1, [%1, #:gottprel_lo12:pinsnoop_thread_record]\n\t"
			 "mrs %0, tpidr_el0\n\tadd %0, %0, %1"
			 : "=r"(self), "=r"(offset));
#else
#error "libpinsnoop-tag runs on x86-64 and aarch64"
#endif
	return self;
}

/* One piece of assembly, so that the three registers belong to the same instruction. */
PINSNOOP_INLINE void pinsnoop_save_registers(struct pinsnoop_task *task)
{
	if (!PINSNOOP_TAGS)
		return;
#if defined(__x86_64__)
	uint64_t scratch;

	__asm__ volatile("movq %%rbp, %3\n\tmovq %%rsp, %2\n\tleaq 0(%%rip), %0\n\tmovq %0, %1"
			 : "=&a"(scratch), "=m"(task->pc), "=m"(task->sp), "=m"(task->fp));
#else
	register uint64_t scratch __asm__("x9");

	__asm__ volatile("str x29, %3\n\tmov %0, sp\n\tstr %0, %2\n\tadr %0, .\n\tstr %0, %1"
			 : "=&r"(scratch), "=m"(task->pc), "=m"(task->sp), "=m"(task->fp));
#endif
}

PINSNOOP_INLINE bool pinsnoop_is_asked(const struct pinsnoop_record *self)
{
	return PINSNOOP_TAGS && __builtin_expect(PINSNOOP_LOAD(*self->asked) != 0, 0);
}

PINSNOOP_INLINE bool pinsnoop_tracing(void)
{
	return pinsnoop_is_asked(pinsnoop_self());
}

PINSNOOP_INLINE void pinsnoop_event(enum pinsnoop_step step, const struct pinsnoop_task *task,
				    const struct pinsnoop_resource *resource, uint64_t value,
				    const void *site)
{
	if (pinsnoop_tracing())
		pinsnoop_write_event(step, task, resource, value, site);
}

PINSNOOP_INLINE void pinsnoop_set_stack(struct pinsnoop_task *task, const void *low, size_t size)
{
	task->stack_low = (uintptr_t)low;
	task->stack_high = (uintptr_t)low + size;
}

PINSNOOP_INLINE void pinsnoop_mount(struct pinsnoop_task *task)
{
	struct pinsnoop_record *self = pinsnoop_self();

	PINSNOOP_STORE(task->state, PINSNOOP_RUNNING);
	PINSNOOP_STORE(self->status.mounts, PINSNOOP_LOAD(self->status.mounts) + 1);
	PINSNOOP_STORE(self->status.task, (uintptr_t)task);
	PINSNOOP_STORE(self->status.task_id, task->id);
	if (pinsnoop_is_asked(self))
		pinsnoop_write_event(PINSNOOP_STEP_RUN, task, NULL, 0, NULL);
}

PINSNOOP_INLINE void pinsnoop_unmount(void)
{
	struct pinsnoop_record *self = pinsnoop_self();

	PINSNOOP_STORE(self->status.task_id, 0);
	PINSNOOP_STORE(self->status.task, 0);
}

PINSNOOP_INLINE struct pinsnoop_task *pinsnoop_current(void)
{
	if (!PINSNOOP_TAGS)
		return NULL;
	return (struct pinsnoop_task *)(uintptr_t)PINSNOOP_LOAD(pinsnoop_self()->status.task);
}

PINSNOOP_INLINE void pinsnoop_yield(struct pinsnoop_task *task, const void *site)
{
	pinsnoop_save_registers(task);
	PINSNOOP_STORE(task->parked_on, PINSNOOP_YIELDED);
	PINSNOOP_STORE(task->state, PINSNOOP_RUNNABLE);
	pinsnoop_event(PINSNOOP_STEP_YIELD, task, NULL, 0, site);
}

PINSNOOP_INLINE void pinsnoop_park(struct pinsnoop_task *task,
				   const struct pinsnoop_resource *resource, const void *site)
{
	pinsnoop_save_registers(task);
	PINSNOOP_STORE(task->parked_on, (uintptr_t)resource);
	/* The carry counts the park, and leaves only the first flag set. */
	PINSNOOP_STORE(task->parks,
		       (__u16)((task->parks | PINSNOOP_PARK_COUNTED | PINSNOOP_PARK_TIMED) + 2));
	PINSNOOP_STORE(task->site, (__u16)(uintptr_t)site);
	PINSNOOP_STORE(task->state, PINSNOOP_PARKED);
	pinsnoop_event(PINSNOOP_STEP_PARK, task, resource, 0, site);
}

PINSNOOP_INLINE void pinsnoop_timed(struct pinsnoop_task *task)
{
	struct pinsnoop_record *self = pinsnoop_self();

	if (task)
		PINSNOOP_STORE(task->parks, (__u16)(task->parks | PINSNOOP_PARK_TIMED));
	else
		PINSNOOP_STORE(self->timed_block, self->status.blocks);
}

PINSNOOP_INLINE void pinsnoop_wake(struct pinsnoop_task *task)
{
	PINSNOOP_STORE(task->state, PINSNOOP_RUNNABLE);
	pinsnoop_event(PINSNOOP_STEP_WAKE, task, NULL, 0, NULL);
}

PINSNOOP_INLINE void pinsnoop_end(struct pinsnoop_task *task)
{
	PINSNOOP_STORE(task->state, PINSNOOP_ENDED);
	if (PINSNOOP_TAGS)
		pinsnoop_unlist(task);
	pinsnoop_event(PINSNOOP_STEP_END, task, NULL, 0, NULL);
}

PINSNOOP_INLINE void pinsnoop_deadline(struct pinsnoop_task *task, uint64_t deadline_ns)
{
	pinsnoop_event(PINSNOOP_STEP_DEADLINE, task, NULL, deadline_ns, NULL);
}

PINSNOOP_INLINE void pinsnoop_cancel(struct pinsnoop_task *task, const void *site)
{
	pinsnoop_event(PINSNOOP_STEP_CANCEL, task, NULL, 0, site);
}

PINSNOOP_INLINE void pinsnoop_declare_bytes(struct pinsnoop_task *task, uint64_t bytes)
{
	pinsnoop_event(PINSNOOP_STEP_BYTES, task, NULL, bytes, NULL);
}

PINSNOOP_INLINE void pinsnoop_pin(void)
{
	struct pinsnoop_task *task = pinsnoop_current();

	if (task)
		PINSNOOP_STORE(task->pin_depth, task->pin_depth + 1);
}

PINSNOOP_INLINE void pinsnoop_unpin(void)
{
	struct pinsnoop_task *task = pinsnoop_current();

	if (task && task->pin_depth)
		PINSNOOP_STORE(task->pin_depth, task->pin_depth - 1);
}

PINSNOOP_INLINE bool pinsnoop_may_move(void)
{
	const struct pinsnoop_record *self = pinsnoop_self();
	const struct pinsnoop_task *task;

	if (!PINSNOOP_TAGS)
		return true;
	task = (const struct pinsnoop_task *)(uintptr_t)PINSNOOP_LOAD(self->status.task);
	if (!task || task->pin_depth)
		return false;
	return !(PINSNOOP_LOAD(self->status.lock_count) |
		 PINSNOOP_LOAD(self->status.unlisted_locks)) ||
	       !pinsnoop_holds_lock();
}

PINSNOOP_INLINE void pinsnoop_pause_begin(void)
{
	struct pinsnoop_record *self = pinsnoop_self();

	PINSNOOP_STORE(self->status.pause_depth, self->status.pause_depth + 1);
}

PINSNOOP_INLINE void pinsnoop_pause_end(void)
{
	struct pinsnoop_record *self = pinsnoop_self();

	PINSNOOP_STORE(self->status.pause_depth, self->status.pause_depth - 1);
}

/* An owner can end without a release, and then another task or thread comes to have its address. */
PINSNOOP_INLINE void pinsnoop_note_owner(struct pinsnoop_resource *resource,
					 const struct pinsnoop_task *task)
{
	if (task) {
		PINSNOOP_STORE(resource->taker, (__u32)task->id);
		PINSNOOP_STORE(resource->owner, (uintptr_t)task);
	} else if (PINSNOOP_TAGS) {
		const struct pinsnoop_record *self = pinsnoop_self();
		__u32 mounted = (__u32)self->status.task_id;

		PINSNOOP_STORE(resource->taker, mounted ? mounted : pinsnoop_tid());
		PINSNOOP_STORE(resource->owner, (uintptr_t)self | 1);
	}
}

/* A third semaphore pushes out the first. */
PINSNOOP_INLINE void pinsnoop_note_permit(struct pinsnoop_resource *semaphore, __u32 *permits)
{
	__u32 permit = PINSNOOP_PERMIT((uintptr_t)semaphore);

	if (permits[0] == permit || permits[1] == permit) {
		PINSNOOP_STORE(semaphore->use, PINSNOOP_USE_SIGNALLED);
		return;
	}
	if (permits[0])
		PINSNOOP_STORE(permits[1], permits[0]);
	PINSNOOP_STORE(permits[0], permit);
}

PINSNOOP_INLINE void pinsnoop_forget_permit(struct pinsnoop_resource *semaphore, __u32 *permits)
{
	__u32 permit = PINSNOOP_PERMIT((uintptr_t)semaphore);
	__u32 *noted = &permits[permits[0] != permit];

	if (*noted != permit) {
		PINSNOOP_STORE(semaphore->use, PINSNOOP_USE_SIGNALLED);
		return;
	}
	PINSNOOP_STORE(*noted, 0);
	PINSNOOP_STORE(semaphore->use, PINSNOOP_USE_RETURNED);
}

PINSNOOP_INLINE void pinsnoop_acquire(struct pinsnoop_resource *resource,
				      struct pinsnoop_task *task, uint32_t in_use, const void *site)
{
	if (resource->kind != PINSNOOP_SEMAPHORE)
		pinsnoop_note_owner(resource, task);
	else if (PINSNOOP_TAGS)
		pinsnoop_note_permit(resource, task ? task->permits : pinsnoop_self()->permits);
	if (task && PINSNOOP_LOAD(resource->next) == (uintptr_t)task)
		PINSNOOP_STORE(resource->next, 0);
	if (resource->kind != PINSNOOP_JOIN)
		pinsnoop_event(PINSNOOP_STEP_ACQUIRE, task, resource, in_use, site);
}

PINSNOOP_INLINE void pinsnoop_release(struct pinsnoop_resource *resource,
				      struct pinsnoop_task *task, uint32_t in_use)
{
	if (PINSNOOP_TAGS && resource->kind == PINSNOOP_SEMAPHORE)
		pinsnoop_forget_permit(resource, task ? task->permits : pinsnoop_self()->permits);
	PINSNOOP_STORE(resource->owner, 0);
	if (resource->kind != PINSNOOP_JOIN)
		pinsnoop_event(PINSNOOP_STEP_RELEASE, task, resource, in_use, NULL);
}

PINSNOOP_INLINE void pinsnoop_next_taker(struct pinsnoop_resource *resource,
					 struct pinsnoop_task *task)
{
	PINSNOOP_STORE(resource->next, (uintptr_t)task);
}

PINSNOOP_INLINE void pinsnoop_refuse(const struct pinsnoop_resource *resource, const void *site)
{
	pinsnoop_event(PINSNOOP_STEP_REFUSE, pinsnoop_current(), resource, 0, site);
}
