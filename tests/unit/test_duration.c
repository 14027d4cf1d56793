#include "unit.h"

#include "base/duration.h"

TEST(reads_durations_as_people_type_them)
{
	static const struct {
		const char *text;
		uint64_t ns;
	} cases[] = {
		{ "20ms", 20 * MILLISECOND },
		{ " 20 MS\r\n", 20 * MILLISECOND },
		{ "1.5s", 1500 * MILLISECOND },
		{ ".5 sec", 500 * MILLISECOND },
		{ "250\u00b5s", 250 * MICROSECOND },
		{ "1m30s", 90 * SECOND },
		{ "2 Hours", 7200 * SECOND },
		{ "0", 0 },
		{ "7ns", 7 },
	};
	uint64_t ns;

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_true(duration_parse(cases[i].text, &ns, NULL));
		assert_int_equal(ns, cases[i].ns);
	}
}

TEST(refuses_what_it_would_have_to_guess)
{
	static const char *const cases[] = {
		"",	"30",	"ms",	"-1s",	"1,5s",	   "1.2.3s",
		"1e9s", "1m30", "infs", "0x1s", "5 weeks", "99999999999999999999d",
	};
	uint64_t ns;

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;

		assert_false(duration_parse(cases[i], &ns, &error));
		assert_int_equal(error->code, FAILURE_USAGE);
	}
}

TEST(what_it_writes_reads_back_nearly_the_same)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int i = 0; i < 10000; i++) {
		uint64_t ns = (uint64_t)g_rand_int(random) << 16 >> g_rand_int_range(random, 0, 36);
		uint64_t back;

		assert_true(duration_parse(DURATION(ns), &back, NULL));
		assert_in_range(back, ns / 2, ns + ns / 10);
	}
	assert_string_equal(DURATION(120400000), "120.4 ms");
	assert_string_equal(DURATION(999999999), "1.00 s");
	assert_string_equal(DURATION(845 * SECOND), "14m05s");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_durations_as_people_type_them),
		cmocka_unit_test(refuses_what_it_would_have_to_guess),
		cmocka_unit_test(what_it_writes_reads_back_nearly_the_same),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
