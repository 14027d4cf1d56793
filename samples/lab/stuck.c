/* Two ways to stop for good. Each prints its ready line once it is stuck. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "lab.h"

static atomic_uint still_to_come;

/* These spin, so that the only pins are those that never end. */
static void wait_for_everyone(void)
{
	while (still_to_come)
		sched_yield();
}

static void meet_the_others(void)
{
	still_to_come--;
	wait_for_everyone();
}

static void stay_stuck(const struct settings *settings)
{
	MUST(pinsnoop_fiber_sleep(PINSNOOP_MS(100)));
	announce_ready();
	MUST(pinsnoop_fiber_sleep(OR_DEFAULT(settings->duration, PINSNOOP_FOREVER)));
}

/*
 * The hang. The log's lock is free and kept for the auditor, who is first in line. But the auditor
 * needs a carrier, and every carrier is pinned by a checkout that stands in line behind it.
 */

static struct pinsnoop_mutex *log_lock;

static void append_to_log(void)
{
	MUST(pinsnoop_mutex_lock(log_lock, PINSNOOP_FOREVER));
	MUST(pinsnoop_mutex_unlock(log_lock));
}

static int audit_orders(void *unused __attribute__((unused)))
{
	append_to_log();
	return 0;
}

static int check_out(void *unused __attribute__((unused)))
{
	pthread_mutex_t cart_lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&cart_lock);
	meet_the_others();
	append_to_log();
	pthread_mutex_unlock(&cart_lock);
	return 0;
}

void lab_hang(const struct settings *settings)
{
	unsigned int carriers = OR_DEFAULT(settings->carriers, 2);
	struct pinsnoop_runtime *runtime = start_runtime(carriers);

	MUST(pinsnoop_mutex_create("order-log", &log_lock));
	MUST(pinsnoop_mutex_lock(log_lock, PINSNOOP_FOREVER));
	still_to_come = carriers;
	start_fiber(runtime, "auditor", audit_orders, NULL);
	for (unsigned int i = 1; i <= carriers; i++) {
		char name[32];

		snprintf(name, sizeof(name), "checkout-%u", i);
		start_fiber(runtime, name, check_out, NULL);
	}
	wait_for_everyone(); /* they have every carrier, so the auditor has parked */
	MUST(pinsnoop_mutex_unlock(log_lock));
	stay_stuck(settings);
}

/* The deadlock: two pthread mutexes, taken in opposite orders. */

static pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;

static int ship_order(void *unused __attribute__((unused)))
{
	pthread_mutex_lock(&stock_lock);
	meet_the_others();
	pthread_mutex_lock(&ledger_lock);
	pthread_mutex_unlock(&ledger_lock);
	pthread_mutex_unlock(&stock_lock);
	return 0;
}

static int refund_order(void *unused __attribute__((unused)))
{
	pthread_mutex_lock(&ledger_lock);
	meet_the_others();
	pthread_mutex_lock(&stock_lock);
	pthread_mutex_unlock(&stock_lock);
	pthread_mutex_unlock(&ledger_lock);
	return 0;
}

void lab_deadlock(const struct settings *settings)
{
	if (settings->carriers == 1)
		error(2, 0, "the deadlock takes at least two carriers");

	struct pinsnoop_runtime *runtime = start_runtime(OR_DEFAULT(settings->carriers, 2));

	still_to_come = 2;
	start_fiber(runtime, "shipping", ship_order, NULL);
	start_fiber(runtime, "refund", refund_order, NULL);
	wait_for_everyone();
	stay_stuck(settings);
}
