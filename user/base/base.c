#include "base/base.h"

#include <errno.h>
#include <unistd.h>

bool fail_as(GError **error, enum failure kind, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_propagate_error(error, g_error_new_valist(PINSNOOP_ERROR, kind, format, args));
	va_end(args);
	return false;
}

void close_fd(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

GThread *thread_start(const char *name, GThreadFunc run, void *data, GError **error)
{
	GThread *thread = g_thread_try_new(name, run, data, NULL);

	if (!thread)
		fail(error, "cannot start a thread for the %s; check the limits in ulimit -a",
		     name);
	return thread;
}
