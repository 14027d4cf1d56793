/* The recorder over a scripted source: the tests make the source's calls themselves. */
#include "script.h"

static struct {
	struct capture capture;
	unsigned polls_until_started; /* the runtime, which is pending until then */
} source;

static bool attach(struct capture *capture G_GNUC_UNUSED, struct target *target G_GNUC_UNUSED,
		   GError **error G_GNUC_UNUSED)
{
	return true;
}

static void configure(struct capture *capture G_GNUC_UNUSED, struct target *target G_GNUC_UNUSED,
		      const struct inspector_config *config G_GNUC_UNUSED)
{
}

static void poll_source(struct capture *capture G_GNUC_UNUSED, uint64_t timeout_ns)
{
	if (script.detection != DETECTION_PENDING)
		return;
	script.now_ns += timeout_ns;
	if (--source.polls_until_started == 0)
		script.detection = DETECTION_FOUND;
}

static void do_nothing(struct capture *capture G_GNUC_UNUSED)
{
}

static const struct sample *sample_thread(struct capture *capture G_GNUC_UNUSED,
					  int pid G_GNUC_UNUSED, int tid G_GNUC_UNUSED,
					  enum occupancy *occupancy_ret G_GNUC_UNUSED)
{
	return NULL;
}

struct capture *capture_create(const struct capture_options *options,
			       struct capture_listener *listener, GError **error G_GNUC_UNUSED)
{
	static const struct capture_ops ops = { .attach = attach,
						.configure = configure,
						.poll = poll_source,
						.read_totals = do_nothing,
						.sample_thread = sample_thread };

	source.capture = (struct capture){ .ops = &ops, .options = options, .listener = listener };
	source.polls_until_started = UINT_MAX;
	return &source.capture;
}

void capture_destroy(struct capture *capture G_GNUC_UNUSED)
{
}

#define report(call, ...) source.capture.listener->call(source.capture.listener, ##__VA_ARGS__)

static void sample(int pid, uint64_t start_ns, unsigned ms, uint32_t flags)
{
	report(sample, &(struct sample){ .flags = flags,
					 .pid = pid,
					 .tid = CARRIER,
					 .start_ns = start_ns,
					 .duration_ns = ms * MS,
					 .inspector_kind = script.has_tasks ? INSPECTOR_TAGGED
									    : INSPECTOR_THREADS });
}

/* One scan that finds a's carrier @ms into its wait. Returns whether a sample was wanted. */
static bool scan_finds(uint64_t start_ns, unsigned ms)
{
	script.now_ns = start_ns + ms * MS;

	bool wanted = report(progress, &(struct progress){ A, CARRIER, start_ns, ms * MS, false });

	if (wanted)
		sample(A, start_ns, ms, 0);
	report(scanned);
	return wanted;
}

static void totals(unsigned held_ms, unsigned idle_ms)
{
	report(totals,
	       &(struct thread_totals){
		       .pid = A,
		       .tid = CARRIER,
		       .ns = { [THREAD_HELD] = held_ms * MS, [THREAD_IDLE] = idle_ms * MS } });
	step(1000);
}

static int set_up(void **state G_GNUC_UNUSED)
{
	script_begin(SOURCE_BEST);
	return 0;
}

TEST(a_long_pin_is_explained_once_and_shown_as_it_grows)
{
	uint64_t start_ns = script.now_ns;

	attach_to_a();
	assert_true(scan_finds(start_ns, 5));
	assert_false(scan_finds(start_ns, 249));
	assert_events("");
	scan_finds(start_ns, 250);
	scan_finds(start_ns, 749);
	scan_finds(start_ns, 750);
	sample(A, start_ns, 800, SAMPLE_ENDED);
	assert_events("progress a 250ms f; progress a 750ms f; pin a 800ms f");
	assert_int_equal(script.explained, 1);
}

TEST(a_partial_reading_is_retried_ever_later_and_not_for_ever)
{
	g_autoptr(GString) retries = g_string_new(NULL);
	uint64_t start_ns = script.now_ns;

	attach_to_a();
	script.explanation = EXPLANATION_PARTIAL;
	for (unsigned ms = 2; ms < 240; ms++) {
		if (scan_finds(start_ns, ms))
			g_string_append_printf(retries, "%u ", ms);
	}
	assert_string_equal(retries->str, "2 3 5 8 12 18 27 41 62 93 ");
}

TEST(a_retry_replaces_a_reading_only_with_a_better_one)
{
	uint64_t start_ns = script.now_ns;

	attach_to_a();
	script.explanation = EXPLANATION_PARTIAL;
	script.depth = 2;
	scan_finds(start_ns, 10);
	script.function = "better";
	script.depth = 3;
	scan_finds(start_ns, 20);
	script.function = "worse";
	script.depth = 1;
	assert_true(scan_finds(start_ns, 40));
	sample(A, start_ns, 50, SAMPLE_ENDED | SAMPLE_SHED);
	assert_events("pin a 50ms better");
}

TEST(a_pin_that_was_shown_is_not_taken_back)
{
	uint64_t start_ns = script.now_ns;

	attach_to_a();
	script.explanation = EXPLANATION_PARTIAL;
	scan_finds(start_ns, 300);
	script.explanation = EXPLANATION_IDLE;
	sample(A, start_ns, 400, SAMPLE_ENDED);
	assert_events("progress a 300ms f; pin a 400ms f");
}

TEST(a_wait_of_several_sleeps_is_one_pin)
{
	uint64_t start_ns = script.now_ns;

	attach_to_a();
	sample(A, start_ns, 10, SAMPLE_ENDED | SAMPLE_MAY_RESUME);
	scan_finds(start_ns, 20);
	sample(A, start_ns, 30, SAMPLE_ENDED | SAMPLE_MAY_RESUME);
	report(scanned);
	assert_events("");
	report(scanned);
	assert_events("pin a 30ms f");
}

TEST(a_late_correction_is_taken_from_the_time_that_follows)
{
	attach_to_a();
	script.shows_carriers = true;
	totals(100, 0);
	assert_events("carrier pinned 100ms idle 0ms");

	script.explanation = EXPLANATION_IDLE;
	sample(A, script.now_ns, 100, SAMPLE_ENDED);
	totals(160, 0);
	assert_events("carrier pinned 0ms idle 100ms");
	totals(230, 0);
	assert_events("carrier pinned 30ms idle 0ms");
}

TEST(attach_waits_for_a_runtime_that_is_starting)
{
	script.detection = DETECTION_PENDING;
	source.polls_until_started = 20;
	attach_to_a();
}

TEST(but_not_for_ever)
{
	script.detection = DETECTION_PENDING;
	assert_true(recorder_attach(script.recorder, A, NULL));
	assert_events("process a its runtime had not finished starting");
	script.detection = DETECTION_FOUND;
	step(1000);
	assert_events("process a tasks");
}

TEST(a_refusal_fails_an_attach_and_is_recorded_of_a_descendant)
{
	g_autoptr(GError) error = NULL;

	script.detection = DETECTION_REFUSED;
	assert_false(recorder_attach(script.recorder, A, &error));
	assert_string_equal(error->message, "too old");
	assert_events("");
	report(changed, B, PROCESS_MAPPED);
	report(changed, B, PROCESS_EXITED);
	assert_events("process b too old; exit b");
}

TEST(our_own_fork_counts_from_its_exec)
{
	assert_true(recorder_await_exec(script.recorder, A, NULL));
	report(changed, A, PROCESS_MAPPED);
	step(2000);
	assert_events("");
	report(changed, A, PROCESS_EXECED);
	assert_events("process a tasks");
}

TEST(a_plain_descendant_is_left_out_until_it_pins)
{
	script.has_tasks = false;
	report(changed, A, PROCESS_MAPPED);
	report(changed, B, PROCESS_MAPPED);
	step(2000);
	sample(B, script.now_ns, 5, SAMPLE_ENDED);
	report(changed, A, PROCESS_EXITED);
	report(changed, B, PROCESS_EXITED);
	assert_events("process b threads; pin b 5ms f; exit b");
}

TEST(a_runtime_that_appears_late_is_described_anew)
{
	script.has_tasks = false;
	assert_true(recorder_attach(script.recorder, A, NULL));
	script.has_tasks = true;
	report(changed, A, PROCESS_ANNOUNCED);
	assert_events("process a threads; process a tasks");
}

TEST(an_exec_cuts_off_a_pin_and_an_exit_ends_it)
{
	attach_to_a();
	scan_finds(script.now_ns, 20);
	report(changed, A, PROCESS_EXECED);
	assert_events("pin a 20ms f ongoing; process a tasks");
	scan_finds(script.now_ns, 30);
	report(changed, A, PROCESS_EXITED);
	assert_events("pin a 30ms f; exit a");
}

TEST(a_described_process_gets_its_exit_whatever_it_has_become)
{
	report(changed, B, PROCESS_MAPPED);
	report(changed, B, PROCESS_EXECED);
	end_process(B);
	report(changed, B, PROCESS_MAPPED);
	report(changed, B, PROCESS_EXITED);
	assert_events("process b tasks; exit b");
}

TEST(the_pin_of_a_process_that_is_gone_counts_as_lost)
{
	end_process(B);
	sample(B, script.now_ns, 5, 0);
	sample(B, script.now_ns, 9, SAMPLE_ENDED);
	report(changed, B, PROCESS_EXITED);
	assert_events("lost 1");
}

TEST(a_descendant_with_a_reused_pid_is_not_selected)
{
	attach_to_a();
	assert_true(recorder_attach(script.recorder, B, NULL));
	report(changed, A, PROCESS_EXITED);
	assert_int_equal(recorder_selected(script.recorder), 1);
	report(changed, A, PROCESS_MAPPED);
	sample(B, script.now_ns, 5, SAMPLE_ENDED);
	report(changed, B, PROCESS_EXITED);
	assert_int_equal(recorder_selected(script.recorder), 0);
	assert_events("process b tasks; exit a; process a tasks; pin b 5ms f; exit b");
}

TEST(the_end_of_tracing_leaves_a_pin_ongoing_and_counts_what_was_lost)
{
	attach_to_a();
	scan_finds(script.now_ns, 20);
	source.capture.losses.pins = 3;
	recorder_finish(script.recorder);
	assert_events("lost 3; pin a 20ms f ongoing; end");
}

TEST(new_stacks_never_run_out_and_an_open_pin_outlasts_a_collection)
{
	uint64_t start_ns = script.now_ns;

	attach_to_a();
	report(changed, B, PROCESS_MAPPED);
	scan_finds(start_ns, 20);
	assert_events("process b tasks");
	script.depth = STACK_MAX_FRAMES;
	for (unsigned i = 0; i < 4000; i++) { /* 32 MB of them */
		g_autofree char *function = g_strdup_printf("generated%u", i);
		g_autofree char *expected = g_strdup_printf("pin b 5ms %s", function);

		script.function = function;
		sample(B, script.now_ns, 5, SAMPLE_ENDED);
		step(5);
		assert_events(expected);
		assert_in_range(catalog_name_bytes(script.catalog), 0, 100 << 10);
	}
	assert_true(script.forgot_names > 0);
	sample(A, start_ns, 20000, SAMPLE_ENDED);
	assert_events("pin a 20000ms f");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRIPTED(a_long_pin_is_explained_once_and_shown_as_it_grows),
		SCRIPTED(a_partial_reading_is_retried_ever_later_and_not_for_ever),
		SCRIPTED(a_retry_replaces_a_reading_only_with_a_better_one),
		SCRIPTED(a_pin_that_was_shown_is_not_taken_back),
		SCRIPTED(a_wait_of_several_sleeps_is_one_pin),
		SCRIPTED(a_late_correction_is_taken_from_the_time_that_follows),
		SCRIPTED(attach_waits_for_a_runtime_that_is_starting),
		SCRIPTED(but_not_for_ever),
		SCRIPTED(a_refusal_fails_an_attach_and_is_recorded_of_a_descendant),
		SCRIPTED(our_own_fork_counts_from_its_exec),
		SCRIPTED(a_plain_descendant_is_left_out_until_it_pins),
		SCRIPTED(a_runtime_that_appears_late_is_described_anew),
		SCRIPTED(an_exec_cuts_off_a_pin_and_an_exit_ends_it),
		SCRIPTED(a_described_process_gets_its_exit_whatever_it_has_become),
		SCRIPTED(the_pin_of_a_process_that_is_gone_counts_as_lost),
		SCRIPTED(a_descendant_with_a_reused_pid_is_not_selected),
		SCRIPTED(the_end_of_tracing_leaves_a_pin_ongoing_and_counts_what_was_lost),
		SCRIPTED(new_stacks_never_run_out_and_an_open_pin_outlasts_a_collection),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
