#include "render/tasks.h"

#include <inttypes.h>

#include "analysis/analysis.h"
#include "base/duration.h"
#include "render/wording/describe.h"
#include "trace/names.h"

/* The JSON report has all. */
#define SHOWN_ROWS 12
#define SHOWN_PLACES 3
#define SHOWN_FAMILIES 24

#define LABEL_COLUMNS 43
#define NUMBER_COLUMNS (-11)
#define TASK_GROUP_COLUMNS 32
#define INDENT 2
#define DETAIL_INDENT 6

char *describe_wait(enum wait_kind kind, const char *name)
{
	return name ? g_strdup_printf("%s \"%s\"", wait_kind_names[kind], name)
		    : g_strdup_printf("unnamed %s", wait_kind_names[kind]);
}

static char *describe_place(const struct frame *frame)
{
	return frame ? describe_frame(frame) : g_strdup("an unknown place");
}

static void print_row(struct page *page, enum style style, const char *label,
		      const char *const *cells)
{
	text_pad(page, INDENT);
	text_cell(page, style, LABEL_COLUMNS, label);
	for (; *cells; cells++)
		text_cell(page, style, NUMBER_COLUMNS, *cells);
	text_end_line(page);
}

#define ROW(page, style, label, ...)                                                               \
	print_row(page, style, label, (const char *const[]){ __VA_ARGS__, NULL })

static void print_titles(struct page *page, const char *label)
{
	ROW(page, STYLE_DIM, label, "count", "total", "median", "p99", "longest");
}

static void print_durations(struct page *page, const char *label,
			    const struct distribution *durations)
{
	if (!durations->count)
		ROW(page, STYLE_PLAIN, label, "0");
	else
		ROW(page, STYLE_PLAIN, label, COUNT(durations->count),
		    DURATION(durations->total_ns), DURATION(distribution_percentile(durations, 50)),
		    DURATION(distribution_percentile(durations, 99)), DURATION(durations->max_ns));
}

static void print_omitted(struct page *page, unsigned count, unsigned shown)
{
	if (count > shown)
		text_wrap(page, INDENT, STYLE_DIM, "... %s more in --format json",
			  COUNT(count - shown));
}

static char *describe_bytes(const struct held_bytes *bytes)
{
	if (!bytes->declared)
		return g_strdup_printf("%s of stack", BYTES(bytes->stack));
	return g_strdup_printf("%s of stack and %s declared", BYTES(bytes->stack),
			       BYTES(bytes->declared));
}

static void print_coverage(struct page *page, const struct task_report *tasks)
{
	if (tasks->examined < tasks->counted)
		text_wrap(
			page, INDENT, STYLE_DIM,
			"Sampled: the figures are scaled up from the %s of the tasks that were examined.",
			PERCENT(tasks->examined, tasks->counted));
}

static void print_summary(struct page *page, const struct task_report *tasks)
{
	g_autofree char *bytes = describe_bytes(&tasks->peak_bytes);

	text_heading(page, tasks->traced || !tasks->sampled ? "Tasks" : "Tasks (sampled)");
	if (tasks->traced)
		text_wrap(page, INDENT, STYLE_PLAIN,
			  "%s spawned, %s ended, %s past their deadline, %s cancelled, %s refused.",
			  COUNT(tasks->spawned), COUNT(tasks->ended), COUNT(tasks->expired),
			  COUNT(tasks->cancelled), QUANTITY(tasks->refused, "admission"));
	text_wrap(page, INDENT, STYLE_PLAIN, "Peak in flight: %s.",
		  QUANTITY(tasks->peak_in_flight, "task"));
	if (tasks->peak_bytes.tasks)
		text_wrap(page, INDENT, STYLE_PLAIN,
			  "Peak memory of waiting tasks: %s, held by %s.", bytes,
			  QUANTITY(tasks->peak_bytes.tasks, "task"));
	if (tasks->lost_events)
		text_wrap(
			page, INDENT, STYLE_WARNING,
			"The program wrote %s faster than they could be read. Waits that spanned a gap are left out, so these figures are lower bounds.",
			QUANTITY(tasks->lost_events, "task event"));
	print_coverage(page, tasks);
	if (!tasks->traced)
		return;
	text_end_line(page);
	print_titles(page, "state");
	print_durations(page, "queued for a carrier", &tasks->queued);
	print_durations(page, "on a carrier", &tasks->mounted);
	ROW(page, STYLE_PLAIN, "  running", "", DURATION(task_report_running_ns(tasks)));
	print_durations(page, "  pinned", &tasks->pinned);
	if (tasks->short_pins_ns)
		ROW(page, STYLE_PLAIN, "  pinned, under the threshold", "",
		    DURATION(tasks->short_pins_ns));
	print_durations(page, "parked", &tasks->parked);
}

static uint64_t weight(const struct place *place)
{
	return place->total_ns ?: place->count;
}

static void print_places(struct page *page, const GArray *places)
{
	uint64_t total = 0;

	array_for_each(struct place, place, places)
		total += weight(place);
	for (unsigned i = 0; i < MIN(places->len, SHOWN_PLACES); i++) {
		const struct place *place = &g_array_index(places, struct place, i);
		g_autofree char *where = describe_place(place->frame);

		if (!place->frame || weight(place) < total / 100)
			continue;
		text_pad(page, DETAIL_INDENT);
		text_print(page, STYLE_CODE, "%s", where);
		if (places->len > 1)
			text_print(page, STYLE_DIM, "  %s", PERCENT(weight(place), total));
		text_end_line(page);
	}
}

static void print_wait(struct page *page, const struct task_wait *wait)
{
	g_autofree char *label = describe_wait(wait->kind, wait->name);
	g_autofree char *bytes = describe_bytes(&wait->peak_bytes);
	g_autoptr(GString) facts = g_string_new(NULL);

	if (wait->sampled)
		ROW(page, STYLE_PLAIN, label, "sampled", DURATION(wait->total_ns));
	else
		print_durations(page, label, &wait->durations);
	print_places(page, wait->places);

	if (wait->kind == WAIT_SEMAPHORE && wait->permits)
		g_string_append_printf(facts, "; peak use %s of %s", COUNT(wait->peak_in_use),
				       QUANTITY(wait->permits, "permit"));
	else if (wait->kind == WAIT_SEMAPHORE && wait->peak_in_use)
		g_string_append_printf(facts, "; peak use %s",
				       QUANTITY(wait->peak_in_use, "permit"));
	if (wait->peak_waiters)
		g_string_append_printf(facts, "; up to %s waiting", COUNT(wait->peak_waiters));
	if (wait->peak_bytes.tasks)
		g_string_append_printf(facts, ", with %s", bytes);
	if (wait->pinned_ns)
		g_string_append_printf(facts, "; %s kept a carrier",
				       PERCENT(wait->pinned_ns, wait->total_ns));
	if (wait->unfinished)
		g_string_append_printf(facts, "; %s unfinished", COUNT(wait->unfinished));
	if (facts->len)
		text_wrap(page, DETAIL_INDENT, STYLE_DIM, "%s", facts->str + strlen("; "));
}

static void print_waits(struct page *page, const struct task_report *tasks)
{
	unsigned count = 0;

	text_heading(page, "Where tasks wait");
	print_titles(page, "waiting for");
	list_for_each(struct task_wait, wait, tasks->waits)
		if ((wait->count || wait->kind == WAIT_SEMAPHORE) && count++ < SHOWN_ROWS)
			print_wait(page, wait);
	print_omitted(page, count, SHOWN_ROWS);
	text_end_line(page);
	text_wrap(
		page, INDENT, STYLE_DIM,
		"Totals are summed over tasks that wait side by side, so they can exceed wall time.%s",
		tasks->sampled
			? " A sampled total is an estimate from counting the waiting tasks at intervals."
			: "");
}

static void print_held_locks(struct page *page, const struct task_report *tasks)
{
	unsigned count = 0;

	list_for_each(struct task_wait, lock, tasks->waits) {
		g_autofree char *label = describe_wait(lock->kind, lock->name);

		if (!lock->held_count || count++ >= SHOWN_ROWS)
			continue;
		if (count == 1) {
			text_heading(page, "Locks held across a park");
			text_wrap(
				page, INDENT, STYLE_DIM,
				"The carrier is free, but the callers still go through one at a time.");
		}
		text_wrap(page, INDENT, STYLE_PLAIN,
			  "%s: held for %s across %s, while others waited %s for it", label,
			  DURATION(lock->held_ns), QUANTITY(lock->held_count, "park"),
			  DURATION(lock->total_ns));
		print_places(page, lock->held_places);
	}
	print_omitted(page, count, SHOWN_ROWS);
}

static void print_overruns(struct page *page, const GPtrArray *overruns)
{
	if (!overruns->len)
		return;
	text_heading(page, "Tasks that ran on");
	print_titles(page, "");
	for (unsigned i = 0; i < MIN(overruns->len, SHOWN_ROWS); i++) {
		const struct overrun *overrun = overruns->pdata[i];
		const struct task_wait *wait = overrun->wait;
		g_autofree char *where = describe_place(overrun->frame);
		g_autofree char *what = wait ? describe_wait(wait->kind, wait->name) : NULL;
		g_autofree char *who = describe_task_ref(
			&(struct task_ref){ .task_id = overrun->longest_task_id,
					    .task_name = overrun->longest_task_name });

		print_durations(page,
				overrun->cause == OVERRUN_DEADLINE ? "after their deadline"
								   : "after their cancellation",
				&overrun->durations);
		text_pad(page, DETAIL_INDENT);
		text_line(page, STYLE_CODE, "%s", where);
		text_wrap(page, DETAIL_INDENT, STYLE_DIM, "%s%s; the longest was %s",
			  wait ? "waiting there for " : "on a carrier, at or after that line",
			  what ?: "", who);
	}
	print_omitted(page, overruns->len, SHOWN_ROWS);
}

static void print_refusals(struct page *page, const struct task_report *tasks)
{
	unsigned count = 0;

	if (tasks->refused)
		text_heading(page, "Admissions refused");
	list_for_each(struct task_wait, wait, tasks->waits) {
		g_autofree char *label = describe_wait(wait->kind, wait->name);
		g_autofree char *where = describe_place(wait->refused_at);

		if (wait->refused && count++ < SHOWN_ROWS)
			text_wrap(page, INDENT, STYLE_PLAIN, "%s by %s, first at %s",
				  COUNT(wait->refused), label, where);
	}
	print_omitted(page, count, SHOWN_ROWS);
}

static void print_children(struct page *page, const struct task_group *parent, unsigned indent,
			   unsigned *count)
{
	list_for_each(struct task_group, task_group, parent->children) {
		g_autofree char *where = describe_place(task_group->spawned_at);

		if ((*count)++ < SHOWN_FAMILIES) {
			text_pad(page, indent);
			text_print(page, STYLE_PLAIN, "%s x %s", COUNT(task_group->tasks),
				   task_group->name ?: "(unnamed)");
			text_pad(page, TASK_GROUP_COLUMNS);
			text_print(page, STYLE_DIM, "first #%" PRIu64, task_group->first_task_id);
			if (task_group->lifetimes.count)
				text_print(page, STYLE_DIM, ", median life %s",
					   DURATION(distribution_percentile(&task_group->lifetimes,
									    50)));
			if (task_group->spawned_at)
				text_print(page, STYLE_CODE, "  %s", where);
			text_end_line(page);
		}
		print_children(page, task_group, indent + INDENT, count);
	}
}

static void print_tree(struct page *page, const struct task_report *tasks)
{
	unsigned count = 0;

	if (!tasks->root.children->len)
		return;
	text_heading(page, "Parents and children");
	print_children(page, &tasks->root, INDENT, &count);
	print_omitted(page, count, SHOWN_FAMILIES);
	if (tasks->unplaced)
		text_wrap(page, INDENT, STYLE_DIM, "The tree had no room for %s.",
			  QUANTITY(tasks->unplaced, "task"));
	text_wrap(page, INDENT, STYLE_DIM,
		  "pinsnoop replay FILE --task ID tells the story of one task and its children.");
}

/* The one census of a snapshot has counts, but no times. */
static void print_moment(struct page *page, const struct task_report *tasks)
{
	text_heading(page, "Tasks without a carrier");
	text_wrap(page, INDENT, STYLE_PLAIN, "%s of %s, with %s of stack.",
		  COUNT(MIN(tasks->peak_bytes.tasks, tasks->counted)),
		  QUANTITY(tasks->counted, "task"), BYTES(tasks->peak_bytes.stack));
	print_coverage(page, tasks);
	if (tasks->waits->len)
		ROW(page, STYLE_DIM, "waiting for", "tasks", "stack");
	for (unsigned i = 0; i < MIN(tasks->waits->len, SHOWN_ROWS); i++) {
		const struct task_wait *wait = tasks->waits->pdata[i];
		g_autofree char *label = describe_wait(wait->kind, wait->name);

		ROW(page, STYLE_PLAIN, label, COUNT(wait->count), BYTES(wait->peak_bytes.stack));
		print_places(page, wait->places);
	}
	print_omitted(page, tasks->waits->len, SHOWN_ROWS);
}

void print_tasks(struct page *page, const struct task_report *tasks)
{
	if (!tasks)
		return;
	if (tasks->sampled && !tasks->over_time && !tasks->traced) {
		print_moment(page, tasks);
		return;
	}
	print_summary(page, tasks);
	print_waits(page, tasks);
	print_held_locks(page, tasks);
	print_overruns(page, tasks->overruns);
	print_refusals(page, tasks);
	print_tree(page, tasks);
}
