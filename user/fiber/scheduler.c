/*
 * Switching. A fiber that leaves switches straight to the next, or to its carrier's own stack if
 * there is none. No other carrier may find it before its registers are saved, so whoever comes next
 * finishes the departure: queues it again, commits its park, or frees it.
 *
 * Queues. Each carrier has one, and takes turns between that and the shared one. A carrier without
 * work steals. So does a busy one, from a queue that has stood still since it was last looked at:
 * that queue's carrier is pinned.
 *
 * Waking. Whoever queues a fiber wakes a sleeping carrier, unless one is searching already. A
 * searcher that stops, with work or without, looks at all the queues once more. Both sides store
 * and then load, sequentially consistent, so at least one sees the other and no fiber is stranded.
 */
#include "scheduler.h"

#include <stdio.h>

#include "futex.h"

#define TURNS_BETWEEN_RESCUES 64
#define SEARCH_ROUNDS 4
#define SPINS_BETWEEN_ROUNDS 48

static __thread struct carrier *this_carrier __attribute__((tls_model("initial-exec")));

/* Opaque to the compiler, which would keep the variable's address while a fiber changes threads. */
__attribute__((noinline)) struct carrier *fiber_carrier(void)
{
	__asm__ volatile("");
	return this_carrier;
}

static void shared_push(struct shared_queue *queue, struct pinsnoop_fiber *fiber)
{
	spin_lock(&queue->lock);
	if (queue->length++ == 0)
		queue->first = fiber;
	else
		queue->last->next = fiber;
	queue->last = fiber;
	spin_unlock(&queue->lock);
}

static struct pinsnoop_fiber *shared_pop(struct shared_queue *queue)
{
	struct pinsnoop_fiber *fiber = NULL;

	if (queue->length == 0)
		return NULL;
	spin_lock(&queue->lock);
	if (queue->length != 0) {
		fiber = queue->first;
		queue->first = fiber->next;
		atomic_store_explicit(&queue->length, queue->length - 1, memory_order_relaxed);
	}
	spin_unlock(&queue->lock);
	return fiber;
}

static void wake_searcher(struct pinsnoop_runtime *runtime)
{
	spin_lock(&runtime->idle_lock);
	struct carrier *sleeper = runtime->searchers == 0 ? runtime->sleepers : NULL;

	if (sleeper) {
		runtime->searchers++;
		runtime->sleepers = sleeper->next_asleep;
	}
	spin_unlock(&runtime->idle_lock);
	if (sleeper) {
		sleeper->asleep = false;
		fiber_futex_wake(&sleeper->asleep);
	}
}

static inline void announce_work(struct pinsnoop_runtime *runtime)
{
	if (runtime->sleepers && runtime->searchers == 0)
		wake_searcher(runtime);
}

static inline void enqueue(struct carrier *carrier, struct pinsnoop_fiber *fiber)
{
	if (!run_queue_push(&carrier->queue, fiber))
		shared_push(&carrier->runtime->shared, fiber);
	announce_work(carrier->runtime);
}

void fiber_schedule(struct pinsnoop_fiber *fiber)
{
	struct pinsnoop_runtime *runtime = fiber->runtime;
	struct carrier *carrier = fiber_carrier();

	if (carrier && carrier->runtime == runtime) {
		enqueue(carrier, fiber);
		return;
	}
	/* Once queued, the fiber may end and the runtime be destroyed under our feet. */
	fiber_runtime_hold(runtime);
	shared_push(&runtime->shared, fiber);
	announce_work(runtime);
	fiber_runtime_release(runtime);
}

static struct carrier *next_victim(struct carrier *carrier)
{
	if (++carrier->victim >= carrier->runtime->carrier_count)
		carrier->victim = 0;
	return &carrier->runtime->carriers[carrier->victim];
}

/* Whether nothing was taken from its queue since the last time that anyone asked. */
static bool stands_still(struct carrier *carrier)
{
	uint32_t head = carrier->queue.head;

	if (atomic_load_explicit(&carrier->seen_head, memory_order_relaxed) == head)
		return true;
	atomic_store_explicit(&carrier->seen_head, head, memory_order_relaxed);
	return false;
}

static struct pinsnoop_fiber *rescue(struct carrier *carrier)
{
	struct carrier *victim = next_victim(carrier);

	if (victim == carrier || run_queue_length(&victim->queue) == 0 || !stands_still(victim))
		return NULL;
	return run_queue_pop(&victim->queue);
}

/* Begins a turn. On some turns, fibers from elsewhere go before the carrier's own. */
static inline struct pinsnoop_fiber *take_guest(struct carrier *carrier)
{
	struct shared_queue *shared = &carrier->runtime->shared;

	if (++carrier->turns % TURNS_BETWEEN_RESCUES == 0)
		return rescue(carrier);
	return shared->length != 0 && carrier->turns % 2 ? shared_pop(shared) : NULL;
}

static struct pinsnoop_fiber *take_elsewhere(struct carrier *carrier)
{
	return shared_pop(&carrier->runtime->shared) ?: rescue(carrier);
}

static inline struct pinsnoop_fiber *take_next(struct carrier *carrier)
{
	return take_guest(carrier) ?: run_queue_pop(&carrier->queue) ?: take_elsewhere(carrier);
}

static void finish_departure(struct carrier *carrier, struct pinsnoop_fiber *fiber)
{
	if (carrier->departure == DEPARTURE_END)
		fiber_retire(fiber);
	else if (carrier->departure == DEPARTURE_YIELD || !fiber_commit_park(&fiber->waiter))
		enqueue(carrier, fiber);
}

static inline void finish_switch(struct carrier *carrier)
{
	if (carrier->departure == DEPARTURE_SWAP)
		run_queue_keep_promise(&carrier->queue, carrier->departed);
	else if (carrier->departed)
		finish_departure(carrier, carrier->departed);
}

struct pinsnoop_fiber *fiber_arrive(struct carrier *carrier)
{
	context_arrive(&carrier->running->context);
	finish_switch(carrier);
	return carrier->running;
}

/* `from` and `to` are NULL for the carrier's own stack. */
static inline __attribute__((always_inline)) void switch_fibers(struct carrier *carrier,
								struct pinsnoop_fiber *from,
								struct pinsnoop_fiber *to,
								enum departure departure)
{
	carrier->departed = from;
	carrier->departure = departure;
	carrier->running = to;
	if (to)
		pinsnoop_mount(&to->task);
	else
		pinsnoop_unmount();
	finish_switch(context_switch(from ? &from->context : &carrier->context,
				     to ? &to->context : &carrier->context,
				     departure == DEPARTURE_END, carrier));
}

void fiber_depart(enum departure departure)
{
	struct carrier *carrier = fiber_carrier();

	switch_fibers(carrier, carrier->running, take_next(carrier), departure);
}

__attribute__((noinline)) void pinsnoop_fiber_yield(void)
{
	struct carrier *carrier = this_carrier; /* safe: read once, before the switch */

	if (!carrier || !pinsnoop_may_move())
		return;

	struct pinsnoop_fiber *fiber = carrier->running, *next = take_guest(carrier);
	enum departure departure = DEPARTURE_YIELD;

	if (!next && (next = run_queue_pop_and_promise(&carrier->queue)))
		departure = DEPARTURE_SWAP;
	if (!next)
		next = take_elsewhere(carrier);
	pinsnoop_yield(&fiber->task, PINSNOOP_SITE);
	if (next)
		switch_fibers(carrier, fiber, next, departure);
	else
		pinsnoop_mount(&fiber->task); /* a new turn: it did offer the carrier */
}

/* A lone fiber on a queue that moves is about to run where its data is, so it is taken last. */
static struct pinsnoop_fiber *steal(struct carrier *carrier, bool last_round)
{
	struct pinsnoop_fiber *fiber = shared_pop(&carrier->runtime->shared);

	for (unsigned int i = 0; !fiber && i < carrier->runtime->carrier_count; i++) {
		struct carrier *victim = next_victim(carrier);
		uint32_t length = run_queue_length(&victim->queue);

		if (length > 1 || (length == 1 && (last_round || stands_still(victim))))
			fiber = run_queue_steal(&carrier->queue, &victim->queue);
	}
	return fiber;
}

static bool has_work(struct pinsnoop_runtime *runtime)
{
	for (unsigned int i = 0; i < runtime->carrier_count; i++) {
		if (run_queue_has_work(&runtime->carriers[i].queue))
			return true;
	}
	return runtime->shared.length != 0;
}

static void stop_searching(struct pinsnoop_runtime *runtime)
{
	if (--runtime->searchers == 0 && (runtime->stopping || has_work(runtime)))
		announce_work(runtime);
}

/* Whoever wakes the carrier, which may be itself, counts it as a searcher again. */
static void fiber_carrier_sleep(struct carrier *carrier)
{
	struct pinsnoop_runtime *runtime = carrier->runtime;

	carrier->asleep = true;
	spin_lock(&runtime->idle_lock);
	carrier->next_asleep = runtime->sleepers;
	runtime->sleepers = carrier;
	spin_unlock(&runtime->idle_lock);

	stop_searching(runtime);
	while (carrier->asleep)
		fiber_futex_wait(&carrier->asleep, true, PINSNOOP_FOREVER);
}

/* Returns NULL when the runtime stops. */
static struct pinsnoop_fiber *fiber_carrier_search(struct carrier *carrier)
{
	struct pinsnoop_runtime *runtime = carrier->runtime;
	struct pinsnoop_fiber *fiber;

	runtime->searchers++;
	for (unsigned int round = 1;; round++) {
		bool last_round = round % SEARCH_ROUNDS == 0;

		if ((fiber = steal(carrier, last_round)) || runtime->stopping)
			break;
		if (last_round)
			fiber_carrier_sleep(carrier);
		for (int i = 0; !last_round && i < SPINS_BETWEEN_ROUNDS; i++)
			fiber_cpu_relax();
	}
	stop_searching(runtime);
	return fiber;
}

static void become_carrier(struct carrier *carrier)
{
	char name[sizeof("carrier-65535")];
	pthread_attr_t attributes;
	void *low = NULL;
	size_t size = 0;

	snprintf(name, sizeof(name), "carrier-%hu",
		 (unsigned short)(carrier - carrier->runtime->carriers));
	pthread_setname_np(pthread_self(), name);
	if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
		pthread_attr_getstack(&attributes, &low, &size);
		pthread_attr_destroy(&attributes);
	}
	context_init_thread(&carrier->context, low, (char *)low + size);
	this_carrier = carrier;
	pinsnoop_carrier_begin();
}

void *fiber_carrier_main(void *argument)
{
	struct carrier *carrier = argument;
	struct pinsnoop_fiber *fiber;

	become_carrier(carrier);
	while ((fiber = take_next(carrier)) || (fiber = fiber_carrier_search(carrier)))
		switch_fibers(carrier, NULL, fiber, DEPARTURE_PARK);
	pinsnoop_carrier_end();
	return NULL;
}

/* Each carrier that stops searching wakes the next. */
void fiber_stop_carriers(struct pinsnoop_runtime *runtime)
{
	runtime->stopping = true;
	announce_work(runtime);
	for (unsigned int i = 0; i < runtime->started_carriers; i++)
		pthread_join(runtime->carriers[i].thread, NULL);
}
