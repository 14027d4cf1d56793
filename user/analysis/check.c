#include "analysis/check.h"

#include "trace/filter.h"

#define MAX_CACHED_MATCHES 65536

struct check {
	struct sink sink;
	struct analysis *analysis;
	struct check_result result;
	uint64_t *allowed_pins;
	GHashTable *allowed_by; /* by stack id and reason: a pattern's number from 1, or 0 */
};

static unsigned first_match(const char **patterns, const struct pin *pin)
{
	struct site_key key = site_key_of(pin->stack, pin->reason);

	for (unsigned i = 0; patterns[i]; i++) {
		if (g_ascii_strcasecmp(patterns[i], key.id) == 0 ||
		    stack_matches(pin->stack, patterns[i]))
			return i + 1;
	}
	return 0;
}

static unsigned allowed_by(struct check *check, const struct pin *pin)
{
	const char **patterns = check->result.options->allowed;
	void *number = NULL;

	if (patterns &&
	    !g_hash_table_lookup_extended(check->allowed_by, pin_place(pin), NULL, &number)) {
		number = GUINT_TO_POINTER(first_match(patterns, pin));
		cache_limit(check->allowed_by, MAX_CACHED_MATCHES);
		g_hash_table_insert(check->allowed_by, pin_place(pin), number);
	}
	return GPOINTER_TO_UINT(number);
}

static void drop_allowed_pins(struct sink *sink, const struct event *event)
{
	struct check *check = container_of(sink, struct check, sink);
	bool is_pin = event->type == EVENT_PIN || event->type == EVENT_PIN_PROGRESS;
	unsigned pattern = is_pin ? allowed_by(check, &event->pin) : 0;

	if (!pattern)
		sink_emit(analysis_sink(check->analysis), event);
	else if (event->type == EVENT_PIN)
		check->allowed_pins[pattern - 1]++;
}

/* A pin that began before the trace did is as long as it is known to be. */
static uint64_t longest_at(const struct site *site)
{
	uint64_t longest_ns = site->durations.max_ns;

	for (unsigned i = 0; i < site->sample_count; i++)
		longest_ns =
			MAX(longest_ns, site->samples[i].duration_ns + site->samples[i].earlier_ns);
	return longest_ns;
}

static bool is_allowed_startup(const struct check_result *result, const struct site *site)
{
	return site->startup && result->options->allow_startup;
}

static void measure(struct check_result *result)
{
	const struct report *report = result->report;
	const struct loss_event *lost = &report->lost;
	struct test_result *tests = result->tests;

	tests[TEST_MAX_TOTAL].measured = report->durations.total_ns;
	tests[TEST_MAX_COUNT].measured = report->durations.count;
	tests[TEST_MAX_PIN].measured = report->overflowed ? report->durations.max_ns : 0;
	list_for_each(struct site, site, report->sites) {
		if (is_allowed_startup(result, site)) {
			result->startup_pins += site->durations.count;
			tests[TEST_MAX_TOTAL].measured -= site->durations.total_ns;
			tests[TEST_MAX_COUNT].measured -= site->durations.count;
		} else {
			tests[TEST_MAX_PIN].measured =
				MAX(tests[TEST_MAX_PIN].measured, longest_at(site));
		}
	}
	tests[TEST_WHOLE].measured = report->cut_short;
	tests[TEST_NOTHING_LOST].measured = lost->pins + lost->threads + lost->task_events;
	tests[TEST_RUNTIME].measured = !report->saw_runtime;
	tests[TEST_THRESHOLD].measured = report->threshold_ns;
}

static uint64_t limit_of(const struct check_options *options, enum test test)
{
	if (test == TEST_THRESHOLD)
		return options->budgets[TEST_MAX_PIN] ?: NO_BUDGET; /* 0 means no recorded pin */
	return test < BUDGET_TESTS ? options->budgets[test] : 0;
}

static void decide_outcomes(struct check_result *result)
{
	for (enum test test = 0; test < TEST_COUNT; test++) {
		struct test_result *entry = &result->tests[test];
		uint64_t limit = limit_of(result->options, test);

		if (limit == NO_BUDGET)
			entry->outcome = OUTCOME_UNTESTED;
		else if (entry->measured <= limit)
			entry->outcome = OUTCOME_PASSED;
		else
			entry->outcome =
				result->options->waived[test] ? OUTCOME_WAIVED : OUTCOME_FAILED;
		if (entry->outcome == OUTCOME_FAILED)
			*(test < BUDGET_TESTS ? &result->over_budget : &result->untrusted) = true;
	}
	result->passed = !result->over_budget && !result->untrusted;
}

const struct check_result *check_finish(struct check *check)
{
	struct check_result *result = &check->result;

	result->report = analysis_finish(check->analysis);
	measure(result);
	decide_outcomes(result);

	bool sum_is_over = result->tests[TEST_MAX_TOTAL].outcome == OUTCOME_FAILED ||
			   result->tests[TEST_MAX_COUNT].outcome == OUTCOME_FAILED;

	list_for_each(struct site, site, result->report->sites) {
		if (!is_allowed_startup(result, site) &&
		    (sum_is_over || longest_at(site) > result->options->budgets[TEST_MAX_PIN]))
			g_ptr_array_add(result->offenders, site);
	}
	return result;
}

struct check *check_create(const struct check_options *options)
{
	struct check *check = g_new0(struct check, 1);

	check->sink.emit = drop_allowed_pins;
	check->analysis = analysis_create();
	check->allowed_by = g_hash_table_new(NULL, NULL);
	check->allowed_pins =
		g_new0(uint64_t, options->allowed ? g_strv_length((char **)options->allowed) : 0);
	check->result = (struct check_result){ .options = options,
					       .offenders = g_ptr_array_new(),
					       .allowed_pins = check->allowed_pins };
	return check;
}

void check_destroy(struct check *check)
{
	if (!check)
		return;
	analysis_destroy(check->analysis);
	g_hash_table_destroy(check->allowed_by);
	g_ptr_array_unref(check->result.offenders);
	g_free(check->allowed_pins);
	g_free(check);
}

struct sink *check_sink(struct check *check)
{
	return &check->sink;
}
