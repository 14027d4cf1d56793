/* The part of the HTML page's data that says where the time of tasks went. */
#pragma once

#include "analysis/task_report.h"
#include "render/html/values.h"

/* null for a NULL @tasks. */
json_t *html_waits(struct page_data *page, const struct task_report *tasks);
