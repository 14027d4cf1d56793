/* What the views keep while the catalog is collected and the analysis drops what is old. */
#include "unit.h"

#include "analysis/profile.h"
#include "base/duration.h"
#include "render/live/live.h"
#include "render/top/lists.h"
#include "render/wording/verdict.h"

static const struct stack *stack_in(struct catalog *catalog, const char *function)
{
	const struct frame *frame = catalog_frame(catalog, &(struct frame){ .function = function });

	return catalog_stack(catalog, &(struct stack){ .frame_count = 1, .frames = &frame });
}

TEST(a_new_stack_at_an_old_address_gets_its_own_json)
{
	const struct frame frames[] = { { .id = 1, .function = "first" },
					{ .id = 2, .function = "second" } };
	const struct frame *frame;
	struct stack stack = { .frame_count = 1, .frames = &frame };
	struct scratch_page scratch;
	auto_ptr(live) live = live_create(scratch_page_open(&scratch)->file,
					  &(struct live_options){ .json = true });

	for (frame = frames; frame < frames + G_N_ELEMENTS(frames); frame++) {
		stack.id++;
		sink_emit(live_sink(live), &(struct event){ EVENT_PIN, .pin.stack = &stack });
	}

	g_autofree char *text = scratch_page_close(&scratch);

	assert_non_null(strstr(text, "first"));
	assert_non_null(strstr(text, "second"));
}

TEST(the_live_view_forgets_the_pins_of_a_process_that_exited)
{
	auto_ptr(catalog) catalog = catalog_create(NULL, SIZE_MAX);
	struct scratch_page scratch;
	auto_ptr(live) live =
		live_create(scratch_page_open(&scratch)->file, &(struct live_options){ 0 });
	struct pin pin = {
		.id = 1, .pid = 7, .duration_ns = SECOND, .stack = stack_in(catalog, "f")
	};

	sink_emit(live_sink(live), &(struct event){ EVENT_PIN_PROGRESS, .pin = pin });
	sink_emit(live_sink(live), &(struct event){ EVENT_EXIT, .exited_pid = 7 });
	sink_emit(live_sink(live), &(struct event){ EVENT_PIN, .pin = pin });

	g_autofree char *text = scratch_page_close(&scratch);

	assert_non_null(strstr(text, "ongoing"));
	assert_null(strstr(text, "ended"));
}

TEST(a_profile_keeps_its_stacks)
{
	auto_ptr(catalog) catalog = catalog_create(NULL, SIZE_MAX);
	struct profile *profile = profile_create();
	const struct pin pin = { .stack = stack_in(catalog, "kept") };
	const struct site site = { 0 };

	profile_add(profile, &pin, &site);
	profile_add(profile, &pin, &site);
	catalog_collect(catalog);
	assert_string_equal(pin.stack->frames[0]->function, "kept");
	profile_destroy(profile);
	assert_int_equal(pin.stack->references, 0);
}

TEST(the_cursor_of_top_stays_on_its_site)
{
	struct site first = { .key.id = "0000000a" }, second = { .key.id = "0000000b" },
		    moved = second;
	g_autoptr(GPtrArray) carriers = g_ptr_array_new(), sites = g_ptr_array_new(),
			     rows = g_ptr_array_new();
	const struct report report = { .carriers = carriers, .sites = sites };
	struct lists lists = { .rows = rows, .pending_move = 1 };

	g_ptr_array_add(sites, &first);
	g_ptr_array_add(sites, &second);
	lists_update(&lists, &report);
	g_ptr_array_insert(sites, 1, &first);
	sites->pdata[2] = &moved;
	assert_true(lists_update(&lists, &report));
	assert_int_equal(lists.cursor, 2);

	g_ptr_array_set_size(sites, 1);
	assert_false(lists_update(&lists, &report));
	assert_int_equal(lists.cursor, 0);
}

TEST(the_verdict_counts_what_was_folded)
{
	auto_ptr(analysis) analysis = analysis_create();

	sink_emit(analysis_sink(analysis), &(struct event){ .type = EVENT_SESSION });
	sink_emit(analysis_sink(analysis), &(struct event){ EVENT_PROCESS, .process.pid = 7 });

	struct report report = *analysis_report(analysis);

	report.folded = (struct folded){ .processes = 5, .pins = 12 };

	auto_ptr(verdict) verdict = verdict_create(&report);

	assert_non_null(strstr(verdict->details->pdata[0], " and 5 more for "));
	assert_int_equal(verdict->caveats->len, 1);
	assert_non_null(strstr(verdict->caveats->pdata[0], "12 pins"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_new_stack_at_an_old_address_gets_its_own_json),
		cmocka_unit_test(the_live_view_forgets_the_pins_of_a_process_that_exited),
		cmocka_unit_test(a_profile_keeps_its_stacks),
		cmocka_unit_test(the_cursor_of_top_stays_on_its_site),
		cmocka_unit_test(the_verdict_counts_what_was_folded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
