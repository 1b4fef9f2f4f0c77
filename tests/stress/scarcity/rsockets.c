/* Nonblocking rsockets, awaited in each of the three ways. Rank 1 is the server. */
#include <fcntl.h>
#include <rdma/rsocket.h>
#include <string.h>
#include <sys/mman.h>

#include "ends.h"
#include "scenarios.h"
#include "tests/lib/peer.h"

/* Several times what the rings hold. */
#define STREAM_SIZE 50000
#define RING_SIZE 8192
#define MESSAGE_SIZE 500
#define RESEND_MS 5

static int close_socket(void *fd)
{
	return rclose((int)(intptr_t)fd);
}

static int own(int fd)
{
	UNDO(close_socket, (void *)(intptr_t)fd);
	return fd;
}

static int open_socket(int type)
{
	int fd = own(CALL(rsocket(AF_INET, type, 0)));

	CALL(rfcntl(fd, F_SETFL, O_NONBLOCK));
	return fd;
}

/* Rank 1 binds, and both return its address. */
static struct sockaddr_in bind_server(int fd, bool listens)
{
	struct sockaddr_in address = address_of(1), theirs;
	socklen_t size = sizeof(address);

	if (rank) {
		CALL(rbind(fd, (struct sockaddr *)&address, size));
		CALL(rgetsockname(fd, (struct sockaddr *)&address, &size));
	}
	if (rank && listens)
		CALL(rlisten(fd, 1));
	trade(&address, &theirs, sizeof(address));
	return rank ? address : theirs;
}

static bool polls(int fd, short events)
{
	return CALL(rpoll(&(struct pollfd){ .fd = fd, .events = events }, 1, 1));
}

static bool selects(int fd)
{
	fd_set set;

	FD_ZERO(&set);
	FD_SET(fd, &set);
	return CALL(rselect(fd + 1, &set, NULL, NULL, &(struct timeval){ .tv_usec = 1000 }));
}

/* A thread gets a descriptor when it first sleeps, which must not be left to chance. */
static void doze(int fd)
{
	for (int i = 0; i < 4; i++)
		polls(fd, POLLPRI);
}

static int connect_stream(void)
{
	int fd = open_socket(SOCK_STREAM), size = RING_SIZE, one = 1, accepted = -1;
	struct sockaddr_in address;

	CALL(rsetsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size)));
	CALL(rsetsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof(size)));
	CALL(rsetsockopt(fd, SOL_RDMA, RDMA_IOMAPSIZE, &one, sizeof(one)));
	address = bind_server(fd, true);
	if (rank) {
		AWAIT(selects(fd) && READY(accepted = raccept(fd, NULL, NULL)));
		own(accepted);
		CALL(rfcntl(accepted, F_SETFL, O_NONBLOCK));
		return accepted;
	}
	if (READY(rconnect(fd, (struct sockaddr *)&address, sizeof(address))))
		return fd;
	AWAIT(polls(fd, POLLOUT));
	/* The second call gives the outcome. */
	TALK(rconnect(fd, (struct sockaddr *)&address, sizeof(address)));
	return fd;
}

static void send_all(int fd, size_t size)
{
	ssize_t count = 0;

	for (size_t done = 0; done < size; done += (size_t)count)
		AWAIT(polls(fd, POLLOUT) &&
		      READY(count = rsend(fd, pattern(2) + done, size - done, MSG_NOSIGNAL)));
}

/* Up to the end of the stream, which only a peer that has given up may bring early. */
static void receive_all(int fd, size_t size)
{
	struct epoll_event event = { .events = EPOLLIN };
	int set = own(CALL(repoll_create(0)));
	char bytes[RING_SIZE];
	ssize_t count = 0;
	size_t done = 0;

	CALL(repoll_ctl(set, EPOLL_CTL_ADD, fd, &event));
	do {
		AWAIT(CALL(repoll_wait(set, &event, 1, 1)) &&
		      READY(count = rrecv(fd, bytes, sizeof(bytes), 0)));
		REQUIRE(!memcmp(bytes, pattern(2) + done, (size_t)count));
		done += (size_t)count;
	} while (count);
	meet();
	REQUIRE(done == size);
}

void scenario_stream(void)
{
	static char window[MESSAGE_SIZE];
	ssize_t count = 0;
	int fd;

	/* Loading the provider is the subject of another scenario. */
	open_device();
	begin_shortage();
	fd = connect_stream();
	doze(fd);
	memset(window, 0, sizeof(window));
	if (rank) {
		TALK(riomap(fd, window, sizeof(window), PROT_WRITE, 0, 0));
		send_all(fd, 1);
		receive_all(fd, STREAM_SIZE);
		REQUIRE(!memcmp(window, pattern(4), sizeof(window)));
		return;
	}
	AWAIT(polls(fd, POLLIN) && READY(count = rrecv(fd, window, 1, 0)));
	if (!count)
		give_up("the end of the stream", "the peer has gone");
	REQUIRE(TALK((ssize_t)riowrite(fd, pattern(4), MESSAGE_SIZE, 0, MSG_NOSIGNAL)) ==
		MESSAGE_SIZE);
	send_all(fd, STREAM_SIZE);
	TALK(rshutdown(fd, SHUT_WR));
	meet();
}

/* The first goes by UDP, and later ones through QPs. */
static void deliver(int fd, int sender, struct sockaddr_in *address, uint8_t number)
{
	socklen_t size = sizeof(*address);
	char bytes[MESSAGE_SIZE];
	ssize_t count = 0;
	uint64_t due = 0;

	meet();
	for (struct patience patience = { 0, 0 }; rank == sender && !partner_waits();) {
		if (peer_now_ms() >= due && READY(rsendto(fd, pattern(number), sizeof(bytes), 0,
							  (struct sockaddr *)address, size)))
			due = peer_now_ms() + RESEND_MS;
		keep_waiting(&patience, "a delivery");
	}
	while (rank != sender) {
		AWAIT(polls(fd, POLLIN) &&
		      READY(count = rrecvfrom(fd, bytes, sizeof(bytes), 0,
					      (struct sockaddr *)address, &size)));
		REQUIRE(count == sizeof(bytes));
		if (!memcmp(bytes, pattern(number), sizeof(bytes)))
			break;
		/* One that was sent twice. */
		REQUIRE(number >= 2 && !memcmp(bytes, pattern(number - 2), sizeof(bytes)));
	}
	meet();
}

/* Processes that call each other at once keep a socket more, which would pass for a leak. */
static void introduce(void)
{
	struct end end = open_end();
	struct ibv_ah_attr path;

	add_cq(&end, false);
	add_memory(&end, MESSAGE_SIZE);
	add_qp(&end, IBV_QPT_UD);
	trade_cards(&end);
	bring_up(&end);
	path = path_to(&end.peer);
	deliver_unreliably(&end, OWN(ibv_create_ah(end.pd, &path), ibv_destroy_ah), QKEY, 1);
}

void scenario_rsocket_datagrams(void)
{
	struct sockaddr_in address;
	int fd;

	introduce();
	begin_shortage();
	fd = open_socket(SOCK_DGRAM);
	address = bind_server(fd, false);
	doze(fd);
	for (uint8_t number = 0; number < 4; number++)
		deliver(fd, number % 2, &address, number);
}
