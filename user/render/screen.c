/*
 * One cursor runs through the carriers and on through the sites. It is kept as what it points to,
 * not as a row, so that it stays on its site when the ranking changes. Everything is laid out anew
 * at each draw, which is all that resizing needs.
 */
#include "render/screen.h"

#include <curses.h>
#include <locale.h>
#include <string.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/text.h"
#include "render/facts.h"
#include "render/screen_detail.h"
#include "render/words.h"
#include "trace/names.h"

#define KEY_ESCAPE 27
#define ESCAPE_DELAY_MS 50
#define HEAD_LINES 3
#define WIDE_COLUMNS 100 /* a narrower terminal gets fewer columns */
#define GAUGE_COLUMNS 10
#define MAX_DETAIL_LINES 30000

enum view {
	VIEW_LISTS,
	VIEW_DETAIL,
	VIEW_GRAPH
};
enum order {
	ORDER_HARM,
	ORDER_PINS,
	ORDER_LONGEST,
	ORDER_LATEST,
	ORDER_COUNT
};

static const char *const order_names[ORDER_COUNT] = { "harm", "pins", "longest", "latest" };

struct screen {
	SCREEN *terminal;
	bool colour;
	enum view view;
	enum order order;
	bool full_stacks;
	const void *chosen; /* a carrier or a site; NULL until a key picks one */
	GPtrArray *rows;    /* the carriers, then the sites, as last drawn */
	unsigned carrier_rows;
	int scroll; /* of the open page */
};

struct screen *screen_create(GError **error)
{
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
		fail_as(error, FAILURE_USAGE,
			"top needs a terminal; use attach to print pins line by line");
		return NULL;
	}
	/* Names are UTF-8, and the other views print them as such whatever the locale. */
	if (!g_get_charset(NULL))
		setlocale(LC_CTYPE, "C.UTF-8");

	SCREEN *terminal = newterm(NULL, stdout, stdin);

	if (!terminal || !tigetstr("cup")) {
		if (terminal)
			endwin();
		fail(error, "top cannot draw on this type of terminal; set TERM, as in TERM=xterm");
		return NULL;
	}

	struct screen *screen = g_new0(struct screen, 1);

	screen->terminal = terminal;
	screen->rows = g_ptr_array_new();
	screen->colour = page_on(stdout).colour && has_colors() && start_color() == OK &&
			 use_default_colors() == OK;
	init_pair(STYLE_BAD, COLOR_RED, -1);
	init_pair(STYLE_WARNING, COLOR_YELLOW, -1);
	init_pair(STYLE_GOOD, COLOR_GREEN, -1);
	init_pair(STYLE_CODE, COLOR_CYAN, -1);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	return screen;
}

void screen_destroy(struct screen *screen)
{
	if (!screen)
		return;
	endwin();
	delscreen(screen->terminal);
	g_ptr_array_unref(screen->rows);
	g_free(screen);
}

/* Until the user moves it, the cursor is on the worst site, or else the first carrier. */
static unsigned cursor_row(const struct screen *screen)
{
	unsigned row;

	if (g_ptr_array_find(screen->rows, screen->chosen, &row))
		return row;
	return screen->carrier_rows < screen->rows->len ? screen->carrier_rows : 0;
}

static void move_cursor(struct screen *screen, int rows)
{
	if (screen->view != VIEW_LISTS)
		screen->scroll = CLAMP(screen->scroll + rows, 0, MAX_DETAIL_LINES);
	else if (screen->rows->len)
		screen->chosen = screen->rows->pdata[CLAMP((int)cursor_row(screen) + rows, 0,
							   (int)screen->rows->len - 1)];
}

static int rows_of_key(int key)
{
	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
		return -LINES / 2;
	case KEY_NPAGE:
		return LINES / 2;
	case KEY_HOME:
		return -INT_MAX / 2;
	case KEY_END:
		return INT_MAX / 2;
	default:
		return 0;
	}
}

static void toggle_view(struct screen *screen, enum view view)
{
	screen->view = screen->view == view ? VIEW_LISTS : view;
	screen->scroll = 0;
}

enum screen_input screen_read_key(struct screen *screen, int wait_ms)
{
	timeout(wait_ms);

	int key = getch();

	switch (key) {
	case ERR:
		return SCREEN_UNCHANGED;
	case 'q':
	case 'Q':
		return SCREEN_QUIT;
	case '\n':
	case KEY_ENTER:
		move_cursor(screen, 0);
		toggle_view(screen, screen->view == VIEW_LISTS ? VIEW_DETAIL : VIEW_LISTS);
		break;
	case KEY_ESCAPE:
	case KEY_LEFT:
		screen->view = VIEW_LISTS;
		break;
	case 'w':
		toggle_view(screen, VIEW_GRAPH);
		break;
	case 'f':
		screen->full_stacks = !screen->full_stacks;
		break;
	case 's':
		screen->order = (screen->order + 1) % ORDER_COUNT;
		break;
	default:
		if (rows_of_key(key))
			move_cursor(screen, rows_of_key(key));
	}
	return SCREEN_CHANGED;
}

static attr_t attributes_of(const struct screen *screen, enum style style)
{
	if (style == STYLE_BOLD || style == STYLE_DIM)
		return style == STYLE_BOLD ? A_BOLD : A_DIM;
	return screen->colour ? COLOR_PAIR(style) : A_NORMAL;
}

/*
 * Draws @text and a space in @columns, aligned right if they are negative, or in the rest of the
 * line if 0. The last column of the terminal stays empty, so that the cursor never wraps.
 */
static void cell(const struct screen *screen, enum style style, int columns, const char *text)
{
	const int room = COLS - 1 - getcurx(stdscr);
	const int width = columns ? MIN(ABS(columns), room) : room;
	g_autofree char *fitted = text_fit(text, MAX(width, 0));
	const int padding = width - (int)text_width(fitted);

	if (padding < 0)
		return;
	attrset(attributes_of(screen, style));
	printw("%*s%s%*s", columns < 0 ? padding : 0, "", fitted,
	       (columns < 0 ? 0 : padding) + (width < room), "");
}

static void invert_line(int line)
{
	mvchgat(line, 0, -1, A_REVERSE, 0, NULL);
}

static void draw_head(const struct screen *screen, const struct report *report)
{
	static const enum style styles[SEVERITY_COUNT] = {
		[SEVERITY_CLEAR] = STYLE_GOOD,	   [SEVERITY_STARTUP] = STYLE_GOOD,
		[SEVERITY_PINNED] = STYLE_WARNING, [SEVERITY_STARVED] = STYLE_BAD,
		[SEVERITY_HUNG] = STYLE_BAD,
	};
	auto_ptr(verdict) verdict = verdict_create(report);
	const struct process *process = report->processes->len ? report->processes->pdata[0] : NULL;
	g_autofree char *name = process ? describe_process(process) : NULL;
	g_autoptr(GString) title = g_string_new(name);

	g_string_append_printf(title, "  traced %s", DURATION(report->traced_ns));
	if (process && process->exited)
		g_string_append(title, "  EXITED");
	else if (process && process->scheduler.queued >= 0)
		g_string_append_printf(title, "  %s queued", COUNT(process->scheduler.queued));
	move(0, 0);
	cell(screen, STYLE_BOLD, 0, title->str);
	if (move(1, 0) == OK)
		cell(screen, styles[verdict->severity], 0, verdict->headline);
	if (verdict->caveats->len && move(2, 0) == OK)
		cell(screen, STYLE_WARNING, 0, verdict->caveats->pdata[0]);
}

static void draw_gauge(const struct screen *screen, const struct carrier_event *time,
		       uint64_t whole)
{
	const uint64_t pinned = (time->pinned_ns * GAUGE_COLUMNS + whole / 2) / whole;
	const uint64_t busy =
		((time->pinned_ns + time->running_ns) * GAUGE_COLUMNS + whole / 2) / whole;

	for (uint64_t i = 0; i < GAUGE_COLUMNS; i++) {
		attrset(attributes_of(screen, i < pinned ? STYLE_BAD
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
	g_autofree char *who = describe_party(&pin->who);
	g_autofree char *brief = g_strdup_printf("%s %s %s", DURATION(pin->duration_ns),
						 reason_names[pin->reason], who);
	g_autofree char *full =
		frame && frame->function ? g_strconcat(brief, " in ", frame->function, NULL) : NULL;

	cell(screen, STYLE_BAD, 0,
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

	cell(screen, style, MIN(24, COLS / 4), carrier ? carrier->totals.name : "CARRIER");
	if (COLS >= WIDE_COLUMNS && whole)
		draw_gauge(screen, time, whole);
	else if (COLS >= WIDE_COLUMNS)
		cell(screen, style, GAUGE_COLUMNS, "");
	cell(screen, style, -6, carrier ? PERCENT(time->pinned_ns, whole) : "PINNED");
	cell(screen, style, -6, carrier ? PERCENT(time->running_ns, whole) : "RUN");
	cell(screen, style, -6, carrier ? PERCENT(time->idle_ns, whole) : "IDLE");
	cell(screen, style, 1, "");
	if (!carrier)
		cell(screen, style, 0, "HELD NOW BY");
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

	cell(screen, style, -7, site ? COUNT(pins->count) : "PINS");
	cell(screen, style, -8, site ? DURATION(pins->total_ns) : "TOTAL");
	if (COLS >= WIDE_COLUMNS) {
		cell(screen, style, -8, site ? DURATION(distribution_percentile(pins, 99)) : "P99");
		cell(screen, style, -8,
		     site ? DURATION(harm_ns(site->harm.all_held_ns)) : "ALL HELD");
	}
	if (COLS >= WIDE_COLUMNS * 2 / 3) {
		cell(screen, style, -8, site ? DURATION(pins->max_ns) : "LONGEST");
		cell(screen, style, 16, site ? reason_names[site->key.reason] : "REASON");
	}
	cell(screen, style == STYLE_PLAIN ? STYLE_CODE : style, 0, title);
}

/* Draws a title and what fits of the rows @first to @end, in the lines from @top to @bottom. */
static void draw_list(const struct screen *screen,
		      void (*draw)(const struct screen *, const void *), unsigned first,
		      unsigned end, int top, int bottom)
{
	const unsigned cursor = cursor_row(screen), room = MAX(bottom - top - 1, 0);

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
			invert_line(top);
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

static void collect_rows(struct screen *screen, const struct report *report)
{
	g_ptr_array_set_size(screen->rows, 0);
	g_ptr_array_extend(screen->rows, report->carriers, NULL, NULL);
	screen->carrier_rows = screen->rows->len;
	g_ptr_array_extend(screen->rows, report->sites, NULL, NULL);
	if (report->sites->len)
		g_qsort_with_data(screen->rows->pdata + screen->carrier_rows, report->sites->len,
				  sizeof(void *), compare_sites, &screen->order);
}

static void draw_lists(const struct screen *screen)
{
	const int bottom = LINES - 1;
	const int room = bottom - HEAD_LINES;
	const int wanted_by_sites = (int)(screen->rows->len - screen->carrier_rows) + 3;
	const int split = HEAD_LINES +
			  MIN((int)screen->carrier_rows + 1, MAX(room / 2, room - wanted_by_sites));

	draw_list(screen, draw_carrier, 0, screen->carrier_rows, HEAD_LINES, split);
	if (screen->rows->len == screen->carrier_rows && split + 2 < bottom &&
	    move(split + 2, 0) == OK)
		cell(screen, STYLE_DIM, 0, "No pin has ended yet.");
	draw_list(screen, draw_site, screen->carrier_rows, screen->rows->len, split + 1, bottom);
}

/* Cuts the safe @text into lines that fit, after a space where there is one. */
static GPtrArray *wrap_lines(const char *text, unsigned columns)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

	while (*text && lines->len < MAX_DETAIL_LINES) {
		const char *end = text, *space = NULL;

		for (unsigned width = 0; *end && *end != '\n'; end = g_utf8_next_char(end)) {
			width += g_unichar_iswide(g_utf8_get_char(end)) ? 2 : 1;
			if (width > columns && end > text) {
				end = space ?: end;
				break;
			}
			if (*end == ' ' && width > columns / 2)
				space = end + 1;
		}
		g_ptr_array_add(lines, g_strndup(text, end - text));
		text = end + (*end == '\n');
	}
	return lines;
}

static char *open_page(const struct screen *screen, const struct report *report)
{
	const unsigned row = cursor_row(screen);

	if (screen->view == VIEW_GRAPH)
		return detail_of_graphs(report, screen->full_stacks);
	if (row < screen->carrier_rows)
		return detail_of_carrier(screen->rows->pdata[row], screen->full_stacks);
	return detail_of_site(screen->rows->pdata[row], screen->full_stacks);
}

static void draw_page(struct screen *screen, const struct report *report)
{
	g_autofree char *text = open_page(screen, report);
	g_autoptr(GPtrArray) lines = wrap_lines(text, COLS - 1);
	const int room = LINES - 1 - HEAD_LINES;

	screen->scroll = MAX(0, MIN(screen->scroll, (int)lines->len - room));
	for (int i = screen->scroll; i < MIN((int)lines->len, screen->scroll + room); i++) {
		const char *line = lines->pdata[i];
		bool first_app_frame = line[strspn(line, " ")] == '>';

		attrset(i == 0 || first_app_frame ? A_BOLD : A_NORMAL);
		mvaddstr(HEAD_LINES + i - screen->scroll, 0, line);
	}
}

void screen_draw(struct screen *screen, const struct report *report)
{
	collect_rows(screen, report);
	if (screen->view == VIEW_DETAIL && screen->rows->len == 0)
		screen->view = VIEW_LISTS;
	erase();
	draw_head(screen, report);
	if (screen->view == VIEW_LISTS)
		draw_lists(screen);
	else
		draw_page(screen, report);
	move(LINES - 1, 0);
	cell(screen, STYLE_PLAIN, 0,
	     screen->view == VIEW_LISTS
		     ? "q quit  Enter stack  Up/Down move  s sort  w wait-for graph"
		     : "q quit  Esc back  Up/Down scroll  f all frames");
	invert_line(LINES - 1);
	refresh();
}
