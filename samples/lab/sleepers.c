/* Many fibers asleep at once, and no pin. */
#include <inttypes.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "lab.h"

static atomic_uint asleep;

static int hold_session(void *unused __attribute__((unused)))
{
	asleep++;
	return pinsnoop_fiber_sleep(PINSNOOP_MS(3600000));
}

void lab_sleepers(const struct settings *settings)
{
	struct pinsnoop_runtime_options options = {
		.size = sizeof(options),
		.carriers = OR_DEFAULT(settings->carriers, 2),
		.flags = PINSNOOP_RUNTIME_ALLOW_UNGUARDED,
	};
	struct pinsnoop_fiber_options session = { sizeof(session), .name = "session" };
	struct pinsnoop_runtime_stats stats = { .size = sizeof(stats) };
	unsigned int fibers = OR_DEFAULT(settings->fibers, 100000);
	struct pinsnoop_runtime *runtime;
	struct pinsnoop_scope *sessions;
	struct rusage usage;

	MUST(pinsnoop_runtime_create(&options, &runtime));
	MUST(pinsnoop_scope_open(runtime, PINSNOOP_SCOPE_ALL, &sessions));
	for (unsigned int i = 0; i < fibers; i++)
		MUST(pinsnoop_scope_fork(sessions, &session, hold_session, NULL));
	while (asleep < fibers)
		MUST(pinsnoop_fiber_sleep(PINSNOOP_MS(1)));
	announce_ready();
	MUST(pinsnoop_fiber_sleep(OR_DEFAULT(settings->duration, PINSNOOP_MS(100))));

	pinsnoop_runtime_stats(runtime, &stats);
	MUST(getrusage(RUSAGE_SELF, &usage));
	printf("fibers=%" PRIu64 " unguarded=%" PRIu64 " rss_mb=%ld\n", stats.fibers,
	       stats.unguarded_stacks, usage.ru_maxrss / 1024);
	pinsnoop_scope_close(sessions);
	pinsnoop_runtime_destroy(runtime);
}
