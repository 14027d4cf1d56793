/*
 * The source for when BPF is not allowed: it reads each thread's files in /proc every few
 * milliseconds. A thread that has had no new timeslice between two readings slept all that time,
 * so what the sampler reports did happen. It misses the edges of a pin, and pins that no two
 * readings fall in. It has no registers of a running thread, and so no stack for reason CPU.
 */
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/throttle.h"
#include "capture/inspect.h"
#include "capture/proc_thread.h"
#include "capture/process_tree.h"

#define INTERVAL_NS (5 * MILLISECOND)
#define CPU_PERCENT 20

struct interval {
	uint64_t key; /* 0: there is none */
	uint64_t start_ns, duration_ns;
	/* The thread's, at the last sleep of a wait or at the start of a computation. */
	uint64_t running_ns;
};

struct sampled_thread {
	struct proc_thread proc;
	struct schedule schedule;
	struct position position;
	struct registers registers;
	enum thread_state state;
	uint64_t seen_ns;
	uint64_t task_id;
	struct interval wait, computation;
	struct observation mount;	/* the latest while it ran */
	bool began_earlier, may_resume; /* of the wait */
	struct thread_totals totals;
};

struct sampled_process {
	struct target *target;
	struct inspector_config config;
	GHashTable *threads;
	bool just_attached; /* what the next scan finds began before we came */
};

struct sampler {
	struct capture capture;
	struct process_tree *tree;
	GHashTable *processes;
	struct throttle throttle;
	struct sample_buffer buffer;
};

static struct sampler *sampler_of(struct capture *capture)
{
	return container_of(capture, struct sampler, capture);
}

static struct sampled_process *find_process(const struct sampler *sampler, int pid)
{
	return g_hash_table_lookup(sampler->processes, GINT_TO_POINTER(pid));
}

static void thread_destroy(void *data)
{
	struct sampled_thread *thread = data;

	proc_thread_close(&thread->proc);
	g_free(thread);
}

static void process_destroy(void *data)
{
	struct sampled_process *process = data;

	g_hash_table_destroy(process->threads);
	g_free(process);
}

static void read_name(struct sampled_thread *thread, struct target *target)
{
	g_strlcpy(thread->position.name, target_thread_name(target, thread->proc.tid) ?: "",
		  sizeof(thread->position.name));
}

static bool still_asleep(const struct sampled_thread *thread)
{
	struct schedule now;

	return proc_thread_schedule(&thread->proc, &now) &&
	       now.timeslices == thread->schedule.timeslices;
}

static bool still_computing(const struct sampled_process *process,
			    const struct sampled_thread *thread)
{
	const struct observation now =
		capture_observe(process->target, &process->config, &thread->position);

	return same_mount(&thread->mount, &now);
}

static struct sample *begin_sample(struct sampler *sampler, const struct sampled_process *process,
				   const struct sampled_thread *thread)
{
	sampler->buffer.sample = (struct sample){
		.flags = SAMPLE_SAMPLED,
		.pid = target_pid(process->target),
		.tid = thread->proc.tid,
		.task_id = thread->task_id,
		.file_mode = proc_file_mode(process->target, thread->position.args[0]),
		.position = thread->position,
		.registers = thread->registers,
	};
	return &sampler->buffer.sample;
}

static void report(struct sampler *sampler, const struct sampled_process *process,
		   const struct sampled_thread *thread, const struct interval *interval)
{
	struct capture_listener *listener = sampler->capture.listener;
	const struct progress progress = {
		.pid = target_pid(process->target),
		.tid = thread->proc.tid,
		.start_ns = interval->start_ns,
		.duration_ns = interval->duration_ns,
		.running = interval == &thread->computation,
	};

	if (listener->progress(listener, &progress) == WANT_NOTHING ||
	    thread->state != (progress.running ? THREAD_RUNNING : THREAD_HELD))
		return;

	struct sample *sample = begin_sample(sampler, process, thread);

	sample->start_ns = progress.start_ns;
	sample->duration_ns = progress.duration_ns;
	if (thread->began_earlier && !progress.running)
		sample->flags |= SAMPLE_BEGAN_EARLIER;
	capture_save(process->target, &process->config, &sampler->buffer);
	if (progress.running ? still_computing(process, thread) : still_asleep(thread))
		listener->sample(listener, sample);
}

static void begin_wait(struct sampled_thread *thread, const struct observation *observation,
		       uint64_t now)
{
	struct interval *wait = &thread->wait;
	uint64_t key = hash_mix(thread->position.sp, observation->wait_key);

	if (!observation->wait_key || key != wait->key) {
		*wait = (struct interval){ .key = key, .start_ns = now };
		thread->began_earlier = false;
	}
	wait->running_ns = thread->schedule.running_ns;
	thread->may_resume = observation->wait_key;
}

static void follow_computation(struct sampled_thread *thread, const struct observation *observation,
			       uint64_t now)
{
	struct interval *computation = &thread->computation;

	if (observation->occupancy != OCCUPANCY_IDLE && observation->occupancy != OCCUPANCY_HELD)
		return;
	if (!computation->key || !same_mount(&thread->mount, observation))
		*computation = (struct interval){ .start_ns = now,
						  .running_ns = thread->schedule.running_ns };
	thread->mount = *observation;
	computation->key = observation->occupancy == OCCUPANCY_HELD ? observation->mount_key : 0;
	computation->duration_ns = thread->schedule.running_ns - computation->running_ns;
}

/* The thread has run since the last reading, so it is somewhere new. */
static void observe(const struct sampled_process *process, struct sampled_thread *thread,
		    uint64_t now)
{
	struct observation observation =
		capture_observe(process->target, &process->config, &thread->position);

	thread->totals.carrier |= observation.carrier;
	thread->task_id = observation.task_id;
	if (!thread->may_resume ||
	    thread->schedule.running_ns - thread->wait.running_ns >= KEYED_RESUME_GAP_NS)
		thread->wait.key = 0;
	if (thread->position.syscall == SYSCALL_RUNNING) {
		thread->state = THREAD_RUNNING;
		follow_computation(thread, &observation, now);
		return;
	}
	thread->state = occupancy_state(observation.occupancy);
	if (thread->state == THREAD_HELD && proc_thread_is_halted(&thread->proc, process->target))
		thread->state = THREAD_PAUSED;
	if (thread->state == THREAD_HELD) {
		read_name(thread, process->target);
		begin_wait(thread, &observation, now);
	} else if (thread->state != THREAD_PAUSED) {
		thread->wait.key = thread->computation.key = 0;
	}
}

/* The kernel's own figures cover the time awake. The rest goes to the sleep that was seen. */
static void account(struct sampled_thread *thread, const struct schedule *before,
		    enum thread_state earlier_state, uint64_t elapsed_ns)
{
	uint64_t running_ns = thread->schedule.running_ns - before->running_ns;
	uint64_t preempted_ns = thread->schedule.preempted_ns - before->preempted_ns;
	enum thread_state state = thread_is_asleep(earlier_state) ? earlier_state : thread->state;

	thread->totals.ns[THREAD_RUNNING] += running_ns;
	thread->totals.ns[THREAD_PREEMPTED] += preempted_ns;
	if (elapsed_ns > running_ns + preempted_ns && thread_is_asleep(state))
		thread->totals.ns[state] += elapsed_ns - running_ns - preempted_ns;
}

/* Returns false once the thread has exited. */
static bool read_thread(const struct sampled_process *process, struct sampled_thread *thread)
{
	const struct schedule before = thread->schedule;
	enum thread_state earlier_state = thread->state;
	int earlier_syscall = thread->position.syscall;
	uint64_t began_ns = monotonic_ns();

	if (!proc_thread_schedule(&thread->proc, &thread->schedule))
		return false;

	bool same_sleep = thread->seen_ns && earlier_state != THREAD_UNKNOWN &&
			  thread_is_asleep(earlier_state) &&
			  before.timeslices == thread->schedule.timeslices;

	/* One that has been woken and waits for a CPU has had no timeslice either. */
	if (!same_sleep || earlier_state == THREAD_HELD) {
		if (!proc_thread_position(&thread->proc, &thread->position, &thread->registers))
			return false;
		if (thread->position.syscall == SYS_restart_syscall && earlier_syscall >= 0)
			thread->position.syscall = earlier_syscall;
		same_sleep &= thread->position.syscall != SYSCALL_RUNNING && still_asleep(thread);
	}

	uint64_t now = same_sleep ? began_ns : monotonic_ns();

	if (!same_sleep)
		observe(process, thread, now);
	else if (thread->state == THREAD_HELD)
		thread->wait.duration_ns += now - thread->seen_ns;
	if (thread->seen_ns)
		account(thread, &before, earlier_state, now - thread->seen_ns);
	thread->seen_ns = now;
	return true;
}

static bool wait_is_pin(const struct capture_options *options, const struct interval *wait)
{
	return wait->key && wait->duration_ns >= options->threshold_ns;
}

static bool computation_is_pin(const struct capture_options *options,
			       const struct interval *computation)
{
	return computation->key && options->cpu_threshold_ns &&
	       computation->duration_ns >= options->cpu_threshold_ns;
}

/* A thread that is woken only to die has not ended its pin, so it stays as it was last seen. */
static bool follow(const struct capture_options *options, const struct sampled_process *process,
		   struct sampled_thread *thread)
{
	const struct sampled_thread before = *thread;
	bool exists = read_thread(process, thread);
	bool left_pin = (wait_is_pin(options, &before.wait) && !(exists && thread->wait.key)) ||
			(computation_is_pin(options, &before.computation) &&
			 !(exists && thread->computation.key));

	if (!left_pin || !proc_thread_is_killed(&thread->proc, process->target))
		return exists;
	*thread = before;
	return true;
}

static void report_totals(struct sampler *sampler, const struct sampled_process *process,
			  struct sampled_thread *thread)
{
	if (!thread->totals.exited)
		read_name(thread, process->target);
	thread->totals.name = thread->position.name;
	sampler->capture.listener->totals(sampler->capture.listener, &thread->totals);
}

static void scan_process(struct sampler *sampler, struct sampled_process *process)
{
	const struct capture_options *options = sampler->capture.options;
	GHashTableIter iter;

	table_for_each(struct sampled_thread, thread, &iter, process->threads) {
		if (!follow(options, process, thread)) {
			thread->totals.exited = true;
			report_totals(sampler, process, thread);
			g_hash_table_iter_remove(&iter);
			continue;
		}
		thread->began_earlier |= process->just_attached;
		if (wait_is_pin(options, &thread->wait)) {
			report(sampler, process, thread, &thread->wait);
			thread->computation.key = 0;
		}
		if (computation_is_pin(options, &thread->computation))
			report(sampler, process, thread, &thread->computation);
	}
	process->just_attached = false;
}

static void process_totals(struct sampler *sampler, const struct sampled_process *process)
{
	GHashTableIter iter;

	table_for_each(struct sampled_thread, thread, &iter, process->threads)
		report_totals(sampler, process, thread);
}

static void on_change(void *context, int pid, enum process_change change)
{
	struct sampler *sampler = context;
	const struct sampled_process *process = find_process(sampler, pid);

	if (process && change != PROCESS_MAPPED) {
		process_totals(sampler, process);
		g_hash_table_remove(sampler->processes, GINT_TO_POINTER(pid));
	}
	sampler->capture.listener->changed(sampler->capture.listener, pid, change);
}

static void sampler_poll(struct capture *capture, uint64_t timeout_ns)
{
	struct sampler *sampler = sampler_of(capture);
	GHashTableIter iter;

	if (!throttle_due(&sampler->throttle) && timeout_ns) {
		uint64_t rest_ns =
			MIN(timeout_ns, sampler->throttle.next_ns - sampler->throttle.began_ns);

		nanosleep(&(struct timespec){ .tv_nsec = (long)rest_ns }, NULL);
		if (!throttle_due(&sampler->throttle))
			return;
	}
	process_tree_scan(sampler->tree, on_change, sampler);
	table_for_each(struct sampled_process, process, &iter, sampler->processes)
		scan_process(sampler, process);
	capture->listener->scanned(capture->listener);
	throttle_done(&sampler->throttle, INTERVAL_NS, CPU_PERCENT);
}

static void sampler_read_totals(struct capture *capture)
{
	GHashTableIter iter;

	table_for_each(struct sampled_process, process, &iter, sampler_of(capture)->processes)
		process_totals(sampler_of(capture), process);
}

static struct sampled_thread *open_thread(const struct sampled_process *process, int tid)
{
	struct sampled_thread *thread = g_new0(struct sampled_thread, 1);

	thread->totals = (struct thread_totals){ .pid = target_pid(process->target), .tid = tid };
	thread->position.inner_tid = target_inner_tid(process->target, tid);
	if (!proc_thread_open(&thread->proc, process->target, tid)) {
		thread_destroy(thread);
		return NULL;
	}
	read_name(thread, process->target);
	return thread;
}

static void sampler_hint_threads(struct capture *capture, int pid, const GArray *hints)
{
	const struct sampled_process *process = find_process(sampler_of(capture), pid);

	if (!process)
		return;
	array_for_each(const struct thread_hint, hint, hints) {
		void *key = GINT_TO_POINTER(hint->tid);
		struct sampled_thread *thread = g_hash_table_lookup(process->threads, key);

		if (!thread && (thread = open_thread(process, hint->tid)))
			g_hash_table_insert(process->threads, key, thread);
		if (!thread)
			continue;
		thread->position.tls = hint->tls;
		thread->totals.carrier |= hint->carrier;
	}
}

static const struct sample *sampler_sample_thread(struct capture *capture, int pid, int tid,
						  enum occupancy *occupancy_ret)
{
	struct sampler *sampler = sampler_of(capture);
	const struct sampled_process *process = find_process(sampler, pid);
	struct sampled_thread *thread =
		process && process->target ? open_thread(process, tid) : NULL;
	const struct sample *sample = NULL;

	if (!thread)
		return NULL;

	const struct sampled_thread *known =
		g_hash_table_lookup(process->threads, GINT_TO_POINTER(tid));

	thread->position.tls = known ? known->position.tls : 0;
	if (read_thread(process, thread) && thread_is_asleep(thread->state)) {
		sample = begin_sample(sampler, process, thread);
		*occupancy_ret =
			capture_save_any(process->target, &process->config, &sampler->buffer);
		if (thread->state == THREAD_PAUSED)
			*occupancy_ret = OCCUPANCY_PAUSED;
		if (!still_asleep(thread))
			sample = NULL;
	}
	thread_destroy(thread);
	return sample;
}

static struct sampled_process *find_or_add_process(struct sampler *sampler, int pid)
{
	struct sampled_process *process = find_process(sampler, pid);

	if (!process) {
		process = g_new0(struct sampled_process, 1);
		process->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_destroy);
		g_hash_table_insert(sampler->processes, GINT_TO_POINTER(pid), process);
	}
	return process;
}

static void sampler_configure(struct capture *capture, struct target *target,
			      const struct inspector_config *config)
{
	struct sampled_process *process =
		find_or_add_process(sampler_of(capture), target_pid(target));
	GHashTableIter iter;

	if (process->config.kind != config->kind) {
		table_for_each(struct sampled_thread, thread, &iter, process->threads) {
			thread->state = THREAD_UNKNOWN;
			thread->totals.carrier = false;
		}
	}
	process->target = target;
	process->config = *config;
}

static bool sampler_attach(struct capture *capture, struct target *target, GError **error)
{
	struct proc_thread thread;
	bool readable = proc_thread_open(&thread, target, target_pid(target));

	proc_thread_close(&thread);
	if (!readable)
		return fail_as(
			error, FAILURE_DENIED,
			"cannot read the syscall and schedstat files of /proc/%d; run pinsnoop "
			"as that process's owner or with sudo, on a kernel with CONFIG_SCHED_INFO",
			target_pid(target));
	find_or_add_process(sampler_of(capture), target_pid(target))->just_attached = true;
	process_tree_adopt(sampler_of(capture)->tree, target_pid(target));
	return true;
}

static void sampler_destroy(struct capture *capture)
{
	struct sampler *sampler = sampler_of(capture);

	g_hash_table_destroy(sampler->processes);
	process_tree_destroy(sampler->tree);
	g_free(sampler);
}

static const struct capture_ops sampler_ops = {
	.destroy = sampler_destroy,
	.attach = sampler_attach,
	.configure = sampler_configure,
	.hint_threads = sampler_hint_threads,
	.poll = sampler_poll,
	.read_totals = sampler_read_totals,
	.sample_thread = sampler_sample_thread,
};

struct capture *sampler_create(const struct capture_options *options,
			       struct capture_listener *listener)
{
	struct sampler *sampler = g_new0(struct sampler, 1);

	sampler->capture = (struct capture){
		.ops = &sampler_ops,
		.options = options,
		.listener = listener,
		.sampling_ns = INTERVAL_NS,
	};
	sampler->tree = process_tree_create(options->follow_children);
	sampler->processes = g_hash_table_new_full(NULL, NULL, NULL, process_destroy);
	return &sampler->capture;
}
