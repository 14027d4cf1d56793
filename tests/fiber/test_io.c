/* Sockets and pools, on one carrier: a call that blocked it would hang the test. */
#include "fixture.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <unistd.h>

#define STREAM_SIZE (8 << 20)

static struct sockaddr_in address;

static struct pinsnoop_socket *open_tcp(void)
{
	struct pinsnoop_socket *result;

	OK(pinsnoop_socket_open(NULL, socket(AF_INET, SOCK_STREAM, 0), "tcp", &result));
	return result;
}

static struct pinsnoop_socket *bind_loopback(void)
{
	struct pinsnoop_socket *bound = open_tcp();
	int fd = pinsnoop_socket_fd(bound);

	address = (struct sockaddr_in){ AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	OK(bind(fd, (struct sockaddr *)&address, sizeof(address)));
	OK(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }));
	return bound;
}

static int connect_to_loopback(struct pinsnoop_socket *client)
{
	return pinsnoop_socket_connect(client, (struct sockaddr *)&address, sizeof(address),
				       FOREVER);
}

static uint8_t stream[STREAM_SIZE];

static int send_stream(void *unused UNUSED)
{
	struct pinsnoop_socket *client = open_tcp();

	for (size_t i = 0; i < STREAM_SIZE; i++)
		stream[i] = i % 251;
	OK(connect_to_loopback(client));
	assert_int_equal(pinsnoop_socket_write(client, stream, STREAM_SIZE, FOREVER), STREAM_SIZE);
	pinsnoop_socket_close(client);
	return 0;
}

FIBER_TEST(a_stream_larger_than_the_buffers_arrives_whole, 1)
{
	struct pinsnoop_socket *listener = bind_loopback(), *connection;
	uint8_t buffer[30000];
	size_t total = 0;
	ssize_t count;

	OK(listen(pinsnoop_socket_fd(listener), 1));
	assert_int_equal(pinsnoop_socket_accept(listener, in_ms(1), &connection), -ETIMEDOUT);
	struct pinsnoop_fiber *sender = spawn(send_stream, NULL);

	OK(pinsnoop_socket_accept(listener, FOREVER, &connection));
	while ((count = pinsnoop_socket_read(connection, buffer, sizeof(buffer), FOREVER)) > 0) {
		assert_memory_equal(buffer, stream + total, count);
		total += count;
	}
	assert_int_equal(count, 0);
	assert_int_equal(total, STREAM_SIZE);
	OK(join(sender));
	pinsnoop_socket_close(connection);
	pinsnoop_socket_close(listener);
}

FIBER_TEST(errors_come_back_as_errors, 1)
{
	struct pinsnoop_socket *deaf = bind_loopback(), *client = open_tcp(), *end;
	int ends[2], file = open("/proc/self/exe", O_RDONLY);

	assert_int_equal(connect_to_loopback(client), -ECONNREFUSED);
	pinsnoop_socket_close(client);
	pinsnoop_socket_close(deaf);

	assert_int_equal(pinsnoop_socket_open(NULL, -1, NULL, &end), -EBADF);
	assert_int_equal(pinsnoop_socket_open(NULL, file, NULL, &end), -EPERM);
	OK(close(file));

	OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	OK(pinsnoop_socket_open(NULL, ends[0], NULL, &end));
	assert_in_range(pinsnoop_socket_write(end, stream, STREAM_SIZE, in_ms(2)), 1,
			STREAM_SIZE - 1);
	OK(close(ends[1]));
	assert_int_equal(pinsnoop_socket_write(end, "x", 1, FOREVER), -EPIPE);
	pinsnoop_socket_close(end);
}

static struct pinsnoop_pool *pool;
static atomic_int calls_begun;

static int read_one_byte(void *fd)
{
	char byte;

	calls_begun++;
	return read(*(int *)fd, &byte, 1) == 1 ? byte : -1;
}

static int read_on_pool(void *fd)
{
	int status;

	return pinsnoop_pool_call(pool, read_one_byte, fd, FOREVER, &status) ?: status;
}

FIBER_TEST(a_pool_is_bounded_and_sees_out_a_call_that_has_begun, 1)
{
	int ends[2];

	OK(pipe(ends));
	assert_int_equal(pinsnoop_pool_create(NULL, 0, 1, &pool), -EINVAL);
	OK(pinsnoop_pool_create("disk", 1, 1, &pool));
	struct pinsnoop_fiber *running = spawn(read_on_pool, ends);

	while (!calls_begun)
		OK(pinsnoop_fiber_sleep(PINSNOOP_MS(1)));
	struct pinsnoop_fiber *queued = spawn(read_on_pool, ends);

	pinsnoop_fiber_yield();
	assert_int_equal(read_on_pool(ends), -EAGAIN);
	pinsnoop_fiber_cancel(queued);
	pinsnoop_fiber_cancel(running);
	assert_int_equal(join(queued), -ECANCELED);
	assert_int_equal(pinsnoop_fiber_join(running, in_ms(2), NULL), -ETIMEDOUT);

	assert_int_equal(write(ends[1], "ab", 2), 2);
	assert_int_equal(join(running), 'a');
	assert_int_equal(read_on_pool(ends), 'b');
	assert_int_equal(calls_begun, 2);
	pinsnoop_pool_destroy(pool);
	close(ends[0]);
	close(ends[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stream_larger_than_the_buffers_arrives_whole),
		cmocka_unit_test(errors_come_back_as_errors),
		cmocka_unit_test(a_pool_is_bounded_and_sees_out_a_call_that_has_begun),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
