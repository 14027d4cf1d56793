/* The finding that stands for a report's pins. */
#pragma once

#include "analysis/findings/detector.h"
#include "analysis/report.h"

/* NULL if there are none. The report's sites must be ranked. */
struct finding *pins_finding_create(const struct report *report, const struct detector *detector);
