#include "base/duration.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define LONGEST_DAYS 3650

static const struct unit {
	uint64_t ns;
	const char *names[7];
} units[] = {
	{ 1, { "ns", "nsec", "nanosecond", "nanoseconds" } },
	{ MICROSECOND, { "us", "\u00b5s", "\u03bcs", "usec", "microsecond", "microseconds" } },
	{ MILLISECOND, { "ms", "msec", "millis", "millisecond", "milliseconds" } },
	{ SECOND, { "s", "sec", "secs", "second", "seconds" } },
	{ MINUTE, { "m", "min", "mins", "minute", "minutes" } },
	{ HOUR, { "h", "hr", "hour", "hours" } },
	{ DAY, { "d", "day", "days" } },
};

static uint64_t unit_ns(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
		if (g_strv_contains(units[i].names, name))
			return units[i].ns;
	}
	return 0;
}

/* Takes one number and its unit off the front of *@text. */
static bool take_term(const char **text, double *ns_ret)
{
	size_t digits = strspn(*text, "0123456789.");
	g_autofree char *number = g_strndup(*text, digits);
	size_t letters = strcspn(*text + digits, "0123456789.");
	g_autofree char *unit = g_strstrip(g_strndup(*text + digits, letters));
	char *end;
	double value = g_ascii_strtod(number, &end);

	*text += digits + letters;
	*ns_ret = value * (double)unit_ns(unit);
	return digits && !*end && (unit_ns(unit) || (value == 0 && !*unit));
}

bool duration_parse(const char *text, uint64_t *ns_ret, GError **error)
{
	g_autofree char *lower = g_strstrip(g_ascii_strdown(text, -1));
	const char *rest = lower;
	double total = 0, term;

	do {
		if (!take_term(&rest, &term))
			return fail_as(error, FAILURE_USAGE,
				       "'%s' is not a duration; give a number and a unit, as in "
				       "500us, 20ms, 1.5s or 2m",
				       text);
		total += term;
	} while (*rest);
	if (total > (double)(LONGEST_DAYS * DAY))
		return fail_as(error, FAILURE_USAGE,
			       "the duration '%s' is too long; stay under %dd", text, LONGEST_DAYS);
	*ns_ret = (uint64_t)(total + 0.5); // NOLINT(bugprone-incorrect-roundings): not negative
	return true;
}

struct duration_text duration_format(uint64_t ns)
{
	struct duration_text out;
	const size_t size = sizeof(out.text);

	if (ns == 0)
		snprintf(out.text, size, "0 ms");
	else if (ns < MICROSECOND)
		snprintf(out.text, size, "%" PRIu64 " ns", ns);
	else if (ns < MILLISECOND)
		snprintf(out.text, size, "%" PRIu64 " us", ns / MICROSECOND);
	else if (ns < SECOND - 50 * MICROSECOND)
		snprintf(out.text, size, "%.1f ms", (double)ns / MILLISECOND);
	else if (ns < MINUTE)
		snprintf(out.text, size, "%.2f s", (double)ns / SECOND);
	else if (ns < HOUR)
		snprintf(out.text, size, "%" PRIu64 "m%02" PRIu64 "s", ns / MINUTE,
			 ns % MINUTE / SECOND);
	else
		snprintf(out.text, size, "%" PRIu64 "h%02" PRIu64 "m", ns / HOUR,
			 ns % HOUR / MINUTE);
	return out;
}
