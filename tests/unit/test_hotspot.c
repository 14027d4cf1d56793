#include "unit.h"

#include <unistd.h>

#include "base/duration.h"
#include "runtimes/hotspot/stacks/origins.h"
#include "runtimes/hotspot/stacks/walk.h"
#include "runtimes/hotspot/vm/eras.h"
#include "runtimes/hotspot/vm/streams.h"

#define BYTES(...) cursor_over((const uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

/* A number below 191, as UNSIGNED5 writes it. */
#define U(number) ((number) + 1)

static void append_unsigned(GByteArray *bytes, uint32_t value)
{
	for (int i = 0; i < 4 && value >= 191; i++) {
		value -= 191;
		g_byte_array_append(bytes, &(uint8_t){ 192 + value % 64 }, 1);
		value /= 64;
	}
	g_byte_array_append(bytes, &(uint8_t){ value + 1 }, 1);
}

TEST(numbers_of_every_size_are_read_back)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int i = 0; i < 10000; i++) {
		uint32_t value = i ? g_rand_int(random) >> i % 32 : UINT32_MAX;
		g_autoptr(GByteArray) bytes = g_byte_array_new();
		struct cursor cursor;

		append_unsigned(bytes, value);
		cursor = cursor_over(bytes->data, bytes->len);
		assert_int_equal(stream_unsigned(&cursor), value);
		assert_false(cursor.failed || cursor_left(&cursor));

		cursor = cursor_over(bytes->data, bytes->len - 1);
		stream_unsigned(&cursor);
		assert_true(cursor.failed);
	}
}

TEST(a_bytecode_has_the_line_of_the_nearest_entry_before_it)
{
	/* Bytecode 0 is on line 50, 4 on 51, and 12 on 49: a loop's test, after its body. */
	struct cursor table = BYTES(0xff, U(0), U(100), 4 << 3 | 1, 0xff, U(16), U(3), 0);

	assert_int_equal(stream_line(table, 0), 50);
	assert_int_equal(stream_line(table, 3), 50);
	assert_int_equal(stream_line(table, 4), 51);
	assert_int_equal(stream_line(table, 11), 51);
	assert_int_equal(stream_line(table, 500), 49);
	assert_int_equal(stream_line(BYTES(0), 0), 0);
	assert_int_equal(stream_line(BYTES(0xff, U(0)), 0), 0);
}

TEST(fields_are_read_past_their_optional_parts)
{
	g_autoptr(GArray) fields = g_array_new(false, false, sizeof(struct field_record));
	const struct field_record *field;

	assert_true(stream_fields(BYTES(U(1), U(1), U(7), U(8), U(112), U(0x19), U(0x5), U(9),
					U(10), U(3), U(4), U(16), U(0), U(0x2)),
				  fields));
	field = (const struct field_record *)fields->data;
	assert_int_equal(fields->len, 2);
	assert_true(field[0].name == 7 && field[0].offset == 112 && field[0].is_static);
	assert_true(field[1].name == 3 && field[1].offset == 16 && field[1].injected);
}

TEST(a_huge_count_of_fields_ends_with_the_bytes)
{
	g_autoptr(GArray) fields = g_array_new(false, false, sizeof(struct field_record));

	assert_false(stream_fields(BYTES(0xff, 0xff, 0xff, 0xff, 0x80, U(0), U(1)), fields));
	assert_int_equal(fields->len, 1);
}

TEST(a_scope_names_its_caller_method_and_bytecode)
{
	struct scope scope;

	assert_true(stream_scope(BYTES(U(20), U(2), U(0), U(5), U(6), U(30)), &scope));
	assert_true(scope.caller == 20 && scope.method == 2 && scope.monitors == 30);
	assert_int_equal(scope.bci, -1);
	assert_false(stream_scope(BYTES(U(20), U(2), U(0)), &scope));
	assert_false(stream_scope(BYTES(U(20), U(0), U(0), U(5), U(6), U(30)), &scope));
}

TEST(a_locked_object_is_on_the_stack_in_the_fp_or_a_constant)
{
	static const uint32_t locks[][2] = {
		{ 0, 6 << 5 | 9 }, /* narrow, in stack slot 6 */
		{ 0, HOTSPOT_LOCATION_FP << 5 | 16 | 2 },
		{ 6, 40 },		/* replaced by its fields */
		{ 0, 4 << 5 | 16 | 2 }, /* in another register */
		{ 2, 3 },
	};
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	struct place places[8];

	append_unsigned(bytes, G_N_ELEMENTS(locks));
	for (size_t i = 0; i < G_N_ELEMENTS(locks); i++) {
		append_unsigned(bytes, 1);
		append_unsigned(bytes, locks[i][0]);
		append_unsigned(bytes, locks[i][1]);
		g_byte_array_append(bytes, &(uint8_t){ 0 }, 1);
	}
	assert_int_equal(stream_monitors(cursor_over(bytes->data, bytes->len), places, 8), 4);
	assert_true(places[0].kind == PLACE_STACK && places[0].number == 24 && places[0].narrow);
	assert_true(places[1].kind == PLACE_FRAME_POINTER && !places[1].narrow);
	assert_true(places[2].kind == PLACE_UNKNOWN);
	assert_true(places[3].kind == PLACE_CONSTANT && places[3].number == 3);
	assert_int_equal(stream_monitors(cursor_over(bytes->data, bytes->len), places, 1), 1);
	assert_int_equal(stream_monitors(cursor_over(bytes->data, 3), places, 8), 0);
}

static void assert_text(char *text, const char *expected)
{
	assert_string_equal(text, expected);
	g_free(text);
}

#define FROM_SYMBOL(text) text_from_modified_utf8((const uint8_t *)(text), sizeof(text) - 1)
#define FROM_STRING(text, utf16)                                                                   \
	text_from_string_value((const uint8_t *)(text), sizeof(text) - 1, utf16)

TEST(names_become_real_utf8)
{
	assert_text(FROM_SYMBOL("订单é"), "订单é");
	assert_text(FROM_SYMBOL("\xed\xa1\x80\xed\xb0\x80"), "𠀀");
	assert_text(FROM_SYMBOL("x\xc0\x80y\xed\xa1\x80"), "x�y�");
	assert_text(FROM_SYMBOL("\xe8\xaex\xff"), "�x�");
	assert_text(FROM_STRING("caf\xe9", false), "café");
	assert_text(FROM_STRING("\xa2\x8b\x40\xd8\x00\xdc", true), "订𠀀");
	assert_text(FROM_STRING("\x00\xdc\x40\xd8\x00", true), "��");
}

#ifdef __x86_64__
TEST(a_coloured_reference_gives_its_address)
{
	const struct hotspot_layout layout = { .traits = HOTSPOT_SHIFTED_OOPS };
	const uint64_t address = 0x40001234568;

	for (int bit = 12; bit < 16; bit++) {
		uint64_t colour = 1 << bit | 0x550;

		assert_int_equal(hotspot_uncolour(&layout, address << (bit + 1) | colour), address);
		assert_int_equal(hotspot_uncolour(&layout, colour), 0);
	}
}
#endif

#define BOOT_JAR "nested:/srv/shop.jar/!BOOT-INF/"
#define BOOT_MAIN "org.springframework.boot.loader.launch.JarLauncher", "/srv/shop.jar"
#define MAVEN_MAIN "org.apache.maven.surefire.booter.ForkedBooter", "/r/surefire-booter-3.2.jar"
#define OWN_MAIN "com.shop.web.Main", "/srv/shop-1.0.jar"

TEST(origins_follow_the_jar_the_package_and_the_main_class)
{
	static const struct {
		struct code_source class, main_class;
		enum origin origin;
	} cases[] = {
		{ { "jdk.proxy2.$Proxy7", NULL }, { OWN_MAIN }, ORIGIN_RUNTIME },
		{ { "java.sql.DriverManager", "/java.sql" }, { OWN_MAIN }, ORIGIN_RUNTIME },
		{ { "javax.mail.Transport", "/srv/mail.jar" }, { OWN_MAIN }, ORIGIN_LIBRARY },
		{ { "Lab", "/home/me/Lab.java" }, { NULL, NULL }, ORIGIN_APP },
		{ { "net.other.Tool", "/srv/shop-1.0.jar" }, { OWN_MAIN }, ORIGIN_APP },
		{ { "org.postgresql.Driver", "/srv/shop-1.0.jar" }, { OWN_MAIN }, ORIGIN_LIBRARY },
		{ { "com.shop.db.Orders", "/srv/lib/db-1.0.jar" }, { OWN_MAIN }, ORIGIN_APP },
		{ { "com.shopify.Client", "/srv/lib/client.jar" }, { OWN_MAIN }, ORIGIN_LIBRARY },
		{ { "org.springframework.samples.Vets", BOOT_JAR "classes/!/" },
		  { BOOT_MAIN },
		  ORIGIN_APP },
		{ { "shop.Cart", "file:/srv/shop.jar!/BOOT-INF/classes!/" },
		  { BOOT_MAIN },
		  ORIGIN_APP },
		{ { "net.other.Pool", BOOT_JAR "lib/pool.jar!/" }, { BOOT_MAIN }, ORIGIN_LIBRARY },
		{ { "shop.Db", BOOT_JAR "lib/db-1.0-SNAPSHOT.jar!/" }, { BOOT_MAIN }, ORIGIN_APP },
		{ { "shop.CartTest", "/w/target/test-classes/" }, { MAVEN_MAIN }, ORIGIN_APP },
		{ { "net.other.Pool", "/h/.m2/repository/pool-2.jar" },
		  { MAVEN_MAIN },
		  ORIGIN_LIBRARY },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_int_equal(origins_classify(cases[i].class, cases[i].main_class),
				 cases[i].origin);
	}
}

/*
 * A JVM in this process. It has a boot class of one method, and room for a plugin's. All the
 * structs of each are this one.
 */
static struct metadata {
	const void *klass, *name, *super, *loader, *constant, *pool, *tags, *next;
	uint64_t id;
	uint32_t words, flags, code_size, name_index, pool_length, none[3];
	const void *symbols[2];
} metadata, plugin;

static const uint8_t pool_tags[] = { 2, 0, 0, 0, 0, 1 };

static struct loader {
	const void *next, *classes;
	bool unloading;
} plugin_loader;

static const struct loader *first_loader;

static struct counters {
	uint32_t none, unloaded, full;
} counters;

/* A code heap of one segment, with the wrapper of a method. */
static struct block {
	uint32_t length;
	bool used;
	struct wrapper {
		const char *name;
		const void *method;
		uint32_t size, header_size, id, none;
	} blob;
} block;

static const uint8_t segment_map[1];

static struct symbol {
	uint16_t references, hash, length;
	char body[256];
} class_name, plugin_name, method_name;

#define AT(field) offsetof(struct metadata, field)

static struct catalog *catalog;
static struct target *target;
static struct vm *vm;
static struct heap *heap;
static struct code *code;
static struct walker *walker;

static void set_symbol(struct symbol *symbol, const char *text)
{
	symbol->references = 1;
	symbol->length = g_strlcpy(symbol->body, text, sizeof(symbol->body));
}

static void describe_code(struct offsets *at, struct code_map *map)
{
	const uint64_t none = offsetof(struct wrapper, none);

	at->code.block_size = offsetof(struct block, blob);
	at->code.block_used = offsetof(struct block, used);
	at->blob = (__typeof__(at->blob)){ .size = offsetof(struct wrapper, size),
					   .header_size = offsetof(struct wrapper, header_size),
					   .frame_size = none };
	at->nmethod.size = sizeof(struct wrapper);
	at->nmethod.method = offsetof(struct wrapper, method);
	at->nmethod.id = offsetof(struct wrapper, id);
	map->heap_count = 1;
	map->heaps[0] = (struct code_heap){ .low = (uintptr_t)&block,
					    .high = (uintptr_t)(&block + 1),
					    .segment_map = (uintptr_t)segment_map,
					    .segment_shift = 7 };
}

static int create_jvm(void **state G_GNUC_UNUSED)
{
	struct code_map map = { 0 };

	set_symbol(&method_name, "run");
	catalog = catalog_create(NULL, SIZE_MAX);
	target = target_open(getpid(), NULL);
	metadata = (struct metadata){
		.klass = &metadata,
		.name = &class_name,
		.loader = &metadata,
		.constant = &metadata,
		.pool = &metadata,
		.tags = pool_tags,
		.pool_length = 2,
		.words = 32,
		.code_size = 1,
		.name_index = 1,
		.symbols[1] = &method_name,
	};
	vm = vm_create(target, catalog);
	vm->at = (struct offsets){
		.well_known_classes = (uintptr_t)&metadata.klass,
		.symbol = { offsetof(struct symbol, length), offsetof(struct symbol, body) },
		.klass = { sizeof(metadata), AT(name), AT(super), AT(next), .loader = AT(loader),
			   .pool = AT(pool) },
		.loader_classes = offsetof(struct loader, classes),
		.loader = { (uintptr_t)&first_loader, sizeof(struct loader),
			    .unloading = offsetof(struct loader, unloading) },
		.pool = { AT(symbols), .holder = AT(klass), .source_file = AT(none), AT(tags),
			  AT(pool_length) },
		.method = { AT(constant), AT(none) },
		.const_method = { sizeof(metadata), AT(words), AT(pool), AT(flags), AT(code_size),
				  AT(name_index), AT(none) },
	};
	describe_code(&vm->at, &map);
	vm->layout.class_serial = AT(id);
	vm->layout.counters = (uintptr_t)&counters;
	vm->layout.counter.unloaded = offsetof(struct counters, unloaded);
	vm->layout.counter.full = offsetof(struct counters, full);
	heap = heap_create(vm, NULL);
	code = code_create(heap, &map);
	walker = walker_create(heap, code, NULL, "/jdk");
	return 0;
}

static int destroy_jvm(void **state G_GNUC_UNUSED)
{
	walker_destroy(walker);
	code_destroy(code);
	heap_destroy(heap);
	vm_destroy(vm);
	target_destroy(target);
	catalog_destroy(catalog);
	return 0;
}

static void collect(void)
{
	code_poll(code);
	walker_clear(walker);
	catalog_collect(catalog);
}

static void name_class(const char *name)
{
	set_symbol(&class_name, name);
}

static const struct frame *running_frame(void)
{
	return code_at_bytecode(code, (uintptr_t)&metadata, (uintptr_t)(&metadata + 1))->frames[0];
}

TEST(frames_and_the_names_of_their_locks_outlast_a_collection)
{
	name_class("shop/Cart");
	walk_check_lock(walker, running_frame(), 0, catalog_string(catalog, "shop.Stock"), true);
	collect();
	assert_string_equal(running_frame()->function, "shop.Cart.run");
	assert_string_equal(classes_at(heap->classes, (uintptr_t)&metadata)->name, "shop.Cart");
	assert_non_null(walk_check_lock(walker, running_frame(), 0, "shop.Stock", false));
	assert_null(walk_check_lock(walker, running_frame(), 0, "shop.Order", false));
}

TEST(methods_that_keep_being_replaced_do_not_fill_the_caches)
{
	uint64_t first_id;

	name_class("shop/Cart");
	first_id = running_frame()->id;
	for (int i = 1; i <= 40000; i++) {
		metadata.words++;
		vm->generation++;
		assert_string_equal(running_frame()->function, "shop.Cart.run");
		if (i % 1000 == 0)
			collect();
		assert_in_range(vm->cached_bytes, 0, 10 << 20);
	}
	assert_int_not_equal(running_frame()->id, first_id);
}

/* Each plugin, and its loader, takes the place of the one before. */
static void load_plugin(const char *name)
{
	uint64_t id = plugin.id + (1 << 16);

	name_class("java/lang/Object");
	set_symbol(&plugin_name, name);
	plugin = metadata;
	plugin.klass = plugin.constant = plugin.pool = &plugin;
	plugin.name = &plugin_name;
	plugin.super = &metadata;
	plugin.loader = &plugin_loader;
	plugin.id = id;
	plugin_loader = (struct loader){ .classes = &plugin };
	first_loader = &plugin_loader;
}

static void unload_plugin(void)
{
	plugin_loader.unloading = true;
	counters.unloaded++;
	first_loader = NULL;
}

static void compile(const struct metadata *method)
{
	block = (struct block){
		.length = 1,
		.used = true,
		.blob = { "native nmethod", method, sizeof(block.blob), sizeof(block.blob),
			  block.blob.id + 1, 0 },
	};
}

static struct sample take_sample(void)
{
	struct sample sample = { .start_ns = monotonic_ns() };
	const struct hotspot_details details = {
		.class_era = counters.unloaded + 1,
		.code_era = counters.full + 1,
		.class_serial = hotspot_class_serial(plugin.id),
	};

	memcpy(sample.details, &details, sizeof(details));
	return sample;
}

static const char *function_of(const struct code_info *info)
{
	return info ? info->frames[0]->function : "unknown";
}

static const char *interpreted_in(const struct sample *sample)
{
	eras_enter_sample(vm, sample, 0);
	return function_of(code_at_bytecode(code, (uintptr_t)&plugin, (uintptr_t)(&plugin + 1)));
}

static const char *compiled_in(const struct sample *sample)
{
	eras_enter_sample(vm, sample, 0);
	return function_of(code_at(code, (uintptr_t)&block.blob.id, true));
}

TEST(a_late_sample_never_gets_the_class_that_took_its_place)
{
	struct sample first, second, third;

	load_plugin("First");
	first = take_sample();
	assert_string_equal(interpreted_in(&first), "First.run");
	unload_plugin();
	load_plugin("Second");
	second = take_sample();
	unload_plugin();
	load_plugin("First");
	third = take_sample();
	assert_string_equal(interpreted_in(&second), "unknown");
	assert_string_equal(interpreted_in(&third), "First.run");
	assert_string_equal(interpreted_in(&second), "unknown");
}

TEST(a_class_that_is_older_than_a_late_sample_is_named)
{
	struct sample sample;

	load_plugin("Kept");
	sample = take_sample();
	counters.unloaded += 50;
	assert_string_equal(interpreted_in(&sample), "Kept.run");
}

TEST(what_an_unloaded_class_points_to_is_no_name)
{
	static struct metadata newer;
	struct sample sample;

	load_plugin("Gone");
	sample = take_sample();
	unload_plugin();
	set_symbol(&plugin_name, "a secret");
	assert_string_equal(interpreted_in(&sample), "unknown");

	/* Nor when a new loader has the address of its own. */
	newer = plugin;
	newer.id += 1 << 16;
	plugin_loader = (struct loader){ .classes = &newer };
	first_loader = &plugin_loader;
	assert_string_equal(interpreted_in(&sample), "unknown");
	assert_null(classes_at(heap->classes, (uintptr_t)&plugin));
}

TEST(only_a_live_symbol_in_a_text_slot_is_a_name)
{
	g_autofree char *name = classes_pool_symbol(vm, (uintptr_t)&metadata, 1);

	assert_string_equal(name, "run");
	metadata.pool_length = 1;
	assert_null(classes_pool_symbol(vm, (uintptr_t)&metadata, 1));
	metadata.pool_length = 2;
	method_name.length = 200;
	assert_null(classes_pool_symbol(vm, (uintptr_t)&metadata, 1));
	method_name.length = 3;
	method_name.references = 0;
	assert_null(classes_pool_symbol(vm, (uintptr_t)&metadata, 1));
}

TEST(a_late_sample_never_gets_the_code_that_took_its_place)
{
	struct sample early, late;

	load_plugin("Plugin");
	compile(&metadata);
	early = take_sample();
	counters.full++;
	block.used = false;
	assert_string_equal(compiled_in(&early), "unknown");
	compile(&plugin);
	late = take_sample();
	assert_string_equal(compiled_in(&early), "unknown");
	assert_string_equal(compiled_in(&late), "Plugin.run");
	assert_string_equal(compiled_in(&early), "unknown");
}

TEST(code_that_a_poll_saw_before_a_late_sample_is_named)
{
	struct sample sample;

	load_plugin("Plugin");
	compile(&plugin);
	collect();
	sample = take_sample();
	counters.full++;
	assert_string_equal(compiled_in(&sample), "Plugin.run");
}

TEST(a_collection_during_a_sleep_frees_nothing_on_its_stack)
{
	struct sample sample;

	load_plugin("Plugin");
	compile(&plugin);
	sample = take_sample();
	counters.full++;
	eras_poll(vm);
	sample.duration_ns = monotonic_ns() - sample.start_ns;
	sample.position.syscall = SYSCALL_RUNNING;
	assert_string_equal(compiled_in(&sample), "unknown");
	sample.position.syscall = 0;
	assert_string_equal(compiled_in(&sample), "Plugin.run");
}

#define JVM_TEST(name) cmocka_unit_test_setup_teardown(name, create_jvm, destroy_jvm)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_of_every_size_are_read_back),
		cmocka_unit_test(a_bytecode_has_the_line_of_the_nearest_entry_before_it),
		cmocka_unit_test(fields_are_read_past_their_optional_parts),
		cmocka_unit_test(a_huge_count_of_fields_ends_with_the_bytes),
		cmocka_unit_test(a_scope_names_its_caller_method_and_bytecode),
		cmocka_unit_test(a_locked_object_is_on_the_stack_in_the_fp_or_a_constant),
		cmocka_unit_test(names_become_real_utf8),
#ifdef __x86_64__
		cmocka_unit_test(a_coloured_reference_gives_its_address),
#endif
		cmocka_unit_test(origins_follow_the_jar_the_package_and_the_main_class),
		JVM_TEST(frames_and_the_names_of_their_locks_outlast_a_collection),
		JVM_TEST(methods_that_keep_being_replaced_do_not_fill_the_caches),
		JVM_TEST(a_late_sample_never_gets_the_class_that_took_its_place),
		JVM_TEST(a_class_that_is_older_than_a_late_sample_is_named),
		JVM_TEST(what_an_unloaded_class_points_to_is_no_name),
		JVM_TEST(only_a_live_symbol_in_a_text_slot_is_a_name),
		JVM_TEST(a_late_sample_never_gets_the_code_that_took_its_place),
		JVM_TEST(code_that_a_poll_saw_before_a_late_sample_is_named),
		JVM_TEST(a_collection_during_a_sleep_frees_nothing_on_its_stack),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
