/* The public names of the event model's enums, as JSON and the command line spell them. */
#pragma once

#include "trace/event.h"

/* Each is indexed by its enum, and ends in NULL. */
extern const char *const reason_names[REASON_COUNT + 1];	   /* "MONITOR" */
extern const char *const operation_names[OPERATION_COUNT + 1];	   /* "futex" */
extern const char *const origin_names[ORIGIN_COUNT + 1];	   /* "app" */
extern const char *const stack_state_names[STACK_STATE_COUNT + 1]; /* "truncated" */
extern const char *const activity_names[ACTIVITY_COUNT + 1];	   /* "parked" */
extern const char *const wait_kind_names[WAIT_KIND_COUNT + 1];	   /* "semaphore" */
extern const char *const event_type_names[EVENT_TYPE_COUNT + 1];   /* "pin" */

/* "FUTEX_WAIT_BITSET", whatever flags @op carries. NULL unless it is one that can block. */
const char *futex_op_name(uint32_t op);
