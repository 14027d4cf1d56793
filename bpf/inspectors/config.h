/* Which inspector reads a process, and its layout. It can be set and changed at any time. */
#pragma once

#include <linux/types.h>

#define INSPECTOR_LAYOUT_SIZE 248

enum inspector_kind {
	INSPECTOR_NONE,
	INSPECTOR_TAGGED,
	INSPECTOR_HOTSPOT,
	INSPECTOR_THREADS,
};

/* Whether a sample of this kind is a pin even if no adapter is left to check its stack. */
static inline int inspector_is_conclusive(__u32 kind)
{
	return kind != INSPECTOR_THREADS;
}

struct inspector_config {
	__u64 kind;
	__u64 layout[INSPECTOR_LAYOUT_SIZE / 8];
};
