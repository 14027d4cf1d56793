/* An event loop or pool that the user names: any block outside its idle wait is a pin. */
#include <fnmatch.h>

#include "runtimes/threads/threads.h"

/* Node.js, like many programs, gives all its threads one name. */
#define MAIN_THREAD "main"

static const char *const usual_idle_frames[] = { "pthread_cond_*wait", "sem_*wait", "io_uring_",
						 NULL };

static bool has_function(const struct stack *stack, const char *pattern)
{
	g_autofree char *anywhere = g_strconcat("*", pattern, "*", NULL);

	for (unsigned i = 0; i < stack->frame_count; i++) {
		const char *function = stack->frames[i]->function;

		if (function && g_pattern_match_simple(anywhere, function))
			return true;
	}
	return false;
}

static bool is_idle(const struct threads *threads, const struct pin *pin)
{
	const char *const *given = threads->context.options->idle_frames;

	if (!given && pin->operation == OPERATION_POLL)
		return true;
	for (const char *const *pattern = given ?: usual_idle_frames; *pattern; pattern++) {
		if (has_function(pin->stack, *pattern))
			return true;
	}
	return false;
}

static bool is_chosen(struct threads *threads, int tid, const char *name)
{
	const struct loop_layout *layout = &threads->layout->loop;
	const char *glob = threads->context.options->carriers;

	if (layout->inner_tid)
		return tid == target_pid(threads->context.target);
	/* The kernel cuts a name short, so a long glob is matched only as far as a name goes. */
	if (layout->prefix_size == THREAD_NAME_SIZE - 1)
		return name && strncmp(name, glob, layout->prefix_size) == 0;
	return name && fnmatch(glob, name, 0) == 0;
}

static bool is_pin(struct threads *threads, const struct sample *sample, const struct pin *pin)
{
	char name[THREAD_NAME_SIZE] = "";

	memcpy(name, sample->position.name, sizeof(name) - 1);
	/* Without frames, nothing shows that this is not the idle wait. */
	return pin->stack->frame_count && is_chosen(threads, pin->who.tid, name) &&
	       !is_idle(threads, pin);
}

static bool is_carrier(struct threads *threads, const struct runtime_thread *thread)
{
	return is_chosen(threads, thread->tid,
			 target_thread_name(threads->context.target, thread->tid));
}

static void choose_threads(struct loop_layout *layout, const struct runtime_context *context)
{
	const char *glob = context->options->carriers;

	if (strcmp(glob, MAIN_THREAD) == 0)
		layout->inner_tid = target_inner_tid(context->target, target_pid(context->target));
	layout->prefix_size = MIN(strcspn(glob, "*?[\\"), THREAD_NAME_SIZE - 1);
	memcpy(layout->prefix, glob, layout->prefix_size);
}

/* These are idle on any stack, so a busy loop pays for no copy, and its idle time is exact. */
static void choose_idle_syscalls(struct loop_layout *layout)
{
	layout->idle_syscalls[layout->idle_syscall_count++] = SYS_epoll_pwait;
	layout->idle_syscalls[layout->idle_syscall_count++] = SYS_epoll_pwait2;
#ifdef SYS_epoll_wait
	layout->idle_syscalls[layout->idle_syscall_count++] = SYS_epoll_wait;
#endif
}

static enum detection detect(const struct runtime_context *context, struct runtime **runtime_ret,
			     GError **error G_GNUC_UNUSED)
{
	static const struct threads_rules rules = { is_pin, is_carrier };
	const struct runtime_options *options = context->options;

	if (!options->carriers)
		return DETECTION_ABSENT;

	struct threads *threads = g_new(struct threads, 1);

	threads_init(threads, context, &rules, THREADS_LOOP);
	threads->runtime.ops = &loop_runtime;
	choose_threads(&threads->layout->loop, context);
	if (!options->idle_frames)
		choose_idle_syscalls(&threads->layout->loop);
	threads->runtime.classifies_by_stack = true;
	threads->runtime.description = (struct process_event){
		.runtime = "event loop",
		.has_tasks = true,
		.remedies = {
			[REASON_FILE_IO] = "Most event loops have an asynchronous form of the call that does so.",
			[REASON_SYSCALL] = "If this is how the loop waits for work, name it with --idle-frame.",
			[REASON_MUTEX] = "The whole loop waits meanwhile, so also make the call asynchronous.",
			[REASON_MUTEX_WAIT] = "A loop does better to send the owner a message than to share a lock with it.",
		},
	};
	threads_set_scope(
		threads,
		options->idle_frames
			? "every block of a carrier outside the idle frames is a pin; " NO_CPU_PINS
			: "every block of a carrier is a pin, except polls and waits for a condition or semaphore; --idle-frame names the idle wait exactly");
	*runtime_ret = &threads->runtime;
	return DETECTION_FOUND;
}

const struct runtime_ops loop_runtime = { THREADS_OPS, .detect = detect, .destroy = threads_destroy,
					  .list_threads = threads_list };
