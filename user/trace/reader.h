/* Reads trace files, which it does not trust, and feeds their events to a sink. */
#pragma once

#include "trace/event.h"

#define READER_STACK_BUDGET ((size_t)128 << 20) /* suits the catalog that a reader fills */

enum read_result {
	READ_WHOLE,
	READ_CUT_SHORT, /* it stops before its end, as when the tracer is killed */
	READ_DAMAGED,	/* the events before the damage were delivered */
	READ_REFUSED,	/* no trace, or none that this version can read: nothing was delivered */
};

struct reader;

/* @catalog and @sink must outlive the reader, which collects the catalog between events. */
struct reader *reader_create(struct catalog *catalog, struct sink *sink);
void reader_destroy(struct reader *reader);
DEFINE_AUTO(reader)

/* Has @progress called now and then, with the bytes read of the current file. */
void reader_on_progress(struct reader *reader, void (*progress)(void *context, uint64_t bytes),
			void *context);

/*
 * Reads @fd to its end; @name is for messages. Sets @error unless the result is READ_WHOLE.
 * Pins that a broken trace leaves in progress are delivered as final and ongoing, and no
 * EVENT_END follows. Consecutive files of a rotated series read as one session, and
 * a file without events that follows one of them cuts that session short.
 */
enum read_result reader_read(struct reader *reader, int fd, const char *name, GError **error);

/* Call after the last file: ends a session whose next file was not given. */
void reader_finish(struct reader *reader);

/* Whether the file begins as a trace does. Leaves its offset alone. */
bool is_trace_file(int fd);
