/* Every size, with every byte checked. */
#include <stdlib.h>

#include "tests/sockets/datagram/datagram.h"

#define PORT 7174

static void echo(int fd)
{
	for (size_t count = 0; count <= largest(); count++) {
		char data[2048];
		union address from;
		socklen_t length = sizeof(from);
		ssize_t size = rrecvfrom(fd, data, sizeof(data), 0, &from.any, &length);

		assert_int_equal(size, count);
		assert_int_equal(rsendto(fd, data, count, 0, &from.any, length), size);
	}
	/* Closing lets the last one leave. */
	assert_ok(rclose(fd));
}

static void call(const union address *server)
{
	int fd = rsocket(here.any.sa_family, SOCK_DGRAM, 0);
	unsigned seed = 1;

	assert_ok(rconnect(fd, &server->any, address_size(server)));
	for (size_t size = 0; size <= largest(); size++) {
		char out[2048], in[2048];

		peer_note("size %zu", size);
		for (size_t i = 0; i < size; i++)
			out[i] = (char)rand_r(&seed);
		assert_int_equal(rsend(fd, out, size, 0), size);
		await_events(&rsockets, fd, POLLIN);
		assert_int_equal(rrecv(fd, in, sizeof(in), 0), size);
		assert_memory_equal(in, out, size);
	}
}

PEER_TEST(between_processes, 2)
{
	union address server;

	if (peer_rank()) {
		peer_receive(0, &server, sizeof(server));
		call(&server);
	} else {
		int fd = bound(&rsockets, SOCK_DGRAM, &server);

		peer_send(1, &server, sizeof(server));
		echo(fd);
	}
}

/* The last datagram is the first to go by UD, and its sender does not close the socket. */
PEER_TEST(exit_loses_nothing, 2)
{
	union address mine, theirs;
	int fd = bound(&rsockets, SOCK_DGRAM, &mine);

	peer_swap(&mine, &theirs, sizeof(mine));
	if (peer_rank()) {
		expect_text(fd, "question", &theirs);
		send_text(fd, "answer", &theirs);
		peer_exit();
	}
	send_text(fd, "question", &theirs);
	peer_await_exit(1);
	expect_text(fd, "answer", &theirs);
}

/* The suite runs these two by name, each on its host. Both are given the server's address. */
PEER_TEST(remote_server, 1)
{
	union address any = parse_address(on_ipv4() ? "0.0.0.0" : "::");
	int fd = rsocket(here.any.sa_family, SOCK_DGRAM, 0);

	any.ipv4.sin_port = htons(PORT);
	assert_ok(rbind(fd, &any.any, address_size(&any)));
	echo(fd);
}

PEER_TEST(remote_client, 1)
{
	here.ipv4.sin_port = htons(PORT);
	call(&here);
}
