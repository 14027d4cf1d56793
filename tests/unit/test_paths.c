/* How a site's time is split among its paths, and what a report then blames and advises. */
#include "unit.h"

#include <string.h>

#include "base/duration.h"
#include "render/sections/sections.h"
#include "render/wording/describe.h"

static struct catalog *catalog;
static struct analysis *analysis;
static uint64_t now_ns;

#define emit(...)                                                                                  \
	sink_emit(analysis_sink(analysis), &(struct event){ .time_ns = now_ns, __VA_ARGS__ })

/* A frame of the application unless its name begins with "lib", and the lock that it holds. */
struct call {
	const char *function;
	unsigned line;
	const char *lock;
};

static void pin_through(enum reason reason, uint64_t duration_ms, const struct call *calls)
{
	const struct frame *frames[16];
	struct held_lock locks[16];
	struct stack stack = { .frames = frames, .locks = locks };
	struct pin pin = { .id = now_ns + 1,
			   .start_ns = now_ns,
			   .duration_ns = duration_ms * MILLISECOND,
			   .pid = 1,
			   .who.tid = 1,
			   .reason = reason };

	for (const struct call *call = calls; call->function; call++) {
		bool library = g_str_has_prefix(call->function, "lib");

		frames[stack.frame_count++] =
			catalog_frame(catalog, &(struct frame){ .function = call->function,
								.file = "Shop.java",
								.line = call->line,
								.origin = library ? ORIGIN_LIBRARY
										  : ORIGIN_APP });
	}
	for (int i = (int)stack.frame_count; i--;) {
		if (calls[i].lock)
			locks[stack.lock_count++] = (struct held_lock){ calls[i].lock, i, NULL };
	}
	pin.stack = catalog_stack(catalog, &stack);
	now_ns += pin.duration_ns;
	emit(.type = EVENT_PIN, .pin = pin);
	catalog_collect(catalog);
}

#define PIN(reason, ms, ...) pin_through(reason, ms, (const struct call[]){ __VA_ARGS__, { 0 } })
#define UNDER_LOCK(ms, ...) PIN(REASON_MONITOR, ms, __VA_ARGS__)

static int set_up(void **state G_GNUC_UNUSED)
{
	catalog = catalog_create(NULL, SIZE_MAX);
	analysis = analysis_create();
	now_ns = 0;
	emit(.type = EVENT_SESSION, .session.threshold_ns = MILLISECOND);
	emit(.type = EVENT_PROCESS,
	     .process = { .pid = 1, .runtime = "test", .has_tasks = true, .age_ns = 100 * SECOND });
	return 0;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
	analysis_destroy(analysis);
	catalog_destroy(catalog);
	return 0;
}

static const struct report *report;

static const struct site *only_site(void)
{
	emit(.type = EVENT_END);
	report = analysis_finish(analysis);
	assert_int_equal(report->sites->len, 1);
	return report->sites->pdata[0];
}

/* Each field of the site's entry, as a line. */
static char *fields_of(const struct site *site, bool full)
{
	auto_ptr(block) document = document_create();
	GString *text = g_string_new(NULL);

	add_site(document, report, site, 1, full, NULL);
	list_for_each(struct block, block, block_child(document, 0)->children) {
		if (block->type == BLOCK_FIELD)
			g_string_append_printf(text, "%s: %s\n", block->label, block->text);
	}
	return g_string_free(text, false);
}

#define assert_says(text, part) assert_non_null(strstr(text, part))
#define assert_omits(text, part) assert_null(strstr(text, part))

TEST(the_line_and_lock_with_most_time_are_blamed)
{
	for (int i = 0; i < 95; i++) {
		UNDER_LOCK(20, { "handle", 9, "Hot" }, { "caller", i, NULL });
		if (i == 50)
			UNDER_LOCK(100, { "handle", 10, "Rare" });
	}

	const struct site *site = only_site();
	g_autofree char *text = fields_of(site, false);

	assert_int_equal(site->key.frame->line, 9);
	assert_string_equal(site->key.lock->name, "Hot");
	assert_int_equal(site->samples[0].duration_ns, 100 * MILLISECOND);
	assert_says(text,
		    "lock: Hot, taken by handle (Shop.java:9)\n"
		    "path 1: 95.0% of the time, in 95 pins: handle (Shop.java:9), holding Hot\n"
		    "path 2: 5.0% of the time, in 1 pin: handle (Shop.java:10), holding Rare\n"
		    "sample: ");
}

TEST(a_path_shows_the_callers_with_most_of_its_time)
{
	UNDER_LOCK(90, { "handle", 9, "Hot" }, { "rare", 1, NULL });
	for (int i = 0; i < 10; i++)
		UNDER_LOCK(20, { "handle", 9, "Hot" }, { "usual", 1, NULL });
	UNDER_LOCK(100, { "handle", 9, "Hot" }, { "rare", 2, NULL });

	const struct site *site = only_site();
	g_autofree char *text = fields_of(site, false);

	assert_string_equal(site_stack(site)->frames[1]->function, "usual");
	assert_omits(text, "path 1");
}

TEST(a_heavy_path_is_found_among_endless_light_ones)
{
	for (unsigned i = 0; i < 2000; i++) {
		UNDER_LOCK(10, { "handle", 100 + i, "Light" });
		if (i >= 1000)
			UNDER_LOCK(5, { "handle", 9, "Heavy" });
	}

	const struct site *site = only_site();
	g_autofree char *text = fields_of(site, false);

	assert_int_equal(site->path_count, SITE_PATHS);
	assert_string_equal(site->key.lock->name, "Heavy");
	assert_in_range(5 * SECOND, site->paths[0].total_ns,
			site->paths[0].total_ns + site->paths[0].missed_ns);
	assert_says(text, "path 1: at least 20.0% of the time");
	assert_says(text, "others: 79.9% of the time, in 1,997 pins");
}

TEST(the_applications_lock_comes_first_and_none_goes_unsaid)
{
	UNDER_LOCK(20, { "lib.a", 1, "A" }, { "lib.a", 1, "A" }, { "lib.b", 1, "B" },
		   { "lib.c", 1, "C" }, { "lib.d", 1, "D" }, { "lib.e", 1, "E" },
		   { "reserve", 10, "Own" });

	const struct site *site = only_site();
	g_autofree char *text = fields_of(site, false), *full = fields_of(site, true);

	assert_says(text, "lock: Own, taken by reserve (Shop.java:10)\nlock: A (2 times), taken");
	assert_says(text, "lock: and 2 more");
	assert_says(text, "Shrink the scope of the application's first");
	assert_omits(text, "not the application's own");
	assert_says(full, "lock: E, taken");
}

TEST(own_locks_count_for_the_advice_across_paths)
{
	UNDER_LOCK(40, { "lib.a", 1, "A" }, { "query", 7, NULL });
	UNDER_LOCK(30, { "lib.a", 1, "A" }, { "query", 7, NULL }, { "reserve", 10, "Stock" });
	UNDER_LOCK(30, { "lib.a", 1, "A" }, { "query", 7, NULL }, { "pay", 20, "Account" });

	g_autofree char *advice = site_advice(only_site());

	assert_omits(advice, "not the application's own");
}

TEST(a_computation_is_told_to_yield_unless_it_waits)
{
	PIN(REASON_CPU, 200, { "rank", 1, NULL });

	g_autofree char *advice = site_advice(only_site());

	assert_says(advice, "yield between its pieces");
	assert_says(advice, "a loop that waits for something, make it park");
}

TEST(a_spinning_loop_is_told_to_park)
{
	PIN(REASON_CPU, 200, { "java.lang.Thread.onSpinWait", 1, NULL }, { "await", 1, NULL });

	g_autofree char *advice = site_advice(only_site());

	assert_says(advice, "park");
	assert_omits(advice, "yield");
}

TEST(class_loading_is_not_told_to_yield)
{
	PIN(REASON_CPU, 200, { "lib.Inflater.inflate", 1, NULL },
	    { "lib.ClassLoader.loadClass", 1, NULL }, { "parse", 1, NULL });

	g_autofree char *advice = site_advice(only_site());

	assert_says(advice, "class is loaded or initialized");
	assert_omits(advice, "yield");
}

#define SCENE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(the_line_and_lock_with_most_time_are_blamed),
		SCENE(a_path_shows_the_callers_with_most_of_its_time),
		SCENE(a_heavy_path_is_found_among_endless_light_ones),
		SCENE(the_applications_lock_comes_first_and_none_goes_unsaid),
		SCENE(own_locks_count_for_the_advice_across_paths),
		SCENE(a_computation_is_told_to_yield_unless_it_waits),
		SCENE(a_spinning_loop_is_told_to_park),
		SCENE(class_loading_is_not_told_to_yield),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
