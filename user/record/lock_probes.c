#include "record/lock_probes.h"

#include <string.h>

#include "native/native.h"

/* A hit costs from 1 to 13 microseconds, by CPU and kernel. The budget assumes the worst. */
#define HIT_NS 12500
#define WINDOW_NS SECOND

static const struct call {
	const char *name;
	enum probed_lock_kind kind;
	bool unlocks;
} calls[] = {
	{ .name = "pthread_mutex_unlock", .unlocks = true },
	{ .name = "pthread_rwlock_unlock", .unlocks = true },
	{ .name = "pthread_mutex_lock" },
	{ .name = "pthread_mutex_trylock" },
	{ .name = "pthread_mutex_timedlock" },
	{ .name = "pthread_mutex_clocklock" },
	{ .name = "pthread_rwlock_rdlock", .kind = PROBED_READ_LOCK },
	{ .name = "pthread_rwlock_tryrdlock", .kind = PROBED_READ_LOCK },
	{ .name = "pthread_rwlock_timedrdlock", .kind = PROBED_READ_LOCK },
	{ .name = "pthread_rwlock_clockrdlock", .kind = PROBED_READ_LOCK },
	{ .name = "pthread_rwlock_wrlock", .kind = PROBED_WRITE_LOCK },
	{ .name = "pthread_rwlock_trywrlock", .kind = PROBED_WRITE_LOCK },
	{ .name = "pthread_rwlock_timedwrlock", .kind = PROBED_WRITE_LOCK },
	{ .name = "pthread_rwlock_clockwrlock", .kind = PROBED_WRITE_LOCK },
};

struct lock_probes {
	struct record_context *context;
	struct capture *capture;
	bool dropped;
	int pid;
	uint64_t window_ns, window_hits; /* at its start */
};

static bool may_define_locks(const struct target *target, const struct mapping *mapping)
{
	const char *slash = strrchr(mapping->path, '/');

	return mapping->executable && slash &&
	       (g_str_has_prefix(slash, "/libc.so") || g_str_has_prefix(slash, "/libc-") ||
		g_str_has_prefix(slash, "/libpthread") || target_is_executable(target, mapping));
}

/* libpthread had the calls before glibc 2.34, and a static program has its own. */
static const struct mapping *find_lock_code(const struct program *program)
{
	const struct mapping *found = NULL;

	array_for_each(const struct mapping, mapping, target_mappings(program->adapter.target)) {
		if (!may_define_locks(program->adapter.target, mapping) ||
		    !native_symbol(program->adapter.native, mapping, "pthread_mutex_trylock"))
			continue;
		if (!found || target_is_executable(program->adapter.target, found))
			found = mapping;
	}
	return found;
}

static bool probe_calls(struct lock_probes *probes, struct program *program, GError **error)
{
	const struct mapping *code = find_lock_code(program);
	auto_fd int fd = code ? target_open_mapping(program->adapter.target, code) : -1;
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	if (fd < 0)
		return fail(error,
			    "cannot find the pthread lock calls in process %d; leave out --mutexes",
			    program->pid);
	for (const struct call *call = calls; call < calls + G_N_ELEMENTS(calls); call++) {
		uint64_t address = native_symbol(program->adapter.native, code, call->name);
		const struct lock_function function = {
			.path = path,
			.offset = address - code->start + code->offset,
			.kind = call->kind,
			.unlocks = call->unlocks,
		};

		if (address >= code->start && address < code->end &&
		    !probes->capture->ops->probe_lock(probes->capture, program->pid, &function,
						      error))
			return false;
	}
	return true;
}

static void note(const struct lock_probes *probes, char *text)
{
	context_emit(probes->context, .type = EVENT_NOTE, .note = { probes->pid, text });
	g_free(text);
}

static uint64_t hits_allowed(const struct lock_probes *probes)
{
	return WINDOW_NS / 100 * probes->context->options->lock_probe_percent / HIT_NS;
}

struct lock_probes *lock_probes_create(struct program *program, GError **error)
{
	struct record_context *context = program->context;

	/* Only its owner field would tell a call that took a mutex from one that failed. */
	if (native_is_musl(program->adapter.native)) {
		fail(error,
		     "process %d uses musl, whose mutexes do not show who holds them; leave out "
		     "--mutexes, or start it with `pinsnoop run --mutexes'",
		     program->pid);
		return NULL;
	}
	if (!context->capture->ops->probe_lock) {
		fail_as(error, FAILURE_DENIED,
			"--mutexes on a running process needs the probes; use sudo, or start the "
			"program with `pinsnoop run --mutexes'");
		return NULL;
	}

	struct lock_probes *probes = g_new0(struct lock_probes, 1);

	probes->context = context;
	probes->capture = context->capture;
	probes->pid = program->pid;
	probes->window_ns = monotonic_ns();
	if (!probe_calls(probes, program, error)) {
		lock_probes_destroy(probes);
		return NULL;
	}
	note(probes, g_strdup_printf("Uprobes add up to %s to each lock and unlock pair. They are "
				     "dropped at %" G_GUINT64_FORMAT " pairs a second, which can "
				     "cost %u%% of a CPU (--mutex-budget).",
				     DURATION(2 * HIT_NS), hits_allowed(probes) / 2,
				     context->options->lock_probe_percent));
	return probes;
}

void lock_probes_destroy(struct lock_probes *probes)
{
	if (probes)
		probes->capture->ops->drop_lock_probes(probes->capture);
	g_free(probes);
}

void lock_probes_step(struct lock_probes *probes)
{
	uint64_t elapsed_ns = monotonic_ns() - probes->window_ns;
	uint64_t hits =
		probes->capture->ops->lock_probe_hits(probes->capture) - probes->window_hits;

	if (!probes->dropped && hits > hits_allowed(probes)) {
		probes->dropped = true;
		probes->capture->ops->drop_lock_probes(probes->capture);
		note(probes,
		     g_strdup_printf("The uprobes were dropped: %.0f lock pairs a second is "
				     "over the budget. Locks held are not seen from here on; "
				     "`pinsnoop run --mutexes' sees them at no such cost.",
				     (double)hits / 2 * SECOND / (double)elapsed_ns));
	}
	if (elapsed_ns >= WINDOW_NS) {
		probes->window_ns += elapsed_ns;
		probes->window_hits += hits;
	}
}
