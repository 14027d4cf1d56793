/* Knows nothing of pinsnoop, so only a preloaded library can tell that it holds a lock. */
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t plain_lock = PTHREAD_MUTEX_INITIALIZER;

int main(void)
{
	for (int i = 0; i < 10; i++) {
		pthread_mutex_lock(&plain_lock);
		usleep(20 * 1000);
		pthread_mutex_unlock(&plain_lock);
	}
	return 0;
}
