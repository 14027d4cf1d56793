/*
 * A program from outside the project, in C that is also C++. It pins a fiber in nap_under_lock().
 */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "pinsnoop_fiber.h"
#include "pinsnoop_tag.h"

static pthread_mutex_t outside_lock = PTHREAD_MUTEX_INITIALIZER;

static int nap_under_lock(void *unused)
{
	(void)unused;
	pthread_mutex_lock(&outside_lock);
	usleep(50 * 1000);
	pthread_mutex_unlock(&outside_lock);
	return pinsnoop_current() == NULL;
}

int main(void)
{
	struct pinsnoop_runtime *runtime;
	struct pinsnoop_fiber *fiber;
	int status = 1;

	if (pinsnoop_runtime_create(NULL, &runtime) != 0 ||
	    pinsnoop_fiber_spawn(runtime, NULL, nap_under_lock, NULL, &fiber) != 0 ||
	    pinsnoop_fiber_join(fiber, PINSNOOP_FOREVER, &status) != 0)
		return 1;
	pinsnoop_runtime_destroy(runtime);
	puts("done");
	return status;
}
