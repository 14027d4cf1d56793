/*
 * Which frame holds a lock. The calls that were in progress when it was taken are compared with
 * those on the stack now: a call is the same if it is of the same function and at the same depth.
 * The frames inlined at the two pcs then agree from the outermost down to the holder.
 */
#include "native/modules.h"

static const struct frame *outermost(const struct native_stack *stack, unsigned call)
{
	return stack->frames[call + 1 < stack->call_count ? stack->calls[call + 1].first_frame - 1
							  : stack->frame_count - 1];
}

static uint64_t function_at(struct native *native, uint64_t pc)
{
	const struct module *module = native_module_at(native, pc);
	uint64_t start = module ? module_pc_info(native, module, pc, true)->function : 0;

	return start ? start + module->bias : 0;
}

static bool same_function(const struct frame *a, const struct frame *b)
{
	return a->function == b->function && a->module == b->module;
}

/* The index of @caller among the stack's calls, or -1 if it has returned. */
static int find_call(struct native *native, const struct native_stack *stack,
		     const struct lock_caller *caller)
{
	const struct frame *const *frames;
	unsigned count = native_frames_at(native, caller->pc, &frames), call = 0;

	while (call < stack->call_count && stack->calls[call].cfa &&
	       stack->calls[call].cfa <= caller->sp)
		call++;
	if (call == stack->call_count)
		return -1;

	const struct native_call *found = &stack->calls[call];
	/* Pushed arguments move the sp within one call, but not as far as another call would. */
	bool same_depth = caller->sp + MAX_PUSHED_BYTES >= found->sp;

	if (!same_depth || (!found->cfa && caller->sp > found->sp + MAX_PUSHED_BYTES))
		return -1;
	/* Names, where there are any, also tie a function to its cold part. */
	if (frames[count - 1]->function)
		return same_function(frames[count - 1], outermost(stack, call)) ? (int)call : -1;

	uint64_t function = function_at(native, caller->pc);

	return function && function == function_at(native, found->pc) ? (int)call : -1;
}

/* The index of the frame of @call that was also there at @pc, the application's if one was. */
static int find_frame(struct native *native, const struct native_stack *stack, unsigned call,
		      uint64_t pc)
{
	const struct frame *const *then, *const *now = stack->frames;
	int old = (int)native_frames_at(native, pc, &then) - 1;
	int first = (int)stack->calls[call].first_frame, last = first;

	while (now[last]->inlined)
		last++;

	int common = last;

	for (; old > 0 && common > first && then[old] == now[common] &&
	       same_function(then[old - 1], now[common - 1]);
	     old--)
		common--;
	for (int frame = common; frame <= last; frame++) {
		if (now[frame]->origin == ORIGIN_APP)
			return frame;
	}
	return common;
}

/*
 * An unoptimised guard that waits for a second lock is at the very place at which the guard
 * before it took the first. A call that is not the application's is then not the holder.
 */
static bool is_another_guard(const struct native_stack *stack, int call, int frame, uint64_t pc)
{
	return stack->calls[call].pc == pc && stack->frames[frame]->origin != ORIGIN_APP;
}

void native_add_lock(struct native *native, struct native_stack *stack, uint64_t address,
		     const char *type, const struct lock_caller *callers, unsigned caller_count)
{
	struct held_lock lock = { .name = native_data_name(native, address) ?: type, .holder = -1 };

	for (unsigned i = 0; i < caller_count && lock.holder < 0; i++) {
		const struct frame *place = native_frame_at(native, callers[i].pc);
		int call = find_call(native, stack, &callers[i]);
		int frame = call < 0 ? -1 : find_frame(native, stack, call, callers[i].pc);

		if (frame >= 0 && !is_another_guard(stack, call, frame, callers[i].pc))
			lock.holder = frame;
		if (place != native->unknown_frame &&
		    (!lock.taken_at ||
		     (lock.taken_at->origin != ORIGIN_APP && place->origin != ORIGIN_RUNTIME)))
			lock.taken_at = place;
	}
	if (stack->lock_count < STACK_MAX_LOCKS)
		stack->locks[stack->lock_count++] = lock;
}
