/*
 * The tables of carriers and of sites, with one cursor that runs through both. The cursor is kept
 * as a key, so that it stays on its site when the ranking changes or the analysis drops others.
 */
#pragma once

#include "analysis/analysis.h"
#include "render/top/printer.h"

enum site_order {
	ORDER_HARM,
	ORDER_PINS,
	ORDER_LONGEST,
	ORDER_LATEST,
	ORDER_COUNT
};

/* A site's id, or else a carrier's pid and tid. All zeros is no row. */
struct row_key {
	char site[sizeof(((struct site_key *)NULL)->id)];
	int pid, tid;
};

struct lists {
	enum site_order order;
	struct row_key chosen;
	int pending_move; /* rows by which keys have moved the cursor since the last update */

	/* These point into the report, so they are valid only from an update to the next event. */
	GPtrArray *rows; /* the carriers, then the sites */
	unsigned carrier_rows, cursor;
};

/*
 * Fills the rows from @report, and applies the pending move. Returns whether the chosen row is
 * among them; if not, the cursor starts from the first site, or else the first carrier.
 */
bool lists_update(struct lists *lists, const struct report *report);

/* Makes the cursor stay with the row that it is on. */
void lists_choose(struct lists *lists);

void lists_draw(const struct lists *lists, struct viewport viewport);
