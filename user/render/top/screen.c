/*
 * One cursor runs through the carriers and on through the sites. It is kept as what it points to,
 * not as a row, so that it stays on its site when the ranking changes. Everything is laid out anew
 * at each draw, which is all that resizing needs.
 */
#include "render/top/screen.h"

#include <locale.h>
#include <string.h>
#include <unistd.h>

#include "base/duration.h"
#include "render/screen_detail.h"
#include "render/top/lists.h"
#include "render/wording/describe.h"

#define KEY_ESCAPE 27
#define ESCAPE_DELAY_MS 50
#define MAX_DETAIL_LINES 30000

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

static void move_cursor(struct screen *screen, int rows)
{
	if (screen->view != VIEW_LISTS)
		screen->scroll = CLAMP(screen->scroll + rows, 0, MAX_DETAIL_LINES);
	else if (screen->rows->len)
		screen->chosen = screen->rows->pdata[CLAMP((int)screen_cursor_row(screen) + rows, 0,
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
	screen_cell(screen, STYLE_BOLD, 0, title->str);
	if (move(1, 0) == OK)
		screen_cell(screen, styles[verdict->severity], 0, verdict->headline);
	if (verdict->caveats->len && move(2, 0) == OK)
		screen_cell(screen, STYLE_WARNING, 0, verdict->caveats->pdata[0]);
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
	const unsigned row = screen_cursor_row(screen);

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
	screen_collect_rows(screen, report);
	if (screen->view == VIEW_DETAIL && screen->rows->len == 0)
		screen->view = VIEW_LISTS;
	erase();
	draw_head(screen, report);
	if (screen->view == VIEW_LISTS)
		screen_draw_lists(screen);
	else
		draw_page(screen, report);
	move(LINES - 1, 0);
	screen_cell(screen, STYLE_PLAIN, 0,
		    screen->view == VIEW_LISTS
			    ? "q quit  Enter stack  Up/Down move  s sort  w wait-for graph"
			    : "q quit  Esc back  Up/Down scroll  f all frames");
	screen_invert_line(LINES - 1);
	refresh();
}
