#include "render/wording/results.h"

#include "base/duration.h"
#include "base/text.h"
#include "render/wording/describe.h"
#include "render/wording/verdict.h"

const char *const change_names[CHANGE_COUNT] = {
	[CHANGE_NEW] = "new",	[CHANGE_WORSE] = "worse", [CHANGE_BETTER] = "better",
	[CHANGE_GONE] = "gone", [CHANGE_SAME] = "same",
};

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
