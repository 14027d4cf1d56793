/* Alone in its file, so that a test can link a scripted clock in its place. */
#include <time.h>

#include "base/duration.h"

uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}
