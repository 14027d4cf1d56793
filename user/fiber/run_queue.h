/*
 * A carrier's runnable fibers, first in, first out. Only the owner adds; anyone takes, by moving
 * `head` with a compare-and-swap after reading the slots.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RUN_QUEUE_SLOTS 256

struct run_queue {
	_Atomic uint32_t head, tail;
	atomic_bool promised;
	struct pinsnoop_fiber *_Atomic slots[RUN_QUEUE_SLOTS];
};

static inline struct pinsnoop_fiber *run_queue_get(struct run_queue *queue, uint32_t position)
{
	return atomic_load_explicit(&queue->slots[position % RUN_QUEUE_SLOTS],
				    memory_order_relaxed);
}

static inline void run_queue_set(struct run_queue *queue, uint32_t position,
				 struct pinsnoop_fiber *fiber)
{
	atomic_store_explicit(&queue->slots[position % RUN_QUEUE_SLOTS], fiber,
			      memory_order_relaxed);
}

/* Too high if the owner moves on between the two loads, never too low. */
static inline uint32_t run_queue_length(struct run_queue *queue)
{
	uint32_t head = queue->head;

	return queue->tail - head;
}

/* Returns false if the queue is full. */
static inline bool run_queue_push(struct run_queue *queue, struct pinsnoop_fiber *fiber)
{
	uint32_t tail = atomic_load_explicit(&queue->tail, memory_order_relaxed);

	if (tail - queue->head == RUN_QUEUE_SLOTS)
		return false;
	run_queue_set(queue, tail, fiber);
	/* Sequentially consistent: see "Waking" in scheduler.c. */
	queue->tail = tail + 1;
	return true;
}

static inline struct pinsnoop_fiber *run_queue_pop(struct run_queue *queue)
{
	uint32_t head = queue->head;

	while (head != queue->tail) {
		struct pinsnoop_fiber *fiber = run_queue_get(queue, head);

		if (atomic_compare_exchange_weak(&queue->head, &head, head + 1))
			return fiber;
	}
	return NULL;
}

/*
 * A yield pops one fiber and, after the switch, pushes another. With a promise made before the pop,
 * the queue never looks empty in between, so the push need wake nobody and needs no fence.
 */
static inline struct pinsnoop_fiber *run_queue_pop_and_promise(struct run_queue *queue)
{
	if (run_queue_length(queue) == 0)
		return NULL;
	atomic_store_explicit(&queue->promised, true, memory_order_relaxed);

	struct pinsnoop_fiber *fiber = run_queue_pop(queue);

	if (!fiber)
		atomic_store_explicit(&queue->promised, false, memory_order_relaxed);
	return fiber;
}

static inline void run_queue_keep_promise(struct run_queue *queue, struct pinsnoop_fiber *fiber)
{
	uint32_t tail = atomic_load_explicit(&queue->tail, memory_order_relaxed);

	run_queue_set(queue, tail, fiber);
	atomic_store_explicit(&queue->tail, tail + 1, memory_order_release);
	atomic_store_explicit(&queue->promised, false, memory_order_release);
}

/* Counts a promised fiber too. The order of the loads leaves no gap between promise and push. */
static inline bool run_queue_has_work(struct run_queue *queue)
{
	uint32_t head = queue->head;

	return queue->promised || queue->tail != head;
}

/* Takes the older half of `victim`: returns one, and puts the rest on the caller's empty queue. */
static inline struct pinsnoop_fiber *run_queue_steal(struct run_queue *own,
						     struct run_queue *victim)
{
	uint32_t tail = own->tail, head = victim->head;
	uint32_t count = (victim->tail - head + 1) / 2;

	if (count == 0 || count > RUN_QUEUE_SLOTS / 2)
		return NULL;

	struct pinsnoop_fiber *first = run_queue_get(victim, head);

	for (uint32_t i = 1; i < count; i++)
		run_queue_set(own, tail++, run_queue_get(victim, head + i));
	if (!atomic_compare_exchange_strong(&victim->head, &head, head + count))
		return NULL;
	own->tail = tail;
	return first;
}
