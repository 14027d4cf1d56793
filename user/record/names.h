/* An adapter's strings last only until its next call. These put valid copies in their place. */
#pragma once

#include "trace/event.h"

void keep_name(GStringChunk *names, const char **name);
void keep_task_ref(GStringChunk *names, struct task_ref *task_ref);
void keep_lock_wait(GStringChunk *names, struct lock_wait *wait);
