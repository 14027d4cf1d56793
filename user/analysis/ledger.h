/*
 * Accounts for the time of every task, from task events and censuses. It takes any number of
 * sessions, in memory that follows the live tasks and the distinct waits rather than the events.
 */
#pragma once

#include "analysis/task_report.h"

struct ledger;

struct ledger *ledger_create(void);
void ledger_destroy(struct ledger *ledger);
DEFINE_AUTO(ledger)

/* For every event. Frames in the report belong to the catalog of the events. */
struct sink *ledger_sink(struct ledger *ledger);

/* NULL if no tasks were traced. No event may follow. */
const struct task_report *ledger_finish(struct ledger *ledger);
