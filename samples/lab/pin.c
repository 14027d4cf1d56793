/* One pin: a fiber sleeps under a pthread mutex, so it cannot leave its carrier. */
#include <pthread.h>

#include "lab.h"

static pthread_mutex_t gateway_lock = PTHREAD_MUTEX_INITIALIZER;

static void back_off(void)
{
	MUST(pinsnoop_fiber_sleep(PINSNOOP_MS(120)));
}

static void charge_card(void)
{
	pthread_mutex_lock(&gateway_lock);
	back_off();
	pthread_mutex_unlock(&gateway_lock);
}

static int handle_payment(void *order __attribute__((unused)))
{
	charge_card();
	return 0;
}

void lab_pin(const struct settings *settings)
{
	struct pinsnoop_runtime *runtime = start_runtime(OR_DEFAULT(settings->carriers, 2));
	uint64_t start = pinsnoop_now();

	await(start_fiber(runtime, "payment-1", handle_payment, NULL));
	printf("pins=1 elapsed_ms=%.1f\n", in_ms(pinsnoop_now() - start));
	pinsnoop_runtime_destroy(runtime);
}
