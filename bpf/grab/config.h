/* Which grab reads a process, and its layout. It can be set and changed at any time. */
#pragma once

#include <linux/types.h>

#define GRAB_LAYOUT_SIZE 248

enum grab_kind {
	GRAB_NONE,
	GRAB_TAGGED,
	GRAB_HOTSPOT,
	GRAB_THREADS,
};

/* Whether a sample of this kind is a pin even if no adapter is left to look at its stack. */
static inline int grab_is_conclusive(__u32 kind)
{
	return kind != GRAB_THREADS;
}

struct grab_config {
	__u64 kind;
	__u64 layout[GRAB_LAYOUT_SIZE / 8];
};
