/* The test plays the peer, with a UDP socket and a UD QP. The bytes are as rdma-core sends them. */
#include <malloc.h>
#include <rdma/rdma_verbs.h>
#include <stdlib.h>

#include "tests/sockets/datagram/datagram.h"

#define GRH 40

struct stranger {
	int udp, rsocket;
	union address address, at_rsocket;
	struct rdma_cm_id *id;
	struct ibv_ah *ah;
	struct ibv_mr *mr;
	uint32_t rsocket_qp;
	uint8_t out[4096], in[GRH + 2048];
};

static size_t put_host(uint8_t *at)
{
	return (size_t)((uint8_t *)(on_ipv4() ? mempcpy(at, &here.ipv4.sin_addr, 4)
					      : mempcpy(at, &here.ipv6.sin6_addr, 16)) -
			at);
}

static size_t udp_packet(uint8_t *packet, uint8_t op, uint32_t qp_num, const char *text)
{
	const uint8_t start[] = {
		0x55, 0x55, 0x55, 0x55, on_ipv4() ? 4 : 6, op, on_ipv4() ? 16 : 28, 0
	};
	size_t size = 12 + put_host(packet + 12);

	qp_num = htonl(qp_num);
	memcpy(mempcpy(packet, start, 8), &qp_num, 4);
	return (size_t)((uint8_t *)stpcpy((char *)packet + size, text) - packet);
}

static size_t ud_packet(uint8_t *packet, const union address *source, const char *text)
{
	memset(packet, 0, 8);
	packet[0] = on_ipv4() ? 4 : 6;
	packet[1] = on_ipv4() ? 8 : 24;
	memcpy(packet + 2, &source->ipv4.sin_port, 2);
	put_host(packet + (on_ipv4() ? 4 : 8));
	return (size_t)((uint8_t *)stpcpy((char *)packet + packet[1], text) - packet);
}

static void send_udp(struct stranger *s, int fd, size_t size)
{
	assert_int_equal(sendto(fd, s->out, size, 0, &s->at_rsocket.any, address_size(&here)),
			 size);
}

static void send_ud(struct stranger *s, size_t size)
{
	struct ibv_wc wc;

	assert_ok(rdma_post_ud_send(s->id, NULL, s->out, size, s->mr, IBV_SEND_SIGNALED, s->ah,
				    s->rsocket_qp));
	peer_await(ibv_poll_cq(s->id->send_cq, 1, &wc) == 1);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
}

static void expect_udp(struct stranger *s, uint8_t op, const char *text)
{
	uint8_t got[64], expected[64];
	ssize_t size;

	await_events(&kernel, s->udp, POLLIN);
	size = recv(s->udp, got, sizeof(got), 0);
	s->rsocket_qp = (uint32_t)(got[9] << 16 | got[10] << 8 | got[11]);
	assert_int_equal(size, udp_packet(expected, op, s->rsocket_qp, text));
	assert_memory_equal(got, expected, size);
}

static struct stranger *meet(void)
{
	static struct stranger stranger;
	struct ibv_qp_init_attr attr = { .qp_type = IBV_QPT_UD, .cap = { 4, 4, 1, 1, 0 } };
	struct stranger *s = &stranger;
	struct ibv_ah_attr path = { .port_num = 1 };
	struct ibv_port_attr port;

	s->udp = bound(&kernel, SOCK_DGRAM, &s->address);
	s->rsocket = bound(&rsockets, SOCK_DGRAM, &s->at_rsocket);
	assert_ok(rdma_create_id(NULL, &s->id, NULL, RDMA_PS_UDP));
	assert_ok(rdma_bind_addr(s->id, &here.any));
	assert_ok(rdma_create_qp(s->id, NULL, &attr));
	assert_int_equal(ibv_query_port(s->id->verbs, 1, &port), 0);
	path.dlid = port.lid;
	s->ah = ibv_create_ah(s->id->pd, &path);
	s->mr = rdma_reg_msgs(s->id, s, sizeof(*s));
	assert_true(s->ah && s->mr);
	assert_ok(rdma_post_recv(s->id, NULL, s->in, sizeof(s->in), s->mr));
	return s;
}

static void introduce(struct stranger *s)
{
	send_udp(s, s->udp, udp_packet(s->out, 0, s->id->qp->qp_num, "first"));
	expect_text(s->rsocket, "first", &s->address);
	expect_udp(s, 7, "");
}

/* On a machine so slow that the last answer has lapsed, the question comes again first. */
static void expect_ud(struct stranger *s, const char *text, uint64_t started)
{
	struct pollfd question = { s->udp, POLLIN, 0 };
	uint8_t expected[64];
	size_t size = ud_packet(expected, &s->at_rsocket, text);
	struct ibv_wc wc;

	send_text(s->rsocket, text, &s->address);
	while (peer_now_ms() - started >= 1000 && poll(&question, 1, 100) == 1) {
		expect_udp(s, 0, text);
		started = peer_now_ms();
		send_udp(s, s->udp, udp_packet(s->out, 7, s->id->qp->qp_num, ""));
		send_text(s->rsocket, text, &s->address);
	}
	peer_await(ibv_poll_cq(s->id->recv_cq, 1, &wc) == 1);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_int_equal(wc.src_qp, s->rsocket_qp);
	assert_int_equal(wc.byte_len, GRH + size);
	assert_memory_equal(s->in + GRH, expected, size);
}

PEER_TEST(it_answers_and_then_uses_ud, 1)
{
	uint64_t started = peer_now_ms();
	struct stranger *s = meet();

	introduce(s);
	send_ud(s, ud_packet(s->out, &s->address, "second"));
	expect_text(s->rsocket, "second", &s->address);
	expect_ud(s, "reply", started);
}

PEER_TEST(it_uses_udp_until_answered, 1)
{
	uint64_t started = peer_now_ms();
	struct stranger *s = meet();

	for (int i = 0; i < 2; i++) {
		send_text(s->rsocket, "hello", &s->address);
		expect_udp(s, 0, "hello");
		/* A management QP is no answer. */
		send_udp(s, s->udp, udp_packet(s->out, 7, i ? s->id->qp->qp_num : 1, ""));
	}
	expect_ud(s, "now", started);
}

PEER_TEST(ud_does_not_overtake_udp, 1)
{
	struct stranger *s = meet();

	introduce(s);
	send_udp(s, s->udp, udp_packet(s->out, 0, s->id->qp->qp_num, "second"));
	send_ud(s, ud_packet(s->out, &s->address, "third"));
	expect_text(s->rsocket, "second", &s->address);
	expect_text(s->rsocket, "third", &s->address);
}

PEER_TEST(damaged_packets_are_dropped, 1)
{
	static const uint8_t udp_faults[][2] = {
		{ 0, 0x54 }, { 4, 5 }, { 5, 3 }, { 6, 0 }, { 6, 255 }
	};
	static const uint8_t ud_faults[][2] = { { 0, 0 }, { 1, 0 }, { 1, 9 }, { 1, 255 } };
	struct stranger *s = meet();
	size_t size;

	introduce(s);
	for (size_t i = 0; i < 5; i++) {
		size = udp_packet(s->out, 0, 9, "damaged");
		s->out[udp_faults[i][0]] = udp_faults[i][1];
		send_udp(s, s->udp, size);
	}
	for (size = udp_packet(s->out, 0, 9, ""); size--;)
		send_udp(s, s->udp, size);
	send_udp(s, s->udp, 2049);
	for (size_t i = 0; i < 4; i++) {
		size = ud_packet(s->out, &s->address, "damaged");
		s->out[ud_faults[i][0]] = ud_faults[i][1];
		send_ud(s, size);
	}
	for (size = ud_packet(s->out, &s->address, ""); size--;)
		send_ud(s, size);
	send_ud(s, 2049);
	send_ud(s, 4096);
	send_ud(s, ud_packet(s->out, &s->address, "sound"));
	expect_text(s->rsocket, "sound", &s->address);
	assert_errno(rrecv(s->rsocket, s->in, 1, MSG_DONTWAIT), EAGAIN);
}

/* Each has a port of its own, and the kernel would not give a new one each time. */
static void greet_from_ports(struct stranger *s, int first, int count)
{
	for (int port = first; port < first + count; port++) {
		int fd = socket(here.any.sa_family, SOCK_DGRAM, 0);
		union address source = here;

		source.ipv4.sin_port = htons((uint16_t)port);
		assert_ok(bind(fd, &source.any, address_size(&source)));
		send_udp(s, fd, udp_packet(s->out, 0, 77, "hi"));
		expect_text(s->rsocket, "hi", &source);
		close(fd);
	}
}

PEER_TEST(strangers_take_bounded_memory, 1)
{
	struct stranger *s = meet();
	size_t before;

	introduce(s);
	greet_from_ports(s, 10000, 1100);
	before = mallinfo2().uordblks;
	greet_from_ports(s, 11100, 1000);
	assert_true(mallinfo2().uordblks < before + 16384);
	/* The first peer was forgotten, so it is asked again. */
	send_text(s->rsocket, "who?", &s->address);
	expect_udp(s, 0, "who?");
}
