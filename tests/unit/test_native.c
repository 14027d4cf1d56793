#include "unit.h"

#include <alloca.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "native/binary.h"
#include "native/native.h"
#include "native/origin.h"
#include "native/symbols.h"
#include "runtimes/runtime.h"

#define NOT_INLINED __attribute__((noinline, no_sanitize("address")))

/* The tests read their own process. */
static struct catalog *catalog;
static struct target *target;
static struct native_cache *cache;
static struct native *native;
static struct native_stack stack;

static int set_up(void **state G_GNUC_UNUSED)
{
	catalog = catalog_create(NULL, SIZE_MAX);
	target = target_open(getpid(), NULL);
	cache = native_cache_create(catalog);
	native = native_create(cache, target);
	target_refresh_mappings(target);
	native_sync(native);
	return 0;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
	native_destroy(native);
	native_cache_destroy(cache);
	target_destroy(target);
	catalog_destroy(catalog);
	return 0;
}

TEST(names_are_readable)
{
	static const char *const cases[][2] = {
		{ "flush.isra.0.cold", "flush" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "lock.1", "lock" },
		{ "_ZN4shop4CartIiE9check_outEv.part.0", "shop::Cart<int>::check_out" },
		{ "_ZN4shop4load17h0123456789abcdefE.llvm.77", "shop::load" },
		{ "_ZN37_$LT$a..cold..T$u20$as$u20$b..Use$GT$3run17h0123456789abcdefE",
		  "<a::cold::T as b::Use>::run" },
		{ "_RNvNtCs1234_3std6thread5sleep", "std::thread::sleep" },
		{ "_Z", "_Z" },
		{ ".", "." },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *name = symbols_readable_name(cases[i][0]);

		assert_string_equal(name, cases[i][1]);
	}
}

static enum origin origin(const char *function, const char *path, bool has_libc)
{
	return origin_of_function(&(struct origin_clues){ .function = function,
							  .source_path = path,
							  .source_file = path,
							  .module_has_libc = has_libc });
}

TEST(frames_are_classed)
{
	assert_int_equal(origin_of_module("/usr/bin/redis-server", true), ORIGIN_APP);
	assert_int_equal(origin_of_module("/srv/shop/libcart.so", false), ORIGIN_APP);
	assert_int_equal(origin_of_module("/usr/lib/libpq.so.5", false), ORIGIN_LIBRARY);
	assert_int_equal(origin_of_module("/opt/x/libc.so.6", false), ORIGIN_RUNTIME);
	assert_int_equal(origin_of_module("[vdso]", false), ORIGIN_RUNTIME);
	assert_int_equal(origin("lock", "/usr/include/c++/12/bits/std_mutex.h", false),
			 ORIGIN_RUNTIME);
	assert_int_equal(origin("park", "user/fiber/park.c", false), ORIGIN_RUNTIME);
	assert_int_equal(origin("park", "/home/user/fiber/park.c", false), ORIGIN_APP);
	assert_int_equal(origin("a::b", "/h/.cargo/registry/src/a/lib.rs", false), ORIGIN_LIBRARY);
	assert_int_equal(origin("<shop::Cart as core::ops::Drop>::drop", NULL, false), ORIGIN_APP);
	assert_int_equal(origin("<&F as core::ops::Fn>::call", NULL, false), ORIGIN_RUNTIME);
	assert_int_equal(origin("core::run", "/src/core/run.cpp", false), ORIGIN_APP);
	assert_int_equal(origin("fiber_body", NULL, false), ORIGIN_APP);
	assert_int_equal(origin("usleep", NULL, true), ORIGIN_RUNTIME);
	assert_int_equal(origin("check_out", NULL, true), ORIGIN_APP);
}

static struct {
	long before[2];
	int field;
} named_object;

TEST(symbols_are_found)
{
	const struct mapping *libc = target_find_mapping(target, (uintptr_t)getppid);
	const struct mapping *own = target_find_mapping(target, (uintptr_t)set_up);
	struct native_note note;

	assert_string_equal(native_data_name(native, (uintptr_t)&named_object), "named_object");
	assert_string_equal(native_data_name(native, (uintptr_t)&named_object.field),
			    "named_object+0x10");
	assert_null(native_data_name(native, (uintptr_t)&note));
	assert_int_equal(native_dynamic_symbol(native, libc, "getppid"), (uintptr_t)getppid);
	assert_int_equal(native_dynamic_symbol(native, own, "named_object"), 0);
	assert_int_equal(native_symbol(native, own, "named_object"), (uintptr_t)&named_object);
	assert_true(native_find_note(native, "GNU", NT_GNU_BUILD_ID, 0, &note));
	assert_true(note.in_executable);
	assert_memory_equal((void *)note.address, note.bytes, note.size);
	assert_false(native_find_note(native, "nobody", 1, 0, &note));
}

TEST(the_vdso_is_read_from_memory)
{
	const struct mapping *vdso = target_find_mapping(target, getauxval(AT_SYSINFO_EHDR));
	uint64_t pc = native_dynamic_symbol(native, vdso, "__vdso_clock_gettime")
			      ?: native_dynamic_symbol(native, vdso, "__kernel_clock_gettime");

	assert_string_equal(native_frame_at(native, pc + 1)->module, "[vdso]");
	assert_non_null(strstr(native_frame_at(native, pc + 1)->function, "clock_gettime"));
}

static __thread long own_data[3];

TEST(thread_local_data_is_found)
{
	g_autoptr(GHashTable) pointers = native_thread_pointers(native);
	char *pointer = g_hash_table_lookup(pointers, GINT_TO_POINTER(gettid()));
	struct tls_range found =
		native_thread_local(native, "own_data", (const char *[]){ NULL }, NULL);

	assert_ptr_equal(pointer, __builtin_thread_pointer());
	assert_ptr_equal(pointer + found.offset, own_data);
	assert_int_equal(found.size, sizeof(own_data));
}

struct sleeper {
	int pipe[2];
	_Atomic int tid;
	size_t extra_stack;
};

static NOT_INLINED void sleep_in_read(struct sleeper *sleeper)
{
	char byte;

	sleeper->tid = gettid();
	/* Not read(), which the sanitizer wraps in a frame of its own. */
	syscall(SYS_read, sleeper->pipe[0], &byte, 1);
	__asm__ volatile("");
}

static NOT_INLINED void sleep_below_alloca(struct sleeper *sleeper)
{
	__asm__ volatile("" ::"r"(alloca(sleeper->extra_stack)) : "memory");
	sleep_in_read(sleeper);
	__asm__ volatile("");
}

static NOT_INLINED void *run_sleeper(void *pointer)
{
	struct sleeper *sleeper = pointer;

	(sleeper->extra_stack ? sleep_below_alloca : sleep_in_read)(sleeper);
	return NULL;
}

/* The last two numbers of the file are all that /proc knows of the registers. */
static struct registers registers_in_read(const struct sleeper *sleeper)
{
	for (;; g_usleep(1000)) {
		g_autofree char *path = g_strdup_printf("/proc/self/task/%d/syscall", sleeper->tid);
		g_autofree char *text = NULL;
		g_auto(GStrv) fields = g_file_get_contents(path, &text, NULL, NULL)
					       ? g_strsplit(text, " ", 0)
					       : NULL;
		struct registers registers = { 0 };

		if (!fields || g_strv_length(fields) != 9 ||
		    strtol(fields[0], NULL, 10) != SYS_read)
			continue;
		register_set(&registers, REGISTER_SP, strtoull(fields[7], NULL, 16));
		register_set(&registers, REGISTER_PC, strtoull(fields[8], NULL, 16));
		return registers;
	}
}

static void unwind_sleeper(size_t extra_stack, const struct native_walk *walk)
{
	struct sleeper sleeper = { .extra_stack = extra_stack };
	pthread_t thread;

	assert_int_equal(pipe(sleeper.pipe), 0);
	pthread_create(&thread, NULL, run_sleeper, &sleeper);

	struct registers registers = registers_in_read(&sleeper);

	native_unwind_from(native, &registers, NULL, walk, &stack);
	close(sleeper.pipe[1]);
	pthread_join(thread, NULL);
	close(sleeper.pipe[0]);
}

/* Unit tests are built with frame pointers, and syscall() does not save that register. */
TEST(an_unknown_frame_pointer_is_recovered)
{
	unwind_sleeper(0, NULL);
	assert_int_equal(stack.state, STACK_WHOLE);
	assert_string_equal(stack.frames[0]->function, "syscall");
	assert_string_equal(stack.frames[1]->function, "sleep_in_read");
	assert_string_equal(stack.frames[1]->file, "tests/unit/test_native.c");
	assert_string_equal(stack.frames[2]->function, "run_sleeper");
}

TEST(a_recovered_frame_pointer_leads_through_alloca)
{
	unwind_sleeper(200, NULL);
	assert_int_equal(stack.state, STACK_WHOLE);
	assert_string_equal(stack.frames[2]->function, "sleep_below_alloca");
	assert_string_equal(stack.frames[3]->function, "run_sleeper");
}

TEST(a_walk_ends_where_it_is_told)
{
	struct registers registers = { 0 };

	unwind_sleeper(0, &(struct native_walk){ .sp_limit = 1 });
	assert_int_equal(stack.state, STACK_WHOLE);
	assert_int_equal(stack.frame_count, 0);

	native_unwind_from(native, &registers, NULL, NULL, &stack);
	assert_int_equal(stack.state, STACK_UNREADABLE);
	register_set(&registers, REGISTER_SP, (uintptr_t)&registers);
	register_set(&registers, REGISTER_PC, (uintptr_t)&registers);
	native_unwind_from(native, &registers, NULL, NULL, &stack);
	assert_int_equal(stack.state, STACK_BROKEN);
	native_unwind_from(native, &registers, NULL,
			   &(struct native_walk){ .ends_in_generated_code = true }, &stack);
	assert_int_equal(stack.state, STACK_WHOLE);
	assert_int_equal(stack.beyond.value[REGISTER_PC], (uintptr_t)&registers);
}

TEST(a_stack_of_garbage_ends)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autofree struct sample_buffer *buffer = g_new0(struct sample_buffer, 1);
	const struct mapping *libc = target_find_mapping(target, (uintptr_t)getppid);
	const uint64_t base = 0x10000, size = SAMPLE_PAGE_SIZE;
	struct sample *sample = &buffer->sample;
	uint64_t *words = (uint64_t *)buffer->data;

	sample->segments[sample->segment_count++] = (struct segment){ base, 0, size };
	sample->data_size = size;
	for (int round = 0; round < 300; round++) {
		for (size_t i = 0; i < size / sizeof(*words); i++)
			words[i] = i % 4 == 2 ? base + g_rand_int(random) % size
					      : libc->start + g_rand_int(random) %
								      (libc->end - libc->start);
		register_set(&sample->registers, REGISTER_SP, base);
		register_set(&sample->registers, REGISTER_PC, words[0]);
		native_unwind(native, sample, NULL, &stack);
		assert_in_range(stack.frame_count, 1, STACK_MAX_FRAMES);
	}
}

/* As `cp` does to a library. Reading the mapped file further would end in SIGBUS. */
TEST(a_file_cut_short_in_place_is_left_alone)
{
	g_autofree char *path = NULL, *bytes = NULL;
	int fd = g_file_open_tmp(NULL, &path, NULL);
	size_t size;

	assert_true(g_file_get_contents("/proc/self/exe", &bytes, &size, NULL));
	assert_int_equal(write(fd, bytes, size), size);
	g_unlink(path);

	struct binary *binary = binary_create(elf_file_create(fd), path, true, catalog);
	uint64_t address = binary_symbol(binary, target, "set_up");

	assert_string_equal(binary_pc_info(binary, target, address, false)->frames[0]->function,
			    "set_up");
	assert_int_equal(ftruncate(fd, 0), 0);
	assert_null(binary_pc_info(binary, target, address + 1, false)->frames[0]->function);
	binary_destroy(binary);
}

static void collect(void)
{
	native_cache_forget_names(cache);
	catalog_collect(catalog);
}

TEST(names_are_the_same_after_a_collection)
{
	auto_ptr(native) second = native_create(cache, target);
	struct native *both[] = { native, second };
	const char *text;

	native_sync(second);
	for (int round = 0; round < 6; round++, collect()) {
		struct native *one = both[round / 2 % 2];

		assert_string_equal(native_data_name(one, (uintptr_t)&named_object),
				    "named_object");
		assert_string_equal(native_frame_at(one, (uintptr_t)set_up + 1)->function,
				    "set_up");
		assert_int_equal(native_frame_at(one, 1)->origin, ORIGIN_LIBRARY);
		text = native_find_text(one, ".strtab", "named_object");
		assert_true(g_str_has_prefix(text, "named_object"));
	}
}

TEST(only_code_in_use_keeps_its_frames)
{
	uint64_t busy = (uintptr_t)set_up + 1, idle = (uintptr_t)tear_down + 1;
	uint64_t busy_id = native_frame_at(native, busy)->id;
	uint64_t idle_id = native_frame_at(native, idle)->id;

	for (int round = 0; round < 2; round++) {
		collect();
		assert_int_equal(native_frame_at(native, busy)->id, busy_id);
	}
	assert_int_not_equal(native_frame_at(native, idle)->id, idle_id);
	assert_string_equal(native_frame_at(native, idle)->function, "tear_down");
}

TEST(an_event_loop_is_explained_again_after_a_collection)
{
	const struct runtime_options options = { .carriers = "*" };
	const struct runtime_context context = { target, native, catalog, .options = &options };
	struct sample sample = { 0 };
	struct runtime *runtime;

	assert_int_equal(runtime_detect(&context, NULL, &runtime, NULL), DETECTION_FOUND);
	register_set(&sample.registers, REGISTER_SP, (uintptr_t)&sample);
	register_set(&sample.registers, REGISTER_PC, (uintptr_t)set_up);
	for (int round = 0; round < 2; round++) {
		struct pin pin = { 0 };

		assert_int_equal(runtime->ops->explain(runtime, &sample, &pin), EXPLANATION_WHOLE);
		assert_string_equal(pin.stack->frames[0]->function, "set_up");
		runtime->ops->forget_names(runtime);
		collect();
		collect();
		assert_string_equal(runtime->description.runtime, "event loop");
	}
	runtime->ops->destroy(runtime);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_are_readable),
		cmocka_unit_test(frames_are_classed),
		cmocka_unit_test(symbols_are_found),
		cmocka_unit_test(the_vdso_is_read_from_memory),
		cmocka_unit_test(thread_local_data_is_found),
		cmocka_unit_test(an_unknown_frame_pointer_is_recovered),
		cmocka_unit_test(a_recovered_frame_pointer_leads_through_alloca),
		cmocka_unit_test(a_walk_ends_where_it_is_told),
		cmocka_unit_test(a_stack_of_garbage_ends),
		cmocka_unit_test(a_file_cut_short_in_place_is_left_alone),
		cmocka_unit_test(names_are_the_same_after_a_collection),
		cmocka_unit_test(only_code_in_use_keeps_its_frames),
		cmocka_unit_test(an_event_loop_is_explained_again_after_a_collection),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
