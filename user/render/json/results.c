/* The JSON of a diff. */
#include "render/wording/results.h"
#include "analysis/severity.h"
#include "render/json/json.h"
#include "render/wording/verdict.h"
#include "trace/names.h"

static json_t *side_json(const struct diff_side *side)
{
	return merge_json(durations_json(side->durations),
			  json_pack("{s:f, s:o}", "pins_per_second", side->pins_per_second,
				    "pinned_ns_per_second",
				    count_json(harm_ns(side->pinned_ns_per_second))));
}

/* @delay is NULL if waits were not compared. */
static json_t *trace_json(const struct diff_side *side, const struct report *report,
			  const struct rate *delay)
{
	json_t *object = json_pack("{s:o}", "traced_ns", count_json(report->traced_ns));
	json_t *findings = json_array();

	list_for_each(const struct finding, finding, report->findings)
		json_array_append_new(findings, finding_json(finding, report));
	return merge_json(merge_json(object, side_json(side)),
			  json_pack("{s:o, s:s, s:o}", "delay_ns_per_second",
				    delay ? count_json(harm_ns(delay->ns)) : json_null(),
				    "severity", severity_names[report_assess(report).severity],
				    "findings", findings));
}

static json_t *line_wait_json(const struct line_wait *line)
{
	const struct task_wait *wait = line->wait;
	const struct resource_wait *part = line->part;

	return json_pack("{s:s, s:s?, s:s?, s:s?, s:o}", "kind", wait_kind_names[wait->kind],
			 "name", wait->name, "variable", part ? part->variable : NULL, "pool",
			 part ? part->pool : NULL, "frame", frame_json(line_wait_frame(line)));
}

static json_t *move_json(const struct move *move)
{
	if (!move->to)
		return json_null();
	return merge_json(line_wait_json(move->to), json_pack("{s:o, s:b}", "ns_per_second",
							      count_json(harm_ns(move->parked_ns)),
							      "delays", move->delay_ns > 0));
}

static json_t *wait_rows_json(const struct wait_diff *waits)
{
	json_t *list = json_array();

	array_for_each(const struct wait_row, row, waits->rows) {
		json_t *figures =
			json_pack("{s:s, s:b, s:o, s:o, s:o}", "change", wait_change_name(row),
				  "delays", row->delays, "before_ns_per_second",
				  count_json(harm_ns(row->before.ns)), "after_ns_per_second",
				  count_json(harm_ns(row->after.ns)), "margin_ns_per_second",
				  count_json(harm_ns(rate_margin(row->before, row->after))));

		json_array_append_new(list, merge_json(line_wait_json(row->heaviest), figures));
	}
	return list;
}

void render_diff_json(FILE *file, const struct diff *diff)
{
	g_autofree char *sentence = diff_headline(diff);
	g_autoptr(GPtrArray) details = diff_details(diff), caveats = diff_caveats(diff);
	json_t *sites = json_array(), *object;

	array_for_each(struct diff_row, row, diff->rows) {
		json_t *site = merge_json(
			site_name_json(row->site),
			json_pack("{s:s, s:o, s:o}", "change", change_names[row->change], "before",
				  row->before.site ? side_json(&row->before) : json_null(), "after",
				  row->after.site ? side_json(&row->after) : json_null()));

		json_object_set_new(site, "parked", move_json(&row->move));
		json_array_append_new(sites, site);
	}
	object = json_pack("{s:s, s:s, s:b, s:s, s:o, s:o}", "change", change_names[diff->change],
			   "pins_change", change_names[diff->total.change], "moved", diff->moved,
			   "headline", sentence, "details", sentences_json(details), "caveats",
			   sentences_json(caveats));
	merge_json(object, json_pack("{s:o, s:o, s:o, s:o}", "before",
				     trace_json(&diff->total.before, diff->before,
						diff->waits ? &diff->delay_before : NULL),
				     "after",
				     trace_json(&diff->total.after, diff->after,
						diff->waits ? &diff->delay_after : NULL),
				     "sites", sites, "waits",
				     diff->waits ? wait_rows_json(diff->waits) : json_null()));
	print_json(file, object, true);
}
