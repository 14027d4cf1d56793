/* The name of a row in the table of waits. */
#pragma once

#include "analysis/task_report.h"

/* `mutex "shop.Rates.lock" (ReentrantLock)`, `mutex "ReentrantLock" #2`; for g_free(). */
char *describe_awaited(const struct task_wait *wait);
