#include "unit.h"

#include <unistd.h>

#include "runtimes/hotspot/stacks/origins.h"
#include "runtimes/hotspot/stacks/walk.h"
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

TEST(a_locked_object_is_on_the_stack_in_rbp_or_a_constant)
{
	static const uint32_t locks[][2] = {
		{ 0, 6 << 5 | 9 },	 /* narrow, in stack slot 6 */
		{ 0, 10 << 5 | 16 | 2 }, /* in rbp */
		{ 6, 40 },		 /* replaced by its fields */
		{ 0, 4 << 5 | 16 | 2 },	 /* in another register */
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

/* A JVM in this process, with one class of one method. All of its structs are this one. */
static struct metadata {
	const void *klass, *name, *super, *loader, *constant, *pool;
	uint32_t words, flags, code_size, name_index, none[2];
	const void *symbols[2];
} metadata;

static struct symbol {
	uint32_t hash;
	uint16_t length;
	char body[256];
} class_name, method_name = { .length = 3, .body = "run" };

#define AT(field) offsetof(struct metadata, field)

static struct catalog *catalog;
static struct target *target;
static struct vm *vm;
static struct heap *heap;
static struct code *code;
static struct walker *walker;

static int create_jvm(void **state G_GNUC_UNUSED)
{
	catalog = catalog_create(NULL, SIZE_MAX);
	target = target_open(getpid(), NULL);
	metadata = (struct metadata){
		.klass = &metadata,
		.name = &class_name,
		.loader = &metadata,
		.constant = &metadata,
		.pool = &metadata,
		.words = 16,
		.code_size = 1,
		.name_index = 1,
		.symbols[1] = &method_name,
	};
	vm = vm_create(target, catalog);
	vm->at = (struct offsets){
		.well_known_classes = (uintptr_t)&metadata.klass,
		.symbol = { offsetof(struct symbol, length), offsetof(struct symbol, body) },
		.klass = { sizeof(metadata), AT(name), AT(super), .loader = AT(loader) },
		.pool = { AT(symbols), .holder = AT(klass), .source_file = AT(none) },
		.method = { AT(constant), AT(none) },
		.const_method = { sizeof(metadata), AT(words), AT(pool), AT(flags), AT(code_size),
				  AT(name_index), AT(none) },
	};
	heap = heap_create(vm, NULL);
	code = code_create(heap, &(struct code_map){ 0 });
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
	code_trim(code);
	walker_clear(walker);
	catalog_collect(catalog);
}

static void name_class(const char *name)
{
	class_name.length = g_strlcpy(class_name.body, name, sizeof(class_name.body));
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_of_every_size_are_read_back),
		cmocka_unit_test(a_bytecode_has_the_line_of_the_nearest_entry_before_it),
		cmocka_unit_test(fields_are_read_past_their_optional_parts),
		cmocka_unit_test(a_huge_count_of_fields_ends_with_the_bytes),
		cmocka_unit_test(a_scope_names_its_caller_method_and_bytecode),
		cmocka_unit_test(a_locked_object_is_on_the_stack_in_rbp_or_a_constant),
		cmocka_unit_test(names_become_real_utf8),
		cmocka_unit_test(a_coloured_reference_gives_its_address),
		cmocka_unit_test(origins_follow_the_jar_the_package_and_the_main_class),
		cmocka_unit_test_setup_teardown(
			frames_and_the_names_of_their_locks_outlast_a_collection, create_jvm,
			destroy_jvm),
		cmocka_unit_test_setup_teardown(
			methods_that_keep_being_replaced_do_not_fill_the_caches, create_jvm,
			destroy_jvm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
