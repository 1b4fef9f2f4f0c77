/* Every byte arrives, once and in order, whatever the calls, flags and sizes. */
#include <limits.h>

#include "support.h"

struct flow {
	int fd;
	uint64_t random, total, position;
	unsigned size_bits;
	uint8_t bytes[1 << 18];
};

static size_t draw_size(struct flow *flow)
{
	uint64_t bound = 1ULL << draw(&flow->random) % (flow->size_bits + 1);
	uint64_t size = 1 + draw(&flow->random) % bound, left = flow->total - flow->position;

	return size < left ? size : left;
}

/* Three buffers, of which the second is empty. */
static struct msghdr split(struct flow *flow, size_t size, struct iovec parts[3])
{
	size_t cut = draw(&flow->random) % (size + 1);

	parts[0] = (struct iovec){ flow->bytes, cut };
	parts[1] = (struct iovec){ NULL, 0 };
	parts[2] = (struct iovec){ flow->bytes + cut, size - cut };
	return (struct msghdr){ .msg_iov = parts, .msg_iovlen = 3 };
}

/* Only the first three forms take flags. */
static unsigned draw_form(struct flow *flow, int flags)
{
	return draw(&flow->random) % (flags ? 3 : 5);
}

static ssize_t send_somehow(struct flow *flow, size_t size, int flags)
{
	struct iovec parts[3];
	struct msghdr message = split(flow, size, parts);

	switch (draw_form(flow, flags)) {
	case 0:
		return rsend(flow->fd, flow->bytes, size, flags);
	case 1:
		return rsendto(flow->fd, flow->bytes, size, flags, NULL, 0);
	case 2:
		return rsendmsg(flow->fd, &message, flags);
	case 3:
		return rwrite(flow->fd, flow->bytes, size);
	default:
		return rwritev(flow->fd, parts, 3);
	}
}

static ssize_t receive_somehow(struct flow *flow, size_t size, int flags)
{
	struct iovec parts[3];
	struct msghdr message = split(flow, size, parts);

	switch (draw_form(flow, flags)) {
	case 0:
		return rrecv(flow->fd, flow->bytes, size, flags);
	case 1:
		return rrecvfrom(flow->fd, flow->bytes, size, flags, NULL, NULL);
	case 2:
		return rrecvmsg(flow->fd, &message, flags);
	case 3:
		return rread(flow->fd, flow->bytes, size);
	default:
		return rreadv(flow->fd, parts, 3);
	}
}

/* These two return false if the call would have waited. */

static bool send_once(struct flow *flow, int flags)
{
	size_t size = draw_size(flow);
	ssize_t sent;

	fill(flow->bytes, size, flow->position);
	sent = send_somehow(flow, size, flags);
	if (sent < 0 && errno == EAGAIN && (flags & MSG_DONTWAIT))
		return false;
	assert_in_range(sent, flags & MSG_DONTWAIT ? 1 : size, size);
	flow->position += sent;
	return true;
}

static bool receive_once(struct flow *flow, int flags)
{
	size_t size = draw_size(flow);
	ssize_t got = receive_somehow(flow, size, flags);

	if (got < 0 && errno == EAGAIN && (flags & MSG_DONTWAIT))
		return false;
	assert_in_range(got, flags == MSG_WAITALL ? size : 1, size);
	verify(flow->bytes, got, flow->position);
	if (!(flags & MSG_PEEK))
		flow->position += got;
	return true;
}

static int draw_flag(struct flow *flow, int flag)
{
	return draw(&flow->random) % 3 ? 0 : flag;
}

static void *send_all(void *argument)
{
	struct flow *flow = argument;

	while (flow->position < flow->total)
		if (!send_once(flow, draw_flag(flow, MSG_DONTWAIT)))
			await_events(flow->fd, POLLOUT);
	assert_ok(rshutdown(flow->fd, SHUT_WR));
	return NULL;
}

static void receive_all(struct flow *flow)
{
	while (flow->position < flow->total) {
		int flags = draw_flag(flow, MSG_DONTWAIT);

		flags |= draw_flag(flow, MSG_PEEK);
		flags |= draw_flag(flow, MSG_WAITALL);
		if (!receive_once(flow, flags))
			await_events(flow->fd, POLLIN);
	}
}

static void take_turns(struct flow *out, struct flow *in)
{
	while (out->position < out->total || in->position < in->total) {
		short wanted = (out->position < out->total ? POLLOUT : 0) |
			       (in->position < in->total ? POLLIN : 0);
		bool moved = (wanted & POLLOUT) && send_once(out, MSG_DONTWAIT);

		if (wanted & POLLIN)
			moved |= receive_once(in, MSG_DONTWAIT | draw_flag(in, MSG_PEEK));
		if (!moved)
			await_events(out->fd, wanted);
	}
	assert_ok(rshutdown(out->fd, SHUT_WR));
}

static void both_ways(bool threads, struct sizes sizes, unsigned size_bits, uint64_t total)
{
	static struct flow out, in;
	uint64_t seed = strtoull(getenv("SEED") ?: "1", NULL, 0) << 32 | peer_rank() << 30;
	pthread_t sender;

	out.fd = in.fd = pair_with(sizes);
	out.total = in.total = total;
	out.size_bits = in.size_bits = size_bits;
	out.random = seed;
	in.random = seed | 1 << 29;
	if (threads) {
		assert_int_equal(pthread_create(&sender, NULL, send_all, &out), 0);
		receive_all(&in);
		pthread_join(sender, NULL);
	} else {
		take_turns(&out, &in);
	}
	assert_eof(in.fd);
	assert_ok(rclose(in.fd));
}

#define PLAIN ((struct sizes){ 0 })
#define TINY ((struct sizes){ .buffers = 256, .queues = 16 })
#define ODD ((struct sizes){ .buffers = 5000, .queues = 19, .nothing_inline = true })

PEER_CASE(both_ways, large_in_threads, 2, true, PLAIN, 18, 4 << 20);
PEER_CASE(both_ways, large_in_turns, 2, false, PLAIN, 18, 2 << 20);
PEER_CASE(both_ways, tiny_buffers_in_threads, 2, true, TINY, 10, 30000);
PEER_CASE(both_ways, tiny_buffers_in_turns, 2, false, TINY, 10, 30000);
PEER_CASE(both_ways, nothing_inline, 2, true, ODD, 12, 200000);
/* Messages are counted in 16 bits. */
PEER_CASE(both_ways, counts_wrap, 2, false, PLAIN, 0, 67000);

/* Positions in the rings have 32 bits. */
PEER_TEST(positions_wrap, 2)
{
	static uint8_t block[1 << 20];
	int fd = pair_with((struct sizes){ .buffers = 1 << 20 });

	for (int i = 0; i < 4095; i++)
		assert_int_equal(is_server()
					 ? rrecv(fd, NULL, sizeof(block), MSG_TRUNC | MSG_WAITALL)
					 : rsend(fd, block, sizeof(block), 0),
				 sizeof(block));
	if (is_server())
		receive_stream(fd, 3 << 20, 0);
	else
		send_stream(fd, 3 << 20, 0);
}

PEER_TEST(peeking_counts_and_dropping_skips, 2)
{
	int fd = pair();
	char bytes[100];

	if (!is_server()) {
		send_stream(fd, 40, 0);
		peer_wait(SERVER);
		send_stream(fd, 60, 40);
		return;
	}
	await_events(fd, POLLIN);
	assert_int_equal(rrecv(fd, NULL, INT_MAX, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT), 40);
	peer_wake(CLIENT);
	assert_int_equal(rrecv(fd, bytes, 100, MSG_PEEK | MSG_WAITALL), 100);
	verify(bytes, 100, 0);
	assert_int_equal(rrecv(fd, NULL, 30, MSG_TRUNC), 30);
	assert_int_equal(rrecv(fd, bytes, 0, 0), 0);
	receive_stream(fd, 70, 30);
	assert_fails((int)rrecv(fd, bytes, 1, MSG_DONTWAIT), EAGAIN, "not ready");
}

PEER_TEST(no_more_is_taken_than_the_peer_has_room_for, 2)
{
	int fd = pair_with((struct sizes){ .buffers = 4096 });

	if (is_server()) {
		peer_wait(CLIENT);
		receive_stream(fd, 4096, 0);
		return;
	}
	send_stream(fd, 4096, 0);
	assert_fails((int)rsend(fd, "x", 1, MSG_DONTWAIT), EAGAIN, "not ready");
	assert_int_equal(events_now(fd), 0);
	peer_wake(SERVER);
	assert_int_equal(await_events(fd, POLLOUT), POLLOUT);
}

/* Writes that were cut to the 8 bytes before the ring's end would spend the 16 credits early. */
PEER_TEST(a_remnant_of_the_send_ring_is_passed, 2)
{
	int fd = pair_with((struct sizes){ .buffers = 4096, .queues = 16 });

	if (is_server()) {
		receive_stream(fd, 4088, 0);
		peer_wake(CLIENT);
		peer_wait(CLIENT);
		receive_stream(fd, 1000, 0);
		return;
	}
	send_stream(fd, 4088, 0);
	peer_wait(SERVER);
	send_stream(fd, 1000, 0);
	peer_wake(SERVER);
}

PEER_TEST(bad_arguments_send_nothing, 2)
{
	struct iovec huge[] = { { "a", SSIZE_MAX }, { "b", 1 } }, one = { "a", 1 };
	struct msghdr control = {
		.msg_iov = &one, .msg_iovlen = 1, .msg_control = "", .msg_controllen = 1
	};
	int fd = pair();

	assert_fails((int)rsend(fd, NULL, 1, 0), EFAULT, "NULL");
	assert_fails((int)rsend(fd, NULL, 1, MSG_TRUNC), EFAULT, "NULL");
	assert_fails((int)rrecv(fd, NULL, 1, 0), EFAULT, "NULL");
	assert_fails((int)rsend(fd, "x", 1, MSG_OOB), EOPNOTSUPP, "out-of-band");
	assert_fails((int)rwritev(fd, huge, 2), EINVAL, "SSIZE_MAX");
	assert_fails((int)rwritev(fd, &one, -1), EINVAL, "-1 buffers");
	assert_fails((int)rsendmsg(fd, NULL, 0), EFAULT, "msg is NULL");
	assert_fails((int)rsendmsg(fd, &control, 0), EOPNOTSUPP, "control");
	assert_fails((int)rsend(STDOUT_FILENO, "x", 1, 0), EBADF, "not an open rsocket");
	assert_fails(rshutdown(fd, 3), EINVAL, "how is 3");
	assert_int_equal(rsend(fd, "x", 0, 0), 0);
	assert_ok(rshutdown(fd, SHUT_WR));
	assert_eof(fd);
}
