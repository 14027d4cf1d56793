#include "runtimes/hotspot/stacks/ages.h"

#include "base/duration.h"
#include "base/throttle.h"

#define FIRST_STEP_BLOBS 4096
#define STEP_BLOBS 512
#define STEP_INTERVAL_NS (50 * MILLISECOND)
#define CPU_PERCENT 1
#define MAX_AGES 200000

struct ages {
	const struct vm *vm;
	const struct code_map *map;
	GHashTable *seen; /* by key_of(): when it was first seen */
	struct throttle throttle;
	struct pass {
		uint64_t version; /* of the heap, when the pass began */
		uint64_t at;	  /* the next block; 0: it is over */
	} passes[CODE_HEAPS];
	unsigned turn;
};

static void *key_of(uint64_t address, int32_t id)
{
	return (void *)hash_mix(hash_mix(address, 0), (uint32_t)id);
}

struct ages *ages_create(const struct vm *vm, const struct code_map *map)
{
	struct ages *ages = g_new0(struct ages, 1);

	ages->vm = vm;
	ages->map = map;
	ages->seen = g_hash_table_new(NULL, NULL);
	return ages;
}

void ages_destroy(struct ages *ages)
{
	if (!ages)
		return;
	g_hash_table_unref(ages->seen);
	g_free(ages);
}

/* Returns how many of @most blocks are left. */
static unsigned scan_heap(struct ages *ages, unsigned index, unsigned most)
{
	const struct code_heap *heap = &ages->map->heaps[index];
	struct pass *pass = &ages->passes[index];

	if (pass->at) {
		/* The block may have been joined to the one before it since. */
		pass->at = blobs_block_start(ages->vm, ages->map, pass->at);
	} else {
		uint64_t version = blobs_heap_version(ages->vm, heap);

		if (version != pass->version)
			*pass = (struct pass){ version, heap->low };
	}
	for (; most && pass->at; most--) {
		struct code_block block;

		if (!blobs_read_block(ages->vm, heap, pass->at, &block)) {
			pass->at = 0;
			break;
		}
		if (block.id && !g_hash_table_contains(ages->seen, key_of(block.blob, block.id))) {
			cache_limit(ages->seen, MAX_AGES);
			g_hash_table_insert(ages->seen, key_of(block.blob, block.id),
					    (void *)monotonic_ns());
		}
		pass->at = block.next;
	}
	return most;
}

void ages_poll(struct ages *ages)
{
	unsigned most = ages->turn ? STEP_BLOBS : FIRST_STEP_BLOBS, count = ages->map->heap_count;

	if (!throttle_due(&ages->throttle))
		return;
	for (unsigned i = 0; i < count && most; i++)
		most = scan_heap(ages, (ages->turn + i) % count, most);
	ages->turn++;
	throttle_done(&ages->throttle, STEP_INTERVAL_NS, CPU_PERCENT);
}

uint64_t ages_seen_ns(const struct ages *ages, const struct blob *blob)
{
	return (uint64_t)g_hash_table_lookup(ages->seen, key_of(blob->address, blob->id))
		       ?: monotonic_ns();
}
