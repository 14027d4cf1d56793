/*
 * Tokio. Workers and the threads of spawn_blocking come from one pool and share a name, and each
 * runs its job as a task. Only a worker has a scheduler on its stack, so, from the inside out:
 *
 *   task poll, scheduler, ...   a worker that polls a task: a pin
 *   scheduler, ...              an idle worker
 *   task poll, pool             a job of spawn_blocking
 *
 * A task is polled through a table of functions, so its frame survives any inlining. The stack
 * cannot show block_in_place, which hands the worker's queue on; grab/tokio.h rules that out.
 */
#include "runtimes/threads/threads.h"

#define CRATE_PATH "/tokio-1."
#define MANGLED_PATH "5tokio7runtime"

static const char *const task_polls[] = {
	"tokio::runtime::task::raw::poll",
	"tokio::runtime::task::harness::Harness",
	"tokio::runtime::task::core::Core",
	NULL,
};

static const char *const schedulers[] = {
	"tokio::runtime::scheduler::multi_thread::worker::",
	"tokio::runtime::scheduler::current_thread::",
	"tokio::runtime::thread_pool::worker::", /* these two before 1.21 */
	"tokio::runtime::basic_scheduler::",
	"tokio::task::local::",
	NULL,
};

static bool is_in(const struct frame *frame, const char *const *paths)
{
	const char *name = frame->function ?: "";

	for (name += name[0] == '<'; *paths; paths++) {
		if (g_str_has_prefix(name, *paths))
			return true;
	}
	return false;
}

static bool polls_task(struct threads *threads, const struct sample *sample, const struct pin *pin)
{
	const struct stack *stack = pin->stack;
	bool in_task = false, in_scheduler = false, polls = false;
	unsigned entries = 0;

	for (unsigned i = 0; i < stack->frame_count; i++) {
		const struct frame *frame = stack->frames[i];

		if (is_in(frame, schedulers)) {
			in_scheduler = true;
			polls |= in_task;
		} else if (is_in(frame, task_polls)) {
			in_task = true;
			entries += g_str_has_prefix(frame->function, task_polls[0]);
		}
	}
	/* Link-time optimisation can inline the whole scheduler into the worker's own task. */
	polls |= entries > 1;
	if (polls || (in_scheduler && in_task))
		threads_mark_carrier(threads, pin->who.tid);
	if (polls || stack->state == STACK_WHOLE)
		return polls;
	/* The outer frames are missing, so go by the thread's context, or by its earlier stacks. */
	return sample->task_id ||
	       (in_task && !in_scheduler && threads_was_carrier(threads, pin->who.tid));
}

/* Without debug info no path shows that Tokio's own functions are not the application's. */
static void mark_runtime_frames(struct threads *threads)
{
	static const char *const crate[] = { "tokio::", NULL };
	struct native_stack *stack = &threads->stack;

	for (unsigned i = 0; i < stack->frame_count; i++) {
		struct frame frame = *stack->frames[i];

		frame.origin = ORIGIN_RUNTIME;
		if (is_in(&frame, crate))
			stack->frames[i] = catalog_frame(threads->context.catalog, &frame);
	}
}

static bool is_pin(struct threads *threads, const struct sample *sample, const struct pin *pin)
{
	if (!polls_task(threads, sample, pin))
		return false;
	mark_runtime_frames(threads);
	return true;
}

static bool is_carrier(struct threads *threads, const struct runtime_thread *thread)
{
	const struct tokio_layout *layout = &threads->layout->tokio;
	const struct target *target = threads->context.target;
	uint64_t has_task;
	uint8_t runtime;

	if (thread->tls && layout->task_id &&
	    target_value(target, thread->tls + layout->runtime, &runtime) &&
	    target_value(target, thread->tls + layout->has_task, &has_task)) {
		if (runtime == TOKIO_NOT_ENTERED)
			return false;
		if (has_task)
			return true;
	}
	return threads_was_carrier(threads, thread->tid);
}

static struct tokio_layout read_layout(struct native *native)
{
	static const char *const names[] = { "runtime", "budget", "current_task_id", NULL };
	struct thread_local fields[G_N_ELEMENTS(names)];
	const struct thread_local *runtime = &fields[0], *budget = &fields[1], *id = &fields[2];
	struct thread_local context =
		native_thread_local(native, "tokio::runtime::context::CONTEXT::", names, fields);
	struct tokio_layout layout = { 0 };

	/* Before 1.22 the variable had only the handle of the runtime. */
	if (context.size >= 64)
		layout.end = context.offset + context.size;
	/* The id follows a tag, until a later version made zero stand for None. */
	if (runtime->size == 1 && budget->size == 2 && (id->size == 8 || id->size == 16)) {
		layout.runtime = runtime->offset;
		layout.budget = budget->offset;
		layout.has_task = id->offset;
		layout.task_id = id->offset + id->size - sizeof(uint64_t);
	}
	return layout;
}

/* Messages for panics carry the crate's folder, and so its version, even in a stripped program. */
static const char *find_name(const struct runtime_context *context)
{
	const char *path = native_find_text(context->native, ".rodata", CRATE_PATH);
	const char *version = path ? path + strlen("/tokio-") : "";
	size_t length = strspn(version, "0123456789.");

	if (version[length] == '/') {
		g_autofree char *name = g_strdup_printf("Tokio %.*s", (int)length, version);

		return catalog_string(context->catalog, name);
	}
	return native_find_text(context->native, ".strtab", MANGLED_PATH) ? "Tokio" : NULL;
}

extern const struct runtime_ops tokio_runtime;

static struct threads *create_for_stripped(const struct runtime_context *context)
{
	struct threads *threads = threads_create_plain(context, &tokio_runtime);

	threads->runtime.description.scope =
		"the program is stripped, so workers cannot be told from other threads and only pthread mutexes are reported; keep its symbols (strip = \"debuginfo\") or install its debug file";
	return threads;
}

#define OFF_THE_WORKER "or move it into tokio::task::spawn_blocking."

static struct threads *create(const struct runtime_context *context)
{
	static const struct threads_rules rules = { is_pin, is_carrier };
	struct threads *threads = threads_create(context, &tokio_runtime, &rules, THREADS_TOKIO);
	bool has_ids = (threads->layout->tokio = read_layout(context->native)).task_id;

	threads->runtime.judges_by_stack = !has_ids;
	threads->runtime.description = (struct process_event){
		.has_tasks = true,
		.scope = has_ids ? "long computing is not seen"
				 : "task ids need debug info (debug = true); long computing is not seen",
		.remedies = {
			[REASON_FILE_IO] = "Use tokio::fs or tokio::process for this call, " OFF_THE_WORKER,
			[REASON_SYSCALL] = "Await the form of this call in tokio::time, tokio::net or tokio::sync, " OFF_THE_WORKER,
			[REASON_MUTEX] = "Release the lock before this call, " OFF_THE_WORKER,
			[REASON_MUTEX_WAIT] = "Shorten what the owner of the lock does under it, " OFF_THE_WORKER,
		},
	};
	return threads;
}

static enum detection detect(const struct runtime_context *context, struct runtime **runtime_ret,
			     GError **error G_GNUC_UNUSED)
{
	const struct runtime_options *options = context->options;
	const char *name = options->carriers ? NULL : find_name(context);

	if (!name)
		return DETECTION_ABSENT;

	struct threads *threads = native_has_symbols(context->native)
					  ? create(context)
					  : create_for_stripped(context);

	threads->runtime.description.runtime = name;
	*runtime_ret = &threads->runtime;
	return DETECTION_FOUND;
}

const struct runtime_ops tokio_runtime = THREADS_OPS(detect);
