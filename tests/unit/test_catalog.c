#include "unit.h"

#include <string.h>

#include "trace/catalog.h"

static const struct frame *named(struct catalog *catalog, const char *function, enum origin origin)
{
	return catalog_frame(catalog, &(struct frame){ .function = function, .origin = origin });
}

TEST(strings_come_out_valid_and_bounded)
{
	auto_ptr(catalog) catalog = catalog_create(NULL, 0);
	g_autoptr(GString) long_name = g_string_new("x");

	while (long_name->len < 2 * STRING_MAX_BYTES)
		g_string_append(long_name, "\u8ba2");

	const char *cut = catalog_string(catalog, long_name->str);

	assert_true(g_utf8_validate(cut, -1, NULL));
	assert_in_range(strlen(cut), STRING_MAX_BYTES - 3, STRING_MAX_BYTES);
	assert_string_equal(catalog_string(catalog, "a\xff"), "a\ufffd");
	assert_ptr_equal(catalog_string(catalog, "a\xff"), catalog_string(catalog, "a\xfe"));
}

TEST(app_prefixes_override_the_guess_both_ways)
{
	auto_ptr(catalog) catalog = catalog_create((const char *[]){ "shop.", NULL }, 0);

	assert_int_equal(named(catalog, "shop.Cart.add", ORIGIN_LIBRARY)->origin, ORIGIN_APP);
	assert_int_equal(named(catalog, "vendor.Pool.get", ORIGIN_APP)->origin, ORIGIN_LIBRARY);
	assert_int_equal(named(catalog, "park", ORIGIN_RUNTIME)->origin, ORIGIN_RUNTIME);
}

TEST(past_the_budget_only_new_stacks_are_shed)
{
	auto_ptr(catalog) catalog = catalog_create(NULL, 16);
	const struct frame *frames[] = { named(catalog, "a", 0), named(catalog, "b", 0) };
	const struct stack both = { .frame_count = 2, .frames = frames };
	const struct stack inner = { .frame_count = 1, .frames = frames };
	const struct stack *kept = catalog_stack(catalog, &both);

	assert_int_equal(kept->frame_count, 2);
	assert_int_equal(catalog_stack(catalog, &inner)->state, STACK_SHED);
	assert_ptr_equal(catalog_stack(catalog, &both), kept);
}

TEST(a_collection_keeps_what_is_referenced_and_makes_room)
{
	auto_ptr(catalog) catalog = catalog_create(NULL, 2 * sizeof(struct stack) + 32);
	const struct frame *inner = named(catalog, "inner", 0), *gone = named(catalog, "gone", 0);
	const struct frame *alone = frame_ref(named(catalog, "alone", 0));
	const struct held_lock lock = { "lock", -1, named(catalog, "taker", 0) };
	const struct stack locked = {
		.frame_count = 1, .frames = &inner, .lock_count = 1, .locks = &lock
	};
	const struct stack *kept = stack_ref(catalog_stack(catalog, &locked));
	struct stack other = { .frame_count = 1, .frames = &gone };
	uint64_t gone_id = gone->id;

	catalog_empty_stack(catalog, STACK_BROKEN);
	assert_int_equal(catalog_stack(catalog, &other)->state, STACK_SHED);
	catalog_collect(catalog);
	assert_ptr_equal(catalog_stack(catalog, &locked), kept);
	assert_string_equal(kept->locks[0].name, "lock");
	assert_string_equal(kept->locks[0].taken_at->function, "taker");
	assert_ptr_equal(named(catalog, "alone", 0), alone);
	gone = named(catalog, "gone", 0);
	assert_true(gone->id > gone_id);
	assert_int_equal(catalog_stack(catalog, &other)->state, STACK_WHOLE);

	stack_unref(kept);
	frame_unref(alone);
	catalog_collect(catalog);
	assert_int_equal(catalog_name_bytes(catalog), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(strings_come_out_valid_and_bounded),
		cmocka_unit_test(app_prefixes_override_the_guess_both_ways),
		cmocka_unit_test(past_the_budget_only_new_stacks_are_shed),
		cmocka_unit_test(a_collection_keeps_what_is_referenced_and_makes_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
