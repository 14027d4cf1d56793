/*
 * The VM has no list of virtual threads, but the class library keeps each in exactly one set:
 *
 * - the root container's, for those started directly;
 * - that of a registered container, which is an executor;
 * - that of a structured scope, which only the scope's owner knows. The owner is a platform
 *   thread or a member of any of these sets.
 *
 * Each set is a ConcurrentHashMap. A virtual thread's hash is its id, so neighbouring bins hold
 * threads of one age, and every nth bin can hold threads of one kind. A sample therefore takes one
 * random bin from each run of `period` bins.
 *
 * The number of threads is not known beforehand: whenever the next set would overfill the list,
 * the stride doubles and half of what was listed is dropped. A set's weight is the number of sets
 * that it stands for, having been reached through a sample. Strides and weights are powers of two.
 */
#include "runtimes/hotspot/tasks/task_list.h"

#include "runtimes/hotspot/tasks/task_state.h"

#define CONTAINERS "jdk.internal.vm.ThreadContainers"
#define ROOT_CONTAINER CONTAINERS "$RootContainer$TrackingRootContainer"

/* Hashes that mark the head of a bin as no ordinary entry. */
#define HASH_FORWARDED (-1)
#define HASH_TREE (-2)

#define MAX_FORWARDS 4
#define MAX_COUNTER_CELLS 1024
#define MAX_NESTING 256
#define MIN_SAMPLE_SIZE 32
#define MAX_STRIDE (UINT64_C(1) << 32)
#define STEPS_PER_TASK 8
#define BINS_PER_STEP 128 /* a set that was once large keeps its bins, which are quick to pass */

struct listing {
	struct heap *heap;
	struct task_list *list;
	unsigned limit;
	int64_t steps_left; /* garbage can make a cycle of any link */
};

static bool step(struct listing *listing)
{
	return listing->steps_left-- > 0;
}

static uint64_t map_size(struct heap *heap, oop map)
{
	oop cells = heap_field(heap, map, "counterCells");
	uint32_t cell_count = MIN(heap_length(heap, cells), MAX_COUNTER_CELLS);
	uint64_t size = heap_integer(heap, map, "baseCount");

	for (uint32_t i = 0; i < cell_count; i++)
		size += heap_integer(heap, heap_element(heap, cells, i), "value");
	return size > INT32_MAX ? 0 : size;
}

static void read_bin(struct listing *listing, oop table, uint32_t index, int forwards, GArray *keys)
{
	struct heap *heap = listing->heap;
	oop node = heap_element(heap, table, index);
	int64_t hash = heap_integer(heap, node, "hash");

	if (hash == HASH_FORWARDED && forwards < MAX_FORWARDS) {
		oop doubled = heap_field(heap, node, "nextTable");

		read_bin(listing, doubled, index, forwards + 1, keys);
		read_bin(listing, doubled, index + heap_length(heap, table), forwards + 1, keys);
		return;
	}
	if (hash == HASH_TREE)
		node = heap_field(heap, node, "first");
	while (node && step(listing)) {
		oop key = heap_field(heap, node, "key");

		if (key)
			g_array_append_val(keys, key);
		node = heap_field(heap, node, "next");
	}
}

/* Each key of a map with a chance of one in @period. The caller frees the array. */
static GArray *sample_keys(struct listing *listing, oop map, uint64_t period)
{
	GArray *keys = g_array_new(false, false, sizeof(oop));
	oop table = heap_field(listing->heap, map, "table");
	uint32_t bins = heap_length(listing->heap, table);

	for (uint32_t i = 0; i * period < bins && (i % BINS_PER_STEP || step(listing)); i++) {
		uint64_t bin = i * period + (period > 1 ? g_random_int() % period : 0);

		if (bin < bins)
			read_bin(listing, table, (uint32_t)bin, 0, keys);
	}
	return keys;
}

static void double_stride(struct task_list *list)
{
	GArray *tasks = list->tasks;
	unsigned kept = 0;

	for (unsigned pair = 0; pair < tasks->len; pair += 2) {
		unsigned chosen = pair + g_random_boolean();

		if (chosen < tasks->len)
			g_array_index(tasks, oop, kept++) = g_array_index(tasks, oop, chosen);
	}
	g_array_set_size(tasks, kept);
	list->stride *= 2;
}

/* Widens the stride until there is room for a sample of @count more threads. */
static void make_room(struct listing *listing, double count, uint64_t least_stride)
{
	struct task_list *list = listing->list;

	while (list->stride < least_stride ||
	       (list->stride < MAX_STRIDE &&
		list->tasks->len + count / list->stride > listing->limit))
		double_stride(list);
}

static oop innermost_scope(struct heap *heap, oop owner)
{
	return heap_field(heap, owner, "headStackableScopes");
}

static void list_scopes(struct listing *listing, oop scope, uint64_t weight, int nesting);

static void list_set(struct listing *listing, oop set, uint64_t weight, int nesting)
{
	struct task_list *list = listing->list;
	oop map = heap_field(listing->heap, set, "map");
	double stands_for = (double)map_size(listing->heap, map) * weight;
	g_autoptr(GArray) threads = NULL, scopes = NULL;
	uint64_t stride, tasks = 0;

	if (stands_for == 0)
		return;
	make_room(listing, stands_for, weight);
	stride = list->stride;
	threads = sample_keys(listing, map, stride / weight);
	scopes = g_array_new(false, false, sizeof(oop));

	/* The scopes of a platform thread are found through the VM's list. */
	array_for_each(oop, thread, threads) {
		oop scope = innermost_scope(listing->heap, *thread);

		if (!task_is_virtual(listing->heap, *thread))
			continue;
		tasks++;
		g_array_append_val(list->tasks, *thread);
		if (scope)
			g_array_append_val(scopes, scope);
	}
	/* The set's own count is the better one, unless the sample could well have missed it. */
	if (stride > 1 && threads->len >= MIN_SAMPLE_SIZE)
		list->total += (uint64_t)(stands_for * tasks / threads->len);
	else
		list->total += tasks * stride;

	array_for_each(oop, scope, scopes)
		list_scopes(listing, *scope, stride, nesting);
}

static oop threads_of(struct heap *heap, oop container)
{
	return heap_field(heap, container, "threads")
		       ?: heap_field(heap, container, "virtualThreads")
			  ?: heap_field(heap, heap_field(heap, container, "flock"), "threads");
}

static void list_scopes(struct listing *listing, oop scope, uint64_t weight, int nesting)
{
	struct heap *heap = listing->heap;

	for (; scope && nesting < MAX_NESTING && step(listing);
	     scope = heap_field(heap, scope, "previous"))
		list_set(listing, threads_of(heap, scope), weight, nesting + 1);
}

static void list_registry(struct listing *listing)
{
	struct heap *heap = listing->heap;
	oop registry = heap_field(heap, heap_static(heap, CONTAINERS, "CONTAINER_REGISTRY"), "map");
	uint64_t weight = UINT64_C(1)
			  << g_bit_nth_msf(1 + map_size(heap, registry) / listing->limit, -1);
	g_autoptr(GArray) references = sample_keys(listing, registry, weight);

	array_for_each(oop, reference, references)
		list_set(listing, threads_of(heap, heap_field(heap, *reference, "referent")),
			 weight, 0);
}

static void list_platform_scopes(struct listing *listing)
{
	g_autoptr(GArray) threads = threads_read_all(listing->heap);

	array_for_each(struct java_thread, thread, threads)
		list_scopes(listing, innermost_scope(listing->heap, thread->object), 1, 0);
}

struct task_list *task_list_create(struct heap *heap, unsigned limit)
{
	struct task_list *list = g_new0(struct task_list, 1);
	struct listing listing = { heap, list, limit, (int64_t)limit * STEPS_PER_TASK };

	list->tasks = g_array_new(false, false, sizeof(oop));
	list->stride = 1;
	list_set(&listing, heap_static(heap, ROOT_CONTAINER, "VTHREADS"), 1, 0);
	list_registry(&listing);
	if (task_list_has_scopes(heap))
		list_platform_scopes(&listing);
	list->corrupt = listing.steps_left < 0;
	return list;
}

void task_list_destroy(struct task_list *list)
{
	if (!list)
		return;
	g_array_unref(list->tasks);
	g_free(list);
}

bool task_list_has_scopes(struct heap *heap)
{
	return classes_find(heap->classes, "jdk.internal.misc.ThreadFlock");
}

bool task_list_is_complete(struct heap *heap)
{
	return !heap_is_a(heap, heap_static(heap, CONTAINERS, "ROOT_CONTAINER"),
			  CONTAINERS "$RootContainer$CountingRootContainer");
}
