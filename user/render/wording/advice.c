/* What holds for any runtime is here. What one runtime offers comes from its adapter. */
#include "render/wording/describe.h"

#define SHRINK_THE_SCOPE                                                                           \
	"First shrink the lock's scope: copy what the call needs, release the lock, make the "     \
	"call, then lock again and check that the state did not change."
#define NOT_OUR_LOCK                                                                               \
	"The lock is not the application's own, so shrink what runs under it: make the blocking "  \
	"call before entering the code that takes it, or look for a newer version of that code."
#define FIX_THE_HOLDER                                                                             \
	"This task only waits its turn, so look at what the lock's owner does while it holds it, " \
	"and move any blocking call out from under the lock."
#define STILL_SERIAL                                                                               \
	"A lock that parks the task frees the carrier but still serialises its callers; short "    \
	"critical sections that never block need no change."

static const struct advice {
	const char *first;
	const char *otherwise; /* where the runtime has no remedy of its own */
	const char *last;
} advices[REASON_COUNT] = {
	[REASON_UNKNOWN] = {
		.first = "Without a stack, the cause cannot be told.",
		.otherwise = "Trace again with a higher --threshold, so that fewer pins compete "
			     "for stacks.",
	},
	[REASON_CLASS_INIT] = {
		.first = "Load and initialize the class on an ordinary thread before tasks need "
			 "it, and keep blocking calls out of static initializers.",
		.otherwise = "It happens once a class, but every task that needs the class waits.",
	},
	[REASON_FILE_IO] = {
		.first = "A task cannot park on a file, so hand this call to a bounded pool of "
			 "ordinary threads, and let the task wait for the result.",
		.otherwise = "Brief reads that hit the page cache need no change.",
	},
	[REASON_NATIVE] = {
		.first = "A task cannot leave its carrier while a native frame is on its stack, "
			 "so run this call on a bounded pool of ordinary threads.",
		.otherwise = "If a callback is what blocks, return from native code, then wait.",
	},
	[REASON_MONITOR_WAIT] = {
		.first = "Wait on something that parks the task, such as a queue, a future or a "
			 "condition of a task-aware lock.",
		.otherwise = "That frees the carrier for as long as the wait lasts.",
	},
	[REASON_SYSCALL] = {
		.first = "Use the runtime's own form of this call, which parks the task and frees "
			 "the carrier.",
		.otherwise = "If there is none, hand it to a bounded pool of ordinary threads.",
	},
	[REASON_CPU] = {
		.first = "CPU-heavy work belongs on a bounded pool of ordinary threads, where it "
			 "cannot keep other tasks from their carriers.",
		.otherwise = "If it has to stay, yield between its pieces.",
	},
	[REASON_CRITICAL_SECTION] = {
		.first = "Move the blocking call out of the pinned section: end the pin, wait, "
			 "then pin again.",
		.last = "Short critical sections that never block need no change.",
	},
	[REASON_MONITOR_ENTER] = { .first = FIX_THE_HOLDER, .last = STILL_SERIAL },
	[REASON_MUTEX_WAIT] = { .first = FIX_THE_HOLDER, .last = STILL_SERIAL },
	[REASON_MONITOR] = { .first = SHRINK_THE_SCOPE, .last = STILL_SERIAL },
	[REASON_MUTEX] = { .first = SHRINK_THE_SCOPE, .last = STILL_SERIAL },
};

char *site_advice(const struct site *site)
{
	const struct advice *advice = &advices[site->key.reason];
	const char *remedy = site->process->about.remedies[site->key.reason] ?: advice->otherwise;
	const char *last = advice->last;
	const struct frame *holder = site->key.holder;
	bool under_lock = site->key.reason == REASON_MONITOR || site->key.reason == REASON_MUTEX;
	bool foreign = under_lock && holder && holder->origin != ORIGIN_APP;
	GString *text = g_string_new(foreign ? NOT_OUR_LOCK : advice->first);

	if (site->startup)
		last = "It happened only at start-up, so it matters only if the first requests do.";
	if (remedy)
		g_string_append_printf(text, " %s", remedy);
	if (last)
		g_string_append_printf(text, " %s", last);
	return g_string_free(text, false);
}
