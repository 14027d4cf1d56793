/* Follows a process, and if asked its descendants, by reading /proc at intervals. */
#pragma once

#include "capture/capture.h"

struct process_tree *process_tree_create(struct capture *capture);
void process_tree_destroy(struct process_tree *tree);

void process_tree_adopt(struct process_tree *tree, int pid);

/* Calls @changed for each process that appeared, mapped code, ran another program or ended. */
void process_tree_scan(struct process_tree *tree,
		       void (*changed)(void *context, int pid, enum process_change change),
		       void *context);
