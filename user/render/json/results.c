/* The JSON of a diff. */
#include "render/wording/results.h"
#include "render/json/json.h"
#include "render/wording/verdict.h"

static json_t *side_json(const struct diff_side *side)
{
	return merge_json(durations_json(side->durations),
			  json_pack("{s:f, s:o}", "pins_per_second", side->pins_per_second,
				    "pinned_ns_per_second",
				    count_json(harm_ns(side->pinned_ns_per_second))));
}

static json_t *trace_json(const struct diff_side *side, const struct report *report)
{
	return merge_json(json_pack("{s:o}", "traced_ns", count_json(report->traced_ns)),
			  side_json(side));
}

void render_diff_json(FILE *file, const struct diff *diff)
{
	g_autofree char *sentence = diff_headline(diff);
	g_autoptr(GPtrArray) caveats = diff_caveats(diff);
	json_t *sites = json_array();

	array_for_each(struct diff_row, row, diff->rows) {
		json_t *site = merge_json(
			site_name_json(row->site),
			json_pack("{s:s, s:o, s:o}", "change", change_names[row->change], "before",
				  row->before.site ? side_json(&row->before) : json_null(), "after",
				  row->after.site ? side_json(&row->after) : json_null()));

		json_array_append_new(sites, site);
	}
	print_json(file,
		   json_pack("{s:s, s:s, s:o, s:o, s:o, s:o}", "change",
			     change_names[diff->total.change], "headline", sentence, "caveats",
			     sentences_json(caveats), "before",
			     trace_json(&diff->total.before, diff->before), "after",
			     trace_json(&diff->total.after, diff->after), "sites", sites),
		   true);
}
