#include "render/text_parts.h"

#include <string.h>
#include <time.h>

#include "base/duration.h"

#define FOLDED_RUN_LEAST 2
#define WAITERS_SHOWN 24

struct short_text clock_format(uint64_t wall_ns)
{
	time_t seconds = (time_t)(wall_ns / SECOND);
	struct short_text out;
	struct tm local;

	localtime_r(&seconds, &local);
	g_snprintf(out.text, sizeof(out.text), "%02d:%02d:%02d.%03u", local.tm_hour, local.tm_min,
		   local.tm_sec, (unsigned)(wall_ns % SECOND / MILLISECOND));
	return out;
}

static bool holds_lock(const struct stack *stack, unsigned index)
{
	for (unsigned i = 0; i < stack->lock_count; i++) {
		if (stack->locks[i].holder == (int)index)
			return true;
	}
	return false;
}

static char *describe_lock(const struct stack *stack, const struct held_lock *lock)
{
	const struct frame *taker = lock->taken_at, *holder = stack_lock_holder(stack, lock);
	g_autofree char *where = taker ? describe_frame(taker) : NULL;
	GString *text = g_string_new("<== holds ");

	g_string_append(text, lock->name ?: "a lock");
	if (taker && (lock->holder < 0 || holder->function != taker->function || !taker->line))
		g_string_append_printf(text, ", taken by %s", where);
	else if (taker && taker->line != holder->line)
		g_string_append_printf(text, ", since line %u", taker->line);
	return g_string_free(text, false);
}

/* Beside the frame that holds it, or under that if the line is full. */
static void print_lock(struct page *page, unsigned indent, const struct stack *stack,
		       const struct held_lock *lock)
{
	g_autofree char *text = describe_lock(stack, lock);

	if (page->column && page->column + 2 + text_width(text) > TEXT_COLUMNS)
		text_end_line(page);
	text_pad(page, page->column ? page->column + 2 : indent);
	text_print(page, STYLE_WARNING, "%s", text);
}

static void print_frame(struct page *page, unsigned indent, const struct stack *stack,
			unsigned index, bool marked)
{
	const struct frame *frame = stack->frames[index];
	g_autofree char *text = describe_frame(frame);
	enum style style = frame->origin == ORIGIN_RUNTIME ? STYLE_DIM : STYLE_PLAIN;

	text_pad(page, indent);
	text_print(page, marked ? STYLE_BOLD : style, "%s %s", marked ? ">" : " ", text);
	if (frame->inlined)
		text_print(page, STYLE_DIM, " [inlined]");
	for (unsigned i = 0; i < stack->lock_count; i++) {
		if (stack->locks[i].holder == (int)index)
			print_lock(page, indent + 6, stack, &stack->locks[i]);
	}
	text_end_line(page);
}

/* When folding: the marked frames, and after each of them a few others. */
static void choose_frames(const struct stack *stack, bool *shown)
{
	static const unsigned memory_budget[ORIGIN_COUNT] = {
		[ORIGIN_APP] = 8, [ORIGIN_LIBRARY] = 4, [ORIGIN_RUNTIME] = 2
	};
	unsigned used[ORIGIN_COUNT] = { 0 };
	int first_app = stack_first_app_frame(stack);
	bool only_runtime = true;

	for (unsigned i = 0; i < stack->frame_count; i++)
		only_runtime &= stack->frames[i]->origin == ORIGIN_RUNTIME;
	for (unsigned i = 0; i < stack->frame_count; i++) {
		enum origin origin = only_runtime ? ORIGIN_APP : stack->frames[i]->origin;
		/*
		 * Of a run of runtime frames, the one that was called says what the task is doing.
		 */
		bool is_called = i + 1 < stack->frame_count &&
				 stack->frames[i + 1]->origin != ORIGIN_RUNTIME;

		if ((int)i == first_app || holds_lock(stack, i)) {
			shown[i] = true;
			memset(used, 0, sizeof(used));
		} else if (origin != ORIGIN_RUNTIME || is_called) {
			shown[i] =
				used[origin]++ < memory_budget[origin] || (int)i + 1 == first_app;
		}
	}
}

void print_stack(struct page *page, unsigned indent, const struct stack *stack, bool full)
{
	bool shown[STACK_MAX_FRAMES] = { 0 };
	int first_app = stack_first_app_frame(stack);

	choose_frames(stack, shown);
	for (unsigned i = 0, run; i < stack->frame_count; i += MAX(run, 1)) {
		bool all_runtime = true;

		for (run = 0; !full && i + run < stack->frame_count && !shown[i + run]; run++)
			all_runtime &= stack->frames[i + run]->origin == ORIGIN_RUNTIME;
		if (run < FOLDED_RUN_LEAST) {
			print_frame(page, indent, stack, i, (int)i == first_app);
			continue;
		}
		text_pad(page, indent + 2);
		text_line(page, STYLE_DIM, "... %u %s frames", run,
			  all_runtime ? "runtime" : "more");
	}
	if (stack->state != STACK_WHOLE) {
		text_pad(page, indent + 2);
		text_line(page, STYLE_DIM, "... %s", describe_stack_state(stack->state));
	}
	for (unsigned i = 0; i < stack->lock_count; i++) {
		if (stack->locks[i].holder < 0) {
			print_lock(page, indent + 2, stack, &stack->locks[i]);
			text_end_line(page);
		}
	}
}

static void print_waiter(struct page *page, const struct waiter *waiter, bool in_cycle)
{
	const struct task_ref *who = &waiter->who;
	g_autofree char *name = describe_task_ref(who),
			*wait = describe_lock_wait(&waiter->waiting_for);
	bool grave = in_cycle || waiter->activity == ACTIVITY_RUNNABLE;

	text_pad(page, 2);
	text_print(page, STYLE_BOLD, "%s", name);
	text_print(page, grave ? STYLE_BAD : STYLE_PLAIN, " %s",
		   describe_activity(waiter->activity));
	if (task_ref_is_task(who) && who->tid)
		text_print(page, STYLE_PLAIN, " on %s (%d)", who->thread_name ?: "thread",
			   who->tid);
	if (in_cycle)
		text_print(page, STYLE_BAD, ", in the deadlock");
	text_end_line(page);
	if (wait && waiter->activity != ACTIVITY_RUNNABLE)
		text_wrap(page, 4, STYLE_WARNING, "%s", wait);
}

void print_graph(struct page *page, const struct graph_event *graph,
		 const struct diagnosis *diagnosis, bool full)
{
	g_autoptr(GHashTable) first_with_stack = g_hash_table_new(NULL, NULL);
	unsigned shown = 0, left_out = 0;

	for (unsigned i = 0; i < graph->count; i++) {
		const struct waiter *waiter = &graph->waiters[i];
		const struct task_ref *twin = g_hash_table_lookup(first_with_stack, waiter->stack);
		bool at_ease =
			waiter->activity == ACTIVITY_IDLE || waiter->activity == ACTIVITY_RUNNING;

		if (at_ease && !diagnosis->nodes[i].awaited)
			continue;
		/* However many wait, those that they wait for are what the reader needs. */
		if (!full &&
		    shown >= (diagnosis->nodes[i].awaited ? 2 * WAITERS_SHOWN : WAITERS_SHOWN)) {
			left_out++;
			continue;
		}
		if (shown++)
			text_end_line(page);
		print_waiter(page, waiter, diagnosis->nodes[i].in_cycle);
		if (twin && waiter->stack->frame_count) {
			g_autofree char *name = describe_task_ref(twin);

			text_pad(page, 6);
			text_line(page, STYLE_DIM, "the same stack as %s", name);
		} else {
			print_stack(page, 4, waiter->stack, full);
			g_hash_table_insert(first_with_stack, (void *)waiter->stack,
					    (void *)&waiter->who);
		}
	}
	if (left_out)
		text_wrap(page, 2, STYLE_DIM, "... and %u more; --full shows them", left_out);
}

void print_caveats(struct page *page, const GPtrArray *caveats)
{
	list_for_each(char, caveat, caveats) {
		text_print(page, STYLE_WARNING, "!");
		text_wrap(page, 2, STYLE_WARNING, "%s", caveat);
	}
}

void print_verdict(struct page *page, const struct verdict *verdict)
{
	static const enum style styles[SEVERITY_COUNT] = {
		[SEVERITY_UNKNOWN] = STYLE_WARNING, [SEVERITY_CLEAR] = STYLE_GOOD,
		[SEVERITY_STARTUP] = STYLE_GOOD,    [SEVERITY_PINNED] = STYLE_WARNING,
		[SEVERITY_STARVED] = STYLE_BAD,	    [SEVERITY_HUNG] = STYLE_BAD,
	};
	g_autofree char *word = g_ascii_strup(severity_names[verdict->severity], -1);

	text_print(page, styles[verdict->severity], "%s:", word);
	text_wrap(page, 2, STYLE_BOLD, "%s", verdict->headline);
	list_for_each(char, detail, verdict->details)
		text_wrap(page, 2, STYLE_PLAIN, "%s", detail);
	print_caveats(page, verdict->caveats);
}
