/* Options and flags: what is kept, what is refused, and what an accepted socket inherits. */
#include "support.h"

PEER_TEST(values_are_kept_or_brought_into_range, 1)
{
	static const struct {
		int level, name, given, kept;
	} cases[] = {
		{ SOL_SOCKET, SO_REUSEADDR, 5, 1 },	 { SOL_SOCKET, SO_KEEPALIVE, 1, 1 },
		{ SOL_SOCKET, SO_SNDBUF, 3000, 6000 },	 { SOL_SOCKET, SO_RCVBUF, 1, 256 },
		{ SOL_SOCKET, SO_RCVBUF, -1, 1 << 28 },	 { IPPROTO_TCP, TCP_NODELAY, 1, 1 },
		{ IPPROTO_TCP, TCP_KEEPIDLE, 300, 300 }, { IPPROTO_IP, IP_TOS, 0x10, 0x10 },
		{ SOL_RDMA, RDMA_SQSIZE, 1, 16 },	 { SOL_RDMA, RDMA_RQSIZE, 1 << 20, 16384 },
		{ SOL_RDMA, RDMA_INLINE, 128, 128 },	 { SOL_RDMA, RDMA_IOMAPSIZE, 3, 3 },
	};
	int fd = new_socket();
	struct timeval time;
	socklen_t size = sizeof(time);

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		peer_note("case %zu", i);
		set_option(fd, cases[i].level, cases[i].name, cases[i].given);
		assert_int_equal(option(fd, cases[i].level, cases[i].name), cases[i].kept);
	}
	set_timeout(fd, SO_SNDTIMEO, 2500);
	assert_ok(rgetsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &time, &size));
	assert_true(time.tv_sec == 2 && time.tv_usec == 500000);
	assert_int_equal(option(fd, SOL_SOCKET, SO_TYPE), SOCK_STREAM);
	assert_int_equal(option(fd, SOL_SOCKET, SO_ACCEPTCONN), 0);
	assert_int_equal(option(new_listener(1), SOL_SOCKET, SO_ACCEPTCONN), 1);
}

PEER_TEST(a_refusal_changes_nothing, 1)
{
	const struct timeval wrong = { 1, 1000000 };
	int fd = new_socket(), zero = 0;

	assert_fails(rsetsockopt(fd, SOL_SOCKET, SO_TYPE, &zero, 4), ENOPROTOOPT, "no option");
	assert_fails(rsetsockopt(fd, SOL_SOCKET, SO_SNDBUF, &zero, 1), EINVAL, "SO_SNDBUF takes 4");
	assert_fails(rsetsockopt(fd, SOL_SOCKET, SO_SNDBUF, NULL, 4), EFAULT, "NULL");
	assert_fails(rsetsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &wrong, sizeof(wrong)), EDOM, "");
	assert_fails(rsetsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &zero, 4), EINVAL, "takes 1 to");
	assert_int_equal(option(fd, IPPROTO_TCP, TCP_KEEPIDLE), 7200);
	assert_fails(rgetsockopt(fd, SOL_SOCKET, SO_ERROR, &zero, NULL), EFAULT, "optlen");
	assert_fails(rfcntl(fd, F_DUPFD, 0), EOPNOTSUPP, "F_GETFL");
	assert_int_equal(rfcntl(fd, F_GETFL), O_RDWR);
	assert_ok(rfcntl(fd, F_SETFL, O_RDWR | O_NONBLOCK));
	assert_fails(rfcntl(fd, F_SETFL, O_ASYNC), EOPNOTSUPP, "O_ASYNC");
	assert_int_equal(rfcntl(fd, F_GETFL), O_RDWR | O_NONBLOCK);
}

PEER_TEST(a_connection_tells_what_it_got, 2)
{
	int fd = pair_with((struct sizes){ .buffers = 5000, .queues = 40, .mappings = 1000 });
	struct ibv_path_data paths[2];
	socklen_t size = sizeof(paths);
	int more = 100;

	assert_int_equal(option(fd, SOL_RDMA, RDMA_IOMAPSIZE), 768);
	assert_fails(rsetsockopt(fd, SOL_RDMA, RDMA_RQSIZE, &more, 4), EINVAL, "before connecting");
	assert_int_equal(option(fd, SOL_RDMA, RDMA_RQSIZE), 40);
	set_option(fd, SOL_SOCKET, SO_RCVBUF, 1 << 20);
	assert_int_equal(option(fd, SOL_SOCKET, SO_RCVBUF), 8192);
	assert_ok(rgetsockopt(fd, SOL_RDMA, RDMA_ROUTE, paths, &size));
	assert_int_equal(size, on_softiwarp() ? 0 : sizeof(*paths));
	if (size)
		assert_int_equal(paths[0].path.pkey, 0xffff);
}
