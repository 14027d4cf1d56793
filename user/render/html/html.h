/* The report as one page that needs no network. It stays under 10 MB, whatever the trace holds. */
#pragma once

#include <stdio.h>

#include "analysis/analysis.h"

struct html;

/* Becomes the observer of @analysis, so create it before the first event. */
struct html *html_create(struct analysis *analysis);
void html_destroy(struct html *html);
DEFINE_AUTO(html)

/* @report is that analysis, finished. The caller checks the file for errors. */
void html_write(struct html *html, FILE *file, const struct report *report);
