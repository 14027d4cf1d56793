#include "render/wording/results.h"

#include "base/duration.h"
#include "base/text.h"
#include "render/wording/describe.h"
#include "render/wording/verdict.h"

const char *const change_names[CHANGE_COUNT] = {
	[CHANGE_NEW] = "new",	[CHANGE_WORSE] = "worse", [CHANGE_BETTER] = "better",
	[CHANGE_GONE] = "gone", [CHANGE_SAME] = "same",
};

const char *const test_names[TEST_COUNT] = {
	[TEST_MAX_PIN] = "max-pin",	[TEST_MAX_TOTAL] = "max-total",
	[TEST_MAX_COUNT] = "max-count", [TEST_WHOLE] = "cut-short",
	[TEST_NOTHING_LOST] = "lost",	[TEST_RUNTIME] = "no-runtime",
	[TEST_THRESHOLD] = "threshold",
};

const char *const outcome_names[] = {
	[OUTCOME_PASSED] = "passed",
	[OUTCOME_WAIVED] = "waived",
	[OUTCOME_FAILED] = "failed",
};

static char *describe_budget(const struct check_result *result, enum test test)
{
	uint64_t measured = result->tests[test].measured, budget = result->options->budgets[test];

	if (test == TEST_MAX_COUNT)
		return g_strdup_printf("%s; the budget is %s", QUANTITY(measured, "pin"),
				       COUNT(budget));
	if (!measured)
		return g_strdup_printf("no pins; the budget is %s", DURATION(budget));
	return g_strdup_printf("%s took %s; the budget is %s",
			       test == TEST_MAX_PIN ? "the longest pin" : "all pins together",
			       DURATION(measured), DURATION(budget));
}

char *describe_test(const struct check_result *result, enum test test)
{
	static const char *const sentences[TEST_COUNT][2] = {
		[TEST_WHOLE] = { "the trace is whole", "the trace is cut short or damaged" },
		[TEST_NOTHING_LOST] = { "nothing was lost", "events were lost" },
		[TEST_RUNTIME] = { "a runtime with tasks was traced",
				   "no runtime with tasks was seen" },
		[TEST_THRESHOLD] = { "the trace has every pin that could break the budget",
				     "the trace's --threshold is above --max-pin" },
	};
	enum outcome outcome = result->tests[test].outcome;

	if (test < BUDGET_TESTS)
		return describe_budget(result, test);
	if (outcome != OUTCOME_FAILED)
		return g_strdup(sentences[test][outcome == OUTCOME_WAIVED]);
	return g_strdup_printf("%s, so pins may be missing; record it again, or pass --allow-%s",
			       sentences[test][1], test_names[test]);
}

char *diff_headline(const struct diff *diff)
{
	const struct diff_row *total = &diff->total;
	GString *text = g_string_new(NULL);
	const char *separator = " Sites:";

	if (!diff->rows->len)
		return g_string_free(g_string_assign(text, "Neither trace has a pin."), false);
	g_string_printf(text, "Pinned time went from %s to %s for each second traced.",
			DURATION(harm_ns(total->before.pinned_ns_per_second)),
			DURATION(harm_ns(total->after.pinned_ns_per_second)));
	for (enum change change = 0; change < CHANGE_COUNT; change++) {
		if (diff->counts[change]) {
			g_string_append_printf(text, "%s %u %s", separator, diff->counts[change],
					       change_names[change]);
			separator = ",";
		}
	}
	return g_string_free(g_string_append_c(text, '.'), false);
}

static void add_caveats(GPtrArray *caveats, const char *side, const struct report *report)
{
	auto_ptr(verdict) verdict = verdict_create(report);

	if (verdict->severity == SEVERITY_UNKNOWN || verdict->severity == SEVERITY_HUNG)
		add_sentence(caveats, "%s: %s", side, verdict->headline);
	list_for_each(char, caveat, verdict->caveats)
		add_sentence(caveats, "%s: %s", side, caveat);
}

GPtrArray *diff_caveats(const struct diff *diff)
{
	GPtrArray *caveats = g_ptr_array_new_with_free_func(g_free);
	uint64_t before_ns = diff->before->threshold_ns, after_ns = diff->after->threshold_ns;

	if (before_ns != after_ns)
		add_sentence(caveats,
			     "The thresholds differ, %s and %s; pass the higher as "
			     "--min-duration to compare like with like.",
			     DURATION(before_ns), DURATION(after_ns));
	if (diff->before->saw_runtime != diff->after->saw_runtime)
		add_sentence(caveats, "Only one of the traces saw a runtime with tasks.");
	add_caveats(caveats, "Before", diff->before);
	add_caveats(caveats, "After", diff->after);
	return caveats;
}
