#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "tests/sockets/poll/support.h"

static int control(int epfd, int op, int fd, uint32_t events)
{
	struct epoll_event event = { events, { .u64 = 0xabcd000000000000 | (unsigned)fd } };

	return repoll_ctl(epfd, op, fd, &event);
}

static int watching(int fd, uint32_t events)
{
	int epfd = repoll_create(0);

	assert_ok(control(epfd, EPOLL_CTL_ADD, fd, events));
	return epfd;
}

static void expect(int epfd, int fd, uint32_t events)
{
	struct epoll_event got[2];

	assert_int_equal(repoll_wait(epfd, got, 2, PEER_WAIT_MS), 1);
	assert_int_equal(got[0].data.u64, 0xabcd000000000000 | (unsigned)fd);
	assert_int_equal(got[0].events, events);
}

static void expect_nothing(int epfd)
{
	struct epoll_event got;

	assert_int_equal(repoll_wait(epfd, &got, 1, 2), 0);
}

static int wait_for_ever(void *epfd)
{
	struct epoll_event got;

	return repoll_wait(*(int *)epfd, &got, 1, -1);
}

PEER_TEST(a_level_lasts, 1)
{
	int ends[2], epfd;

	stream_pair(&rsockets, ends);
	epfd = watching(ends[0], EPOLLIN | EPOLLRDHUP);
	expect_nothing(epfd);
	send_byte(ends[1]);
	expect(epfd, ends[0], EPOLLIN);
	expect(epfd, ends[0], EPOLLIN);
	receive_byte(ends[0]);
	expect_nothing(epfd);
	assert_ok(rshutdown(ends[1], SHUT_WR));
	expect(epfd, ends[0], EPOLLIN | EPOLLRDHUP);
	assert_ok(control(epfd, EPOLL_CTL_MOD, ends[0], EPOLLOUT));
	expect(epfd, ends[0], EPOLLOUT);
	assert_ok(repoll_ctl(epfd, EPOLL_CTL_DEL, ends[0], NULL));
	expect_nothing(epfd);
}

PEER_TEST(an_edge_comes_with_each_arrival, 1)
{
	int ends[2], epfd;

	stream_pair(&rsockets, ends);
	epfd = watching(ends[0], EPOLLIN | EPOLLET);
	for (int i = 0; i < 3; i++) {
		send_byte(ends[1]);
		/* The edge counts though another call found it. */
		if (!i)
			await_events(&rsockets, ends[0], POLLIN);
		expect(epfd, ends[0], EPOLLIN);
		expect_nothing(epfd);
	}
	assert_ok(control(epfd, EPOLL_CTL_MOD, ends[0], EPOLLIN | EPOLLET));
	expect(epfd, ends[0], EPOLLIN);
}

PEER_TEST(an_edge_follows_eagain, 1)
{
	static char data[65536];
	struct epoll_event got;
	int ends[2], epfd;
	size_t unread = 0;

	stream_pair(&rsockets, ends);
	epfd = watching(ends[0], EPOLLOUT | EPOLLET);
	for (int round = 0; round < 3; round++) {
		ssize_t size;

		expect(epfd, ends[0], EPOLLOUT);
		do {
			while ((size = rsend(ends[0], data, sizeof(data), MSG_DONTWAIT)) > 0)
				unread += (size_t)size;
		} while (repoll_wait(epfd, &got, 1, 5));
		for (; unread; unread -= (size_t)size)
			assert_ok(size = rrecv(ends[1], data, sizeof(data), 0));
	}
}

PEER_TEST(one_shot_waits_to_be_modified, 1)
{
	int ends[2], epfd;

	stream_pair(&rsockets, ends);
	epfd = watching(ends[0], EPOLLIN | EPOLLONESHOT);
	send_byte(ends[1]);
	expect(epfd, ends[0], EPOLLIN);
	send_byte(ends[1]);
	expect_nothing(epfd);
	assert_ok(control(epfd, EPOLL_CTL_MOD, ends[0], EPOLLIN | EPOLLONESHOT));
	expect(epfd, ends[0], EPOLLIN);
	assert_ok(rshutdown(ends[0], SHUT_RDWR));
	expect_nothing(epfd);
}

PEER_TEST(connecting_and_accepting_are_events, 1)
{
	union address address;
	int listener = bound(&rsockets, SOCK_STREAM, &address), epfd;
	int client = rsocket(here.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
	struct sleeper sleeper;

	assert_ok(rlisten(listener, 1));
	epfd = watching(listener, EPOLLIN);
	start_sleeper(&sleeper, wait_for_ever, &epfd);
	assert_errno(rconnect(client, &address.any, address_size(&address)), EINPROGRESS);
	expect(watching(client, EPOLLOUT | EPOLLET), client, EPOLLOUT);
	assert_int_equal(join_sleeper(&sleeper), 1);
	assert_ok(raccept(listener, NULL, NULL));
	expect_nothing(epfd);
}

static void nobody_starves(int room)
{
	int epfd = repoll_create(0), seen[FD_SETSIZE] = { 0 }, fds[8];

	for (int i = 0; i < 8; i++) {
		fds[i] = i % 2 ? eventfd(0, 0) : rsocket(here.any.sa_family, SOCK_DGRAM, 0);
		assert_ok(control(epfd, EPOLL_CTL_ADD, fds[i], EPOLLOUT));
	}
	for (int round = 0; round < 20; round++) {
		struct epoll_event got[8];

		assert_int_equal(repoll_wait(epfd, got, room, 0), room);
		for (int i = 0; i < room; i++) {
			seen[(uint32_t)got[i].data.u64]++;
			for (int j = 0; j < i; j++)
				assert_int_not_equal(got[i].data.u64, got[j].data.u64);
		}
	}
	for (int i = 0; i < 8; i++)
		assert_true(seen[fds[i]] > 0);
}

PEER_CASE(nobody_starves, of_1, 1, 1);
PEER_CASE(nobody_starves, of_3, 1, 3);
PEER_CASE(nobody_starves, of_8, 1, 8);

static int open_descriptors(void)
{
	DIR *directory = opendir("/proc/self/fd");
	int count = 0;

	assert_non_null(directory);
	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

PEER_TEST(closing_either_leaves_nothing, 1)
{
	int before, fd, epfd;

	assert_ok(rclose(rsocket(AF_INET, SOCK_DGRAM, 0)));
	before = open_descriptors();
	fd = rsocket(AF_INET, SOCK_DGRAM, 0);
	epfd = watching(fd, EPOLLOUT);
	assert_ok(rclose(fd));
	expect_nothing(epfd);
	assert_int_equal(rsocket(AF_INET, SOCK_DGRAM, 0), fd);
	assert_ok(control(epfd, EPOLL_CTL_ADD, fd, EPOLLOUT));
	expect(epfd, fd, EPOLLOUT);
	assert_ok(rclose(epfd));
	assert_ok(rclose(fd));
	assert_int_equal(open_descriptors(), before);
}

PEER_TEST(closing_wakes_a_sleeper, 1)
{
	int epfd = watching(rsocket(AF_INET, SOCK_DGRAM, 0), EPOLLIN);
	struct sleeper sleeper;

	start_sleeper(&sleeper, wait_for_ever, &epfd);
	assert_ok(rclose(epfd));
	assert_errno(join_sleeper(&sleeper), EBADF);
}

PEER_TEST(adding_wakes_a_sleeper, 1)
{
	int epfd = repoll_create(0);
	struct sleeper sleeper;

	start_sleeper(&sleeper, wait_for_ever, &epfd);
	assert_ok(control(epfd, EPOLL_CTL_ADD, rsocket(AF_INET, SOCK_DGRAM, 0), EPOLLOUT));
	assert_int_equal(join_sleeper(&sleeper), 1);
}

PEER_TEST(an_instance_can_be_waited_for, 1)
{
	struct pollfd entry = { .events = POLLIN };
	int ends[2], inner, outer;

	stream_pair(&rsockets, ends);
	entry.fd = inner = watching(ends[0], EPOLLIN);
	outer = watching(inner, EPOLLIN);
	for (int round = 0; round < 3; round++) {
		assert_int_equal(rpoll(&entry, 1, 0), 0);
		send_byte(ends[1]);
		expect(outer, inner, EPOLLIN);
		expect(inner, ends[0], EPOLLIN);
		assert_int_equal(rpoll(&entry, 1, 0), 1);
		receive_byte(ends[0]);
		expect_nothing(inner);
	}
}

static void use_in_child(void *argument)
{
	int epfd = *(int *)argument, fd = rsocket(AF_INET, SOCK_DGRAM, 0);

	assert_ok(control(epfd, EPOLL_CTL_ADD, fd, EPOLLOUT));
	expect(epfd, fd, EPOLLOUT);
	assert_ok(rclose(epfd));
}

PEER_TEST(a_child_may_take_over_an_empty_instance, 1)
{
	int epfd = repoll_create(0);

	peer_join(peer_fork(use_in_child, &epfd));
}

PEER_TEST(mistakes, 1)
{
	int fd = rsocket(AF_INET, SOCK_DGRAM, 0), other = rsocket(AF_INET, SOCK_DGRAM, 0);
	int epfd = watching(fd, EPOLLIN);
	struct epoll_event got;

	assert_errno(control(epfd, EPOLL_CTL_ADD, fd, EPOLLIN), EEXIST);
	assert_errno(control(epfd, EPOLL_CTL_MOD, other, EPOLLIN), ENOENT);
	assert_errno(control(epfd, EPOLL_CTL_DEL, other, EPOLLIN), ENOENT);
	assert_errno(control(epfd, EPOLL_CTL_MOD, fd, EPOLLIN | EPOLLEXCLUSIVE), EINVAL);
	assert_errno(control(epfd, 9, fd, EPOLLIN), EINVAL);
	assert_errno(control(epfd, EPOLL_CTL_ADD, epfd, EPOLLIN), EINVAL);
	assert_errno(control(epfd, EPOLL_CTL_ADD, 900, EPOLLIN), EBADF);
	assert_errno(control(-1, EPOLL_CTL_ADD, fd, EPOLLIN), EBADF);
	assert_errno(control(other, EPOLL_CTL_ADD, fd, EPOLLIN), EINVAL);
	assert_errno(control(eventfd(0, 0), EPOLL_CTL_ADD, fd, EPOLLIN), EINVAL);
	assert_errno(repoll_ctl(epfd, EPOLL_CTL_ADD, other, NULL), EFAULT);
	assert_errno(repoll_wait(epfd, &got, 0, 0), EINVAL);
	assert_errno(repoll_wait(epfd, NULL, 1, 0), EFAULT);
	assert_errno(repoll_wait(900, &got, 1, 0), EBADF);
	assert_errno(repoll_create(-1), EINVAL);
	assert_int_equal(fcntl(epfd, F_GETFD), 0);
	assert_int_equal(fcntl(repoll_create(EPOLL_CLOEXEC), F_GETFD), FD_CLOEXEC);
}

/* Every look at a socket polls its CQ through the context's table, where it can be counted. */
static int (*real_poll_cq)(struct ibv_cq *cq, int count, struct ibv_wc *wc);
static _Thread_local unsigned polls;

static int count_poll(struct ibv_cq *cq, int count, struct ibv_wc *wc)
{
	polls++;
	return real_poll_cq(cq, count, wc);
}

static bool polls_only_a_few(int epfd, int busy)
{
	polls = 0;
	expect(epfd, busy, EPOLLOUT);
	assert_true(polls > 0);
	return polls < 4;
}

PEER_TEST(idle_sockets_cost_nothing, 1)
{
	struct ibv_context **devices = rdma_get_devices(NULL), *context = devices[0];
	int ends[24][2], epfd = repoll_create(0);

	real_poll_cq = context->ops.poll_cq;
	context->ops.poll_cq = count_poll;
	for (int i = 0; i < 24; i++) {
		stream_pair(&rsockets, ends[i]);
		assert_ok(control(epfd, EPOLL_CTL_ADD, ends[i][0], i ? EPOLLIN : EPOLLOUT));
	}
	/* They go cold even though no wait ever sleeps, and still wake. */
	assert_false(polls_only_a_few(epfd, ends[0][0]));
	peer_await(polls_only_a_few(epfd, ends[0][0]));
	assert_ok(control(epfd, EPOLL_CTL_DEL, ends[0][0], 0));
	send_byte(ends[7][1]);
	expect(epfd, ends[7][0], EPOLLIN);
	rdma_free_devices(devices);
}
