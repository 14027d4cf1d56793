/*
 * Java objects, for the HotSpot inspector. A collector may be at work, so the caller checks the
 * class of each object that it reaches. A read that fails gives 0.
 */
#pragma once

#include "hotspot_layout.h"

struct hotspot_object {
	__u64 address, class;
};

shared_inline __u64 hotspot_word(__u64 address)
{
	__u64 value;

	user_value(&value, address);
	return value;
}

shared_inline __u32 hotspot_int(__u64 address)
{
	__u32 value;

	user_value(&value, address);
	return value;
}

shared_inline __u8 hotspot_byte(__u64 address)
{
	__u8 value;

	user_value(&value, address);
	return value;
}

shared_inline __u64 hotspot_handle(__u64 address)
{
	__u64 slot = hotspot_word(address);

	return slot ? hotspot_word(slot) : 0;
}

shared_inline __u64 hotspot_reference(const struct hotspot_layout *layout, __u64 address)
{
	if (layout->traits & HOTSPOT_NARROW_OOPS)
		return hotspot_widen(layout, hotspot_int(address));
	return hotspot_word(address);
}

shared_inline struct hotspot_object hotspot_object_at(const struct hotspot_layout *layout,
						      __u64 address)
{
	__u64 header[2], copy;

	if (!address || !user_value(&header, address))
		return (struct hotspot_object){};
	copy = hotspot_forwardee(layout, header[0]);
	if (copy && !user_value(&header, copy))
		return (struct hotspot_object){};
	return (struct hotspot_object){ copy ?: address, hotspot_header_class(layout, header) };
}

shared_inline struct hotspot_object hotspot_object(const struct hotspot_layout *layout,
						   __u64 reference)
{
	return hotspot_object_at(layout, hotspot_uncolour(layout, reference));
}

/* ZGC updates a reference only when Java code loads it: one with these bits may lead anywhere. */
shared_inline __u64 hotspot_stale_bits(const struct hotspot_layout *layout)
{
	return layout->bad_mask ? hotspot_word(layout->bad_mask) : 0;
}

shared_inline __u64 hotspot_heap_epoch(const struct hotspot_layout *layout, __u64 stale)
{
	struct hotspot_gc_counters counters;

	if (!user_value(&counters, layout->gc_counters) || hotspot_byte(layout->gc_active))
		return 0;
	return hotspot_epoch(layout, &counters, stale);
}
