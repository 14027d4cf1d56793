/* Which inspector reads a process, and its layout. It can be set and changed at any time. */
#pragma once

#include <linux/types.h>

#define INSPECTOR_LAYOUT_SIZE 248

enum inspector_kind {
	INSPECTOR_NONE,
	INSPECTOR_TAGGED,
	INSPECTOR_HOTSPOT,
	INSPECTOR_THREADS,
	INSPECTOR_PENDING, /* the runtime is not known yet, so any sleep may turn out to be a pin */
};

/* Whether a sample of this kind is a pin even if no adapter is left to check its stack. */
static inline int inspector_is_conclusive(__u32 kind)
{
	return kind != INSPECTOR_THREADS && kind != INSPECTOR_PENDING;
}

/* Whether its runtime tells the probes of itself before it runs a task. */
static inline int inspector_is_announced(__u32 kind)
{
	return kind == INSPECTOR_TAGGED;
}

/* Whether an adapter with this inspector can explain a sample of that kind. */
static inline int inspector_accepts(__u32 kind, __u32 sample_kind)
{
	return sample_kind == kind ||
	       (sample_kind == INSPECTOR_PENDING && kind == INSPECTOR_THREADS);
}

struct inspector_config {
	__u64 kind;
	__u64 layout[INSPECTOR_LAYOUT_SIZE / 8];
};
