/*
 * Every opcode of every QP type, at every size near a boundary where a device might change its
 * method. Messages lie at odd offsets with blank gaps between them, and all bytes are checked.
 * UC and UD need a path that loses nothing.
 */
#include <endian.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/hosts.h"
#include "support/traffic.h"

#define MAX_MESSAGES 160
#define GAP 64

enum pace {
	/* Each completes before the next is posted, and the responder polls. */
	LONE,
	/* All in one list. */
	BURST,
	/* As LONE, but the responder makes no call until the requester has finished. */
	UNATTENDED
};

struct message {
	size_t size;
	/* Into the requester's buffer and the responder's, which are aligned differently. */
	size_t offset[2];
};

struct plan {
	struct endpoint *endpoint;
	enum ibv_wr_opcode opcode;
	struct buffer *buffer;
	struct message messages[MAX_MESSAGES];
	size_t count;
	size_t extent;
};

static void add_message(struct plan *plan, size_t size, size_t limit)
{
	size_t index = plan->count;

	if (size > limit)
		return;
	assert_true(plan->count++ < MAX_MESSAGES);
	plan->extent += GAP + GRH_BYTES;
	plan->messages[index] = (struct message){
		size, { plan->extent + index * 7 % GAP, plan->extent + index * 11 % GAP }
	};
	plan->extent += (size + 3 * GAP) / GAP * GAP;
}

static void choose_sizes(struct plan *plan, size_t limit)
{
	for (size_t size = 0; size <= 72; size++)
		add_message(plan, size, limit);
	for (size_t edge = 128; edge <= 512 * KIB; edge *= 2) {
		for (size_t size = edge - 1; size <= edge + 1; size++)
			add_message(plan, size, limit);
		add_message(plan, edge * 3 / 4, limit);
	}
	add_message(plan, MIB, limit);
	add_message(plan, 3 * MIB + 4099, limit);
	/* Small again, right behind the largest. */
	add_message(plan, 5, limit);
}

static size_t offset_of(const struct plan *plan, size_t index)
{
	return plan->messages[index].offset[peer_rank()];
}

static uint8_t *bytes_of(const struct plan *plan, size_t index)
{
	return plan->buffer->bytes + offset_of(plan, index);
}

/* Checks a message, then blanks it: at the end the whole buffer must be blank. */
static void consume(const struct plan *plan, size_t index)
{
	expect_pattern(bytes_of(plan, index), plan->messages[index].size, PATTERN(index));
	fill_blank(bytes_of(plan, index), plan->messages[index].size);
}

static void complete(const struct plan *plan, size_t index)
{
	struct ibv_wc wc;

	peer_note("%zu bytes", plan->messages[index].size);
	wc = expect_done(plan->endpoint, index);
	assert_int_equal(wc.opcode, completion_opcode(plan->opcode));
	if (plan->opcode == IBV_WR_RDMA_READ)
		assert_int_equal(wc.byte_len, plan->messages[index].size);
	/* This also blanks a source, which the device must have finished with. */
	consume(plan, index);
}

static void request(const struct plan *plan, struct remote remote, enum pace pace)
{
	struct work works[MAX_MESSAGES];

	for (size_t i = 0; i < plan->count; i++) {
		const struct message *message = &plan->messages[i];

		works[i] = (struct work){
			.opcode = plan->opcode,
			.id = i,
			.local = slice(plan->buffer, message->offset[REQUESTER], message->size),
			.remote = remote_at(remote, message->offset[RESPONDER]),
			.immediate = 0x01020300 + i,
		};
	}
	if (pace == BURST)
		post_chain(plan->endpoint, works, plan->count);
	for (size_t i = 0; i < plan->count; i++) {
		if (pace != BURST)
			post_chain(plan->endpoint, &works[i], 1);
		complete(plan, i);
	}
	perform(plan->endpoint, IBV_WR_SEND, .id = plan->count);
	peer_wake(RESPONDER);
}

static void post_receives(const struct plan *plan, const struct buffer *spare)
{
	size_t header = header_bytes(plan->endpoint);

	for (size_t i = 0; consumes_receive(plan->opcode) && i < plan->count; i++) {
		/* Every other one has room to spare, which must stay blank. */
		size_t room = header + plan->messages[i].size + i % 2 * GAP;

		post_receive(plan->endpoint, i,
			     is_send(plan->opcode)
				     ? slice(plan->buffer, offset_of(plan, i) - header, room)
				     : NO_DATA);
	}
	post_receive(plan->endpoint, plan->count, whole(spare));
}

static void receive(const struct plan *plan, size_t index)
{
	size_t header = header_bytes(plan->endpoint);
	struct ibv_wc wc = expect_received(plan->endpoint, index, plan->messages[index].size);

	assert_int_equal(wc.opcode,
			 is_send(plan->opcode) ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM);
	assert_int_equal(!!(wc.wc_flags & IBV_WC_WITH_IMM), has_immediate(plan->opcode));
	if (has_immediate(plan->opcode))
		assert_int_equal(be32toh(wc.imm_data), 0x01020300 + index);
	consume(plan, index);
	fill_blank(bytes_of(plan, index) - header, header);
}

static void respond(const struct plan *plan, enum pace pace)
{
	if (pace == UNATTENDED)
		peer_wait(REQUESTER);
	for (size_t i = 0; consumes_receive(plan->opcode) && i < plan->count; i++) {
		peer_note("%zu bytes", plan->messages[i].size);
		receive(plan, i);
	}
	/* The closing send, behind which even a UC write has arrived. */
	expect_received(plan->endpoint, plan->count, 0);
	if (pace != UNATTENDED)
		peer_wait(REQUESTER);
	for (size_t i = 0; !consumes_receive(plan->opcode) && i < plan->count; i++) {
		peer_note("%zu bytes", plan->messages[i].size);
		consume(plan, i);
	}
}

/* The size that a UDP socket's buffer can be given, up to the 4 MiB that the manual advises. */
static size_t socket_buffer_size(void)
{
	int fd = socket(AF_INET, SOCK_DGRAM, 0), bytes = 4 * MIB;
	socklen_t length = sizeof(bytes);

	assert_return_code(fd, errno);
	assert_return_code(setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, length), errno);
	assert_return_code(getsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, &length), errno);
	close(fd);
	return (size_t)bytes / 2;
}

static size_t largest_size(enum ibv_qp_type type)
{
	if (type == IBV_QPT_UD)
		return device()->mtu;
	/* The messages add up to under 8 times the largest, and may fill 2/3 of the buffer. */
	if (type == IBV_QPT_UC && !on_one_host(REQUESTER, RESPONDER) &&
	    device_differs(ONLY_RC_HAS_FLOW_CONTROL))
		return socket_buffer_size() / 12;
	return device()->port.max_msg_sz;
}

static void transfer_every_size(const struct settings *settings, enum ibv_wr_opcode opcode,
				enum pace pace)
{
	struct plan plan = { .endpoint = connect_pair(settings), .opcode = opcode };
	bool is_source = is_requester() != fetches(opcode);
	struct remote remote;

	require_opcode(opcode);
	choose_sizes(&plan, largest_size(settings->type));
	plan.buffer = new_buffer(plan.extent + GAP);
	for (size_t i = 0; is_source && i < plan.count; i++)
		fill_pattern(bytes_of(&plan, i), plan.messages[i].size, PATTERN(i));
	if (!is_requester())
		post_receives(&plan, new_buffer(GRH_BYTES));
	remote = swap_buffers(plan.buffer);

	if (is_requester())
		request(&plan, remote, pace);
	else
		respond(&plan, pace);
	peer_note("the gaps between the messages");
	expect_blank(plan.buffer->bytes, plan.buffer->size);
	expect_empty(plan.endpoint->send_cq);
	expect_empty(plan.endpoint->recv_cq);
}

static void every_size(enum ibv_qp_type type, enum ibv_wr_opcode opcode, enum pace pace)
{
	/* Every receive is posted in time, so no RNR retry is allowed. */
	transfer_every_size(SETTINGS(type, .depth = MAX_MESSAGES + 1, .rnr_retry = 0), opcode,
			    pace);
}

#define AT_EACH_PACE(name, type, opcode)                                                           \
	PEER_CASE(every_size, name##_lone, 2, type, opcode, LONE);                                 \
	PEER_CASE(every_size, name##_burst, 2, type, opcode, BURST);                               \
	PEER_CASE(every_size, name##_unattended, 2, type, opcode, UNATTENDED)

AT_EACH_PACE(rc_send, IBV_QPT_RC, IBV_WR_SEND);
AT_EACH_PACE(rc_send_imm, IBV_QPT_RC, IBV_WR_SEND_WITH_IMM);
AT_EACH_PACE(rc_write, IBV_QPT_RC, IBV_WR_RDMA_WRITE);
AT_EACH_PACE(rc_write_imm, IBV_QPT_RC, IBV_WR_RDMA_WRITE_WITH_IMM);
AT_EACH_PACE(rc_read, IBV_QPT_RC, IBV_WR_RDMA_READ);
AT_EACH_PACE(uc_send, IBV_QPT_UC, IBV_WR_SEND);
AT_EACH_PACE(uc_send_imm, IBV_QPT_UC, IBV_WR_SEND_WITH_IMM);
AT_EACH_PACE(uc_write, IBV_QPT_UC, IBV_WR_RDMA_WRITE);
AT_EACH_PACE(uc_write_imm, IBV_QPT_UC, IBV_WR_RDMA_WRITE_WITH_IMM);
AT_EACH_PACE(ud_send, IBV_QPT_UD, IBV_WR_SEND);
AT_EACH_PACE(ud_send_imm, IBV_QPT_UD, IBV_WR_SEND_WITH_IMM);

PEER_TEST(every_size_with_the_smallest_mtu, 2)
{
	skip_if_differs(NO_INFINIBAND_ATTRIBUTES);
	transfer_every_size(RC(.depth = MAX_MESSAGES + 1, .mtu = IBV_MTU_256), IBV_WR_SEND, BURST);
}

PEER_TEST(every_size_with_one_read_outstanding, 2)
{
	transfer_every_size(
		RC(.depth = MAX_MESSAGES + 1, .max_rd_atomic = 1, .max_dest_rd_atomic = 1),
		IBV_WR_RDMA_READ, BURST);
}

static void every_size_into_an_srq(enum ibv_qp_type type)
{
	struct ibv_srq *srq = new_srq(device()->pd, MAX_MESSAGES + 1, 1);

	transfer_every_size(SETTINGS(type, .depth = MAX_MESSAGES + 1, .srq = srq), fullest_send(),
			    BURST);
}
PEER_CASE(every_size_into_an_srq, rc, 2, IBV_QPT_RC);
PEER_CASE(every_size_into_an_srq, ud, 2, IBV_QPT_UD);

PEER_TEST(both_ways_at_once, 2)
{
	trade_everything(connect_pair(RC()), peer_rank() ^ 1);
}

/* More than any buffer on the way holds, so that each side must keep serving the other. */
static void floods_both_ways(enum ibv_wr_opcode opcode, size_t size)
{
	size_t count = scaled(size > MEDIUM ? 32 : 4000);
	struct endpoint *endpoint = connect_pair(RC(.depth = count));
	struct buffer *out = new_pattern_buffer(count * size, PATTERN(peer_rank()));
	struct buffer *in = new_buffer(count * size);
	struct remote remote;

	for (size_t i = 0; is_send(opcode) && i < count; i++)
		post_receive(endpoint, i, slice(in, i * size, size));
	remote = swap_buffers(fetches(opcode) ? out : in);
	for (size_t i = 0; i < count; i++)
		post(endpoint, opcode, .id = i,
		     .local = slice(fetches(opcode) ? in : out, i * size, size),
		     .remote = remote_at(remote, i * size));
	for (size_t i = 0; i < count; i++)
		expect_done(endpoint, i);
	await_delivery(endpoint);
	for (size_t i = 0; is_send(opcode) && i < count; i++)
		expect_received(endpoint, i, size);
	peer_barrier();
	expect_pattern(in->bytes, in->size, PATTERN(peer_rank() ^ 1));
}
FOR_SIZES(floods_both_ways, send, 2, IBV_WR_SEND);
FOR_SIZES(floods_both_ways, write, 2, IBV_WR_RDMA_WRITE);
FOR_SIZES(floods_both_ways, read, 2, IBV_WR_RDMA_READ);

/* Past the wrap of any 16-bit counter, with receives that differ in length and only just fit. */
PEER_TEST(a_long_stream_of_exact_receives, 2)
{
	enum {
		WINDOW = 500,
		SLOT = 97
	};
	const size_t messages = scaled(70000);
	struct endpoint *endpoint = connect_pair(RC(.depth = WINDOW, .min_rnr_timer = 1));
	struct buffer *buffer =
		new_pattern_buffer(is_requester() ? messages + SLOT : WINDOW * SLOT, 0);

	for (size_t id = 0; id < messages + WINDOW; id++) {
		size_t old = id - WINDOW, place = id % WINDOW * SLOT;

		if (id >= WINDOW && is_requester()) {
			expect_done(endpoint, old);
		} else if (id >= WINDOW) {
			expect_received(endpoint, old, old / 7 % SLOT);
			expect_pattern(buffer->bytes + place, old / 7 % SLOT, old);
		}
		if (id < messages && is_requester()) {
			await_receives(RESPONDER);
			post(endpoint, IBV_WR_SEND, .id = id,
			     .local = slice(buffer, id, id / 7 % SLOT));
		} else if (id < messages) {
			post_receive(endpoint, id, slice(buffer, place, id / 7 % SLOT));
			announce_receives(endpoint, REQUESTER);
		}
	}
}
