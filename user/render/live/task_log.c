#include "render/live/task_log.h"

#include <inttypes.h>

#include "analysis/task_totals.h"
#include "base/duration.h"
#include "render/tasks.h"
#include "render/wording/describe.h"
#include "trace/task_step.h"

#define MAX_ACTORS 65536
#define WHO_COLUMNS 30

/* What the earlier steps of a task add to the next one. */
struct actor {
	uint64_t id;
	int pid, tid; /* the tid only of a plain thread */
	char *name;
	uint64_t spawned_ns, since_ns, deadline_ns; /* 0: not seen */
};

struct story {
	GHashTable *actors;
};

static unsigned hash_actor(const void *key)
{
	const struct actor *actor = key;

	return g_int64_hash(&actor->id) + actor->tid;
}

static gboolean same_actor(const void *a, const void *b)
{
	const struct actor *x = a, *y = b;

	return x->id == y->id && x->pid == y->pid && x->tid == y->tid;
}

static void free_actor(void *actor)
{
	g_free(((struct actor *)actor)->name);
	g_free(actor);
}

struct story *story_create(void)
{
	struct story *story = g_new0(struct story, 1);

	story->actors = g_hash_table_new_full(hash_actor, same_actor, free_actor, NULL);
	return story;
}

void story_destroy(struct story *story)
{
	if (!story)
		return;
	g_hash_table_unref(story->actors);
	g_free(story);
}

static struct actor *actor_of(struct story *story, const struct task_event *step)
{
	struct actor key = { .id = step->task_id,
			     .pid = step->pid,
			     .tid = step->task_id ? 0 : step->tid };
	struct actor *actor = g_hash_table_lookup(story->actors, &key);

	if (!actor || step->step == STEP_SPAWN) {
		if (g_hash_table_size(story->actors) >= MAX_ACTORS)
			g_hash_table_remove_all(story->actors);
		actor = g_memdup2(&key, sizeof(key));
		g_hash_table_add(story->actors, actor);
	}
	if (!actor->name && (step->step == STEP_SPAWN || step->step == STEP_RUN))
		actor->name = g_strdup(step->name);
	return actor;
}

/* Says how long it is since @since_ns, if that was seen. */
static void tell_time(GString *text, const char *before, uint64_t since_ns, uint64_t time_ns,
		      const char *after)
{
	if (since_ns && since_ns <= time_ns)
		g_string_append_printf(text, "%s%s%s", before, DURATION(time_ns - since_ns), after);
}

static void tell_resource(GString *text, const char *verb, const struct task_event *step)
{
	g_autofree char *what = describe_wait(step->kind, step->name);

	g_string_append_printf(text, "%s %s", verb, what);
	if (step->limit && (step->step == STEP_ACQUIRE || step->step == STEP_RELEASE))
		g_string_append_printf(text, " (%s of %s in use)", COUNT(step->value),
				       COUNT(step->limit));
}

static void tell(GString *text, struct actor *actor, const struct task_event *step,
		 uint64_t time_ns)
{
	switch (step->step) {
	case STEP_SPAWN:
		g_string_append(text, "is spawned");
		if (step->value)
			g_string_append_printf(text, " by #%" PRIu64, step->value);
		actor->spawned_ns = time_ns;
		break;
	case STEP_RUN:
		g_string_append_printf(text, "runs on thread %d", step->tid);
		tell_time(text, " after ", actor->since_ns, time_ns, " in the queue");
		break;
	case STEP_YIELD:
		g_string_append(text, "yields");
		break;
	case STEP_PARK:
		tell_resource(text, "parks on", step);
		break;
	case STEP_BLOCK:
		tell_resource(text, "keeps its thread to wait for", step);
		break;
	case STEP_WAKE:
	case STEP_UNBLOCK:
		g_string_append(text, "wakes");
		tell_time(text, " after ", actor->since_ns, time_ns, "");
		break;
	case STEP_ACQUIRE:
		tell_resource(text, "takes", step);
		return;
	case STEP_RELEASE:
		tell_resource(text, "gives back", step);
		return;
	case STEP_REFUSE:
		tell_resource(text, "is refused by", step);
		return;
	case STEP_DEADLINE:
		g_string_append(text, step->value ? "has a deadline" : "has no deadline");
		tell_time(text, " in ", time_ns, step->value, "");
		actor->deadline_ns = step->value;
		return;
	case STEP_CANCEL:
		g_string_append(text, "is cancelled");
		return;
	case STEP_BYTES:
		g_string_append_printf(text, "holds %s", BYTES(step->value));
		return;
	case STEP_END:
		g_string_append(text, "ends");
		tell_time(text, " after ", actor->spawned_ns, time_ns, " in all");
		tell_time(text, ", ", actor->deadline_ns, time_ns, " past its deadline");
		return;
	default:
		g_string_append(text, "takes a step that this version does not know");
		return;
	}
	actor->since_ns = time_ns;
}

void story_print(struct story *story, struct page *page, const struct event *event)
{
	const struct task_event *step = &event->task;
	const struct frame *frame = shown_frame(step->stack);
	struct actor *actor = actor_of(story, step);
	g_autofree char *who = describe_task_ref(&(struct task_ref){
		.task_id = actor->id, .task_name = actor->name, .tid = actor->tid });
	g_autofree char *where = frame ? describe_frame(frame) : NULL;
	g_autoptr(GString) text = g_string_new(NULL);
	unsigned column = page->column;

	tell(text, actor, step, event->time_ns);
	text_print(page, STYLE_BOLD, "%s", who);
	text_pad(page, column + WHO_COLUMNS);
	text_print(page, STYLE_PLAIN, "%s", text->str);
	if (where)
		text_print(page, STYLE_CODE, "  %s", where);
	text_end_line(page);
	if (step->step == STEP_END)
		g_hash_table_remove(story->actors, actor);
}
