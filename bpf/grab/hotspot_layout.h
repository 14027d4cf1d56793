/* What the HotSpot grab and its adapter tell each other. */
#pragma once

#include <linux/types.h>

/* HotSpot's JavaThreadState. An odd value is a thread on its way out of the state below it. */
enum hotspot_thread_state {
	HOTSPOT_IN_NATIVE = 4,
	HOTSPOT_IN_VM = 6,
	HOTSPOT_IN_JAVA = 8,
	HOTSPOT_BLOCKED = 10,
};

struct hotspot_layout {
	__u64 heap_low, heap_high;
};
