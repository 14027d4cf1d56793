#include "render/html_waits.h"

#include "analysis/analysis.h"
#include "render/sheet.h"
#include "render/tasks.h"

static json_t *percentile_json(const struct task_wait *wait, unsigned percent)
{
	if (wait->sampled)
		return json_null();
	return number_json(distribution_percentile(&wait->durations, percent));
}

static json_t *wait_data(struct page_data *page, const struct task_wait *wait)
{
	const struct place *place = wait->places->len ? (void *)wait->places->data : NULL;
	json_t *data = json_object();

	SET(data, "title", words_json(describe_wait(wait->kind, wait->name)));
	SET(data, "frame", json_integer(page_data_frame(page, place ? place->frame : NULL)));
	SET(data, "sampled", json_boolean(wait->sampled));
	SET(data, "count", number_json(wait->count));
	SET(data, "total", number_json(wait->total_ns));
	SET(data, "pinned", number_json(wait->pinned_ns));
	SET(data, "p50", percentile_json(wait, 50));
	SET(data, "p99", percentile_json(wait, 99));
	SET(data, "longest", percentile_json(wait, 100));
	SET(data, "peakWaiters", number_json(wait->peak_waiters));
	SET(data, "permits", number_json(wait->permits));
	SET(data, "peakInUse", number_json(wait->peak_in_use));
	return data;
}

/* Held locks, memory, overruns and the tree of tasks, in the words of the text report. */
static json_t *account_data(struct page_data *page, const struct task_report *tasks)
{
	const size_t limit = page->bytes + TABLE_BUDGET;
	struct sheet sheet;

	print_tasks(sheet_open(&sheet), tasks);

	g_autofree char *text = sheet_close(&sheet);
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	json_t *list = json_array();

	for (char **line = lines; *line; line++) {
		if (page->bytes > limit) {
			json_array_append_new(list, json_string("(the text report has the rest)"));
			break;
		}
		page_data_charge(page, list, sentence_json(*line));
	}
	return list;
}

json_t *html_waits(struct page_data *page, const struct task_report *tasks)
{
	if (!tasks)
		return json_null();

	const size_t limit = page->bytes + TABLE_BUDGET;
	json_t *waits = json_array();

	list_for_each(struct task_wait, wait, tasks->waits) {
		if (page->bytes < limit)
			page_data_charge(page, waits, wait_data(page, wait));
	}
	return json_pack("{s:o,s:o,s:o}", "list", waits, "count", number_json(tasks->waits->len),
			 "account", account_data(page, tasks));
}
