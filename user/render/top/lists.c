#include "render/top/lists.h"

#include <string.h>

#include "base/duration.h"
#include "render/facts.h"
#include "render/wording/describe.h"
#include "trace/names.h"

#define WIDE_COLUMNS 100 /* a narrower terminal gets fewer columns */
#define GAUGE_COLUMNS 10

static const char *const order_names[ORDER_COUNT] = { "harm", "pins", "longest", "latest" };

static void draw_gauge(const struct screen *screen, const struct carrier_event *time,
		       uint64_t whole)
{
	const uint64_t pinned = (time->pinned_ns * GAUGE_COLUMNS + whole / 2) / whole;
	const uint64_t busy =
		((time->pinned_ns + time->running_ns) * GAUGE_COLUMNS + whole / 2) / whole;

	for (uint64_t i = 0; i < GAUGE_COLUMNS; i++) {
		attrset(screen_attributes(screen, i < pinned ? STYLE_BAD
						  : i < busy ? STYLE_GOOD
							     : STYLE_DIM));
		addch(i < pinned ? '#' : i < busy ? '=' : '.');
	}
	addch(' ');
}

/* Its function is left out unless there is room for all of it. */
static void draw_hold(const struct screen *screen, const struct pin *pin)
{
	const struct frame *frame = site_key_of(pin->stack, pin->reason).frame;
	g_autofree char *who = describe_task_ref(&pin->who);
	g_autofree char *brief = g_strdup_printf("%s %s %s", DURATION(pin->duration_ns),
						 reason_names[pin->reason], who);
	g_autofree char *full =
		frame && frame->function ? g_strconcat(brief, " in ", frame->function, NULL) : NULL;

	screen_cell(screen, STYLE_BAD, 0,
		    full && (int)strlen(full) < COLS - getcurx(stdscr) ? full : brief);
}

/* With no @row, these two draw their titles. */
static void draw_carrier(const struct screen *screen, const void *row)
{
	const struct carrier *carrier = row;
	const struct carrier_event *time =
		carrier ? &carrier->latest : &(struct carrier_event){ 0 };
	const uint64_t whole = carrier_total_ns(time);
	const enum style style = carrier ? STYLE_PLAIN : STYLE_BOLD;

	screen_cell(screen, style, MIN(24, COLS / 4), carrier ? carrier->totals.name : "CARRIER");
	if (COLS >= WIDE_COLUMNS && whole)
		draw_gauge(screen, time, whole);
	else if (COLS >= WIDE_COLUMNS)
		screen_cell(screen, style, GAUGE_COLUMNS, "");
	screen_cell(screen, style, -6, carrier ? PERCENT(time->pinned_ns, whole) : "PINNED");
	screen_cell(screen, style, -6, carrier ? PERCENT(time->running_ns, whole) : "RUN");
	screen_cell(screen, style, -6, carrier ? PERCENT(time->idle_ns, whole) : "IDLE");
	screen_cell(screen, style, 1, "");
	if (!carrier)
		screen_cell(screen, style, 0, "HELD NOW BY");
	else if (carrier->pin)
		draw_hold(screen, carrier->pin);
}

static void draw_site(const struct screen *screen, const void *row)
{
	const struct site *site = row;
	const struct distribution *pins = site ? &site->durations : NULL;
	const enum style style = !site ? STYLE_BOLD : site->startup ? STYLE_DIM : STYLE_PLAIN;
	g_autofree char *title = site ? describe_site(site)
				      : g_strconcat("SITE, by ", order_names[screen->order], NULL);

	screen_cell(screen, style, -7, site ? COUNT(pins->count) : "PINS");
	screen_cell(screen, style, -8, site ? DURATION(pins->total_ns) : "TOTAL");
	if (COLS >= WIDE_COLUMNS) {
		screen_cell(screen, style, -8,
			    site ? DURATION(distribution_percentile(pins, 99)) : "P99");
		screen_cell(screen, style, -8,
			    site ? DURATION(harm_ns(site->harm.all_held_ns)) : "ALL HELD");
	}
	if (COLS >= WIDE_COLUMNS * 2 / 3) {
		screen_cell(screen, style, -8, site ? DURATION(pins->max_ns) : "LONGEST");
		screen_cell(screen, style, 16, site ? reason_names[site->key.reason] : "REASON");
	}
	screen_cell(screen, style == STYLE_PLAIN ? STYLE_CODE : style, 0, title);
}

/* Draws a title and what fits of the rows @first to @end, in the lines from @top to @bottom. */
static void draw_list(const struct screen *screen,
		      void (*draw)(const struct screen *, const void *), unsigned first,
		      unsigned end, int top, int bottom)
{
	const unsigned cursor = screen_cursor_row(screen), room = MAX(bottom - top - 1, 0);

	if (room == 0)
		return;
	if (cursor >= first + room && cursor < end)
		first = cursor - room + 1;
	move(top, 0);
	draw(screen, NULL);
	for (unsigned row = first; row < MIN(end, first + room); row++) {
		move(++top, 0);
		draw(screen, screen->rows->pdata[row]);
		if (row == cursor)
			screen_invert_line(top);
	}
}

static uint64_t sort_key(const struct site *site, enum order order)
{
	switch (order) {
	case ORDER_PINS:
		return site->durations.count;
	case ORDER_LONGEST:
		return site->durations.max_ns;
	case ORDER_LATEST:
		return site->last_wall_ns;
	default:
		return 0; /* the sort is stable, and the report is ranked by harm */
	}
}

static int compare_sites(const void *left, const void *right, void *order)
{
	uint64_t a = sort_key(*(void *const *)left, *(enum order *)order);
	uint64_t b = sort_key(*(void *const *)right, *(enum order *)order);

	return (a < b) - (a > b);
}

void screen_collect_rows(struct screen *screen, const struct report *report)
{
	g_ptr_array_set_size(screen->rows, 0);
	g_ptr_array_extend(screen->rows, report->carriers, NULL, NULL);
	screen->carrier_rows = screen->rows->len;
	g_ptr_array_extend(screen->rows, report->sites, NULL, NULL);
	if (report->sites->len)
		g_qsort_with_data(screen->rows->pdata + screen->carrier_rows, report->sites->len,
				  sizeof(void *), compare_sites, &screen->order);
}

void screen_draw_lists(const struct screen *screen)
{
	const int bottom = LINES - 1;
	const int room = bottom - HEAD_LINES;
	const int wanted_by_sites = (int)(screen->rows->len - screen->carrier_rows) + 3;
	const int split = HEAD_LINES +
			  MIN((int)screen->carrier_rows + 1, MAX(room / 2, room - wanted_by_sites));

	draw_list(screen, draw_carrier, 0, screen->carrier_rows, HEAD_LINES, split);
	if (screen->rows->len == screen->carrier_rows && split + 2 < bottom &&
	    move(split + 2, 0) == OK)
		screen_cell(screen, STYLE_DIM, 0, "No pin has ended yet.");
	draw_list(screen, draw_site, screen->carrier_rows, screen->rows->len, split + 1, bottom);
}
