/*
 * Where does the waiting go? 24 requests arrive at once. Each calls two services in parallel,
 * behind a semaphore for each service and under one deadline. With threads, requests wait for a
 * thread. With fibers they start at once, and then wait for the same permits.
 */
#include <errno.h>
#include <stdatomic.h>

#include "lab.h"
#include "thread_pool.h"

#define REQUESTS 24
#define SERVICES 2
#define ENTRY_THREADS 8
#define CALL_THREADS 16
#define CALL_TIME PINSNOOP_MS(80)
#define AMPLE_BUDGET PINSNOOP_MS(10000)
#define REQUEST_BYTES (64 << 10) /* what a request's body would take */

struct experiment {
	bool threads;
	uint32_t permits, admitted;
	uint64_t budget;
};

struct service {
	const char *name;
	struct pinsnoop_semaphore *permits;
	atomic_uint in_use;
};

struct call {
	struct service *service;
	uint64_t issued, deadline;
	struct job job;
};

struct request {
	uint64_t arrived, deadline;
	struct call calls[SERVICES];
	struct job job;
	struct pinsnoop_fiber *fiber;
	int status;
};

static struct service services[SERVICES] = { { .name = "inventory" }, { .name = "pricing" } };
static struct request requests[REQUESTS];
static struct pinsnoop_semaphore *admission;
static struct pinsnoop_runtime *runtime;
static struct thread_pool *entry_pool, *call_pool;

static _Atomic uint64_t queue_wait, permit_wait;
static atomic_uint peak;

static void note_use(unsigned int in_use)
{
	unsigned int seen = peak;

	while (seen < in_use && !atomic_compare_exchange_weak(&peak, &seen, in_use))
		;
}

static int await_reply(uint64_t deadline)
{
	uint64_t reply = pinsnoop_now() + CALL_TIME;
	int error = pinsnoop_fiber_sleep_until(reply < deadline ? reply : deadline);

	return !error && reply >= deadline ? -ETIMEDOUT : error;
}

static int call_service(void *argument)
{
	struct call *call = argument;
	struct service *service = call->service;
	uint64_t start = pinsnoop_now();
	int error = pinsnoop_semaphore_acquire(service->permits, call->deadline);

	permit_wait += pinsnoop_now() - start;
	queue_wait += start - call->issued;
	if (error)
		return error;
	note_use(++service->in_use);
	error = await_reply(call->deadline);
	service->in_use--;
	MUST(pinsnoop_semaphore_release(service->permits));
	return error;
}

static struct call *issue_call(struct request *request, int service)
{
	struct call *call = &request->calls[service];

	*call = (struct call){ &services[service], pinsnoop_now(), request->deadline,
			       .job = { .function = call_service, .argument = call } };
	return call;
}

static int fan_out_on_threads(struct request *request)
{
	int error = 0;

	for (int i = 0; i < SERVICES; i++)
		thread_pool_submit(call_pool, &issue_call(request, i)->job, services[i].name,
				   request->deadline);
	for (int i = 0; i < SERVICES; i++) {
		int status = thread_pool_await(call_pool, &request->calls[i].job);

		error = error ? error : status;
	}
	return error;
}

static int fan_out_on_fibers(struct request *request)
{
	struct pinsnoop_scope *scope;

	MUST(pinsnoop_scope_open(NULL, PINSNOOP_SCOPE_FIRST_FAILURE, &scope));
	for (int i = 0; i < SERVICES; i++) {
		struct pinsnoop_fiber_options options = { sizeof(options),
							  .name = services[i].name };
		int error =
			pinsnoop_scope_fork(scope, &options, call_service, issue_call(request, i));

		MUST(error == -ECANCELED ? 0 : error); /* the first call has failed already */
	}

	int error = pinsnoop_scope_join(scope, PINSNOOP_FOREVER);

	pinsnoop_scope_close(scope);
	return error;
}

static int handle_request(void *argument)
{
	struct request *request = argument;

	queue_wait += pinsnoop_now() - request->arrived;

	int error = pinsnoop_semaphore_try_acquire(admission);

	if (error)
		return error;
	pinsnoop_fiber_declare_bytes(REQUEST_BYTES);
	error = runtime ? fan_out_on_fibers(request) : fan_out_on_threads(request);
	MUST(pinsnoop_semaphore_release(admission));
	return error;
}

static void receive(struct request *request, uint64_t budget)
{
	char name[32];

	snprintf(name, sizeof(name), "request-%d", (int)(request - requests) + 1);
	request->arrived = pinsnoop_now();
	request->deadline = request->arrived + budget;
	if (runtime) {
		struct pinsnoop_fiber_options options = { sizeof(options), name,
							  .deadline = request->deadline };

		MUST(pinsnoop_fiber_spawn(runtime, &options, handle_request, request,
					  &request->fiber));
	} else {
		request->job = (struct job){ .function = handle_request, .argument = request };
		thread_pool_submit(entry_pool, &request->job, name, request->deadline);
	}
}

static void await_response(struct request *request)
{
	if (runtime)
		MUST(pinsnoop_fiber_join(request->fiber, PINSNOOP_FOREVER, &request->status));
	else
		request->status = thread_pool_await(entry_pool, &request->job);
}

static int count_responses(int status)
{
	int count = 0;

	for (int i = 0; i < REQUESTS; i++)
		count += requests[i].status == status;
	return count;
}

static void print_figures(const struct experiment *experiment, uint64_t elapsed)
{
	uint32_t permits_out = experiment->admitted - pinsnoop_semaphore_available(admission);

	for (int i = 0; i < SERVICES; i++)
		permits_out +=
			experiment->permits - pinsnoop_semaphore_available(services[i].permits);
	printf("requests=%d ok=%d expired=%d refused=%d ", REQUESTS, count_responses(0),
	       count_responses(-ETIMEDOUT), count_responses(-EAGAIN));
	printf("elapsed_ms=%.1f queue_wait_ms=%.1f permit_wait_ms=%.1f ", in_ms(elapsed),
	       in_ms(queue_wait), in_ms(permit_wait));
	printf("peak=%u permits=%u permits_out=%u\n", peak, experiment->permits, permits_out);
}

static void run(const struct settings *settings, struct experiment experiment)
{
	experiment.admitted = OR_DEFAULT(experiment.admitted, REQUESTS);
	experiment.budget = OR_DEFAULT(experiment.budget, AMPLE_BUDGET);
	if (experiment.threads) {
		entry_pool = thread_pool_create("entry", ENTRY_THREADS);
		call_pool = thread_pool_create("call", CALL_THREADS);
	} else {
		runtime = start_runtime(OR_DEFAULT(settings->carriers, 2));
	}
	MUST(pinsnoop_semaphore_create("admission", experiment.admitted, &admission));
	for (struct service *service = services; service < services + SERVICES; service++)
		MUST(pinsnoop_semaphore_create(service->name, experiment.permits,
					       &service->permits));

	uint64_t start = pinsnoop_now();

	for (int i = 0; i < REQUESTS; i++)
		receive(&requests[i], experiment.budget);
	for (int i = 0; i < REQUESTS; i++)
		await_response(&requests[i]);
	print_figures(&experiment, pinsnoop_now() - start);

	if (experiment.threads) {
		thread_pool_destroy(entry_pool);
		thread_pool_destroy(call_pool);
	}
	pinsnoop_runtime_destroy(runtime);
}

void lab_threads_wide(const struct settings *settings)
{
	run(settings, (struct experiment){ .threads = true, .permits = REQUESTS });
}

void lab_fibers_wide(const struct settings *settings)
{
	run(settings, (struct experiment){ .permits = REQUESTS });
}

void lab_threads_gated(const struct settings *settings)
{
	run(settings, (struct experiment){ .threads = true, .permits = 4 });
}

void lab_fibers_gated(const struct settings *settings)
{
	run(settings, (struct experiment){ .permits = 4 });
}

void lab_fibers_budget(const struct settings *settings)
{
	run(settings,
	    (struct experiment){ .permits = 4, .admitted = 12, .budget = PINSNOOP_MS(180) });
}
