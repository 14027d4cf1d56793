/* The sampler over a scripted /proc, which shows one process with one thread. */
#include "script.h"

#include <sys/syscall.h>

#include "capture/inspect.h"
#include "capture/proc_thread.h"
#include "capture/process_tree.h"

#define INTERVAL_MS 5

static struct {
	struct schedule schedule;
	bool running, gone, killed, halted;
	struct observation observation;
	bool has_changed;
	enum process_change change;
	void (*during_save)(void);	   /* runs once */
	unsigned looking_ms, observing_ms; /* of our CPU time, for each call */
} proc;

// NOLINTBEGIN(misc-unused-parameters)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

bool proc_thread_open(struct proc_thread *thread, const struct target *target, int tid)
{
	thread->tid = tid;
	return !proc.gone;
}

bool proc_thread_schedule(const struct proc_thread *thread, struct schedule *schedule)
{
	*schedule = proc.schedule;
	script.cpu_ns += proc.looking_ms * MS;
	return !proc.gone;
}

bool proc_thread_position(const struct proc_thread *thread, struct position *position,
			  struct registers *registers)
{
	position->syscall = proc.running ? SYSCALL_RUNNING : SYS_nanosleep;
	position->sp = proc.running ? 0 : 4096;
	return !proc.gone;
}

void process_tree_scan(struct process_tree *tree,
		       void (*changed)(void *context, int pid, enum process_change change),
		       void *context)
{
	if (proc.has_changed)
		changed(context, A, proc.change);
	proc.has_changed = false;
}

void capture_save(const struct target *target, const struct inspector_config *config,
		  struct sample_buffer *buffer)
{
	buffer->sample.inspector_kind = config->kind;
	if (proc.during_save)
		proc.during_save();
	proc.during_save = NULL;
}

/* clang-format off */
struct observation capture_observe(const struct target *target, const struct inspector_config *config,
				   const struct position *position) { script.cpu_ns += proc.observing_ms * MS; return proc.observation; }
struct observation capture_observe_copy(const struct sample *sample, const struct inspector_config *config) { return proc.observation; }
enum occupancy capture_save_any(const struct target *target, const struct inspector_config *config,
				struct sample_buffer *buffer) { return proc.observation.occupancy; }
bool proc_thread_is_killed(const struct proc_thread *thread, const struct target *target) { return proc.killed; }
enum sleep_kind proc_thread_sleep(const struct proc_thread *thread, const struct target *target,
				  struct position *position) { return proc.halted ? SLEEP_HALTED : SLEEP_INTERRUPTIBLE; }
void proc_thread_close(struct proc_thread *thread) {}
uint32_t proc_file_mode(const struct target *target, uint64_t fd) { return 0; }
struct process_tree *process_tree_create(struct capture *capture) { return NULL; }
void process_tree_destroy(struct process_tree *tree) {}
void process_tree_adopt(struct process_tree *tree, int pid) {}
/* clang-format on */

#pragma GCC diagnostic pop
// NOLINTEND(misc-unused-parameters)

/* The thread has a timeslice, and falls asleep again. */
static void sleep_as(enum occupancy occupancy)
{
	proc.schedule.timeslices++;
	proc.running = false;
	proc.observation.occupancy = occupancy;
}

static void go_idle(void)
{
	sleep_as(OCCUPANCY_IDLE);
}

static void pass(unsigned ms)
{
	for (unsigned i = 0; i < ms; i += INTERVAL_MS) {
		proc.schedule.running_ns += proc.running ? INTERVAL_MS * MS : 0;
		step(INTERVAL_MS);
	}
}

static void change_process(enum process_change change)
{
	proc.has_changed = true;
	proc.change = change;
	pass(INTERVAL_MS);
}

/* The first reading only finds the sleep, so it has lasted 250 ms for certain. */
static void begin_long_pin(void)
{
	sleep_as(OCCUPANCY_HELD);
	pass(255);
	assert_events("progress a 250ms f");
}

static int set_up(void **state G_GNUC_UNUSED)
{
	memset(&proc, 0, sizeof(proc));
	script_begin(SOURCE_SAMPLER);
	attach_to_a();
	pass(INTERVAL_MS);
	return 0;
}

TEST(only_the_time_between_readings_of_one_sleep_counts)
{
	sleep_as(OCCUPANCY_HELD);
	pass(5);
	sleep_as(OCCUPANCY_HELD);
	pass(20);
	sleep_as(OCCUPANCY_HELD);
	pass(10);
	go_idle();
	pass(5);
	assert_events("pin a 15ms f; pin a 5ms f");
}

TEST(the_sleeps_of_a_wait_that_the_runtime_names_are_one_pin)
{
	proc.observation.wait_key = 1;
	for (int i = 0; i < 3; i++) {
		sleep_as(OCCUPANCY_HELD);
		pass(15);
	}
	go_idle();
	pass(5);
	assert_events("pin a 30ms f");
}

TEST(a_thread_that_is_woken_but_has_no_cpu_is_not_pinned)
{
	sleep_as(OCCUPANCY_HELD);
	pass(15);
	proc.running = true;
	for (int i = 0; i < 10; i++)
		step(INTERVAL_MS);
	assert_events("pin a 10ms f");
}

TEST(a_stopped_thread_is_not_pinned)
{
	proc.halted = true;
	sleep_as(OCCUPANCY_HELD);
	pass(300);
	recorder_finish(script.recorder);
	assert_events("end");
}

TEST(a_stack_that_was_copied_as_the_thread_moved_is_dropped)
{
	sleep_as(OCCUPANCY_HELD);
	proc.during_save = go_idle;
	pass(20);
	assert_null(proc.during_save);
	assert_events("");
}

TEST(a_computation_counts_in_cpu_time_while_one_task_stays_mounted)
{
	script.options.capture.cpu_threshold_ns = 50 * MS;
	proc.running = true;
	proc.schedule.timeslices++;
	for (unsigned mount = 1; mount <= 3; mount++) {
		proc.observation = (struct observation){ OCCUPANCY_HELD, .mount_key = mount };
		pass(mount == 2 ? 80 : 40);
	}
	assert_events("pin a 75ms f");
}

TEST(only_what_is_found_at_attach_began_earlier)
{
	sleep_as(OCCUPANCY_HELD);
	assert_true(recorder_attach(script.recorder, B, NULL));
	pass(15);
	change_process(PROCESS_EXITED);
	go_idle();
	pass(5);
	assert_events("process b tasks; pin a 10ms f; exit a; pin b 15ms f earlier");
}

TEST(a_thread_that_is_woken_to_die_keeps_its_pin_until_the_exec)
{
	begin_long_pin();
	proc.killed = proc.gone = true;
	pass(400);
	assert_events("");
	change_process(PROCESS_EXECED);
	assert_events("pin a 250ms f ongoing; process a tasks");
}

TEST(a_thread_that_vanishes_keeps_its_pin_for_an_exit_that_follows)
{
	begin_long_pin();
	proc.gone = true;
	pass(200);
	change_process(PROCESS_EXITED);
	assert_events("pin a 250ms f ongoing; exit a");
}

TEST(or_else_the_pin_has_ended)
{
	begin_long_pin();
	proc.gone = true;
	pass(250);
	assert_events("");
	pass(5);
	assert_events("pin a 250ms f");
}

TEST(the_work_for_a_new_wait_does_not_put_off_its_second_reading)
{
	proc.observing_ms = 3;
	for (int i = 0; i < 2; i++) {
		sleep_as(OCCUPANCY_HELD);
		pass(10);
	}
	go_idle();
	pass(5);
	assert_events("pin a 5ms f; pin a 5ms f");
}

TEST(costly_readings_come_further_apart_and_the_trace_says_how_far)
{
	script.shows_carriers = true;
	proc.looking_ms = 10;
	pass(995);
	assert_events("carrier pinned 0ms idle 955ms; 21 readings at most 50ms apart");
	proc.looking_ms = 0;
	pass(1000);
	assert_events("carrier pinned 0ms idle 1040ms; 199 readings at most 50ms apart");
	pass(1000);
	assert_events("carrier pinned 0ms idle 1000ms; 200 readings at most 5ms apart");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRIPTED(only_the_time_between_readings_of_one_sleep_counts),
		SCRIPTED(the_sleeps_of_a_wait_that_the_runtime_names_are_one_pin),
		SCRIPTED(a_thread_that_is_woken_but_has_no_cpu_is_not_pinned),
		SCRIPTED(a_stopped_thread_is_not_pinned),
		SCRIPTED(a_stack_that_was_copied_as_the_thread_moved_is_dropped),
		SCRIPTED(a_computation_counts_in_cpu_time_while_one_task_stays_mounted),
		SCRIPTED(only_what_is_found_at_attach_began_earlier),
		SCRIPTED(a_thread_that_is_woken_to_die_keeps_its_pin_until_the_exec),
		SCRIPTED(a_thread_that_vanishes_keeps_its_pin_for_an_exit_that_follows),
		SCRIPTED(or_else_the_pin_has_ended),
		SCRIPTED(the_work_for_a_new_wait_does_not_put_off_its_second_reading),
		SCRIPTED(costly_readings_come_further_apart_and_the_trace_says_how_far),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
