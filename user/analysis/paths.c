/*
 * A site with too many paths keeps the heavy ones by the Space-Saving algorithm: a new path takes
 * the place of the lightest, and inherits its weight. So any path with more than 1/SITE_PATHS of
 * the time is kept. Its own figures count only the pins since it came in.
 */
#include "analysis/paths.h"

static uint64_t mix(uint64_t key, uint64_t value)
{
	return (key + value + (key >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
}

/* Strings are interned, and a path's stack keeps them where they are. */
static uint64_t mix_frame(uint64_t key, const struct frame *frame)
{
	if (!frame)
		return mix(key, 1);
	key = mix(mix(key, (uintptr_t)frame->function), (uintptr_t)frame->file);
	return mix(mix(key, frame->line), frame->offset);
}

static uint64_t key_of(const struct pin *pin)
{
	const struct stack *stack = pin->stack;
	struct listed_lock locks[STACK_MAX_LOCKS];
	unsigned count = stack_list_locks(stack, locks);
	uint64_t key = mix_frame(0, site_frame(stack));

	for (unsigned i = 0; i < count; i++)
		key = mix_frame(mix(key, (uintptr_t)locks[i].name), locks[i].taken_by);
	return mix(key, pin->waiting_for.lock ? g_str_hash(pin->waiting_for.lock) : 0);
}

static uint64_t weight_of(const struct site_path *path)
{
	return path->total_ns + path->missed_ns;
}

static struct site_path *find_room(struct site *site, struct memory_budget *memory)
{
	struct site_path *lightest = site->paths;

	if (site->path_count < SITE_PATHS && memory_charge(memory, sizeof(*site->paths))) {
		site->paths = g_renew(struct site_path, site->paths, site->path_count + 1);
		site->paths[site->path_count] = (struct site_path){ 0 };
		return &site->paths[site->path_count++];
	}
	for (unsigned i = 1; i < site->path_count; i++) {
		if (weight_of(&site->paths[i]) <= weight_of(lightest))
			lightest = &site->paths[i];
	}
	return lightest;
}

/* NULL if there is no room for it. */
static struct site_path *find_path(struct site *site, const struct event *event,
				   struct memory_budget *memory)
{
	uint64_t key = key_of(&event->pin);
	struct event *longest = NULL;
	struct site_path *path;

	for (unsigned i = 0; i < site->path_count; i++) {
		if (site->paths[i].key == key)
			return &site->paths[i];
	}
	if (!store_event(memory, &longest, event) || !(path = find_room(site, memory))) {
		release_event(memory, &longest);
		return NULL;
	}
	release_event(memory, &path->longest);
	stack_unref(path->stack);
	*path = (struct site_path){ .key = key, .missed_ns = weight_of(path), .longest = longest };
	return path;
}

/* Boyer and Moore's vote, by time: a stack that has over half of it is the one that stays. */
static void vote(struct site_path *path, const struct pin *pin)
{
	if (pin->stack == path->stack) {
		path->lead_ns += pin->duration_ns;
	} else if (path->stack && path->lead_ns >= pin->duration_ns) {
		path->lead_ns -= pin->duration_ns;
	} else {
		stack_unref(path->stack);
		path->stack = stack_ref(pin->stack);
		path->lead_ns = pin->duration_ns - path->lead_ns;
	}
}

/* Only @path is out of order. */
static void reorder(struct site *site, struct site_path *path)
{
	const struct site_path moved = *path;

	for (; path > site->paths && path[-1].total_ns < moved.total_ns; path--)
		path[0] = path[-1];
	for (; path + 1 < site->paths + site->path_count && path[1].total_ns > moved.total_ns;
	     path++)
		path[0] = path[1];
	*path = moved;
}

void paths_add(struct site *site, const struct event *event, struct memory_budget *memory)
{
	const struct pin *pin = &event->pin;
	struct site_path *path = find_path(site, event, memory);

	if (!path)
		return;
	path->count++;
	path->total_ns += pin->duration_ns;
	if (pin_length_ns(pin) > pin_length_ns(&path->longest->pin))
		store_event(memory, &path->longest, event);
	vote(path, pin);
	reorder(site, path);
	site_key_point_at(&site->key, site->paths[0].stack);
}

void paths_clear(struct site *site, struct memory_budget *memory)
{
	for (unsigned i = 0; i < site->path_count; i++) {
		release_event(memory, &site->paths[i].longest);
		stack_unref(site->paths[i].stack);
	}
	memory_refund(memory, site->path_count * sizeof(*site->paths));
	g_clear_pointer(&site->paths, g_free);
	site->path_count = 0;
}
