#include "render/export/junit.h"

#include "render/sections/sections.h"
#include "render/text/printer.h"
#include "render/wording/check.h"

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
	auto_ptr(block) offenders = document_create();
	struct scratch_page scratch;

	fprintf(file, "    <testcase classname=\"pinsnoop\" name=\"%s\" time=\"0\"",
		test_names[test]);
	if (outcome == OUTCOME_PASSED) {
		fputs("/>\n", file);
		return;
	}
	if (test == TEST_FINDINGS)
		add_stalls(offenders, result);
	if (test < FIRST_TRUST_TEST)
		add_offenders(offenders, result);
	text_print_document(scratch_page_open(&scratch), offenders);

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
