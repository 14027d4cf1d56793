#include "render/wording/check.h"

#include "base/duration.h"
#include "base/text.h"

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
