#include "trace/site_key.h"

#include <inttypes.h>
#include <string.h>

#include "trace/names.h"

static int first_frame_from(const struct stack *stack, enum origin origin)
{
	for (unsigned i = 0; i < stack->frame_count; i++) {
		if (stack->frames[i]->origin == origin)
			return (int)i;
	}
	return -1;
}

int stack_first_app_frame(const struct stack *stack)
{
	return first_frame_from(stack, ORIGIN_APP);
}

const struct frame *site_frame(const struct stack *stack)
{
	int index = stack_first_app_frame(stack);

	if (index < 0)
		index = MAX(first_frame_from(stack, ORIGIN_LIBRARY), 0);
	return stack->frame_count ? stack->frames[index] : NULL;
}

const struct frame *stack_lock_holder(const struct stack *stack, const struct held_lock *lock)
{
	return lock->holder >= 0 ? stack->frames[lock->holder] : lock->taken_at;
}

static void add_name(GString *names, const struct frame *frame)
{
	g_string_append_c(names, '\n');
	if (!frame)
		return;
	if (!frame->function) {
		g_string_append_printf(names, "%s+%" PRIx64, frame->module ?: "", frame->offset);
		return;
	}
	/* Generated code can have its address in its name, which changes from run to run. */
	for (const char *at = frame->function; *at; at++) {
		g_string_append_c(names, *at);
		if (at > frame->function + 1 && at[-1] == '0' && *at == 'x' &&
		    !g_ascii_isalnum(at[-2]))
			at += strspn(at + 1, "0123456789abcdef");
	}
}

struct site_key site_key_of(const struct stack *stack, enum reason reason)
{
	struct site_key key = { .reason = reason, .frame = site_frame(stack) };
	g_autoptr(GString) names = g_string_new(reason_names[reason]);

	if (stack->lock_count) {
		key.lock = &stack->locks[stack->lock_count - 1];
		key.holder = stack_lock_holder(stack, key.lock);
	}
	add_name(names, key.holder);
	add_name(names, key.frame);

	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, names->str, -1);

	g_strlcpy(key.id, digest, sizeof(key.id));
	return key;
}
