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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(strings_come_out_valid_and_bounded),
		cmocka_unit_test(app_prefixes_override_the_guess_both_ways),
		cmocka_unit_test(past_the_budget_only_new_stacks_are_shed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
