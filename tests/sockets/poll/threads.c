/* No wake-up is lost when threads share a socket. A lost one leaves a test waiting in vain. */
#include <stdlib.h>

#include "tests/sockets/poll/support.h"

#define WAITERS 3
#define ROUNDS 300

struct game {
	int ends[2], epfd;
	uint32_t flags;
	_Atomic int taken;
	_Atomic bool over;
};

static int poll_for_ever(void *fd)
{
	struct pollfd entry = { *(int *)fd, POLLIN, 0 };

	return rpoll(&entry, 1, -1) == 1 ? entry.revents : -1;
}

static int epoll_for_ever(void *epfd)
{
	struct epoll_event got;

	return repoll_wait(*(int *)epfd, &got, 1, -1) == 1 ? (int)got.events : -1;
}

static void datagram_pair(const struct calls *calls, int ends[2])
{
	union address addresses[2];

	for (int i = 0; i < 2; i++)
		ends[i] = bound(calls, SOCK_DGRAM, &addresses[i]);
	for (int i = 0; i < 2; i++)
		assert_ok(calls->connect(ends[i], &addresses[!i].any, address_size(&here)));
}

static void watch(struct game *game, int op)
{
	struct epoll_event event = { EPOLLIN | game->flags, { 0 } };

	assert_ok(repoll_ctl(game->epfd, op, game->ends[0], &event));
}

static void all_sleepers_wake(void (*pair)(const struct calls *, int *))
{
	struct game game = { .epfd = repoll_create(0) };
	struct sleeper sleepers[4];

	pair(&rsockets, game.ends);
	watch(&game, EPOLL_CTL_ADD);
	for (int round = 0; round < 5; round++) {
		for (int i = 0; i < 4; i++)
			start_sleeper(&sleepers[i], i % 2 ? poll_for_ever : epoll_for_ever,
				      i % 2 ? &game.ends[0] : &game.epfd);
		send_byte(game.ends[1]);
		/* This thread races them for the completion. */
		await_events(&rsockets, game.ends[0], POLLIN);
		for (int i = 0; i < 4; i++)
			assert_int_equal(join_sleeper(&sleepers[i]), POLLIN);
		receive_byte(game.ends[0]);
	}
}

PEER_CASE(all_sleepers_wake, on_a_stream, 1, stream_pair);
PEER_CASE(all_sleepers_wake, on_datagrams, 1, datagram_pair);

PEER_TEST(closing_wakes_rpoll, 1)
{
	struct sleeper sleeper;
	int ends[2];

	stream_pair(&rsockets, ends);
	start_sleeper(&sleeper, poll_for_ever, &ends[0]);
	assert_ok(rclose(ends[0]));
	assert_int_equal(join_sleeper(&sleeper), POLLNVAL);
}

static int take_bytes(void *argument)
{
	struct game *game = argument;

	while (!game->over) {
		char byte;

		assert_ok(game->epfd < 0 ? poll_for_ever(&game->ends[0])
					 : epoll_for_ever(&game->epfd));
		while (rrecv(game->ends[0], &byte, 1, MSG_DONTWAIT) == 1)
			game->taken++;
		if (game->flags & EPOLLONESHOT)
			watch(game, EPOLL_CTL_MOD);
	}
	return 0;
}

/* Bytes come at seeded moments near the end of the spin, while another thread takes completions. */
static void relay(void (*pair)(const struct calls *, int *), bool epoll, uint32_t flags)
{
	struct game game = { .epfd = epoll ? repoll_create(0) : -1, .flags = flags };
	struct sleeper waiters[WAITERS];
	unsigned seed = 1;

	pair(&rsockets, game.ends);
	if (epoll)
		watch(&game, EPOLL_CTL_ADD);
	for (int i = 0; i < WAITERS; i++)
		start_sleeper(&waiters[i], take_bytes, &game);
	for (int round = 1; round <= ROUNDS; round++) {
		struct pollfd entry = { game.ends[0], POLLPRI, 0 };

		peer_note("round %d", round);
		send_byte(game.ends[1]);
		if (rand_r(&seed) % 2)
			assert_int_equal(rpoll(&entry, 1, round % 32 == 0), 0);
		peer_await(game.taken == round);
		usleep((unsigned)rand_r(&seed) % 150);
	}
	game.over = true;
	for (int i = 0; i < WAITERS; i++) {
		assert_ok(rshutdown(game.ends[0], SHUT_RD));
		peer_await((epoll ? watch(&game, EPOLL_CTL_MOD) : (void)0, waiters[i].done));
		assert_int_equal(join_sleeper(&waiters[i]), 0);
	}
}

PEER_CASE(relay, by_rpoll, 1, stream_pair, false, 0);
PEER_CASE(relay, by_level, 1, stream_pair, true, 0);
PEER_CASE(relay, by_edge, 1, stream_pair, true, EPOLLET);
PEER_CASE(relay, by_one_shot, 1, stream_pair, true, EPOLLONESHOT);
PEER_CASE(relay, datagrams_by_rpoll, 1, datagram_pair, false, 0);
PEER_CASE(relay, datagrams_by_edge, 1, datagram_pair, true, EPOLLET);

static int wait_until_over(void *argument)
{
	struct game *game = argument;

	while (!game->over) {
		assert_ok(epoll_for_ever(&game->epfd));
		game->taken++;
	}
	return 0;
}

PEER_TEST(sockets_come_and_go_under_waiters, 1)
{
	struct game game = { .epfd = repoll_create(0), .flags = EPOLLOUT };
	struct sleeper waiters[2];

	for (int i = 0; i < 2; i++)
		start_sleeper(&waiters[i], wait_until_over, &game);
	for (int round = 0; round <= 100; round++) {
		int before = game.taken;

		game.ends[0] = rsocket(AF_INET, SOCK_DGRAM, 0);
		game.over = round == 100;
		watch(&game, EPOLL_CTL_ADD);
		if (game.over)
			break;
		peer_await(game.taken > before);
		if (round % 2)
			watch(&game, EPOLL_CTL_DEL);
		assert_ok(rclose(game.ends[0]));
	}
	for (int i = 0; i < 2; i++)
		assert_int_equal(join_sleeper(&waiters[i]), 0);
}
