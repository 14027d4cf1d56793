/* The pieces of text that the live view, the report and the snapshot share. */
#pragma once

#include "base/text.h"
#include "render/wording/describe.h"

/*
 * One frame a line, from column @indent, with ">" before the first application frame and the
 * locks beside their holders. Runs of runtime frames, and the far end, are folded unless @full.
 */
void print_stack(struct page *page, unsigned indent, const struct stack *stack, bool full);

/* Each waiter, what it waits for and its stack. */
void print_graph(struct page *page, const struct graph_event *graph,
		 const struct diagnosis *diagnosis, bool full);

/* The severity and headline, then the details and the caveats, one a line. */
void print_verdict(struct page *page, const struct verdict *verdict);
void print_caveats(struct page *page, const GPtrArray *caveats);

/* Finishes the line with a site's frame, reason and id. */
void print_site_title(struct page *page, const struct site *site);

/*
 * A site in full. @advised, from advice (which it owns) to rank, keeps advice from being repeated.
 */
void print_site(struct page *page, const struct report *report, const struct site *site,
		unsigned rank, bool full, GHashTable *advised);

/* Each struct fact of render/facts.h, with its label at @indent. */
void print_facts(struct page *page, unsigned indent, const GArray *facts);

/* The local time of day, "12:04:07.311". */
struct short_text clock_format(uint64_t wall_ns);
#define CLOCK(wall_ns) (clock_format(wall_ns).text)
