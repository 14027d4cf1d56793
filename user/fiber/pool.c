/*
 * Threads for work that would pin a carrier. Blocking is their job, so they are not carriers and
 * mount no task: a trace shows only the caller, parked on the pool.
 */
#include "scheduler.h"

#define MAX_THREADS 4096

/* On its caller's stack. */
struct job {
	pinsnoop_fiber_fn *function;
	void *argument;
	struct list link; /* in the pool's jobs, until a thread takes it */
	struct list caller;
	bool done;
	int status;
};

struct pinsnoop_pool {
	struct spin lock;
	struct list jobs, idle;
	uint64_t calls, max_calls; /* running or waiting */
	bool stopping;
	struct pinsnoop_resource resource;
	uint32_t thread_count;
	pthread_t threads[];
};

static void *fiber_pool_main(void *argument)
{
	struct pinsnoop_pool *pool = argument;

	pthread_setname_np(pthread_self(), "fiber-pool");
	for (spin_lock(&pool->lock); !pool->stopping; spin_lock(&pool->lock)) {
		if (list_empty(&pool->jobs)) {
			fiber_wait(&pool->lock, &pool->idle,
				   &(struct wait){ .deadline = PINSNOOP_FOREVER });
			continue;
		}

		struct job *job = container_of(pool->jobs.next, struct job, link);
		struct wakeups wakeups = { 0 };

		list_remove(&job->link);
		spin_unlock(&pool->lock);
		job->status = job->function(job->argument);

		spin_lock(&pool->lock);
		job->done = true;
		pool->calls--;
		fiber_grant_all(&job->caller, &wakeups);
		fiber_unlock_and_deliver(&pool->lock, &wakeups);
	}
	spin_unlock(&pool->lock);
	return NULL;
}

int pinsnoop_pool_create(const char *name, uint32_t threads, uint32_t backlog,
			 struct pinsnoop_pool **pool_ret)
{
	UNTAGGED();
	struct pinsnoop_pool *pool;

	if (threads == 0 || threads > MAX_THREADS)
		return -EINVAL;
	if (!(pool = calloc(1, sizeof(*pool) + threads * sizeof(pthread_t))))
		return -ENOMEM;
	list_init(&pool->jobs);
	list_init(&pool->idle);
	pool->max_calls = (uint64_t)threads + backlog;
	pinsnoop_resource_init(&pool->resource, PINSNOOP_JOIN, name ? name : "pool", 0);

	for (; pool->thread_count < threads; pool->thread_count++) {
		pthread_t *thread = &pool->threads[pool->thread_count];
		int error = pthread_create(thread, NULL, fiber_pool_main, pool);

		if (error) {
			pinsnoop_pool_destroy(pool);
			return -error;
		}
	}
	*pool_ret = pool;
	return 0;
}

void pinsnoop_pool_destroy(struct pinsnoop_pool *pool)
{
	UNTAGGED();
	struct wakeups wakeups = { 0 };

	if (!pool)
		return;
	spin_lock(&pool->lock);
	pool->stopping = true;
	fiber_grant_all(&pool->idle, &wakeups);
	fiber_unlock_and_deliver(&pool->lock, &wakeups);
	for (uint32_t i = 0; i < pool->thread_count; i++)
		pthread_join(pool->threads[i], NULL);
	free(pool);
}

/* After a wait that failed: withdraws the job, or waits for its end if a thread has taken it. */
static int fiber_give_up(struct pinsnoop_pool *pool, struct job *job, int error, const void *site)
{
	struct wait wait = { &pool->resource, site, PINSNOOP_FOREVER, .firm = true };

	spin_lock(&pool->lock);
	bool taken = list_empty(&job->link);

	if (taken && !job->done)
		return fiber_wait(&pool->lock, &job->caller, &wait);
	if (!taken) {
		list_remove(&job->link);
		pool->calls--;
	}
	spin_unlock(&pool->lock);
	return taken ? 0 : error;
}

int pinsnoop_pool_call(struct pinsnoop_pool *pool, pinsnoop_fiber_fn *function, void *argument,
		       uint64_t deadline, int *status_ret)
{
	struct job job = { .function = function, .argument = argument };
	struct wakeups thread = { 0 };
	struct wait wait = { &pool->resource, PINSNOOP_SITE, deadline, .owed = &thread };
	int error = fiber_wait_error(deadline);

	if (error)
		return error;
	list_init(&job.caller);
	spin_lock(&pool->lock);
	if (pool->calls == pool->max_calls) {
		spin_unlock(&pool->lock);
		pinsnoop_refuse(&pool->resource, wait.site);
		return -EAGAIN;
	}
	pool->calls++;
	list_append(&pool->jobs, &job.link);
	fiber_grant_one(&pool->idle, &thread);
	error = fiber_wait(&pool->lock, &job.caller, &wait);
	if (error)
		error = fiber_give_up(pool, &job, error, wait.site);
	if (!error && status_ret)
		*status_ret = job.status;
	return error;
}
