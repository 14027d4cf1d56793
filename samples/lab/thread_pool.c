#include "thread_pool.h"

#include <errno.h>
#include <pthread.h>

#include "../sample.h"

struct thread_pool {
	const char *name;
	pthread_mutex_t lock;
	pthread_cond_t has_work, job_done;
	struct job *first, *last;
	uint32_t queued;
	bool stopping;
	unsigned int thread_count;
	pthread_t threads[];
};

static struct job *take_job(struct thread_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	while (!pool->first && !pool->stopping)
		pthread_cond_wait(&pool->has_work, &pool->lock);

	struct job *job = pool->first;

	if (job) {
		pool->first = job->next;
		pool->queued--;
	}
	pthread_mutex_unlock(&pool->lock);
	return job;
}

static void *run_jobs(void *argument)
{
	struct thread_pool *pool = argument;

	pthread_setname_np(pthread_self(), pool->name);
	MUST(pinsnoop_carrier_begin());
	for (struct job *job; (job = take_job(pool));) {
		pinsnoop_mount(&job->tag);
		job->status = job->function(job->argument);
		pinsnoop_end(&job->tag);
		pinsnoop_unmount();

		pthread_mutex_lock(&pool->lock);
		job->done = true;
		pthread_mutex_unlock(&pool->lock);
		pthread_cond_broadcast(&pool->job_done);
	}
	return NULL;
}

struct thread_pool *thread_pool_create(const char *name, unsigned int threads)
{
	struct thread_pool *pool = malloc(sizeof(*pool) + threads * sizeof(pthread_t));

	if (!pool)
		error(EXIT_FAILURE, ENOMEM, "cannot make the %s pool", name);
	*pool = (struct thread_pool){
		.name = name,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_work = PTHREAD_COND_INITIALIZER,
		.job_done = PTHREAD_COND_INITIALIZER,
		.thread_count = threads,
	};
	pinsnoop_add_parallelism(threads);
	MUST(pinsnoop_queue_add(&pool->queued, NULL, sizeof(pool->queued)));
	for (unsigned int i = 0; i < threads; i++)
		MUST(pthread_create(&pool->threads[i], NULL, run_jobs, pool));
	return pool;
}

void thread_pool_destroy(struct thread_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->stopping = true;
	pthread_mutex_unlock(&pool->lock);
	pthread_cond_broadcast(&pool->has_work);
	for (unsigned int i = 0; i < pool->thread_count; i++)
		MUST(pthread_join(pool->threads[i], NULL));
	pinsnoop_queue_remove(&pool->queued);
	pinsnoop_add_parallelism(-(int)pool->thread_count);
	free(pool);
}

void thread_pool_submit(struct thread_pool *pool, struct job *job, const char *name,
			uint64_t deadline)
{
	pinsnoop_spawn(&job->tag, 0, name, PINSNOOP_SITE);
	pinsnoop_deadline(&job->tag, deadline);

	pthread_mutex_lock(&pool->lock);
	if (pool->first)
		pool->last->next = job;
	else
		pool->first = job;
	pool->last = job;
	pool->queued++;
	pthread_mutex_unlock(&pool->lock);
	pthread_cond_signal(&pool->has_work);
}

int thread_pool_await(struct thread_pool *pool, struct job *job)
{
	static const struct pinsnoop_resource result = PINSNOOP_RESOURCE(PINSNOOP_JOIN, "job", 0);

	pinsnoop_block_begin(&result, PINSNOOP_SITE);
	pthread_mutex_lock(&pool->lock);
	while (!job->done)
		pthread_cond_wait(&pool->job_done, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
	pinsnoop_block_end();
	return job->status;
}
