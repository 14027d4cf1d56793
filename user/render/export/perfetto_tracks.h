/*
 * Tracks and slices in the JSON trace event format, which knows only processes and threads. A
 * carrier's track is its thread. A task's track is a made-up thread in a made-up process beside the
 * real one, since task ids do not fit in a tid, and each viewer lays out asynchronous slices in its
 * own way.
 */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "trace/event.h"

#define MAX_TASK_TRACKS 10000

struct track {
	int pid, tid; /* in the file */
	bool named;
	char *state; /* the slice that is open, or NULL */
	uint64_t since_ns;
	char *wait; /* a second, inside the first */
	uint64_t wait_since_ns;
	uint64_t task_id; /* of a task's track, its key; of a carrier's, the task on it */
};

struct tracks;

struct tracks *tracks_create(FILE *file);
void tracks_destroy(struct tracks *tracks);

/* Each makes the track if it is new. A task has none if @id is 0, or if there are too many. */
struct track *tracks_thread(struct tracks *tracks, int pid, int tid, const char *name);
struct track *tracks_task(struct tracks *tracks, int pid, uint64_t id, const char *name);

/* @args may be NULL, and stays the caller's. */
void tracks_put_slice(struct tracks *tracks, const struct track *track, const char *category,
		      const char *name, uint64_t start_ns, uint64_t end_ns, json_t *args);

/* Ends the track's open slices, and opens @state if it is not NULL. */
void tracks_enter_state(struct tracks *tracks, struct track *track, const char *state,
			uint64_t time_ns);

void tracks_name_process(struct tracks *tracks, const struct process_event *process);
void tracks_count_queue(struct tracks *tracks, const struct event *event);

/* Both end the slices that are open. After the second, the same ids mean other tracks. */
void tracks_end_process(struct tracks *tracks, int pid, uint64_t now_ns);
void tracks_end_session(struct tracks *tracks, uint64_t now_ns);

/* Ends the file. Returns false if some task was refused a track. */
bool tracks_finish(struct tracks *tracks);
