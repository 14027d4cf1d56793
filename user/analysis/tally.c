#include "analysis/tally.h"

#include "trace/site_key.h"

/* Names and lines come from the target. Past these limits, further ones share an entry. */
#define MAX_WAITS 4096
#define MAX_PLACES 32
#define MAX_OVERRUNS 1024
#define MAX_FAMILIES 1024
#define MAX_GENERATIONS 16

static unsigned hash_wait(const void *key)
{
	const struct task_wait *wait = key;

	return g_str_hash(wait->name ?: "") + wait->kind;
}

static gboolean same_wait(const void *a, const void *b)
{
	const struct task_wait *x = a, *y = b;

	return x->kind == y->kind && x->sampled == y->sampled && !g_strcmp0(x->name, y->name);
}

static void free_wait(void *data)
{
	struct task_wait *wait = data;

	distribution_clear(&wait->durations);
	g_array_unref(wait->places);
	g_array_unref(wait->held_places);
	g_free((char *)wait->name);
	g_free(wait);
}

struct task_wait *tally_wait(struct tally *tally, enum wait_kind kind, const char *name,
			     bool sampled)
{
	struct task_wait key = { .kind = kind, .name = name, .sampled = sampled };
	struct task_wait *wait = g_hash_table_lookup(tally->waits, &key);

	if (!wait && tally->report.waits->len >= MAX_WAITS) {
		key.name = "(other names)";
		wait = g_hash_table_lookup(tally->waits, &key);
	}
	if (wait)
		return wait;
	wait = g_memdup2(&key, sizeof(key));
	wait->name = g_strdup(key.name);
	wait->places = g_array_new(false, false, sizeof(struct place));
	wait->held_places = g_array_new(false, false, sizeof(struct place));
	g_hash_table_add(tally->waits, wait);
	g_ptr_array_add(tally->report.waits, wait);
	return wait;
}

void tally_place(GArray *places, const struct frame *frame, uint64_t count, uint64_t ns)
{
	array_for_each(struct place, place, places) {
		if (place->frame == frame) {
			place->count += count;
			place->total_ns += ns;
			return;
		}
	}
	if (frame && places->len >= MAX_PLACES)
		tally_place(places, NULL, count, ns);
	else
		g_array_append_vals(places, &(struct place){ frame, count, ns }, 1);
}

static unsigned hash_overrun(const void *key)
{
	const struct overrun *overrun = key;

	return g_direct_hash(overrun->frame) * 31 + g_direct_hash(overrun->wait);
}

static gboolean same_overrun(const void *a, const void *b)
{
	const struct overrun *x = a, *y = b;

	return x->cause == y->cause && x->frame == y->frame && x->wait == y->wait;
}

static void free_overrun(void *data)
{
	struct overrun *overrun = data;

	distribution_clear(&overrun->durations);
	g_free(overrun->longest_task_name);
	g_free(overrun);
}

struct overrun *tally_overrun(struct tally *tally, enum overrun_cause cause,
			      const struct frame *frame, const struct task_wait *wait)
{
	struct overrun key = { .cause = cause, .frame = frame, .wait = wait };
	struct overrun *overrun = g_hash_table_lookup(tally->overruns, &key);

	if (overrun)
		return overrun;
	if (frame && tally->report.overruns->len >= MAX_OVERRUNS)
		return tally_overrun(tally, cause, NULL, wait);
	overrun = g_memdup2(&key, sizeof(key));
	g_hash_table_add(tally->overruns, overrun);
	g_ptr_array_add(tally->report.overruns, overrun);
	return overrun;
}

static unsigned hash_family(const void *key)
{
	const struct family *family = key;

	return g_str_hash(family->name ?: "") + g_direct_hash(family->parent) * 31 +
	       g_direct_hash(family->spawned_at);
}

static gboolean same_family(const void *a, const void *b)
{
	const struct family *x = a, *y = b;

	return x->parent == y->parent && x->spawned_at == y->spawned_at &&
	       !g_strcmp0(x->name, y->name);
}

static void free_family(void *data)
{
	struct family *family = data;

	distribution_clear(&family->lifetimes);
	g_ptr_array_unref(family->children);
	g_free(family->name);
	g_free(family);
}

/* "request-17" gives "request-*". */
static char *family_name(const char *task_name)
{
	char *name = g_strdup(task_name), *out = name;

	if (!name)
		return NULL;
	for (const char *in = task_name; *in; in++)
		if (!g_ascii_isdigit(*in))
			*out++ = *in;
		else if (!g_ascii_isdigit(in[1]))
			*out++ = '*';
	*out = '\0';
	return name;
}

struct family *tally_family(struct tally *tally, struct family *parent, const char *task_name,
			    const struct frame *spawned_at)
{
	g_autofree char *name = family_name(task_name);
	struct family key = { .parent = parent, .name = name, .spawned_at = spawned_at };
	struct family *family = g_hash_table_lookup(tally->families, &key);
	unsigned generations = 0;

	if (family)
		return family;
	/* Recursion stays in one family. */
	for (struct family *elder = parent; elder->parent; elder = (struct family *)elder->parent) {
		if (elder->spawned_at == spawned_at && spawned_at && !g_strcmp0(elder->name, name))
			return elder;
		generations++;
	}
	if (generations >= MAX_GENERATIONS || g_hash_table_size(tally->families) >= MAX_FAMILIES)
		return NULL;
	family = g_memdup2(&key, sizeof(key));
	family->name = g_steal_pointer(&name);
	family->children = g_ptr_array_new();
	g_hash_table_add(tally->families, family);
	g_ptr_array_add(parent->children, family);
	return family;
}

const struct frame *telling_frame(const struct stack *stack)
{
	return stack->frame_count ? stack->frames[MAX(stack_first_app_frame(stack), 0)] : NULL;
}

void tally_init(struct tally *tally)
{
	*tally = (struct tally){
		.report.waits = g_ptr_array_new(),
		.report.overruns = g_ptr_array_new(),
		.report.root.children = g_ptr_array_new(),
		.waits = g_hash_table_new_full(hash_wait, same_wait, free_wait, NULL),
		.overruns = g_hash_table_new_full(hash_overrun, same_overrun, free_overrun, NULL),
		.families = g_hash_table_new_full(hash_family, same_family, free_family, NULL),
	};
}

void tally_clear(struct tally *tally)
{
	struct task_report *report = &tally->report;

	distribution_clear(&report->queued);
	distribution_clear(&report->mounted);
	distribution_clear(&report->parked);
	distribution_clear(&report->pinned);
	g_ptr_array_unref(report->waits);
	g_ptr_array_unref(report->overruns);
	g_ptr_array_unref(report->root.children);
	g_hash_table_unref(tally->waits);
	g_hash_table_unref(tally->overruns);
	g_hash_table_unref(tally->families);
}

static int larger_first(uint64_t a, uint64_t b)
{
	return (a < b) - (a > b);
}

static int compare_places(const void *a, const void *b)
{
	const struct place *x = a, *y = b;

	return larger_first(x->total_ns, y->total_ns) ?: larger_first(x->count, y->count);
}

static int compare_waits(const void *a, const void *b)
{
	const struct task_wait *const *x = a, *const *y = b;

	return larger_first((*x)->total_ns, (*y)->total_ns)
		       ?: larger_first((*x)->count, (*y)->count);
}

static int compare_overruns(const void *a, const void *b)
{
	const struct overrun *const *x = a, *const *y = b;

	return larger_first((*x)->durations.total_ns, (*y)->durations.total_ns);
}

void tally_sort(struct tally *tally)
{
	GHashTableIter iter;

	table_for_each(struct task_wait, wait, &iter, tally->waits) {
		g_array_sort(wait->places, compare_places);
		g_array_sort(wait->held_places, compare_places);
	}
	g_ptr_array_sort(tally->report.waits, compare_waits);
	g_ptr_array_sort(tally->report.overruns, compare_overruns);
}
