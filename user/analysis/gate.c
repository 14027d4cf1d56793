#include "analysis/gate.h"

#include "trace/filter.h"

struct gate {
	struct sink sink;
	struct analysis *analysis;
	struct gate_result result;
	uint64_t *allowed_pins;
	GHashTable *allowed_by; /* by stack and reason: the number of a pattern from 1, or 0 */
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

static unsigned allowed_by(struct gate *gate, const struct pin *pin)
{
	const char **patterns = gate->result.options->allowed;
	void *number = NULL;

	if (patterns &&
	    !g_hash_table_lookup_extended(gate->allowed_by, pin_place(pin), NULL, &number)) {
		number = GUINT_TO_POINTER(first_match(patterns, pin));
		g_hash_table_insert(gate->allowed_by, pin_place(pin), number);
	}
	return GPOINTER_TO_UINT(number);
}

static void admit(struct sink *sink, const struct event *event)
{
	struct gate *gate = container_of(sink, struct gate, sink);
	bool is_pin = event->type == EVENT_PIN || event->type == EVENT_PIN_PROGRESS;
	unsigned pattern = is_pin ? allowed_by(gate, &event->pin) : 0;

	if (!pattern)
		sink_emit(analysis_sink(gate->analysis), event);
	else if (event->type == EVENT_PIN)
		gate->allowed_pins[pattern - 1]++;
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

static bool is_let_off(const struct gate_result *result, const struct site *site)
{
	return site->startup && result->options->allow_startup;
}

static void measure(struct gate_result *result)
{
	const struct report *report = result->report;
	const struct loss_event *lost = &report->lost;
	struct test_result *tests = result->tests;

	tests[TEST_MAX_TOTAL].measured = report->durations.total_ns;
	tests[TEST_MAX_COUNT].measured = report->durations.count;
	tests[TEST_MAX_PIN].measured = report->overflowed ? report->durations.max_ns : 0;
	list_for_each(struct site, site, report->sites) {
		if (is_let_off(result, site)) {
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

static uint64_t limit_of(const struct gate_options *options, enum test test)
{
	if (test == TEST_THRESHOLD)
		return options->budgets[TEST_MAX_PIN] ?: NO_BUDGET; /* 0 means no recorded pin */
	return test < BUDGET_TESTS ? options->budgets[test] : 0;
}

static void judge(struct gate_result *result)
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
}

const struct gate_result *gate_finish(struct gate *gate)
{
	struct gate_result *result = &gate->result;

	result->report = analysis_finish(gate->analysis);
	measure(result);
	judge(result);

	bool sum_is_over = result->tests[TEST_MAX_TOTAL].outcome == OUTCOME_FAILED ||
			   result->tests[TEST_MAX_COUNT].outcome == OUTCOME_FAILED;

	list_for_each(struct site, site, result->report->sites) {
		if (!is_let_off(result, site) &&
		    (sum_is_over || longest_at(site) > result->options->budgets[TEST_MAX_PIN]))
			g_ptr_array_add(result->offenders, site);
	}
	return result;
}

struct gate *gate_create(const struct gate_options *options)
{
	struct gate *gate = g_new0(struct gate, 1);

	gate->sink.emit = admit;
	gate->analysis = analysis_create();
	gate->allowed_by = g_hash_table_new(NULL, NULL);
	gate->allowed_pins =
		g_new0(uint64_t, options->allowed ? g_strv_length((char **)options->allowed) : 0);
	gate->result = (struct gate_result){ .options = options,
					     .offenders = g_ptr_array_new(),
					     .allowed_pins = gate->allowed_pins };
	return gate;
}

void gate_destroy(struct gate *gate)
{
	if (!gate)
		return;
	analysis_destroy(gate->analysis);
	g_hash_table_destroy(gate->allowed_by);
	g_ptr_array_unref(gate->result.offenders);
	g_free(gate->allowed_pins);
	g_free(gate);
}

struct sink *gate_sink(struct gate *gate)
{
	return &gate->sink;
}
