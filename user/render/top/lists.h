/* The tables of carriers and of sites in the full-screen view. */
#pragma once

#include "analysis/analysis.h"
#include "render/screen_parts.h"

/* Fills the screen's rows, with the sites in the order that the user chose. */
void screen_collect_rows(struct screen *screen, const struct report *report);
void screen_draw_lists(const struct screen *screen);
