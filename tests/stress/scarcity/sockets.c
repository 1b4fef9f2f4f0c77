/*
 * A TCP connection under `verbena run --sockets`, which moves to RDMA and is handed back with data
 * unread. A shortage may keep it on TCP or reset it, but must not alter the stream. Rank 1 is the
 * server.
 */
#include <linux/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ends.h"
#include "scenarios.h"
#include "tests/lib/peer.h"

/* An rsocket takes this much without being read. */
#define UNREAD 60000
#define STREAM_SIZE (2 * UNREAD)
/* More than a wait has room for on its stack. */
#define MANY_ENTRIES 100
/* How long a connection gets to move during a shortage. */
#define MOVING_MS 15
#define BALLAST (16 << 20)

#define PLAIN(call) STEP(call, RETURNS_MINUS_ONE | CAUSELESS)
#define PLAIN_READY(call) (STEP(call, RETURNS_MINUS_ONE | CAUSELESS | CONNECTED | MAY_WAIT) >= 0)

static int close_descriptor(void *fd)
{
	return close((int)(intptr_t)fd);
}

static int own(int fd)
{
	UNDO(close_descriptor, (void *)(intptr_t)fd);
	return fd;
}

static bool polls(int fd, short events)
{
	struct pollfd entries[MANY_ENTRIES];

	for (int i = 0; i < MANY_ENTRIES; i++)
		entries[i] = (struct pollfd){ i ? -1 : fd, events, 0 };
	/* Linux refuses more entries than the limit on descriptors. */
	return PLAIN(
		poll(entries, shortage_planned()->lack == LACKS_DESCRIPTORS ? 1 : MANY_ENTRIES, 1));
}

static int connect_stream(void)
{
	int fd = own(PLAIN(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0)));
	struct sockaddr_in address = address_of(1), theirs;
	socklen_t size = sizeof(address);

	if (rank)
		REQUIRE(!bind(fd, (struct sockaddr *)&address, size) && !listen(fd, 1) &&
			!getsockname(fd, (struct sockaddr *)&address, &size));
	trade(&address, &theirs, sizeof(address));
	if (!rank && !PLAIN_READY(connect(fd, (struct sockaddr *)&theirs, size)))
		AWAIT(polls(fd, POLLOUT));
	meet();
	if (!rank)
		return fd;
	AWAIT(polls(fd, POLLIN));
	return own(PLAIN(accept4(fd, NULL, NULL, SOCK_NONBLOCK)));
}

static void send_all(int fd, const char *bytes, size_t size)
{
	ssize_t count = 0;

	for (size_t done = 0; done < size; done += (size_t)count)
		AWAIT(polls(fd, POLLOUT) &&
		      PLAIN_READY(count = send(fd, bytes + done, size - done, MSG_NOSIGNAL)));
}

static char receive_byte(int fd)
{
	ssize_t count = 0;
	char byte = 0;

	AWAIT(polls(fd, POLLIN) && PLAIN_READY(count = recv(fd, &byte, 1, 0)));
	if (!count)
		give_up("the end of the stream", "the peer has gone");
	return byte;
}

static uint32_t segments_on_tcp(int fd)
{
	struct tcp_info info = { 0 };
	socklen_t size = sizeof(info);

	REQUIRE(!getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size));
	return info.tcpi_data_segs_in + info.tcpi_data_segs_out;
}

/* The client asks for echoes until one leaves TCP untouched. */
static void await_move(int fd)
{
	uint64_t since = peer_now_ms();
	uint32_t before;

	while (rank && receive_byte(fd))
		send_all(fd, "e", 1);
	if (rank)
		return;
	do {
		uint64_t waited = peer_now_ms() - since;

		if (waited > MOVING_MS && shortage_has_begun() && !is_second_run())
			break;
		if (waited > trial_patience_ms)
			trial_fail("the connection never moved to RDMA");
		before = segments_on_tcp(fd);
		send_all(fd, "e", 1);
		REQUIRE(receive_byte(fd) == 'e');
	} while (segments_on_tcp(fd) != before);
	send_all(fd, "", 1);
}

static void receive_all(int fd, int set)
{
	struct epoll_event event;
	char bytes[STREAM_SIZE / 8];
	ssize_t count = 0;
	size_t done = 0;

	do {
		AWAIT(PLAIN(epoll_wait(set, &event, 1, 1)) &&
		      PLAIN_READY(count = recv(fd, bytes, sizeof(bytes), 0)));
		REQUIRE(!memcmp(bytes, pattern(2) + done, (size_t)count));
		done += (size_t)count;
	} while (count);
	/* Only a peer that has given up may end the stream early. */
	meet();
	REQUIRE(done == STREAM_SIZE);
}

static int free_buffer(void *buffer)
{
	ibv_free_buf(buffer);
	return 0;
}

/*
 * A peer maps shareable memory up to a power of two. After this much, that is the same whether or
 * not the last run's rsockets have gone yet.
 */
static void take_ballast(void)
{
	struct ibv_pd *pd = open_end().pd;
	struct ibv_buf *buffer;

	MAKE(ibv_alloc_buf(pd, BALLAST, &buffer));
	UNDO(free_buffer, buffer);
}

void scenario_sockets(void)
{
	int fd, set;

	take_ballast();
	begin_shortage();
	fd = connect_stream();
	await_move(fd);
	/* A thread gets a descriptor when it first sleeps, which must not be left to chance. */
	for (int i = 0; i < 4; i++)
		polls(fd, 0);
	if (rank) {
		set = own(PLAIN(epoll_create1(0)));
		PLAIN(epoll_ctl(set, EPOLL_CTL_ADD, fd,
				&(struct epoll_event){ .events = EPOLLIN }));
		meet();
		meet();
		receive_all(fd, set);
		return;
	}
	send_all(fd, pattern(2), UNREAD);
	/* It is in the epoll instance by now. */
	meet();
	own(PLAIN(dup(fd)));
	meet();
	send_all(fd, pattern(2) + UNREAD, STREAM_SIZE - UNREAD);
	(void)PLAIN_READY(shutdown(fd, SHUT_WR));
	meet();
}
