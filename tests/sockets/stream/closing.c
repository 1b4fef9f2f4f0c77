/* Half-closing, closing, exits and deaths: what was sent arrives, and nobody waits for ever. */
#include "support.h"

static volatile sig_atomic_t broken_pipes;

static void count_broken_pipe(int number)
{
	broken_pipes += number == SIGPIPE;
}

PEER_TEST(each_direction_closes_alone, 2)
{
	int fd = pair();

	signal(SIGPIPE, count_broken_pipe);
	if (is_server()) {
		assert_int_equal(await_events(fd, POLLRDHUP), POLLIN | POLLOUT | POLLRDHUP);
		receive_stream(fd, 1000, 0);
		assert_eof(fd);
		assert_eof(fd);
		send_stream(fd, 1 << 20, 7);
	} else {
		send_stream(fd, 1000, 0);
		assert_ok(rshutdown(fd, SHUT_WR));
		assert_fails((int)rsend(fd, "x", 1, MSG_NOSIGNAL), EPIPE, "shut down");
		assert_int_equal(broken_pipes, 0);
		assert_fails((int)rwrite(fd, "x", 1), EPIPE, "shut down");
		assert_int_equal(broken_pipes, 1);
		receive_stream(fd, 1 << 20, 7);
		assert_eof(fd);
		assert_true(events_now(fd) & POLLHUP);
	}
	assert_ok(rclose(fd));
}

PEER_TEST(a_peer_that_has_closed_takes_no_more, 2)
{
	int fd = pair();

	if (is_server()) {
		assert_ok(rclose(fd));
		return;
	}
	assert_eof(fd);
	assert_fails((int)rsend(fd, "x", 1, MSG_NOSIGNAL), EPIPE, "peer has closed");
	assert_int_equal(events_now(fd), POLLIN | POLLOUT | POLLRDHUP);
	assert_ok(rclose(fd));
}

enum ending {
	CLOSE_AND_DIE,
	EXIT,
	SHUT_AND_EXIT,
};

/* The server makes no call until the client is gone. */
static void sent_data_outlives(enum ending ending)
{
	int fd = pair();
	size_t size;

	if (is_server()) {
		size = peer_swap_value(0);
		if (ending == CLOSE_AND_DIE)
			peer_kill(CLIENT);
		else
			peer_await_exit(CLIENT);
		assert_true(size > 50000);
		receive_stream(fd, size, 0);
		assert_eof(fd);
		return;
	}
	size = stuff(fd);
	if (ending == CLOSE_AND_DIE)
		assert_ok(rclose(fd));
	if (ending == SHUT_AND_EXIT)
		assert_ok(rshutdown(fd, SHUT_WR));
	peer_swap_value(size);
	if (ending == CLOSE_AND_DIE)
		peer_await_kill();
	peer_exit();
}

PEER_CASE(sent_data_outlives, rclose_and_a_kill, 2, CLOSE_AND_DIE);
PEER_CASE(sent_data_outlives, exit, 2, EXIT);
PEER_CASE(sent_data_outlives, rshutdown_and_exit, 2, SHUT_AND_EXIT);

/* rclose() gives up waiting after a second, and exit() takes over. */
PEER_TEST(sent_data_outlives_a_stopped_peer, 3)
{
	int fd = peer_rank() < 2 ? pair() : -1;
	size_t size;

	if (is_server()) {
		peer_wake(2);
		peer_receive(CLIENT, &size, sizeof(size));
		receive_stream(fd, size, 0);
		assert_eof(fd);
	} else if (peer_rank() == CLIENT) {
		peer_wait(2);
		size = stuff(fd);
		assert_ok(rclose(fd));
		peer_send(SERVER, &size, sizeof(size));
		peer_wake(2);
		peer_exit();
	} else {
		peer_wait(SERVER);
		peer_stop(SERVER);
		peer_wake(CLIENT);
		peer_wait(CLIENT);
		peer_sleep_ms(50);
		peer_continue(SERVER);
	}
}

PEER_TEST(a_linger_of_zero_resets, 2)
{
	const struct linger none = { .l_onoff = 1, .l_linger = 0 };
	int fd = pair();
	char byte;

	if (is_server()) {
		assert_ok(rsetsockopt(fd, SOL_SOCKET, SO_LINGER, &none, sizeof(none)));
		peer_wait(CLIENT);
		assert_ok(rclose(fd));
		return;
	}
	peer_wake(SERVER);
	assert_fails((int)rread(fd, &byte, 1), ECONNRESET, "is lost");
}

PEER_TEST(a_death_comes_after_the_data_and_is_told_once, 2)
{
	int fd = pair();
	char bytes[200];

	if (is_server()) {
		send_stream(fd, 100, 0);
		peer_await_kill();
	}
	assert_int_equal(rrecv(fd, bytes, 100, MSG_PEEK | MSG_WAITALL), 100);
	peer_kill(SERVER);
	assert_true(await_events(fd, 0) & POLLERR);
	assert_int_equal(rrecv(fd, bytes, 200, MSG_WAITALL), 100);
	verify(bytes, 100, 0);
	assert_fails((int)rread(fd, bytes, 1), ECONNRESET, "is lost");
	assert_eof(fd);
	assert_fails((int)rsend(fd, "x", 1, MSG_NOSIGNAL), EPIPE, "");
	assert_ok(rclose(fd));
}

static _Noreturn void pour(int fd)
{
	for (uint64_t position = 0;; position += 30000)
		send_stream(fd, 30000, position);
}

PEER_TEST(a_death_in_mid_stream_leaves_a_true_prefix, 2)
{
	static char bytes[10000];
	int fd = pair();
	uint64_t position = 0;
	ssize_t got;

	peer_barrier();
	if (is_server()) {
		peer_die_in(5000);
		pour(fd);
	}
	for (; (got = rread(fd, bytes, sizeof(bytes))) > 0; position += got)
		verify(bytes, got, position);
	assert_fails((int)got, ECONNRESET, "is lost");
}

PEER_TEST(a_death_ends_a_send_that_waits, 2)
{
	static char bytes[1 << 20];
	int fd = pair();

	if (is_server()) {
		await_events(fd, POLLIN);
		peer_die_in(10000);
		peer_await_kill();
	}
	assert_in_range(rsend(fd, bytes, sizeof(bytes), 0), 1, sizeof(bytes) - 1);
	assert_fails((int)rsend(fd, bytes, 1, 0), ECONNRESET, "is lost");
}

static void in_child(void *inherited)
{
	int fd = *(int *)inherited, listener, own;

	assert_fails((int)rwrite(fd, "x", 1), EBADF, "forked child");
	assert_ok(rclose(fd));
	if (!on_soft0())
		return;
	listener = new_listener(1);
	own = connect_to(host, own_port(listener));
	send_stream(own, 100, 0);
	receive_stream(raccept(listener, NULL, NULL), 100, 0);
}

PEER_TEST(a_forked_child_leaves_the_connection_alone, 2)
{
	int fd = pair();

	peer_join(peer_fork(in_child, &fd));
	send_stream(fd, 5000, 0);
	receive_stream(fd, 5000, 0);
}

static void connect_and_close(int listener)
{
	int caller = connect_to(host, own_port(listener)), accepted = raccept(listener, NULL, NULL);

	send_stream(caller, 100, 0);
	assert_ok(rclose(caller));
	receive_stream(accepted, 100, 0);
	assert_eof(accepted);
	assert_ok(rclose(accepted));
}

/* The counts of the first round have room for what the device opens once. */
PEER_TEST(connections_leave_no_descriptor_or_thread, 1)
{
	int listener = new_listener(1), descriptors, threads;

	connect_and_close(listener);
	set_timeout(listener, SO_RCVTIMEO, 1);
	assert_fails(raccept(listener, NULL, NULL), EAGAIN, "");
	set_timeout(listener, SO_RCVTIMEO, 0);
	descriptors = count_entries("/proc/self/fd");
	threads = count_entries("/proc/self/task");
	for (int i = 0; i < 20; i++)
		connect_and_close(listener);
	peer_await(count_entries("/proc/self/fd") <= descriptors);
	assert_int_equal(count_entries("/proc/self/task"), threads);
}
