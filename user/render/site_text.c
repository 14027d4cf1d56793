#include "render/facts.h"
#include "render/text_parts.h"
#include "trace/names.h"

#define LABEL_COLUMN 4
#define FACT_COLUMN 12

void print_facts(struct page *page, unsigned indent, const GArray *facts)
{
	const char *previous = "";

	array_for_each(struct fact, fact, facts) {
		text_pad(page, indent);
		text_print(page, STYLE_DIM, "%s",
			   g_str_equal(fact->label, previous) ? "" : fact->label);
		text_wrap(page, FACT_COLUMN, STYLE_PLAIN, "%s", fact->text);
		previous = fact->label;
	}
}

void print_site_title(struct page *page, const struct site *site)
{
	g_autofree char *title = describe_site(site);
	g_autofree char *tag =
		g_strdup_printf("  %s  site %s", reason_names[site->key.reason], site->key.id);

	text_cell(page, STYLE_BOLD, (int)(TEXT_COLUMNS - page->column - text_width(tag)), title);
	text_line(page, STYLE_CODE, "%s", tag);
}

void print_site(struct page *page, const struct report *report, const struct site *site,
		unsigned rank, bool full, GHashTable *advised)
{
	g_autoptr(GArray) facts = site_facts(site, report);
	g_autofree char *advice = site_advice(site);
	unsigned earlier = GPOINTER_TO_UINT(g_hash_table_lookup(advised, advice));

	text_end_line(page);
	text_print(page, STYLE_BOLD, "%2u. ", rank);
	print_site_title(page, site);
	print_facts(page, LABEL_COLUMN, facts);
	text_end_line(page);
	print_stack(page, LABEL_COLUMN, site->samples[0].stack, full);
	text_end_line(page);
	text_pad(page, LABEL_COLUMN);
	text_print(page, STYLE_GOOD, "advice");
	if (earlier) {
		text_wrap(page, FACT_COLUMN, STYLE_PLAIN, "As for site %u.", earlier);
		return;
	}
	text_wrap(page, FACT_COLUMN, STYLE_PLAIN, "%s", advice);
	g_hash_table_insert(advised, g_steal_pointer(&advice), GUINT_TO_POINTER(rank));
}
