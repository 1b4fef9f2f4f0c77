/* What the calls mean on a datagram rsocket. */
#include <infiniband/verbena.h>
#include <stdio.h>
#include <sys/uio.h>

#include "tests/sockets/datagram/datagram.h"

struct pair {
	int a, b;
	union address at_a, at_b;
};

/* After an introduction, datagrams go by UD. */
static struct pair make_pair(bool introduced)
{
	struct pair pair;

	pair.a = bound(&rsockets, SOCK_DGRAM, &pair.at_a);
	pair.b = bound(&rsockets, SOCK_DGRAM, &pair.at_b);
	for (int i = 0; introduced && i < 3; i++) {
		send_text(pair.a, "ping", &pair.at_b);
		expect_text(pair.b, "ping", &pair.at_a);
		send_text(pair.b, "pong", &pair.at_a);
		expect_text(pair.a, "pong", &pair.at_b);
	}
	return pair;
}

static void boundaries(bool introduced)
{
	struct pair pair = make_pair(introduced);
	char head[2], tail[3];
	struct iovec pieces[] = { { head, 2 }, { NULL, 0 }, { tail, 3 } };
	struct msghdr message = { .msg_iov = pieces, .msg_iovlen = 3 };

	send_text(pair.a, "abcdefgh", &pair.at_b);
	send_text(pair.a, "", &pair.at_b);
	send_text(pair.a, "12345", &pair.at_b);
	send_text(pair.a, "last", &pair.at_b);
	assert_int_equal(rrecv(pair.b, head, 2, MSG_PEEK | MSG_TRUNC), 8);
	assert_int_equal(rrecvmsg(pair.b, &message, 0), 5);
	assert_int_equal(message.msg_flags, MSG_TRUNC);
	assert_memory_equal(head, "ab", 2);
	assert_memory_equal(tail, "cde", 3);
	expect_text(pair.b, "", &pair.at_a);
	assert_int_equal(rrecvmsg(pair.b, &message, MSG_WAITALL), 5);
	assert_int_equal(message.msg_flags, 0);
	assert_int_equal(rrecv(pair.b, head, 0, 0), 0);
	assert_errno(rrecv(pair.b, head, 2, MSG_DONTWAIT), EAGAIN);

	message.msg_name = &pair.at_a;
	message.msg_namelen = address_size(&here);
	assert_int_equal(rsendmsg(pair.b, &message, 0), 5);
	expect_text(pair.a, "12345", &pair.at_b);
}

PEER_CASE(boundaries, by_udp, 1, false);
PEER_CASE(boundaries, by_ud, 1, true);

PEER_TEST(order_survives_the_change_to_ud, 1)
{
	struct pair pair = make_pair(false);
	int next = 0;
	char text[16];

	for (int sent = 0; sent < 60; sent++) {
		snprintf(text, sizeof(text), "%d", sent);
		send_text(pair.a, text, &pair.at_b);
		for (; sent % 10 == 9 && next <= sent - (sent < 59 ? 5 : 0); next++) {
			snprintf(text, sizeof(text), "%d", next);
			expect_text(pair.b, text, &pair.at_a);
		}
	}
}

PEER_TEST(connecting_chooses_and_filters, 1)
{
	struct pair pair = make_pair(true);
	union address at_c, partner = { 0 }, none = { .any.sa_family = AF_UNSPEC };
	int c = bound(&rsockets, SOCK_DGRAM, &at_c);
	socklen_t size = sizeof(partner);

	assert_errno(rsend(pair.a, "x", 1, 0), EDESTADDRREQ);
	assert_errno(rgetpeername(pair.a, &partner.any, &size), ENOTCONN);
	assert_ok(rconnect(pair.a, &at_c.any, address_size(&at_c)));
	assert_ok(rgetpeername(pair.a, &partner.any, &size));
	assert_memory_equal(&partner, &at_c, size);
	send_text(pair.b, "a stranger, by UD", &pair.at_a);
	assert_int_equal(rwrite(pair.a, "hello", 5), 5);
	expect_text(c, "hello", &pair.at_a);
	send_text(c, "the partner", &pair.at_a);
	expect_text(pair.a, "the partner", &at_c);
	assert_errno(rrecv(pair.a, &size, 1, MSG_DONTWAIT), EAGAIN);

	assert_ok(rconnect(pair.a, &none.any, sizeof(none)));
	assert_errno(rsend(pair.a, "x", 1, 0), EDESTADDRREQ);
	send_text(pair.a, "again", &pair.at_b);
	expect_text(pair.b, "again", NULL);
}

PEER_TEST(sending_binds, 1)
{
	union address at_b, source = here;
	int a = rsocket(here.any.sa_family, SOCK_DGRAM, 0), b = bound(&rsockets, SOCK_DGRAM, &at_b);

	assert_int_equal(name_of(a).ipv4.sin_port, 0);
	for (int i = 0; i < 4; i++) {
		send_text(a, "ping", &at_b);
		source.ipv4.sin_port = name_of(a).ipv4.sin_port;
		expect_text(b, "ping", &source);
		send_text(b, "pong", &source);
		expect_text(a, "pong", &at_b);
	}
}

PEER_TEST(an_ipv6_wildcard_hears_ipv4, 1)
{
	union address any = parse_address("::"), to = parse_address("127.0.0.1");
	union address mapped = parse_address("::ffff:127.0.0.1");
	int server = rsocket(AF_INET6, SOCK_DGRAM, 0), client = rsocket(AF_INET, SOCK_DGRAM, 0);
	int only = rsocket(AF_INET6, SOCK_DGRAM, 0), on = 1;

	assert_ok(rbind(server, &any.any, sizeof(any)));
	to.ipv4.sin_port = name_of(server).ipv4.sin_port;
	for (int i = 0; i < 4; i++) {
		send_text(client, "ping", &to);
		mapped.ipv6.sin6_port = name_of(client).ipv4.sin_port;
		expect_text(server, "ping", &mapped);
		send_text(server, "pong", &mapped);
		expect_text(client, "pong", &to);
	}
	assert_ok(rsetsockopt(only, IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof(on)));
	assert_errno(rsendto(only, "x", 1, 0, &mapped.any, sizeof(mapped)), ENETUNREACH);
}

static bool gets_through(struct pair *pair)
{
	struct pollfd entry = { pair->b, POLLIN, 0 };

	send_text(pair->a, "anyone?", &pair->at_b);
	return rpoll(&entry, 1, 50) == 1;
}

PEER_TEST(a_peer_may_restart_at_its_port, 1)
{
	struct pair pair = make_pair(true);

	assert_ok(rclose(pair.b));
	pair.b = rsocket(here.any.sa_family, SOCK_DGRAM, 0);
	assert_ok(rbind(pair.b, &pair.at_b.any, address_size(&here)));
	peer_await(gets_through(&pair));
	expect_text(pair.b, "anyone?", &pair.at_a);
	send_text(pair.b, "yes", &pair.at_a);
	expect_text(pair.a, "yes", &pair.at_b);
}

PEER_TEST(a_receiver_that_does_not_read_stops_nobody, 1)
{
	struct pair pair = make_pair(true);
	int kept = 0;
	char byte;

	for (int i = 0; i < 5000; i++)
		send_text(pair.a, "x", &pair.at_b);
	while (rrecv(pair.b, &byte, 1, MSG_DONTWAIT) == 1)
		kept++;
	assert_in_range(kept, 16, 4999);
	send_text(pair.b, "still here", &pair.at_a);
	expect_text(pair.a, "still here", &pair.at_b);
}

PEER_TEST(a_closed_port_is_reported_once, 1)
{
	struct pair pair = make_pair(false);
	char byte;

	assert_ok(rclose(pair.b));
	assert_ok(rconnect(pair.a, &pair.at_b.any, address_size(&here)));
	send_byte(pair.a);
	assert_errno(rrecv(pair.a, &byte, 1, 0), ECONNREFUSED);
	assert_errno(rrecv(pair.a, &byte, 1, MSG_DONTWAIT), EAGAIN);
}

PEER_TEST(a_sender_that_has_left_is_no_error, 1)
{
	struct pair pair = make_pair(false);

	assert_ok(rconnect(pair.a, &pair.at_b.any, address_size(&here)));
	send_text(pair.b, "farewell", &pair.at_a);
	assert_ok(rclose(pair.b));
	expect_text(pair.a, "farewell", &pair.at_b);
}

PEER_TEST(mistakes, 1)
{
	static char data[4096];
	struct pair pair = make_pair(false);
	socklen_t size = address_size(&here);

	assert_errno(rsendto(pair.a, data, largest() + 1, 0, &pair.at_b.any, size), EMSGSIZE);
	assert_non_null(strstr(verbena_last_error(), on_ipv4() ? "2032" : "2020"));
	assert_errno(rsendto(pair.a, data, 1, 0, &here.any, size), EINVAL);
	assert_errno(rbind(pair.a, &here.any, size), EINVAL);
	assert_errno(rbind(rsocket(here.any.sa_family, SOCK_DGRAM, 0), &pair.at_a.any, size),
		     EADDRINUSE);
	assert_errno(rlisten(pair.a, 1), EOPNOTSUPP);
	assert_errno(raccept(pair.a, NULL, NULL), EOPNOTSUPP);
	assert_ok(rconnect(pair.a, &pair.at_b.any, size));
	assert_ok(rshutdown(pair.a, SHUT_RDWR));
	assert_errno(rsend(pair.a, data, 1, 0), EPIPE);
	assert_int_equal(rrecv(pair.a, data, 1, 0), 0);
}
