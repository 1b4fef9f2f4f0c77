/*
 * The client here is made of verbs, and has the protocol's numbers as rdma-core was seen to send
 * them. So it shows what the server puts on the wire, and how the server takes a lie.
 */
#include <byteswap.h>

#include "support.h"

#define RING 1024
#define CREDITS 16
#define CREDIT 0x80000000U
#define MAPPED 0xc0000000U
#define DISCONNECT 0xe0000000U
#define SHUTDOWN 0xe0000002U

struct area {
	uint64_t address;
	uint32_t key, length;
};

struct hello {
	uint8_t version, flags;
	uint16_t credits;
	uint8_t reserved[3], mappings;
	struct area table, first;
};

struct memory {
	struct area table[3];
	uint64_t mapping_offset;
	struct area mapping;
	uint8_t ring[64], out[RING];
	uint32_t words[32], word;
};

static struct {
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	struct memory *memory;
	struct hello hello, reply;
	/* It claims the byte order that this machine has not. */
	bool foreign;
	/* It posts only one receive. */
	bool deaf;
} raw;

static struct area swapped(struct area area)
{
	return (struct area){ bswap_64(area.address), bswap_32(area.key), bswap_32(area.length) };
}

/* To or from network order. */
static struct area network(struct area area)
{
	return htons(1) == 1 ? area : swapped(area);
}

static struct area own_area(void *start, uint32_t length)
{
	return (struct area){ (uintptr_t)start, raw.mr->rkey, length };
}

static void prepare(uint16_t port)
{
	raw.id = route_to(new_channel(), RDMA_PS_TCP, server_host, port);
	add_qp(raw.id);
	raw.mr = new_buffer(raw.id->pd, sizeof(struct memory));
	raw.memory = memset(raw.mr->addr, 0, sizeof(struct memory));
	for (int i = 0; i < (raw.deaf ? 1 : 32); i++)
		assert_ok(rdma_post_recv(raw.id, &raw.memory->words[i], &raw.memory->words[i], 4,
					 raw.mr));
	raw.hello = (struct hello){ .version = 1,
				    .flags = 2 | ((htons(1) == 1) != raw.foreign),
				    .credits = htons(8),
				    .mappings = 1,
				    .table = network(own_area(raw.memory->table, 3)),
				    .first = network(own_area(raw.memory->ring, 10)) };
}

static void request(uint8_t size)
{
	struct rdma_conn_param conn = { .private_data = &raw.hello,
					.private_data_len = size,
					.retry_count = 7,
					.rnr_retry_count = 7 };

	assert_ok(rdma_connect(raw.id, &conn));
}

/* Returns the server's socket. */
static int join(void)
{
	int listener = is_server() ? new_listener(1) : -1;
	struct rdma_cm_event *event;

	if (is_server()) {
		set_option(listener, SOL_SOCKET, SO_RCVBUF, RING / 2);
		set_option(listener, SOL_RDMA, RDMA_RQSIZE, CREDITS);
		peer_swap_value(own_port(listener));
		return raccept(listener, NULL, NULL);
	}
	prepare(peer_swap_value(0));
	request(sizeof(raw.hello));
	event = take_event(raw.id->channel, RDMA_CM_EVENT_ESTABLISHED, 0);
	memcpy(&raw.reply, event->param.conn.private_data, sizeof(raw.reply));
	rdma_ack_cm_event(event);
	raw.reply.table = network(raw.reply.table);
	raw.reply.first = network(raw.reply.first);
	return -1;
}

/* Writes the start of `out`. */
static void put(enum ibv_wr_opcode opcode, uint32_t word, struct area to, uint32_t offset,
		uint32_t size)
{
	struct ibv_sge sge = { (uintptr_t)raw.memory->out, size, raw.mr->lkey };
	struct ibv_send_wr *refused, write = {
		.sg_list = &sge,
		.num_sge = size != 0,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.imm_data = htonl(word),
		.wr.rdma = { to.address + offset, to.key },
	};

	assert_int_equal(ibv_post_send(raw.id->qp, &write, &refused), 0);
	next_completion(raw.id->send_cq);
}

/* The same, with a message. */
static void say(uint32_t word, struct area to, uint32_t offset, uint32_t size)
{
	put(on_softiwarp() ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_WRITE_WITH_IMM, word, to, offset,
	    size);
	if (!on_softiwarp())
		return;
	raw.memory->word = raw.foreign ? bswap_32(word) : word;
	assert_ok(rdma_post_send(raw.id, NULL, &raw.memory->word, 4, raw.mr, IBV_SEND_SIGNALED));
	next_completion(raw.id->send_cq);
}

static void say_data(uint32_t position, uint32_t size)
{
	fill(raw.memory->out, size, position);
	say(size, raw.reply.first, position, size);
}

static void stage_piece(uint32_t start, uint32_t length)
{
	struct area piece = own_area(raw.memory->ring + start, length);

	memcpy(raw.memory->out, &piece, sizeof(piece));
}

static uint32_t hear(void)
{
	struct ibv_wc wc = next_completion(raw.id->recv_cq);

	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_int_equal(wc.opcode, on_softiwarp() ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM);
	return on_softiwarp() ? *(uint32_t *)(uintptr_t)wc.wr_id : ntohl(wc.imm_data);
}

static struct area written(struct area area)
{
	return raw.foreign ? swapped(area) : area;
}

static void serve_conversation(int fd)
{
	static char region[50];

	receive_stream(fd, RING / 2, 0);
	assert_int_equal(riomap(fd, region, sizeof(region), PROT_WRITE, 0, 0x1234), 0x1234);
	send_stream(fd, 25, 0);
	assert_ok(rshutdown(fd, SHUT_WR));
	peer_wait(CLIENT);
	assert_ok(rclose(fd));
}

static void conversation(bool foreign)
{
	struct area piece;
	int fd;

	raw.foreign = foreign;
	fd = join();
	if (is_server())
		return serve_conversation(fd);
	assert_int_equal(raw.reply.version, 1);
	assert_int_equal(raw.reply.flags, 2 | (htons(1) == 1));
	assert_int_equal(ntohs(raw.reply.credits), CREDITS);
	assert_int_equal(raw.reply.table.length, 2);
	assert_int_equal(raw.reply.first.length, RING);

	/* A control message that is not known is passed over. */
	say(DISCONNECT + 1, raw.reply.table, 0, 0);
	say_data(0, RING / 2);
	assert_int_equal(hear(), CREDIT | (CREDITS + 1));
	piece = written(raw.memory->table[1]);
	assert_true(piece.address == raw.reply.first.address && piece.length == RING / 2);
	assert_int_equal(piece.key, raw.reply.first.key);

	assert_int_equal(hear(), MAPPED | 0);
	assert_int_equal(raw.memory->mapping_offset, foreign ? bswap_64(0x1234) : 0x1234);
	assert_int_equal(written(raw.memory->mapping).length, 50);

	assert_int_equal(hear(), 10);
	stage_piece(10, 40);
	say(CREDIT | 9, raw.reply.table, sizeof(piece), sizeof(piece));
	assert_int_equal(hear(), 15);
	verify(raw.memory->ring, 25, 0);
	assert_int_equal(hear(), SHUTDOWN);
	peer_wake(SERVER);
	assert_int_equal(hear(), DISCONNECT);
}

PEER_CASE(conversation, in_our_byte_order, 2, false);
PEER_CASE(conversation, in_the_other_byte_order, 2, true);

/* Until its message has come, a write may be placed again. memcpy() does so with 16 bytes. */
PEER_TEST(a_piece_that_is_placed_twice_is_used_once, 2)
{
	const uint32_t entry = sizeof(struct area);
	int fd = join();

	if (is_server()) {
		receive_stream(fd, 1, 0);
		peer_wake(CLIENT);
		peer_wait(CLIENT);
		send_stream(fd, 50, 0);
		assert_int_equal(stuff(fd), 0);
		return;
	}
	stage_piece(10, 20);
	put(IBV_WR_RDMA_WRITE, 0, raw.reply.table, entry, entry);
	say(CREDIT | 8, raw.reply.table, 0, 0);
	say_data(0, 1);
	peer_wait(SERVER);
	stage_piece(10, 20);
	say(CREDIT | 8, raw.reply.table, entry, entry);
	say_data(1, 1);
	peer_wake(SERVER);
	assert_int_equal(hear(), 10);
	assert_int_equal(hear(), 20);
	stage_piece(30, 20);
	say(CREDIT | 8, raw.reply.table, 0, entry);
	assert_int_equal(hear(), 20);
	verify(raw.memory->ring, 50, 0);
}

/* The client takes no farewell, so the connection outlasts rclose(). */
PEER_TEST(a_socket_that_lingers_has_no_mappings, 2)
{
	static char region[50];
	int fd;

	raw.deaf = true;
	fd = join();
	if (is_server()) {
		assert_int_equal(riomap(fd, region, sizeof(region), PROT_WRITE, 0, 0), 0);
		peer_wait(CLIENT);
		assert_ok(rclose(fd));
		peer_wake(CLIENT);
		peer_wait(CLIENT);
		assert_int_equal(region[0], 0);
		return;
	}
	assert_int_equal(hear(), MAPPED | 0);
	peer_wake(SERVER);
	peer_wait(SERVER);
	raw.memory->out[0] = 1;
	put(IBV_WR_RDMA_WRITE, 0, raw.memory->mapping, 0, 1);
	peer_wake(SERVER);
}

/* rclose() waits for the last request, and only the farewell is sure to be signalled. */
PEER_TEST(nothing_follows_the_farewell, 2)
{
	static char region[50];
	int fd = join();

	if (is_server()) {
		assert_ok(rshutdown(fd, SHUT_RDWR));
		assert_int_equal(riomap(fd, region, sizeof(region), PROT_WRITE, 0, 0), 0);
		assert_ok(rclose(fd));
		return;
	}
	assert_int_equal(hear(), DISCONNECT);
	expect_departure(raw.id);
	assert_int_equal(raw.memory->mapping.length, 0);
}

/* What came before the lie can be read, and nothing after it. */
static void lie(uint32_t first, uint32_t word, const char *fault)
{
	int fd = join();
	char bytes[RING];

	if (!is_server()) {
		say_data(0, 100);
		say(first, raw.reply.table, 0, 0);
		say(word, raw.reply.table, 0, 0);
		return expect_departure(raw.id);
	}
	assert_true(await_events(fd, 0) & POLLERR);
	assert_int_equal(rread(fd, bytes, sizeof(bytes)), 100);
	verify(bytes, 100, 0);
	assert_fails((int)rread(fd, bytes, sizeof(bytes)), EPROTO, fault);
	assert_eof(fd);
}

PEER_CASE(lie, of_more_than_the_ring_holds, 2, 0, RING - 99, "more data than there was room");
PEER_CASE(lie, of_the_most_data, 2, 0, 0x1fffffff, "more data than there was room");
PEER_CASE(lie, of_data_that_was_not_written, 2, 0, 1, "another length");
PEER_CASE(lie, of_data_after_the_end, 2, SHUTDOWN, 0, "after the end");
PEER_CASE(lie, of_too_much_credit, 2, 0, CREDIT | 9, "never sent");
PEER_CASE(lie, of_a_mapping_past_the_table, 2, 0, MAPPED | 0, "no such mapping");
PEER_CASE(lie, of_a_reserved_kind, 2, 0, 0x20000000, "reserved");

PEER_TEST(a_piece_that_does_not_exist_resets, 2)
{
	int fd = join();
	char bytes[20] = "";

	if (!is_server()) {
		struct area piece = { 4096, raw.mr->rkey, 100 };

		memcpy(raw.memory->out, &piece, sizeof(piece));
		say(CREDIT | 8, raw.reply.table, sizeof(piece), sizeof(piece));
		return;
	}
	assert_int_equal(rwrite(fd, bytes, sizeof(bytes)), sizeof(bytes));
	assert_fails((int)rread(fd, bytes, 1), ECONNRESET, "is lost");
}

PEER_TEST(a_bad_hello_is_refused_and_the_listener_goes_on, 2)
{
	int listener = new_listener(0);
	uint16_t port = peer_swap_value(own_port(listener));

	if (is_server())
		return receive_stream(raccept(listener, NULL, NULL), 10, 0);
	for (int fault = 0; fault < 4; fault++) {
		prepare(port);
		raw.hello.version += fault == 1;
		raw.hello.credits *= fault != 2;
		raw.hello.table.length = htonl(fault == 3 ? 1 : 2);
		request(fault ? sizeof(raw.hello) : 8);
		expect_status(raw.id, RDMA_CM_EVENT_REJECTED, REJECT_CONSUMER);
	}
	send_stream(connect_to(server_host, port), 10, 0);
}

PEER_TEST(a_server_that_is_no_rsocket_is_an_error, 2)
{
	struct rdma_cm_id *listener, *id;

	if (!is_server()) {
		uint16_t port = peer_swap_value(0);

		assert_fails(rconnect(new_socket(), address(server_host, port), ANY_SIZE), EPROTO,
			     "cannot connect to");
		return;
	}
	listener = listen_at(new_channel(), RDMA_PS_TCP, host, 0);
	peer_swap_value(port_of(listener));
	id = take_request(listener->channel);
	add_qp(id);
	assert_ok(rdma_accept(id, NULL));
}

/* The client's QP fails without a word, which only something sent to it can find out. */
PEER_TEST(keepalive_finds_a_silent_loss, 2)
{
	struct ibv_qp_attr failed = { .qp_state = IBV_QPS_ERR };
	int fd = join();
	char byte;

	if (!is_server()) {
		peer_wait(SERVER);
		assert_int_equal(ibv_modify_qp(raw.id->qp, &failed, IBV_QP_STATE), 0);
		return;
	}
	peer_wake(CLIENT);
	set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 1);
	set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
	assert_fails((int)rread(fd, &byte, 1), ECONNRESET, "is lost");
}
