/* A plain thread pool that tells pinsnoop about its jobs, through the public tag API. */
#pragma once

#include "pinsnoop_fiber.h"
#include "pinsnoop_tag.h"

struct job {
	struct pinsnoop_task tag;
	pinsnoop_fiber_fn *function;
	void *argument;
	int status;
	bool done;
	struct job *next;
};

struct thread_pool *thread_pool_create(const char *name, unsigned int threads);
void thread_pool_destroy(struct thread_pool *pool);
void thread_pool_submit(struct thread_pool *pool, struct job *job, const char *name,
			uint64_t deadline);
/* Returns the job's status. */
int thread_pool_await(struct thread_pool *pool, struct job *job);
