/*
 * Stacks are cut from slabs, each above a guard that turns an overflow into SIGSEGV.
 *
 * From Linux 6.13 a guard is a mark in the page table, and a slab stays one mapping. Before that it
 * takes mprotect(), so every stack costs two of the process's vm.max_map_count mappings. We then
 * leave a quarter of those to the application, and refuse further stacks unless they may go
 * unguarded.
 */
#include "stack.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support.h"

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

#define GUARD_SIZE (16 << 10)
#define STACKS_PER_SLAB 64
#define CACHED_STACKS 32 /* for each carrier */
#define WARM_STACKS 1024
#define DEFAULT_MAX_MAP_COUNT 65530

struct slab {
	struct slab *next;
	char *memory;
	struct stack stacks[STACKS_PER_SLAB];
};

/* Made with mprotect(), by all runtimes together: the limit is the process's. */
static atomic_size_t mapped_guards;

static void push(struct stack_list *list, struct stack *stack)
{
	stack->next = list->first;
	list->first = stack;
	list->count++;
}

static struct stack *pop(struct stack_list *list)
{
	struct stack *stack = list->first;

	if (stack) {
		list->first = stack->next;
		list->count--;
	}
	return stack;
}

static void push_shared(struct stack_pool *pool, struct stack_list *list, struct stack *stack)
{
	spin_lock(&pool->lock);
	push(list, stack);
	spin_unlock(&pool->lock);
}

static struct stack *pop_shared(struct stack_pool *pool, struct stack_list *list)
{
	spin_lock(&pool->lock);
	struct stack *stack = pop(list);
	spin_unlock(&pool->lock);
	return stack;
}

static char *map(size_t size)
{
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

/* Emulators accept advice that they do not know, so see whether the kernel's own reads fault. */
static bool guard_regions_work(size_t page_size)
{
	char *page = map(page_size);

	if (!page)
		return false;

	bool work = madvise(page, page_size, MADV_GUARD_INSTALL) == 0 &&
		    madvise(page, page_size, MADV_POPULATE_READ) != 0 && errno == EFAULT;

	munmap(page, page_size);
	return work;
}

static size_t max_map_count(void)
{
	FILE *file = fopen("/proc/sys/vm/max_map_count", "re");
	size_t count = DEFAULT_MAX_MAP_COUNT;

	if (file) {
		if (fscanf(file, "%zu", &count) != 1)
			count = DEFAULT_MAX_MAP_COUNT;
		fclose(file);
	}
	return count;
}

static size_t round_up(size_t size, size_t unit)
{
	return (size + unit - 1) / unit * unit;
}

static size_t slab_size(const struct stack_pool *pool)
{
	return STACKS_PER_SLAB * (pool->guard_size + pool->stack_size);
}

void fiber_stacks_init(struct stack_pool *pool, size_t stack_size, bool allow_unguarded)
{
	size_t page_size = sysconf(_SC_PAGESIZE);

	pool->stack_size = round_up(stack_size, page_size);
	pool->guard_size = round_up(GUARD_SIZE, page_size);
	pool->allow_unguarded = allow_unguarded;
	pool->has_guard_regions = guard_regions_work(page_size);
	pool->max_mapped_guards = max_map_count() * 3 / 4 / 2;
}

void fiber_stacks_deinit(struct stack_pool *pool)
{
	for (struct slab *slab = pool->slabs, *next; slab; slab = next) {
		next = slab->next;
		munmap(slab->memory, slab_size(pool));
		free(slab);
	}
	mapped_guards -= pool->mapped_guards;
}

static bool add_slab(struct stack_pool *pool)
{
	struct slab *slab = calloc(1, sizeof(*slab));
	char *memory = slab ? map(slab_size(pool)) : NULL;

	if (!memory) {
		free(slab);
		return false;
	}
	madvise(memory, slab_size(pool), MADV_NOHUGEPAGE);
	slab->memory = memory;

	spin_lock(&pool->lock);
	for (struct stack *stack = slab->stacks; stack < slab->stacks + STACKS_PER_SLAB; stack++) {
		stack->low = memory + pool->guard_size;
		stack->high = memory = stack->low + pool->stack_size;
		push(&pool->fresh, stack);
	}
	slab->next = pool->slabs;
	pool->slabs = slab;
	spin_unlock(&pool->lock);
	return true;
}

static bool add_guard(struct stack_pool *pool, const struct stack *stack)
{
	char *guard = stack->low - pool->guard_size;

	/* Guard regions are refused in memory that mlockall() has locked. */
	if (pool->has_guard_regions && madvise(guard, pool->guard_size, MADV_GUARD_INSTALL) == 0)
		return true;
	if (mapped_guards >= pool->max_mapped_guards ||
	    mprotect(guard, pool->guard_size, PROT_NONE) != 0)
		return false;
	mapped_guards++;
	pool->mapped_guards++;
	return true;
}

static struct stack *take_fresh(struct stack_pool *pool)
{
	struct stack *stack;

	while (!(stack = pop_shared(pool, &pool->fresh))) {
		if (!add_slab(pool))
			return NULL;
	}
	if (!add_guard(pool, stack)) {
		if (!pool->allow_unguarded) {
			push_shared(pool, &pool->fresh, stack);
			return NULL;
		}
		pool->unguarded++;
	}
	pool->stacks++;
	return stack;
}

static struct stack *take_unbacked(struct stack_pool *pool)
{
	UNTAGGED();
	struct stack *stack = pop_shared(pool, &pool->cold);

	if (!stack)
		stack = take_fresh(pool);
	if (stack)
		*(volatile char *)(stack->high - 1) = 0; /* the first page fault is ours too */
	return stack;
}

struct stack *fiber_stack_take(struct stack_pool *pool, struct stack_list *cache)
{
	struct stack *stack = cache ? pop(cache) : NULL;

	if (!stack)
		stack = pop_shared(pool, &pool->warm);
	return stack ? stack : take_unbacked(pool);
}

static void give_memory_back(struct stack_pool *pool, struct stack *stack)
{
	UNTAGGED();
	madvise(stack->low, pool->stack_size, MADV_DONTNEED);
	push_shared(pool, &pool->cold, stack);
}

void fiber_stack_give(struct stack_pool *pool, struct stack_list *cache, struct stack *stack)
{
	if (cache && cache->count < CACHED_STACKS) {
		push(cache, stack);
		return;
	}

	spin_lock(&pool->lock);
	bool keep = pool->warm.count < WARM_STACKS;

	if (keep)
		push(&pool->warm, stack);
	spin_unlock(&pool->lock);
	if (!keep)
		give_memory_back(pool, stack);
}
