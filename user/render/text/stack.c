#include "render/text/stack.h"

#include <string.h>

#include "render/wording/describe.h"

#define MIN_FOLDED_RUN 2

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
	const struct frame *taken_at = lock->taken_at, *holder = stack_lock_holder(stack, lock);
	g_autofree char *where = taken_at ? describe_frame(taken_at) : NULL;
	GString *text = g_string_new("<== holds ");

	g_string_append(text, lock->name ?: "a lock");
	if (taken_at &&
	    (lock->holder < 0 || holder->function != taken_at->function || !taken_at->line))
		g_string_append_printf(text, ", taken by %s", where);
	else if (taken_at && taken_at->line != holder->line)
		g_string_append_printf(text, ", since line %u", taken_at->line);
	return g_string_free(text, false);
}

/* Beside the frame that holds it, or under that if the line is full. */
static void print_lock(struct page *page, unsigned indent, const struct stack *stack,
		       const struct held_lock *lock)
{
	g_autofree char *text = describe_lock(stack, lock);

	if (page->column && page->column + 2 + text_width(text) > page->width)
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

/* Folding keeps the marked frames, and a few of each origin after every one of them. */
static void choose_frames(const struct stack *stack, bool *shown)
{
	static const unsigned limits[ORIGIN_COUNT] = {
		[ORIGIN_APP] = 8, [ORIGIN_LIBRARY] = 4, [ORIGIN_RUNTIME] = 2
	};
	unsigned used[ORIGIN_COUNT] = { 0 };
	int first_app = stack_first_app_frame(stack);
	bool only_runtime = true;

	for (unsigned i = 0; i < stack->frame_count; i++)
		only_runtime &= stack->frames[i]->origin == ORIGIN_RUNTIME;
	for (unsigned i = 0; i < stack->frame_count; i++) {
		enum origin origin = only_runtime ? ORIGIN_APP : stack->frames[i]->origin;
		/* The outermost of a run of runtime frames says what the task is doing. */
		bool is_called = i + 1 < stack->frame_count &&
				 stack->frames[i + 1]->origin != ORIGIN_RUNTIME;

		if ((int)i == first_app || holds_lock(stack, i)) {
			shown[i] = true;
			memset(used, 0, sizeof(used));
		} else if (origin != ORIGIN_RUNTIME || is_called) {
			shown[i] = used[origin]++ < limits[origin] || (int)i + 1 == first_app;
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
		if (run < MIN_FOLDED_RUN) {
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
