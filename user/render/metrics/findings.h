/* The gauges of the findings that go on now. */
#pragma once

#include "analysis/report.h"
#include "render/metrics/exposition.h"

void add_finding_gauges(struct exposition *out, const struct report *report);
