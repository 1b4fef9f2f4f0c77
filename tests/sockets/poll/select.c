#include "tests/sockets/poll/support.h"

static fd_set only(int fd)
{
	fd_set set;

	FD_ZERO(&set);
	FD_SET(fd, &set);
	return set;
}

PEER_TEST(each_set_counts, 1)
{
	struct timeval time = { 100, 0 };
	fd_set reads, writes, others;
	int ends[2];

	stream_pair(&rsockets, ends);
	send_byte(ends[1]);
	await_events(&rsockets, ends[0], POLLIN);
	reads = writes = others = only(ends[0]);
	FD_SET(ends[1], &reads);
	assert_int_equal(rselect(FD_SETSIZE, &reads, &writes, &others, &time), 2);
	assert_true(FD_ISSET(ends[0], &reads) && FD_ISSET(ends[0], &writes));
	assert_false(FD_ISSET(ends[1], &reads) || FD_ISSET(ends[0], &others));
	assert_in_range(time.tv_sec, 50, 99);
}

PEER_TEST(a_hang_up_is_no_exception, 1)
{
	struct timeval time = { 0, 10000 };
	uint64_t start = peer_now_ms();
	fd_set set;
	int ends[2];

	stream_pair(&rsockets, ends);
	assert_ok(rshutdown(ends[0], SHUT_RDWR));
	set = only(ends[0]);
	assert_int_equal(rselect(ends[0] + 1, NULL, NULL, &set, &time), 0);
	assert_true(peer_now_ms() - start >= 10 && !time.tv_sec && !time.tv_usec);
	assert_false(FD_ISSET(ends[0], &set));
	set = only(ends[0]);
	assert_int_equal(rselect(ends[0] + 1, &set, NULL, NULL, NULL), 1);
}

PEER_TEST(nfds_may_exceed_the_set, 1)
{
	fd_set set;
	int ends[2];

	stream_pair(&rsockets, ends);
	set = only(ends[0]);
	assert_int_equal(rselect(1 << 20, NULL, &set, NULL, NULL), 1);
}

PEER_TEST(mistakes_leave_the_sets_alone, 1)
{
	struct timeval negative = { -1, 0 }, below = { 0, -1000000 };
	fd_set set = only(500);

	assert_errno(rselect(501, &set, NULL, NULL, NULL), EBADF);
	assert_errno(rselect(-1, &set, NULL, NULL, NULL), EINVAL);
	assert_errno(rselect(501, &set, NULL, NULL, &negative), EINVAL);
	assert_errno(rselect(501, &set, NULL, NULL, &below), EINVAL);
	assert_true(FD_ISSET(500, &set));
}
