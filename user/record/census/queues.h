/* Finds the queues among the tasks of a look, and who is in their way. */
#pragma once

#include "record/census/look.h"

/* What gives a queue the same id in every census. */
struct queue_ids *queue_ids_create(void);
void queue_ids_destroy(struct queue_ids *ids);

/* Before the sample: chooses the resources that may be queues, and examines their owners. */
void queues_choose(struct look *look);

/* After it: fills look->queues, and says what each entry awaits and holds. */
void queues_find(struct look *look, struct queue_ids *ids);
