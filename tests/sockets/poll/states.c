/* Each scene is played on the kernel's sockets and on rsockets, and the answers must agree. */
#include "tests/sockets/poll/support.h"

#define ALL (POLLIN | POLLPRI | POLLOUT | POLLRDHUP | POLLRDNORM | POLLWRNORM)

/* Returns the socket to ask about, once its state has come. */
typedef int scene(const struct calls *calls);

static int fresh(const struct calls *calls)
{
	return calls->socket(here.any.sa_family, SOCK_STREAM, 0);
}

static int listening(const struct calls *calls)
{
	union address address;
	int fd = bound(calls, SOCK_STREAM, &address);

	assert_ok(calls->listen(fd, 1));
	return fd;
}

static int called(const struct calls *calls)
{
	union address address;
	int fd = bound(calls, SOCK_STREAM, &address);

	assert_ok(calls->listen(fd, 1));
	assert_ok(calls->connect(fresh(calls), &address.any, address_size(&address)));
	await_events(calls, fd, POLLIN);
	return fd;
}

static int refused(const struct calls *calls)
{
	int fd = calls->socket(here.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
	union address address = here;

	address.ipv4.sin_port = htons(9);
	assert_errno(calls->connect(fd, &address.any, address_size(&address)), EINPROGRESS);
	await_events(calls, fd, POLLERR);
	return fd;
}

static int connected(const struct calls *calls)
{
	int ends[2];

	stream_pair(calls, ends);
	return ends[0];
}

static int with_data(const struct calls *calls)
{
	int ends[2];

	stream_pair(calls, ends);
	assert_int_equal(calls->send(ends[1], "ab", 2, 0), 2);
	await_events(calls, ends[0], POLLIN);
	return ends[0];
}

static int drained(const struct calls *calls)
{
	int fd = with_data(calls);
	char data[2];

	assert_int_equal(calls->recv(fd, data, 2, 0), 2);
	return fd;
}

static int full(const struct calls *calls)
{
	static const char data[65536];
	struct pollfd entry = { connected(calls), POLLOUT, 0 };

	while (calls->poll(&entry, 1, 100)) {
		while (calls->send(entry.fd, data, sizeof(data), MSG_DONTWAIT) > 0)
			continue;
		assert_int_equal(errno, EAGAIN);
	}
	return entry.fd;
}

static int shut(const struct calls *calls, int ours, int theirs)
{
	int ends[2];

	stream_pair(calls, ends);
	if (ours >= 0)
		assert_ok(calls->shutdown(ends[0], ours));
	if (theirs >= 0) {
		assert_ok(calls->shutdown(ends[1], theirs));
		await_events(calls, ends[0], POLLRDHUP);
	}
	return ends[0];
}

static int shut_for_reading(const struct calls *calls)
{
	return shut(calls, SHUT_RD, -1);
}

static int shut_for_writing(const struct calls *calls)
{
	return shut(calls, SHUT_WR, -1);
}

static int shut_for_both(const struct calls *calls)
{
	return shut(calls, SHUT_RDWR, -1);
}

static int shut_by_peer(const struct calls *calls)
{
	return shut(calls, -1, SHUT_WR);
}

static int shut_by_both(const struct calls *calls)
{
	return shut(calls, SHUT_WR, SHUT_WR);
}

static int closed_by_peer(const struct calls *calls)
{
	int ends[2];

	stream_pair(calls, ends);
	assert_ok(calls->close(ends[1]));
	await_events(calls, ends[0], POLLRDHUP);
	return ends[0];
}

static int closed(const struct calls *calls)
{
	int fd = fresh(calls);

	assert_ok(calls->close(fd));
	return fd;
}

static int datagram_idle(const struct calls *calls)
{
	union address address;

	return bound(calls, SOCK_DGRAM, &address);
}

static int datagram_sent(const struct calls *calls, bool heard)
{
	union address address;
	int to = bound(calls, SOCK_DGRAM, &address), from = datagram_idle(calls);

	if (!heard)
		assert_ok(calls->close(to));
	assert_ok(calls->connect(from, &address.any, address_size(&address)));
	assert_int_equal(calls->send(from, "", 0, 0), 0);
	await_events(calls, heard ? to : from, heard ? POLLIN : POLLERR);
	return heard ? to : from;
}

static int datagram_waiting(const struct calls *calls)
{
	return datagram_sent(calls, true);
}

static int datagram_refused(const struct calls *calls)
{
	return datagram_sent(calls, false);
}

static int datagram_shut(const struct calls *calls)
{
	int fd = datagram_idle(calls);

	assert_errno(calls->shutdown(fd, SHUT_RDWR), ENOTCONN);
	return fd;
}

static void compare(scene *play)
{
	static const short asked[] = { ALL, POLLIN, POLLOUT, 0 };
	int ours = play(&rsockets);
	struct pollfd answers[4];

	for (size_t i = 0; i < 4; i++) {
		int count;

		answers[i] = (struct pollfd){ ours, asked[i], -1 };
		count = rpoll(&answers[i], 1, 0);
		assert_int_equal(count, answers[i].revents != 0);
	}
	int theirs = play(&kernel);

	for (size_t i = 0; i < 4; i++) {
		struct pollfd expected = { theirs, asked[i], 0 };

		assert_ok(poll(&expected, 1, 0));
		assert_int_equal(answers[i].revents, expected.revents);
	}
}

#define SCENE(name) PEER_CASE(compare, name, 1, name)

SCENE(fresh);
SCENE(listening);
SCENE(called);
SCENE(refused);
SCENE(connected);
SCENE(with_data);
SCENE(drained);
SCENE(full);
SCENE(shut_for_reading);
SCENE(shut_for_writing);
SCENE(shut_for_both);
SCENE(shut_by_peer);
SCENE(shut_by_both);
SCENE(closed_by_peer);
SCENE(closed);
SCENE(datagram_idle);
SCENE(datagram_waiting);
SCENE(datagram_refused);
SCENE(datagram_shut);
