/* Chooses the tasks whose stacks are read, so that a rare stack is among them. */
#pragma once

#include "record/census/look.h"

/* Examines about @limit more tasks, and gives each the weight of those that it stands for. */
void sample_tasks(struct look *look, unsigned limit);
