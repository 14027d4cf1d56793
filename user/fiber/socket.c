/*
 * Every operation is tried first, and waits only if it would block. The count of edges is read
 * before the try, so readiness that arrives between the two is not missed.
 */
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scheduler.h"

struct pinsnoop_socket {
	struct pinsnoop_runtime *runtime;
	struct watch *watch;
	int fd;
	bool is_socket;
	struct pinsnoop_resource resource;
};

/* One system call that does not block. Returns as they do. */
typedef ssize_t attempt_fn(const struct pinsnoop_socket *socket, void *buffer, size_t size);

static ssize_t fiber_try_read(const struct pinsnoop_socket *socket, void *buffer, size_t size)
{
	return read(socket->fd, buffer, size);
}

static ssize_t fiber_try_write(const struct pinsnoop_socket *socket, void *buffer, size_t size)
{
	return socket->is_socket ? send(socket->fd, buffer, size, MSG_NOSIGNAL)
				 : write(socket->fd, buffer, size);
}

static ssize_t fiber_try_accept(const struct pinsnoop_socket *socket,
				void *buffer __attribute__((unused)),
				size_t size __attribute__((unused)))
{
	UNTAGGED(); /* the kernel sleeps when it grows the descriptor table */
	return accept4(socket->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

static ssize_t fiber_try_poll(const struct pinsnoop_socket *socket, void *event,
			      size_t size __attribute__((unused)))
{
	int ready = poll(&(struct pollfd){ socket->fd, *(short *)event, 0 }, 1, 0);

	if (ready == 0)
		errno = EAGAIN;
	return ready > 0 ? 0 : -1;
}

/* Not inlined: the compiler would keep the address of errno while the fiber changes threads. */
static __attribute__((noinline)) int fiber_last_error(void)
{
	__asm__ volatile("");
	return -errno;
}

static ssize_t fiber_retry(struct pinsnoop_socket *socket, short event, attempt_fn *attempt,
			   void *buffer, size_t size, uint64_t deadline, const void *site)
{
	struct watch *watch = socket->watch;
	struct readiness *readiness = event == POLLIN ? &watch->input : &watch->output;
	struct wait wait = { &socket->resource, site, deadline, .firm = false };
	/* A peer that never lets us wait must not keep a cancelled fiber going. */
	int error = fiber_wait_error(PINSNOOP_FOREVER);

	while (!error) {
		unsigned int edges = readiness->edges;
		ssize_t result = attempt(socket, buffer, size);

		if (result >= 0)
			return result;
		error = fiber_last_error();
		if (error == -EINTR) {
			error = 0;
		} else if (error == -EAGAIN) {
			error = 0;
			spin_lock(&watch->lock);
			if (readiness->edges == edges)
				error = fiber_wait(&watch->lock, &readiness->waiters, &wait);
			else
				spin_unlock(&watch->lock);
		}
	}
	return error;
}

static int wrap(struct pinsnoop_runtime *runtime, int fd, const char *name, bool is_socket,
		struct pinsnoop_socket **socket_ret)
{
	UNTAGGED();
	struct pinsnoop_socket *socket = malloc(sizeof(*socket));
	int error = socket ? fiber_watch_add(&runtime->poller, fd, &socket->watch) : -ENOMEM;

	if (error) {
		free(socket);
		return error;
	}
	socket->runtime = runtime;
	socket->fd = fd;
	socket->is_socket = is_socket;
	pinsnoop_resource_init(&socket->resource, PINSNOOP_IO, name ? name : "socket", 0);
	*socket_ret = socket;
	return 0;
}

int pinsnoop_socket_open(struct pinsnoop_runtime *runtime, int fd, const char *name,
			 struct pinsnoop_socket **socket_ret)
{
	struct stat status;

	if (!(runtime = fiber_runtime_or_own(runtime)))
		return -EINVAL;
	if (fstat(fd, &status) != 0 || fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK) != 0)
		return fiber_last_error();
	return wrap(runtime, fd, name, S_ISSOCK(status.st_mode), socket_ret);
}

void pinsnoop_socket_close(struct pinsnoop_socket *socket)
{
	if (!socket)
		return;

	int fd = socket->fd;
	{
		UNTAGGED();
		fiber_watch_remove(&socket->runtime->poller, fd, socket->watch);
		free(socket);
	}
	close(fd); /* blocks only if the application asked it to linger */
}

int pinsnoop_socket_fd(const struct pinsnoop_socket *socket)
{
	return socket->fd;
}

int pinsnoop_socket_wait(struct pinsnoop_socket *socket, short event, uint64_t deadline)
{
	if (event != POLLIN && event != POLLOUT)
		return -EINVAL;
	return fiber_retry(socket, event, fiber_try_poll, &event, 0, deadline, PINSNOOP_SITE);
}

int pinsnoop_socket_connect(struct pinsnoop_socket *socket, const struct sockaddr *address,
			    socklen_t length, uint64_t deadline)
{
	short event = POLLOUT;
	int error = fiber_wait_error(deadline);

	if (error || connect(socket->fd, address, length) == 0)
		return error;
	if ((error = fiber_last_error()) != -EINPROGRESS)
		return error;
	error = fiber_retry(socket, event, fiber_try_poll, &event, 0, deadline, PINSNOOP_SITE);
	if (error)
		return error;
	length = sizeof(error);
	if (getsockopt(socket->fd, SOL_SOCKET, SO_ERROR, &error, &length) != 0)
		return fiber_last_error();
	return -error;
}

int pinsnoop_socket_accept(struct pinsnoop_socket *listener, uint64_t deadline,
			   struct pinsnoop_socket **socket_ret)
{
	int fd;

	do
		fd = fiber_retry(listener, POLLIN, fiber_try_accept, NULL, 0, deadline,
				 PINSNOOP_SITE);
	while (fd == -ECONNABORTED);
	if (fd < 0)
		return fd;

	int error = wrap(listener->runtime, fd, listener->resource.name, true, socket_ret);

	if (error)
		close(fd);
	return error;
}

ssize_t pinsnoop_socket_read(struct pinsnoop_socket *socket, void *buffer, size_t size,
			     uint64_t deadline)
{
	return fiber_retry(socket, POLLIN, fiber_try_read, buffer, size, deadline, PINSNOOP_SITE);
}

ssize_t pinsnoop_socket_write(struct pinsnoop_socket *socket, const void *buffer, size_t size,
			      uint64_t deadline)
{
	size_t written = 0;

	do {
		ssize_t count =
			fiber_retry(socket, POLLOUT, fiber_try_write, (char *)buffer + written,
				    size - written, deadline, PINSNOOP_SITE);

		if (count < 0)
			return written ? (ssize_t)written : count;
		written += count;
	} while (written < size);
	return written;
}
