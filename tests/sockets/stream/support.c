#define PEER_HELPER
#include "support.h"

#include <stdio.h>

int new_socket(void)
{
	int fd = rsocket(address(host, 0)->sa_family, SOCK_STREAM, 0);

	assert_true(fd >= 0);
	return fd;
}

void set_option(int fd, int level, int name, int value)
{
	assert_ok(rsetsockopt(fd, level, name, &value, sizeof(value)));
}

int option(int fd, int level, int name)
{
	socklen_t size = sizeof(int);
	int value = -1;

	assert_ok(rgetsockopt(fd, level, name, &value, &size));
	assert_int_equal(size, sizeof(int));
	return value;
}

void set_timeout(int fd, int name, unsigned milliseconds)
{
	struct timeval time = { milliseconds / 1000, milliseconds % 1000 * 1000L };

	assert_ok(rsetsockopt(fd, SOL_SOCKET, name, &time, sizeof(time)));
}

uint16_t own_port(int fd)
{
	union address name;
	socklen_t size = sizeof(name);

	assert_ok(rgetsockname(fd, &name.any, &size));
	return ntohs(name.ipv4.sin_port);
}

int new_listener(int backlog)
{
	int fd = new_socket();

	assert_ok(rbind(fd, address(host, 0), ANY_SIZE));
	assert_ok(rlisten(fd, backlog));
	return fd;
}

int connect_to(const char *numeric, uint16_t port)
{
	int fd = new_socket();

	assert_ok(rconnect(fd, address(numeric, port), ANY_SIZE));
	return fd;
}

static void set_sizes(int fd, struct sizes sizes)
{
	if (sizes.buffers) {
		set_option(fd, SOL_SOCKET, SO_SNDBUF, sizes.buffers / 2);
		set_option(fd, SOL_SOCKET, SO_RCVBUF, sizes.buffers / 2);
	}
	if (sizes.queues) {
		set_option(fd, SOL_RDMA, RDMA_SQSIZE, sizes.queues);
		set_option(fd, SOL_RDMA, RDMA_RQSIZE, sizes.queues);
	}
	if (sizes.nothing_inline)
		set_option(fd, SOL_RDMA, RDMA_INLINE, 0);
	set_option(fd, SOL_RDMA, RDMA_IOMAPSIZE, sizes.mappings);
}

int pair_with(struct sizes sizes)
{
	int own = is_server() ? new_listener(1) : new_socket(), fd;
	uint16_t port;

	set_sizes(own, sizes);
	port = peer_swap_value(own_port(own));
	if (!is_server()) {
		assert_ok(rconnect(own, address(server_host, port), ANY_SIZE));
		return own;
	}
	fd = raccept(own, NULL, NULL);
	assert_true(fd >= 0);
	assert_ok(rclose(own));
	return fd;
}

short await_events(int fd, short events)
{
	struct pollfd watched = { fd, events, 0 };

	assert_int_equal(rpoll(&watched, 1, PEER_WAIT_MS), 1);
	return events_now(fd);
}

short events_now(int fd)
{
	struct pollfd watched = { fd, POLLIN | POLLOUT | POLLRDHUP, 0 };

	assert_true(rpoll(&watched, 1, 0) >= 0);
	return watched.revents;
}

uint64_t draw(uint64_t *state)
{
	uint64_t value = ++*state * 0x9e3779b97f4a7c15;

	value = (value ^ value >> 32) * 0x9e3779b97f4a7c15;
	return value ^ value >> 29;
}

static uint8_t byte_at(uint64_t position)
{
	return (uint8_t)draw(&position);
}

void fill(void *bytes, size_t size, uint64_t position)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)bytes)[i] = byte_at(position + i);
}

void verify(const void *bytes, size_t size, uint64_t position)
{
	for (size_t i = 0; i < size; i++)
		if (((const uint8_t *)bytes)[i] != byte_at(position + i))
			peer_fail("byte %zu of %zu, from %llu on, is wrong", i, size,
				  (unsigned long long)position);
}

void send_stream(int fd, size_t size, uint64_t position)
{
	void *bytes = malloc(size);

	fill(bytes, size, position);
	assert_int_equal(rsend(fd, bytes, size, MSG_NOSIGNAL), size);
	free(bytes);
}

void receive_stream(int fd, size_t size, uint64_t position)
{
	void *bytes = malloc(size);

	assert_int_equal(rrecv(fd, bytes, size, MSG_WAITALL), size);
	verify(bytes, size, position);
	free(bytes);
}

size_t stuff(int fd)
{
	uint8_t bytes[8192];

	for (size_t total = 0;;) {
		ssize_t sent;

		fill(bytes, sizeof(bytes), total);
		sent = rsend(fd, bytes, sizeof(bytes), MSG_DONTWAIT);
		if (sent < 0) {
			assert_int_equal(errno, EAGAIN);
			return total;
		}
		total += sent;
	}
}

void assert_eof(int fd)
{
	char byte;

	assert_int_equal(rrecv(fd, &byte, 1, 0), 0);
}

static bool polls(pid_t thread)
{
	char path[64], place[64] = "";
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/wchan", thread);
	file = fopen(path, "r");
	assert_non_null(file);
	assert_non_null(fgets(place, sizeof(place), file));
	fclose(file);
	return strstr(place, "poll");
}

void await_sleep(pid_t thread)
{
	peer_await(polls(thread));
}
