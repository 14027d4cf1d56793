/* What holds for any runtime is here. What one runtime offers comes from its adapter. */
#include "render/words.h"

#define SHRINK_THE_SCOPE                                                                           \
	"First shrink the lock's scope: copy what the call needs, release the lock, make the "     \
	"call, then lock again and check that the state did not change."
#define FIX_THE_HOLDER                                                                             \
	"This task only waits its turn, so look at what the lock's owner does while it holds it, " \
	"and move any blocking call out from under the lock."
#define SHORT_ONES_ARE_FINE "Short critical sections that never block need no change."
#define STILL_SERIAL                                                                               \
	"A lock that parks the task instead frees the carrier, but still serialises its callers."

static const struct advice {
	const char *first;
	const char *otherwise; /* where the runtime has no remedy of its own */
	const char *last;
} advices[REASON_COUNT] = {
	[REASON_UNKNOWN] = { "Without a stack, the cause cannot be told.",
			     "Trace again with a higher --threshold, so that fewer pins compete for "
			     "stacks." },
	[REASON_CLASS_INIT] = { "Load and initialize the class on an ordinary thread before tasks "
				"need it, and keep blocking calls out of static initializers.",
				"It happens once a class, but every task that needs the class waits." },
	[REASON_FILE_IO] = { "The kernel cannot park a task on a file, so hand this call to a bounded "
			     "pool of ordinary threads, and let the task wait for the result.",
			     "Brief reads that hit the page cache need no change." },
	[REASON_NATIVE] = { "A task cannot leave its carrier while a native frame is on its stack, so "
			    "run this call on a bounded pool of ordinary threads.",
			    "If a callback is what blocks, return from native code first, then wait." },
	[REASON_CRITICAL_SECTION] = { "Move the blocking call out of the pinned section: end the pin, "
				      "wait, then pin again.",
				      NULL, SHORT_ONES_ARE_FINE },
	[REASON_MONITOR_ENTER] = { FIX_THE_HOLDER, STILL_SERIAL, SHORT_ONES_ARE_FINE },
	[REASON_MONITOR_WAIT] = { "Wait on something that parks the task, such as a queue, a future "
				  "or a condition of a task-aware lock.",
				  "That frees the carrier for as long as the wait lasts." },
	[REASON_MONITOR] = { SHRINK_THE_SCOPE, STILL_SERIAL, SHORT_ONES_ARE_FINE },
	[REASON_MUTEX_WAIT] = { FIX_THE_HOLDER, STILL_SERIAL, SHORT_ONES_ARE_FINE },
	[REASON_MUTEX] = { SHRINK_THE_SCOPE, STILL_SERIAL, SHORT_ONES_ARE_FINE },
	[REASON_SYSCALL] = { "Use the runtime's own form of this call, which parks the task and "
			     "frees the carrier.",
			     "If there is none, hand the call to a bounded pool of ordinary threads." },
	[REASON_CPU] = { "CPU-heavy work belongs on a bounded pool of ordinary threads, where it "
			 "cannot keep other tasks from their carriers.",
			 "If it has to stay, yield between its pieces." },
};

char *site_advice(const struct site *site)
{
	const struct advice *advice = &advices[site->key.reason];
	const char *remedy = site->process->about.remedies[site->key.reason] ?: advice->otherwise;
	const char *last = advice->last;
	GString *text = g_string_new(advice->first);

	if (site->startup)
		last = "It happened only at start-up, so it matters only if the first requests do.";
	if (remedy)
		g_string_append_printf(text, " %s", remedy);
	if (last)
		g_string_append_printf(text, " %s", last);
	return g_string_free(text, false);
}
