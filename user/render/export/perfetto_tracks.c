#include "render/export/perfetto_tracks.h"

#include "base/duration.h"
#include "render/wording/describe.h"

#define FIRST_SPARE_ID (1 << 22) /* above any pid of Linux */
#define TIME_DIGITS 15		 /* nanoseconds, for eleven days */

struct group {
	int pid, tasks_pid;  /* in the file; the second is 0 until it is needed */
	GHashTable *threads; /* tid -> track; tid 0 has the intervals with all carriers held */
	GHashTable *tasks;   /* id -> track */
	char *name;
};

struct tracks {
	FILE *file;
	const char *separator;
	GHashTable *groups; /* pid -> group, for this session */
	GHashTable *used_pids, *used_tids;
	int spare_id;
	unsigned task_tracks;
	bool tasks_left_out;
};

static double microseconds(uint64_t ns)
{
	return (double)ns / MICROSECOND;
}

/* Releases @event. */
static void put(struct tracks *tracks, json_t *event)
{
	char *text = json_dumps(event, JSON_COMPACT | JSON_REAL_PRECISION(TIME_DIGITS));

	fprintf(tracks->file, "%s\n%s", tracks->separator, text);
	tracks->separator = ",";
	free(text);
	json_decref(event);
}

static void put_name(struct tracks *tracks, const char *what, int pid, int tid, const char *name)
{
	put(tracks, json_pack("{s:s,s:s,s:i,s:i,s:{s:s}}", "ph", "M", "name", what, "pid", pid,
			      "tid", tid, "args", "name", name));
}

void tracks_put_slice(struct tracks *tracks, const struct track *track, const char *category,
		      const char *name, uint64_t start_ns, uint64_t end_ns, json_t *args)
{
	put(tracks,
	    json_pack("{s:s,s:s,s:s,s:i,s:i,s:f,s:f,s:O*}", "ph", "X", "cat", category, "name",
		      name, "pid", track->pid, "tid", track->tid, "ts", microseconds(start_ns),
		      "dur", microseconds(MAX(end_ns, start_ns) - start_ns), "args", args));
}

/* The real id, unless another session has had it. */
static int claim_id(struct tracks *tracks, GHashTable *used, int id)
{
	if (id > 0 && id < FIRST_SPARE_ID && g_hash_table_add(used, GINT_TO_POINTER(id)))
		return id;
	return tracks->spare_id++;
}

static void track_destroy(void *pointer)
{
	struct track *track = pointer;

	g_free(track->state);
	g_free(track->wait);
	g_free(track);
}

static void group_destroy(void *pointer)
{
	struct group *group = pointer;

	g_hash_table_unref(group->threads);
	g_hash_table_unref(group->tasks);
	g_free(group->name);
	g_free(group);
}

static struct group *group_of(struct tracks *tracks, int pid)
{
	struct group *group = g_hash_table_lookup(tracks->groups, GINT_TO_POINTER(pid));

	if (!group) {
		group = g_new0(struct group, 1);
		group->pid = claim_id(tracks, tracks->used_pids, pid);
		group->threads = g_hash_table_new_full(NULL, NULL, NULL, track_destroy);
		group->tasks =
			g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, track_destroy);
		g_hash_table_insert(tracks->groups, GINT_TO_POINTER(pid), group);
	}
	return group;
}

struct track *tracks_thread(struct tracks *tracks, int pid, int tid, const char *name)
{
	struct group *group = group_of(tracks, pid);
	struct track *track = g_hash_table_lookup(group->threads, GINT_TO_POINTER(tid));

	if (!track) {
		track = g_new0(struct track, 1);
		track->pid = group->pid;
		track->tid = claim_id(tracks, tracks->used_tids, tid);
		g_hash_table_insert(group->threads, GINT_TO_POINTER(tid), track);
	}
	if (name && !track->named)
		put_name(tracks, "thread_name", track->pid, track->tid, name);
	track->named |= name != NULL;
	return track;
}

struct track *tracks_task(struct tracks *tracks, int pid, uint64_t id, const char *name)
{
	struct group *group = group_of(tracks, pid);
	struct track *track = g_hash_table_lookup(group->tasks, &id);

	if (track || id == 0)
		return track;
	if (tracks->task_tracks == MAX_TASK_TRACKS) {
		tracks->tasks_left_out = true;
		return NULL;
	}
	if (!group->tasks_pid) {
		g_autofree char *title = g_strdup_printf("tasks of %s %d", group->name ?: "", pid);

		group->tasks_pid = tracks->spare_id++;
		put_name(tracks, "process_name", group->tasks_pid, 0, title);
	}

	g_autofree char *title =
		describe_task_ref(&(struct task_ref){ .task_id = id, .task_name = name });

	track = g_new(struct track, 1);
	*track =
		(struct track){ .pid = group->tasks_pid, .tid = tracks->spare_id++, .task_id = id };
	g_hash_table_insert(group->tasks, &track->task_id, track);
	tracks->task_tracks++;
	put_name(tracks, "thread_name", track->pid, track->tid, title);
	return track;
}

void tracks_enter_state(struct tracks *tracks, struct track *track, const char *state,
			uint64_t time_ns)
{
	if (!track)
		return;
	time_ns = MAX(time_ns, track->since_ns);
	if (track->state)
		tracks_put_slice(tracks, track, "task", track->state, track->since_ns, time_ns,
				 NULL);
	if (track->wait)
		tracks_put_slice(tracks, track, "task", track->wait, track->wait_since_ns, time_ns,
				 NULL);
	g_clear_pointer(&track->wait, g_free);
	g_free(track->state);
	track->state = g_strdup(state);
	track->since_ns = time_ns;
}

void tracks_name_process(struct tracks *tracks, const struct process_event *process)
{
	struct group *group = group_of(tracks, process->pid);

	g_free(group->name);
	group->name = g_strdup(process->name ?: "?");
	put_name(tracks, "process_name", group->pid, 0, group->name);
}

void tracks_count_queue(struct tracks *tracks, const struct event *event)
{
	if (event->scheduler.queued >= 0)
		put(tracks, json_pack("{s:s,s:s,s:i,s:f,s:{s:I}}", "ph", "C", "name", "queued",
				      "pid", group_of(tracks, event->scheduler.pid)->pid, "ts",
				      microseconds(event->time_ns), "args", "tasks",
				      (json_int_t)event->scheduler.queued));
}

static void close_tracks(struct tracks *tracks, const struct group *group, uint64_t now_ns)
{
	GHashTableIter iter;

	table_for_each(struct track, track, &iter, group->threads)
		tracks_enter_state(tracks, track, NULL, now_ns);
	table_for_each(struct track, track, &iter, group->tasks)
		tracks_enter_state(tracks, track, NULL, now_ns);
}

void tracks_end_process(struct tracks *tracks, int pid, uint64_t now_ns)
{
	close_tracks(tracks, group_of(tracks, pid), now_ns);
}

void tracks_end_session(struct tracks *tracks, uint64_t now_ns)
{
	GHashTableIter iter;

	table_for_each(struct group, group, &iter, tracks->groups)
		close_tracks(tracks, group, now_ns);
	g_hash_table_remove_all(tracks->groups);
}

struct tracks *tracks_create(FILE *file)
{
	struct tracks *tracks = g_new(struct tracks, 1);

	*tracks = (struct tracks){
		.file = file,
		.separator = "",
		.groups = g_hash_table_new_full(NULL, NULL, NULL, group_destroy),
		.used_pids = g_hash_table_new(NULL, NULL),
		.used_tids = g_hash_table_new(NULL, NULL),
		.spare_id = FIRST_SPARE_ID,
	};
	fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", file);
	return tracks;
}

void tracks_destroy(struct tracks *tracks)
{
	if (!tracks)
		return;
	g_hash_table_unref(tracks->groups);
	g_hash_table_unref(tracks->used_pids);
	g_hash_table_unref(tracks->used_tids);
	g_free(tracks);
}

bool tracks_finish(struct tracks *tracks)
{
	fputs("\n]}\n", tracks->file);
	return !tracks->tasks_left_out;
}
