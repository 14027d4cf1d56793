/* A section that no output knows is printed by all four, and its names stay text. */
#include "unit.h"

#include <curses.h>

#include "render/html/printer.h"
#include "render/markdown/printer.h"
#include "render/text/printer.h"
#include "render/top/printer.h"

#define NAME "<b>|\033"

struct fixture {
	struct catalog *catalog;
	struct block *document;
};

static int set_up(void **state)
{
	static const struct column columns[] = {
		{ "pool", COLUMN_NAME, .width = 12 },
		{ "waiting", COLUMN_NUMBER, .width = 7 },
		{ "size", COLUMN_NUMBER, 4, .min_page_width = WIDE_PAGE },
		{ 0 },
	};
	static struct fixture fixture;

	fixture = (struct fixture){ catalog_create(NULL, SIZE_MAX), document_create() };

	const struct frame *frame =
		catalog_frame(fixture.catalog, &(struct frame){ .function = "borrow" });
	const struct stack stack = { .frame_count = 1, .frames = &frame };
	struct block *section = add_section(fixture.document, "pools", "Pools");

	add_paragraph(section, STYLE_PLAIN, "- %s is empty.", NAME);
	add_field(section, "holder", "export");

	struct block *row = add_row(add_table(section, columns));

	add_cell(row, NAME);
	add_count_cell(row, 1200);
	add_count_cell(row, 4);
	add_line(row, STYLE_CODE, "place");
	add_stack(section, catalog_stack(fixture.catalog, &stack), false);
	catalog_collect(fixture.catalog); /* only the document keeps the stack */
	*state = &fixture;
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	block_destroy(fixture->document);
	catalog_destroy(fixture->catalog);
	return 0;
}

static const struct block *document_of(void **state)
{
	return ((struct fixture *)*state)->document;
}

static const char lines[] = "\n"
			    "Pools\n"
			    "  - <b>|\\x1b is empty.\n"
			    "  holder  export\n"
			    "  pool         waiting\n"
			    "  <b>|\\x1b       1,200\n"
			    "      place\n"
			    "  > borrow\n";

TEST(as_text)
{
	struct scratch_page scratch;

	text_print_document(scratch_page_open(&scratch), document_of(state));

	g_autofree char *text = scratch_page_close(&scratch);

	assert_string_equal(text, lines);
}

TEST(as_markdown)
{
	struct scratch_page scratch;

	markdown_print_document(scratch_page_open(&scratch)->file, document_of(state));

	g_autofree char *text = scratch_page_close(&scratch);

	assert_string_equal(text, "## Pools\n\n"
				  "\\- &lt;b&gt;\\|\\\\x1b is empty.\n\n"
				  "- **holder:** export\n\n"
				  "| pool | waiting | size |\n|---|--:|--:|\n"
				  "| &lt;b&gt;\\|\\\\x1b<br>place | 1,200 | 4 |\n\n"
				  "```text\n> borrow\n```\n");
}

TEST(as_the_data_of_the_page)
{
	static const char *const parts[] = {
		"{\"type\":\"section\",\"id\":\"pools\",\"text\":\"Pools\"",
		"{\"type\":\"paragraph\",\"text\":\"- \\u003cb>|\\\\x1b is empty.\"}",
		"{\"type\":\"field\",\"label\":\"holder\",\"text\":\"export\"}",
		"{\"title\":\"size\",\"type\":\"numeric\"}",
		"{\"type\":\"line\",\"text\":\"place\"",
		"{\"text\":\"1,200\",\"value\":1200}",
		"{\"type\":\"stack\",\"stack\":{\"frames\":[0]",
		"[\"borrow\",",
	};
	g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL);
	struct page_data page = { .frames = json_array(), .frame_indexes = indexes };
	json_auto_t *data =
		json_pack("[o,o]", html_print_block(&page, document_of(state)), page.frames);
	g_autofree char *text = page_data_dump(data);

	for (unsigned i = 0; i < G_N_ELEMENTS(parts); i++)
		assert_non_null(strstr(text, parts[i]));
	assert_null(strpbrk(text, "<\033"));
}

TEST(in_top)
{
	FILE *nowhere = fopen("/dev/null", "r+e");
	SCREEN *terminal = newterm("vt100", nowhere, nowhere);
	g_autoptr(GString) text = g_string_new(NULL);
	char line[TEXT_COLUMNS];

	assert_non_null(terminal);
	resizeterm(24, 80);

	int count = top_print_document((struct viewport){ .height = LINES }, document_of(state));

	for (int i = 0; i < count; i++) {
		mvinnstr(i, 0, line, COLS);
		g_string_append_printf(text, "%s\n", g_strchomp(line));
	}
	endwin();
	delscreen(terminal);
	fclose(nowhere);
	assert_string_equal(text->str, lines);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(as_text),
		cmocka_unit_test(as_markdown),
		cmocka_unit_test(as_the_data_of_the_page),
		cmocka_unit_test(in_top),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
