/* The terms in which hotspot_x86_64.h and hotspot_aarch64.h describe a frame that is not whole. */
#pragma once

#include "inspector.h"

/* Where the registers of the caller are. */
struct hotspot_caller {
	__u32 bytes; /* from the sp to the caller's */
	/* Whether they are in the two words below that. If not, each is still in its register. */
	bool saved_pc, saved_fp;
};

/* A frame pointer and a return address, @offset bytes above the sp. */
#define HOTSPOT_RECORD_AT(offset) ((struct hotspot_caller){ (offset) + 16, true, true })

/*
 * hotspot_find_caller() reads the code of a compiled method around a pc, from HOTSPOT_CODE_BEFORE
 * bytes before it to HOTSPOT_CODE_AFTER after. It returns how many guesses it has, the best first.
 */
#define HOTSPOT_GUESSES 2
#define HOTSPOT_FRAME_WHOLE 0
