/* A live analysis beside one that keeps everything: it stays small, and its totals are the same. */
#include "unit.h"

#include <string.h>

#include "analysis/analysis.h"
#include "analysis/retention.h"
#include "analysis/severity.h"
#include "base/duration.h"
#include "trace/tee.h"

#define SERVICE 1
#define COUNT 6000
#define GAP_NS (20 * MILLISECOND)
#define UNSETTLED (3 * SECOND / GAP_NS) /* how many of them are too recent to be folded */

static struct {
	struct catalog *catalog;
	struct analysis *live, *whole;
	struct tee both;
	uint64_t now_ns, pin_id;
} world;

#define emit(...)                                                                                  \
	sink_emit(&world.both.sink, &(struct event){ .time_ns = world.now_ns, __VA_ARGS__ })

static void start_process(int pid)
{
	emit(.type = EVENT_PROCESS,
	     .process = { .pid = pid, .runtime = "test", .has_tasks = true, .carriers = 1 });
}

static void pin(int pid, int tid, const char *function, uint64_t duration_ns)
{
	const struct frame *frame =
		catalog_frame(world.catalog, &(struct frame){ .function = function });
	const struct pin pin = {
		.id = ++world.pin_id,
		.start_ns = world.now_ns,
		.duration_ns = duration_ns,
		.pid = pid,
		.who = { .tid = tid, .thread_name = "carrier" },
		.stack = catalog_stack(world.catalog,
				       &(struct stack){ .frame_count = 1, .frames = &frame }),
	};

	world.now_ns += GAP_NS;
	emit(.type = EVENT_PIN, .pin = pin);
	emit(.type = EVENT_CARRIER,
	     .carrier = { .pid = pid, .tid = tid, .pinned_ns = duration_ns });
	if (world.pin_id % 1000 == 0)
		catalog_collect(world.catalog);
}

static int set_up(void **state G_GNUC_UNUSED)
{
	world.catalog = catalog_create(NULL, SIZE_MAX);
	world.live = analysis_create_live();
	world.whole = analysis_create();
	world.both = TEE(analysis_sink(world.live), analysis_sink(world.whole));
	world.now_ns = 0;
	emit(.type = EVENT_SESSION);
	start_process(SERVICE);
	return 0;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
	analysis_destroy(world.live);
	analysis_destroy(world.whole);
	catalog_collect(world.catalog);
	assert_int_equal(catalog_name_bytes(world.catalog), 0);
	catalog_destroy(world.catalog);
	return 0;
}

static const struct report *finish_and_compare(void)
{
	const struct report *live = analysis_finish(world.live),
			    *whole = analysis_finish(world.whole);
	uint64_t in_sites = 0;

	list_for_each(struct site, site, live->sites) {
		in_sites += site->durations.count;
		assert_ptr_equal(live->processes->pdata[site->process->index], site->process);
	}
	list_for_each(struct carrier, carrier, live->carriers)
		assert_ptr_equal(live->carriers->pdata[carrier->index], carrier);
	assert_int_equal(in_sites + live->folded.pins, whole->durations.count);
	assert_int_equal(live->durations.total_ns, whole->durations.total_ns);
	assert_int_equal(live->carrier_totals.pinned_ns, whole->carrier_totals.pinned_ns);
	assert_int_equal(live->processes->len + live->folded.processes, whole->processes->len);
	assert_int_equal(((struct process *)live->processes->pdata[0])->about.pid, SERVICE);
	assert_int_equal(harm_ns(live->harm.all_held_ns), harm_ns(whole->harm.all_held_ns));
	assert_int_equal(report_assess(live).severity, report_assess(whole).severity);
	assert_int_equal(report_assess(live).watched_ns, report_assess(whole).watched_ns);
	return live;
}

TEST(exited_processes_fold_into_the_totals)
{
	for (int i = 0; i < COUNT; i++) {
		int pid = 2 + i % 500;

		start_process(pid);
		pin(pid, pid, "f", i == 7 ? GAP_NS : MILLISECOND);
		emit(.type = EVENT_EXIT, .exited_pid = pid);
	}

	const struct report *report = finish_and_compare();
	const struct site *site = report->sites->pdata[0];

	assert_in_range(report->processes->len, RETAINED_PROCESSES, UNSETTLED + 3);
	assert_int_equal(site->process->about.pid, 9);
	assert_int_equal(site->durations.count, COUNT);
}

TEST(the_least_harmful_sites_fold_and_the_worst_keeps_every_pin)
{
	for (int i = 0; i < COUNT; i++) {
		g_autofree char *function = g_strdup_printf("generated%d", i);

		pin(SERVICE, 2, i % 1500 ? function : "worst", i % 1500 ? MILLISECOND : GAP_NS);
	}

	const struct report *report = finish_and_compare();
	const struct site *worst = report->sites->pdata[0];

	assert_in_range(report->sites->len, RETAINED_SITES, RETAINED_SITES + UNSETTLED);
	assert_string_equal(worst->key.frame->function, "worst");
	assert_int_equal(worst->durations.count, COUNT / 1500);
}

TEST(carriers_that_are_gone_are_dropped)
{
	start_process(2);
	emit(.type = EVENT_SCHEDULER, .scheduler = { .pid = 2, .carriers = 1 });
	for (int i = 0; i < COUNT; i++)
		pin(2, 3 + i, "f", MILLISECOND);
	assert_in_range(finish_and_compare()->carriers->len, RETAINED_CARRIERS,
			RETAINED_CARRIERS + 11 * SECOND / GAP_NS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(exited_processes_fold_into_the_totals, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(
			the_least_harmful_sites_fold_and_the_worst_keeps_every_pin, set_up,
			tear_down),
		cmocka_unit_test_setup_teardown(carriers_that_are_gone_are_dropped, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
