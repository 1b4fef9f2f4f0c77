/* Names, listeners and the backlog, and attempts that fail. */
#include <sys/resource.h>

#include "support.h"

static void assert_name(int (*get)(int, struct sockaddr *, socklen_t *), int fd,
			const char *numeric, uint16_t port)
{
	union address name;
	socklen_t size = sizeof(name);

	assert_ok(get(fd, &name.any, &size));
	assert_int_equal(size, strchr(numeric, ':') ? sizeof(name.ipv6) : sizeof(name.ipv4));
	assert_address(&name.any, numeric, port);
}

static int start_connecting(uint16_t port)
{
	int fd = rsocket(address(host, 0)->sa_family, SOCK_STREAM | SOCK_NONBLOCK, IPPROTO_TCP);

	assert_fails(rconnect(fd, address(server_host, port), ANY_SIZE), EINPROGRESS, "");
	return fd;
}

static uint16_t closed_port(void)
{
	int fd = new_listener(1);
	uint16_t port = own_port(fd);

	assert_ok(rclose(fd));
	return port;
}

PEER_TEST(both_ends_agree_on_their_names, 2)
{
	int fd = pair();
	uint16_t theirs = peer_swap_value(own_port(fd));
	uint8_t cut[4] = { 0, 0, 0xee, 0xee };
	socklen_t size = 2;

	assert_int_not_equal(theirs, 0);
	assert_name(rgetsockname, fd, host, own_port(fd));
	assert_name(rgetpeername, fd, host_of(!peer_rank()), theirs);
	assert_ok(rgetpeername(fd, (struct sockaddr *)cut, &size));
	assert_true(size >= sizeof(struct sockaddr_in) && cut[2] == 0xee);
	assert_fails(rconnect(fd, address(server_host, 1), ANY_SIZE) ?: rlisten(fd, 1), EISCONN,
		     "connected already");
	assert_fails(rlisten(fd, 1), EINVAL, "connected");
}

PEER_TEST(a_new_socket_is_not_connected, 1)
{
	int fd = new_socket();
	union address name;
	socklen_t size = sizeof(name);

	assert_name(rgetsockname, fd, wildcard(), 0);
	assert_int_equal(events_now(fd), POLLOUT | POLLHUP);
	assert_fails(rgetpeername(fd, &name.any, &size), ENOTCONN, "not connected");
	assert_fails((int)rread(fd, &name, 1), ENOTCONN, "not connected");
	assert_fails((int)rwrite(fd, "x", 1), ENOTCONN, "not connected");
	assert_fails(rshutdown(fd, SHUT_RDWR), ENOTCONN, "not connected");
	assert_fails(raccept(fd, NULL, NULL), EINVAL, "not listening");
	assert_fails(rbind(fd, address(host, 0), 8), EINVAL, "8 bytes");
	assert_fails(rbind(fd, NULL, ANY_SIZE), EFAULT, "NULL");
	assert_fails(rbind(fd, address(remote_host(), 0), ANY_SIZE), EADDRNOTAVAIL, "");
	assert_fails(rsocket(AF_UNIX, SOCK_STREAM, 0), EAFNOSUPPORT, "domain is 1");
	assert_fails(rsocket(AF_INET, SOCK_RAW, 0), ESOCKTNOSUPPORT, "type is 3");
	assert_fails(rsocket(AF_INET, SOCK_STREAM, IPPROTO_UDP), EPROTONOSUPPORT, "IPPROTO_TCP");
	assert_ok(rlisten(fd, 1));
	assert_int_not_equal(own_port(fd), 0);
	assert_ok(rclose(fd));
	assert_fails(rclose(fd), EBADF, "not an open rsocket");
}

PEER_TEST(a_port_is_held_until_its_socket_closes, 1)
{
	int first = new_listener(1), second = new_socket();
	uint16_t port = own_port(first);

	assert_fails(rbind(first, address(host, 0), ANY_SIZE), EINVAL, "bound already");
	assert_fails(rbind(second, address(host, port), ANY_SIZE), EADDRINUSE, "");
	assert_ok(rclose(first));
	assert_ok(rbind(second, address(host, port), ANY_SIZE));
}

PEER_TEST(a_refused_socket_can_try_again, 2)
{
	int fd = is_server() ? new_listener(1) : new_socket();
	uint16_t closed = peer_swap_value(closed_port()), open = peer_swap_value(own_port(fd));

	if (is_server()) {
		receive_stream(raccept(fd, NULL, NULL), 10, 0);
		return;
	}
	assert_fails(rconnect(fd, address(server_host, closed), ANY_SIZE), ECONNREFUSED,
		     "cannot connect to");
	assert_ok(rconnect(fd, address(server_host, open), ANY_SIZE));
	send_stream(fd, 10, 0);

	fd = start_connecting(closed);
	assert_true(await_events(fd, POLLOUT) & POLLERR);
	assert_int_equal(option(fd, SOL_SOCKET, SO_ERROR), ECONNREFUSED);
	assert_int_equal(option(fd, SOL_SOCKET, SO_ERROR), 0);
}

/* The first caller fills the backlog, so the second is still connecting when it falls asleep. */
PEER_TEST(a_wait_for_data_may_begin_before_the_connection, 2)
{
	int listener = new_listener(0), fd;
	uint16_t port = peer_swap_value(own_port(listener));

	if (is_server()) {
		peer_wait(CLIENT);
		await_sleep(peer_pid(CLIENT));
		assert_true(raccept(listener, NULL, NULL) >= 0);
		fd = raccept(listener, NULL, NULL);
		peer_sleep_ms(10);
		send_stream(fd, 10, 0);
		return;
	}
	connect_to(server_host, port);
	fd = start_connecting(port);
	peer_wake(SERVER);
	assert_true(await_events(fd, POLLIN) & POLLIN);
}

PEER_TEST(an_address_that_no_device_reaches_is_an_error, 1)
{
	/* remote_host()'s IPv6 address is on the hosts' own link. */
	const char *far = strchr(host, ':') ? "2001:db8:77::77" : remote_host();

	assert_int_equal(rconnect(new_socket(), address(far, 80), ANY_SIZE), -1);
	if (errno != ENETUNREACH && errno != EHOSTUNREACH)
		peer_fail("%m: %s", verbena_last_error());
}

/* The listener is in this process too, so one thread must do for both ends. */
PEER_TEST(the_backlog_completes_without_raccept, 1)
{
	int listener = new_listener(1), early[2], late;
	uint16_t port = own_port(listener);

	for (int i = 0; i < 2; i++) {
		early[i] = connect_to(host, port);
		send_stream(early[i], 1000, i);
	}
	late = start_connecting(port);
	peer_sleep_ms(30);
	assert_int_equal(events_now(late), 0);
	assert_fails(rconnect(late, address(host, port), ANY_SIZE), EALREADY, "still connecting");
	assert_fails((int)rwrite(late, "x", 1), EAGAIN, "");

	for (int i = 0; i < 2; i++)
		receive_stream(raccept(listener, NULL, NULL), 1000, i);
	assert_int_equal(await_events(late, POLLOUT), POLLOUT);
	assert_ok(rconnect(late, address(host, port), ANY_SIZE));
	assert_true(raccept(listener, NULL, NULL) >= 0);
	assert_ok(rfcntl(listener, F_SETFL, O_NONBLOCK));
	assert_fails(raccept(listener, NULL, NULL), EAGAIN, "");
}

PEER_TEST(closing_a_listener_ends_what_it_has_not_handed_over, 1)
{
	int listener = new_listener(0), queued = connect_to(host, own_port(listener));
	int waiting = start_connecting(own_port(listener));
	char byte;

	await_events(listener, POLLIN);
	assert_ok(rclose(listener));
	assert_fails((int)rread(queued, &byte, 1), ECONNRESET, "is lost");
	assert_true(await_events(waiting, POLLOUT) & POLLERR);
}

PEER_TEST(a_caller_that_gives_up_frees_its_place, 1)
{
	int listener = new_listener(0), fd;
	uint16_t port = own_port(listener);
	char byte = 0;

	for (int i = 0; i < 10; i++) {
		fd = start_connecting(port);
		usleep(i * 100);
		assert_ok(rclose(fd));
	}
	fd = start_connecting(port);
	while (!byte) {
		int accepted = raccept(listener, NULL, NULL);

		if (events_now(fd) == POLLOUT)
			assert_int_equal(rwrite(fd, "x", 1), 1);
		while (!(events_now(accepted) & POLLIN)) {
			await_events(fd, POLLOUT);
			assert_int_equal(rwrite(fd, "x", 1), 1);
			await_events(accepted, POLLIN);
		}
		rread(accepted, &byte, 1);
		assert_ok(rclose(accepted));
	}
}

PEER_TEST(a_listener_without_descriptors_refuses_and_recovers, 2)
{
	int fd = is_server() ? new_listener(4) : new_socket();
	uint16_t port = peer_swap_value(own_port(fd));
	struct rlimit usual, none;

	if (!is_server()) {
		connect_to(server_host, port);
		peer_wait(SERVER);
		assert_fails(rconnect(fd, address(server_host, port), ANY_SIZE), ECONNREFUSED, "");
		peer_wake(SERVER);
		peer_wait(SERVER);
		assert_ok(rconnect(fd, address(server_host, port), ANY_SIZE));
		return;
	}
	assert_true(raccept(fd, NULL, NULL) >= 0);
	getrlimit(RLIMIT_NOFILE, &usual);
	/* One is left, which iWARP needs to hear the caller at all. */
	none = (struct rlimit){ dup(STDOUT_FILENO), usual.rlim_max };
	close((int)none.rlim_cur++);
	assert_ok(setrlimit(RLIMIT_NOFILE, &none));
	peer_wake(CLIENT);
	peer_wait(CLIENT);
	assert_ok(setrlimit(RLIMIT_NOFILE, &usual));
	peer_wake(CLIENT);
	assert_true(raccept(fd, NULL, NULL) >= 0);
}

PEER_TEST(ipv6_takes_ipv4_unless_told_not_to, 1)
{
	int both = rsocket(AF_INET6, SOCK_STREAM, 0), only = rsocket(AF_INET6, SOCK_STREAM, 0);
	int caller = rsocket(AF_INET6, SOCK_STREAM, 0), accepted;

	set_option(only, IPPROTO_IPV6, IPV6_V6ONLY, 1);
	assert_ok(rlisten(both, 1));
	assert_ok(rlisten(only, 1));
	assert_fails(rconnect(caller, address("127.0.0.1", 1), ANY_SIZE), EAFNOSUPPORT, "family");
	assert_fails(rconnect(caller, address("::ffff:127.0.0.1", own_port(only)), ANY_SIZE),
		     ECONNREFUSED, "");
	assert_ok(rconnect(caller, address("::ffff:127.0.0.1", own_port(both)), ANY_SIZE));
	accepted = raccept(both, NULL, NULL);
	assert_name(rgetpeername, accepted, "::ffff:127.0.0.1", own_port(caller));
	assert_name(rgetpeername, caller, "::ffff:127.0.0.1", own_port(both));
}

PEER_TEST(gids_are_addresses, 1)
{
	int listener = rsocket(AF_IB, SOCK_STREAM, 0), caller = rsocket(AF_IB, SOCK_STREAM, 0);
	struct rdma_addrinfo hints = { .ai_flags = RAI_FAMILY | RAI_NUMERICHOST,
				       .ai_family = AF_IB,
				       .ai_port_space = RDMA_PS_TCP },
			     *found;

	assert_ok(rdma_getaddrinfo("::1", "7471", &hints, &found));
	assert_ok(rbind(listener, found->ai_dst_addr, found->ai_dst_len));
	assert_ok(rlisten(listener, 1));
	assert_ok(rconnect(caller, found->ai_dst_addr, found->ai_dst_len));
	rdma_freeaddrinfo(found);
	send_stream(caller, 5000, 0);
	receive_stream(raccept(listener, NULL, NULL), 5000, 0);
}
