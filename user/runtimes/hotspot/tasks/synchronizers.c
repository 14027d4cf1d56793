#include "runtimes/hotspot/tasks/synchronizers.h"

#include <string.h>

#define CONCURRENT "java.util.concurrent."
#define LOCKS CONCURRENT "locks."
#define STAMPED_LOCK_HOLDS 0xff /* the bits of its state that count readers and the writer */
#define MAX_QUEUE_STEPS 1024

static bool is_unlocked(int64_t state)
{
	return state == 0;
}

static bool is_unstamped(int64_t state)
{
	return (state & STAMPED_LOCK_HOLDS) == 0;
}

static bool has_permits(int64_t state)
{
	return state > 0;
}

/* A blocker is of one of these classes, or of a class nested in one. */
static const struct known_class {
	const char *name;
	enum wait_kind kind;
	bool (*is_free)(int64_t state);
} known_classes[] = {
	{ LOCKS "ReentrantLock", WAIT_MUTEX, is_unlocked },
	{ LOCKS "ReentrantReadWriteLock", WAIT_MUTEX, is_unlocked },
	{ LOCKS "StampedLock", WAIT_MUTEX, is_unstamped },
	{ CONCURRENT "Semaphore", WAIT_SEMAPHORE, has_permits },
	{ CONCURRENT "CountDownLatch", WAIT_CONDITION, NULL },
	{ CONCURRENT "Phaser", WAIT_CONDITION, NULL },
	{ CONCURRENT "SynchronousQueue", WAIT_CONDITION, NULL },
	{ CONCURRENT "LinkedTransferQueue", WAIT_CONDITION, NULL },
	{ CONCURRENT "FutureTask", WAIT_JOIN, NULL },
	{ CONCURRENT "CompletableFuture", WAIT_JOIN, NULL },
	{ CONCURRENT "ForkJoinTask", WAIT_JOIN, NULL },
};

static const struct known_class *recognize(const struct java_class *class)
{
	for (; class; class = class->super) {
		size_t length = strcspn(class->name, "$");

		for (size_t i = 0; i < G_N_ELEMENTS(known_classes); i++) {
			const char *name = known_classes[i].name;

			if (strncmp(class->name, name, length) == 0 && name[length] == '\0')
				return &known_classes[i];
		}
	}
	return NULL;
}

/* The first thread in a lock's queue, or @wanted if that is given and in the queue; else 0. */
static oop find_queued(struct heap *heap, oop lock, oop wanted)
{
	oop node = heap_field(heap, heap_field(heap, lock, "head"), "next");

	for (int i = 0; node && i < MAX_QUEUE_STEPS; i++, node = heap_field(heap, node, "next")) {
		oop waiter = heap_field(heap, node, "waiter"); /* null if it gave up */

		if (waiter && (!wanted || waiter == wanted))
			return waiter;
	}
	return 0;
}

static bool is_condition(const struct java_class *class)
{
	return classes_extends(class, LOCKS "AbstractQueuedSynchronizer$ConditionObject") ||
	       classes_extends(class, LOCKS "AbstractQueuedLongSynchronizer$ConditionObject");
}

const char *synchronizer_name(const struct vm *vm, const struct java_class *class)
{
	const struct known_class *known = recognize(class);

	if (is_condition(class))
		return catalog_string(vm->catalog, LOCKS "Condition");
	return catalog_string(vm->catalog, known ? known->name : class->name);
}

bool synchronizer_is_lock(const struct java_class *class)
{
	const struct known_class *known = recognize(class);

	if (known)
		return known->kind == WAIT_MUTEX;
	return classes_extends(class, LOCKS "AbstractOwnableSynchronizer");
}

struct synchronizer synchronizer_read(struct heap *heap, oop blocker, oop thread)
{
	struct synchronizer found = { .object = blocker };
	const struct known_class *known;
	const struct java_class *class;

	/* A signal moves a thread to the queue of the condition's lock, and leaves it asleep. */
	if (is_condition(heap_class(heap, found.object))) {
		oop lock = heap_field(heap, found.object, "this$0");

		if (!find_queued(heap, lock, thread)) {
			found.name = synchronizer_name(heap->vm, heap_class(heap, found.object));
			found.kind = WAIT_CONDITION;
			return found;
		}
		found.object = lock;
	}

	class = heap_class(heap, found.object);
	if (!class)
		return (struct synchronizer){ 0 };
	known = recognize(class);
	found.name = synchronizer_name(heap->vm, class);
	found.kind = known ? known->kind : WAIT_OTHER;
	if (known && known->is_free && known->is_free(heap_integer(heap, found.object, "state"))) {
		found.free = true;
		found.next = find_queued(heap, found.object, 0);
	} else if (known || classes_extends(class, LOCKS "AbstractOwnableSynchronizer")) {
		/* A lock records only its first reader. A future's owner is its runner. */
		found.owner = heap_field(heap, found.object, "exclusiveOwnerThread")
				      ?: heap_field(heap, found.object, "firstReader")
					 ?: heap_field(heap, found.object, "runner");
	}
	/* A library's own kind of lock. */
	if (!known && found.owner)
		found.kind = WAIT_MUTEX;
	return found;
}
