/* Finds the threads of a real process with the adapter's search, and then with the inspector. */
#include "unit.h"

#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bpf/musl.h"
#include "capture/inspect.h"
#include "native/native.h"
#include "runtimes/hotspot/vm/thread_key.h"
#include "tests/programs/keys.h"

struct keyed {
	int pid, input;
	struct target *target;
	GArray *threads; /* of struct java_thread */
};

static char *program_path(const char *libc, const char *suffix)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(self);

	return g_strdup_printf("%s/../tests/keys-%s%s", folder, libc, suffix);
}

static struct keyed start(const char *libc, const char *earlier_keys)
{
	g_autofree char *program = program_path(libc, "");
	g_autofree char *plugin = program_path(libc, ".so");
	struct keyed keyed = { .threads = g_array_new(false, false, sizeof(struct java_thread)) };
	char line[128], *rest;
	FILE *lines;
	int output;

	assert_true(g_spawn_async_with_pipes(
		NULL, (char *[]){ program, (char *)earlier_keys, plugin, NULL }, NULL,
		G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &keyed.pid, &keyed.input, &output, NULL,
		NULL));
	lines = fdopen(output, "r");
	while (keyed.threads->len < KEYED_THREADS) {
		struct java_thread thread = { 0 };

		assert_non_null(fgets(line, sizeof(line), lines));
		thread.tls = strtoull(line, &rest, 16);
		thread.address = strtoull(rest, &rest, 16);
		thread.inner_tid = (int)strtol(rest, NULL, 10);
		g_array_append_val(keyed.threads, thread);
	}
	fclose(lines);
	keyed.target = target_open(keyed.pid, NULL);
	return keyed;
}

static void stop(struct keyed *keyed)
{
	close(keyed->input);
	waitpid(keyed->pid, NULL, 0);
	target_destroy(keyed->target);
	g_array_unref(keyed->threads);
}

static bool is_musl(struct target *target)
{
	auto_ptr(catalog) catalog = catalog_create(NULL, SIZE_MAX);
	auto_ptr(native_cache) cache = native_cache_create(catalog);
	auto_ptr(native) native = native_create(cache, target);

	target_refresh_mappings(target);
	native_sync(native);
	return native_is_musl(native);
}

/* It sees only the early threads, as it would at attach. */
static bool find_key(const struct keyed *keyed, struct vm *vm)
{
	g_autoptr(GArray) early = g_array_copy(keyed->threads);
	const uint16_t nothing = offsetof(struct keyed_thread, nothing);

	*vm = (struct vm){
		.target = keyed->target,
		.layout.musl = is_musl(keyed->target),
		.layout.thread_vtable = KEYED_VTABLE,
		.layout.thread = { .state = offsetof(struct keyed_thread, state),
				   .statistics = offsetof(struct keyed_thread, statistics),
				   .entry = nothing,
				   .os = nothing },
	};
	return thread_key_find(vm, g_array_set_size(early, KEYED_EARLY_THREADS));
}

static void check_threads(const char *libc, const char *earlier_keys)
{
	g_autofree struct sample_buffer *buffer = g_new0(struct sample_buffer, 1);
	const struct hotspot_details *details = hotspot_details_of(&buffer->sample);
	struct inspector_config config = { .kind = INSPECTOR_HOTSPOT };
	struct keyed keyed = start(libc, earlier_keys);
	struct vm vm;

	assert_true(find_key(&keyed, &vm));
	assert_int_equal(vm.layout.musl, strcmp(libc, "musl") == 0);
	memcpy(config.layout, &vm.layout, sizeof(vm.layout));
	for (unsigned i = 0; i < KEYED_THREADS; i++) {
		const struct java_thread *thread =
			&g_array_index(keyed.threads, struct java_thread, i);

		/* The futex is anywhere but in the Parker, as under musl. */
		buffer->sample.position =
			(struct position){ .tls = thread->tls,
					   .syscall = SYS_futex,
					   .args = { thread->tls - 512, FUTEX_WAIT_PRIVATE,
						     MUSL_CONDITION_WAIT } };
		capture_save(keyed.target, &config, buffer);
		assert_int_equal(details->thread, thread->address);
		assert_int_equal(details->activity,
				 keyed_thread_parks(i) ? HOTSPOT_PARKS : HOTSPOT_PAUSED);
		/* A safepoint is waited for with an odd count, and goes before any other evidence.
		 */
		buffer->sample.position.args[2] = 7;
		capture_save(keyed.target, &config, buffer);
		assert_true(!vm.layout.musl || details->activity == HOTSPOT_PAUSED);
	}
	stop(&keyed);
}

TEST(any_key_of_musl_leads_to_its_thread)
{
	check_threads("musl", "0");
	check_threads("musl", "1");
	check_threads("musl", "127");
}

TEST(any_key_of_glibc_leads_to_its_thread)
{
	check_threads("glibc", "0");
	check_threads("glibc", "32");
	check_threads("glibc", "127");
}

TEST(a_key_that_leads_elsewhere_is_refused)
{
	struct keyed keyed = start("musl", "0");
	struct vm vm;

	for (unsigned i = KEYED_EARLY_THREADS / 2; i < KEYED_THREADS; i++)
		g_array_index(keyed.threads, struct java_thread, i).address += 8;
	assert_false(find_key(&keyed, &vm));
	stop(&keyed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_key_of_musl_leads_to_its_thread),
		cmocka_unit_test(any_key_of_glibc_leads_to_its_thread),
		cmocka_unit_test(a_key_that_leads_elsewhere_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
