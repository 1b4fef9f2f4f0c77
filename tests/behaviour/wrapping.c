/* Rings that wrap in mid-request, and the 16-bit counters by which adapters name a request. */
#include <endian.h>

#include "support/traffic.h"

#define DEPTH 64
#define SGES 5
#define INLINE_BYTES 200
#define SLOT 256
/* With -x, a slow device stops short of the counters' wrap. */
#define PAST_16_BITS scaled(65536 + 4 * DEPTH)

/* A batch's length and a request's shape both vary, so that each comes to lie across the end. */
static void post_shaped(const struct endpoint *endpoint, enum ibv_wr_opcode opcode, uint64_t id,
			struct ibv_sge data, struct remote remote)
{
	uint32_t count = 1 + id % SGES, each = data.length / count;
	struct ibv_sge list[SGES];

	for (uint32_t i = 0; i < count; i++)
		list[i] = (struct ibv_sge){ data.addr + (uint64_t)i * each,
					    i + 1 < count ? each : data.length - i * each,
					    data.lkey };
	post(endpoint, opcode, .id = id, .list = list, .list_length = count, .remote = remote,
	     .flags = id % 3 && endpoint->settings.max_inline ? IBV_SEND_INLINE : 0);
}

static size_t size_of(uint64_t id)
{
	return SGES + id * 37 % (INLINE_BYTES - SGES + 1);
}

static void requests_of_every_shape_cross_the_end(enum ibv_qp_type type, enum ibv_wr_opcode opcode)
{
	enum {
		SHORT = 8
	};
	struct endpoint *endpoint = new_endpoint(
		SETTINGS(type, .depth = SHORT, .sges = SGES,
			 .max_inline = device_differs(NO_INLINE_DATA) ? 0 : INLINE_BYTES));
	struct buffer *out = new_pattern_buffer(2 * SLOT, 0), *in = new_buffer(SHORT * SLOT);

	connect_to_itself(endpoint);
	for (uint64_t first = 0, batch; first < scaled(2000); first += batch) {
		batch = 1 + first % SHORT;
		fill_blank(in->bytes, in->size);
		for (uint64_t i = 0, id = first; i < batch; i++, id++) {
			post_receive(endpoint, id, slice(in, i * SLOT, SLOT));
			post_shaped(endpoint, opcode, id, slice(out, id % SLOT, size_of(id)),
				    remote_at(remote_of(in->mr), i * SLOT));
		}
		for (uint64_t i = 0, id = first; i < batch; i++, id++) {
			size_t header = header_bytes(endpoint), size = size_of(id);

			peer_note("request %ju", (uintmax_t)id);
			expect_done(endpoint, id);
			expect_received(endpoint, id, size);
			expect_pattern(in->bytes + i * SLOT + header, size, id % SLOT);
			expect_blank(in->bytes + i * SLOT + header + size, SLOT - header - size);
		}
	}
}
PEER_CASE(requests_of_every_shape_cross_the_end, rc_send, 1, IBV_QPT_RC, IBV_WR_SEND);
PEER_CASE(requests_of_every_shape_cross_the_end, rc_write, 1, IBV_QPT_RC,
	  IBV_WR_RDMA_WRITE_WITH_IMM);
PEER_CASE(requests_of_every_shape_cross_the_end, ud_send, 1, IBV_QPT_UD, IBV_WR_SEND);

/* Batches of an odd length, so that one lies across the wrap. */
static void counters_pass_16_bits(bool shared, bool signal_each)
{
	const uint64_t batch = DEPTH - 3;
	struct endpoint *endpoint = new_endpoint(
		RC(.depth = DEPTH, .srq = shared ? new_srq(device()->pd, DEPTH, 1) : NULL));

	connect_to_itself(endpoint);
	for (uint64_t first = 0; first < PAST_16_BITS; first += batch) {
		uint64_t last = first + batch - 1;

		for (uint64_t id = first; id <= last; id++)
			post_receive(endpoint, id, NO_DATA);
		for (uint64_t id = first; id <= last; id++)
			post(endpoint, immediate_opcode(), .id = id, .immediate = id,
			     .unsignalled = !signal_each && id != last);
		for (uint64_t id = first; id <= last; id++) {
			assert_int_equal(be32toh(expect_received(endpoint, id, 0).imm_data), id);
			if (signal_each || id == last)
				expect_done(endpoint, id);
		}
	}
	expect_quiet(endpoint);
}
PEER_CASE(counters_pass_16_bits, signalled, 1, false, true);
PEER_CASE(counters_pass_16_bits, unsignalled_with_an_srq, 1, true, false);

/* Its requests lie on both sides of the wrap, if each takes one place in the ring. */
PEER_TEST(a_flush_passes_16_bits, 1)
{
	const uint64_t before = scaled(65536 - DEPTH / 2);
	struct endpoint *endpoint = new_endpoint(RC(.depth = DEPTH));
	/* Without acknowledgements, sends wait only behind a read that gets no answer. */
	bool behind_read = device_differs(NO_ACKNOWLEDGEMENTS);

	connect_to_itself(endpoint);
	for (uint64_t id = 1; id <= before; id++) {
		bool signalled = id % DEPTH == 0 || id == before;

		post(endpoint, IBV_WR_RDMA_WRITE, .id = id, .unsignalled = !signalled);
		if (signalled)
			expect_done(endpoint, id);
	}
	if (behind_read)
		perform(endpoint, IBV_WR_SEND);
	for (uint64_t id = 0; id < DEPTH; id++)
		post(endpoint, behind_read && !id ? IBV_WR_RDMA_READ : IBV_WR_SEND, .id = id,
		     .unsignalled = id % 2);
	move_to(endpoint, IBV_QPS_ERR);
	for (uint64_t id = 0; id < DEPTH; id++)
		expect_send_status(endpoint, id, IBV_WC_WR_FLUSH_ERR);
	expect_quiet(endpoint);
}
