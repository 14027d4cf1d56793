/* Follows a process, and if asked its descendants, by reading /proc at intervals. */
#pragma once

#include "capture/capture.h"

struct family *family_create(bool follow_children);
void family_destroy(struct family *family);

void family_adopt(struct family *family, int pid);

/* Calls @changed for each process that appeared, mapped code, ran another program or ended. */
void family_scan(struct family *family, void (*changed)(void *context, int pid, enum change change),
		 void *context);
