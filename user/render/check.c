#include "render/check.h"

#include "base/duration.h"
#include "render/json/json.h"
#include "render/report.h"
#include "render/text_parts.h"

#define SENTENCE_COLUMN 22

static const char *const test_names[TEST_COUNT] = {
	[TEST_MAX_PIN] = "max-pin",	[TEST_MAX_TOTAL] = "max-total",
	[TEST_MAX_COUNT] = "max-count", [TEST_WHOLE] = "cut-short",
	[TEST_NOTHING_LOST] = "lost",	[TEST_RUNTIME] = "no-runtime",
	[TEST_THRESHOLD] = "threshold",
};

static const char *const outcome_names[] = {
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

static char *describe_test(const struct check_result *result, enum test test)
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

/* What was let off, and what limits the result without failing it. */
static GPtrArray *remarks_on(const struct check_result *result)
{
	GPtrArray *remarks = g_ptr_array_new_with_free_func(g_free);
	const char **patterns = result->options->allowed;

	for (unsigned i = 0; patterns && patterns[i]; i++)
		g_ptr_array_add(remarks,
				g_strdup_printf("'%s' allowed %s.", patterns[i],
						result->allowed_pins[i]
							? QUANTITY(result->allowed_pins[i], "pin")
							: "no pin"));
	if (result->startup_pins)
		g_ptr_array_add(remarks, g_strdup_printf("Allowed %s at start-up.",
							 QUANTITY(result->startup_pins, "pin")));
	return remarks;
}

static void print_offenders(struct page *page, const struct check_result *result)
{
	g_autoptr(GHashTable) advised =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	const GPtrArray *sites = result->offenders;

	for (unsigned i = 0; i < MIN(sites->len, REPORT_TOP_SITES); i++)
		print_site(page, result->report, sites->pdata[i], i + 1, false, advised);
	if (sites->len > REPORT_TOP_SITES) {
		text_end_line(page);
		text_line(page, STYLE_DIM, "... and %u more; `pinsnoop report' shows them",
			  sites->len - REPORT_TOP_SITES);
	}
}

void render_check_text(FILE *file, const struct check_result *result)
{
	struct page page = page_on(file);
	auto_ptr(verdict) verdict = verdict_create(result->report);
	g_autoptr(GPtrArray) remarks = remarks_on(result);
	bool failed = result->over_budget || result->untrusted;

	text_print(&page, failed ? STYLE_BAD : STYLE_GOOD, failed ? "FAILED:" : "PASSED:");
	text_line(&page, STYLE_BOLD, " %s, in %s traced.",
		  result->over_budget ? "Over budget"
		  : failed	      ? "This trace cannot vouch for the budget"
				      : "Within budget",
		  DURATION(result->report->traced_ns));
	for (enum test test = 0; test < TEST_COUNT; test++) {
		enum outcome outcome = result->tests[test].outcome;

		if (outcome == OUTCOME_UNTESTED ||
		    (test >= BUDGET_TESTS && outcome == OUTCOME_PASSED))
			continue;

		g_autofree char *sentence = describe_test(result, test);

		text_print(&page, outcome == OUTCOME_FAILED ? STYLE_BAD : STYLE_GOOD, "  %s",
			   outcome_names[outcome]);
		text_print(&page, STYLE_PLAIN, "  %s", test_names[test]);
		text_wrap(&page, SENTENCE_COLUMN, STYLE_PLAIN, "%s", sentence);
	}
	list_for_each(char, remark, remarks)
		text_wrap(&page, 2, STYLE_DIM, "%s", remark);
	print_caveats(&page, verdict->caveats);
	print_offenders(&page, result);
}

void render_check_json(FILE *file, const struct check_result *result)
{
	auto_ptr(verdict) verdict = verdict_create(result->report);
	json_t *tests = json_array(), *allowed = json_array(), *sites = json_array();
	const char **patterns = result->options->allowed;

	for (enum test test = 0; test < TEST_COUNT; test++) {
		if (result->tests[test].outcome == OUTCOME_UNTESTED)
			continue;

		g_autofree char *sentence = describe_test(result, test);

		json_array_append_new(
			tests,
			json_pack("{s:s, s:s, s:s, s:o, s:o}", "name", test_names[test], "outcome",
				  outcome_names[result->tests[test].outcome], "message", sentence,
				  "measured", count_json(result->tests[test].measured), "budget",
				  test < BUDGET_TESTS ? count_json(result->options->budgets[test])
						      : json_null()));
	}
	for (unsigned i = 0; patterns && patterns[i]; i++)
		json_array_append_new(allowed,
				      json_pack("{s:o, s:o}", "pattern", text_json(patterns[i]),
						"pins", count_json(result->allowed_pins[i])));
	list_for_each(struct site, site, result->offenders)
		json_array_append_new(
			sites, merge_json(site_name_json(site), durations_json(&site->durations)));
	print_json(file,
		   json_pack("{s:b, s:o, s:o, s:o, s:o}", "passed", result->passed, "tests", tests,
			     "allowed", allowed, "caveats", sentences_json(verdict->caveats),
			     "sites", sites),
		   true);
}

static void print_xml_text(FILE *file, const char *text)
{
	g_autofree char *escaped = g_markup_escape_text(text, -1);

	fputs(escaped, file);
}

static void print_test_case(FILE *file, const struct check_result *result, enum test test)
{
	enum outcome outcome = result->tests[test].outcome;
	const char *element = outcome == OUTCOME_FAILED ? "failure" : "skipped";
	g_autofree char *sentence = describe_test(result, test);
	struct scratch_page scratch;

	fprintf(file, "    <testcase classname=\"pinsnoop\" name=\"%s\" time=\"0\"",
		test_names[test]);
	if (outcome == OUTCOME_PASSED) {
		fputs("/>\n", file);
		return;
	}
	scratch_page_open(&scratch);
	if (test < BUDGET_TESTS)
		print_offenders(&scratch.page, result);

	g_autofree char *details = scratch_page_close(&scratch);

	fprintf(file, ">\n      <%s message=\"", element);
	print_xml_text(file, sentence);
	fputs("\">", file);
	print_xml_text(file, details);
	fprintf(file, "</%s>\n    </testcase>\n", element);
}

void render_check_junit(FILE *file, const struct check_result *result)
{
	unsigned counts[OUTCOME_FAILED + 1] = { 0 };

	for (enum test test = 0; test < TEST_COUNT; test++)
		counts[result->tests[test].outcome]++;
	fprintf(file,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
		"  <testsuite name=\"pinsnoop\" tests=\"%u\" failures=\"%u\" errors=\"0\" skipped=\"%u\" time=\"0\">\n",
		TEST_COUNT - counts[OUTCOME_UNTESTED], counts[OUTCOME_FAILED],
		counts[OUTCOME_WAIVED]);
	for (enum test test = 0; test < TEST_COUNT; test++) {
		if (result->tests[test].outcome != OUTCOME_UNTESTED)
			print_test_case(file, result, test);
	}
	fputs("  </testsuite>\n</testsuites>\n", file);
}
