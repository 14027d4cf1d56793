/* The full-screen view of a report that is still growing. */
#pragma once

#include "analysis/analysis.h"

struct screen;

/* Takes over the terminal on stdin and stdout, until the screen is destroyed. */
struct screen *screen_create(GError **error);
void screen_destroy(struct screen *screen);
DEFINE_AUTO(screen)

enum screen_input {
	SCREEN_UNCHANGED,
	SCREEN_CHANGED, /* by a key or a new size: draw it again */
	SCREEN_QUIT,
};

/* Acts on a key, if one comes within @wait_ms. */
enum screen_input screen_read_key(struct screen *screen, int wait_ms);

void screen_draw(struct screen *screen, const struct report *report);
