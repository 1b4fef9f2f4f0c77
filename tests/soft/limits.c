/* The least that soft0 offers, each limit used to the full. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/behaviour/support/traffic.h"

#define QPS 65536
#define REQUESTS 16384
#define CQES (1 << 20)
#define SGES 16
#define INLINE_BYTES 256
#define MESSAGE_BYTES (2048 * MIB)

PEER_TEST(they_are_advertised, 1)
{
	const struct ibv_device_attr *attr = &device()->attr;

	assert_true(attr->max_qp >= QPS);
	assert_true(attr->max_qp_wr >= REQUESTS && attr->max_srq_wr >= REQUESTS);
	assert_true(attr->max_cqe >= CQES);
	assert_true(attr->max_sge >= SGES && attr->max_sge_rd >= SGES && attr->max_srq_sge >= SGES);
	assert_true(attr->max_mr_size >= MESSAGE_BYTES);
	assert_true(attr->max_qp_rd_atom >= 16 && attr->max_qp_init_rd_atom >= 16);
	assert_int_equal(device()->port.max_msg_sz, MESSAGE_BYTES);
	assert_int_equal(device()->port.link_layer, IBV_LINK_LAYER_INFINIBAND);
	assert_int_equal(device()->mtu, 4096);
	assert_int_not_equal(device()->port.active_width, 0);
	assert_int_not_equal(device()->port.active_speed, 0);
	assert_int_equal(ibv_get_device_index(device()->context->device), -1);
}

PEER_TEST(every_qp_can_be_had_and_no_more, 2)
{
	struct ibv_cq *cq = new_cq(4, NULL);
	struct ibv_qp_init_attr attr = {
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC
	};
	struct endpoint *first = connect_pair(RC()), *last;

	for (int i = 2; i < device()->attr.max_qp; i++)
		new_qp(device()->pd, &attr);
	last = connect_pair(RC());
	expect_not_created(ibv_create_qp(device()->pd, &attr), ENOMEM);
	trade_everything(last, peer_rank() ^ 1);
	trade_everything(first, peer_rank() ^ 1);
	destroy(first->qp);
	trade_everything(connect_pair(RC()), peer_rank() ^ 1);
}

static void the_deepest_and_widest_queues_work(bool shared_queue)
{
	struct ibv_srq *srq = shared_queue ? new_srq(device()->pd, REQUESTS, SGES) : NULL;
	struct endpoint *endpoint = connect_pair(
		RC(.depth = REQUESTS, .sges = SGES, .max_inline = INLINE_BYTES, .srq = srq));
	struct buffer *out = new_pattern_buffer(REQUESTS * INLINE_BYTES, 0);
	struct buffer *in = new_buffer(REQUESTS * INLINE_BYTES);
	const size_t piece = INLINE_BYTES / SGES;
	struct ibv_sge list[SGES];

	/* Sends first, so that all of them are outstanding together. */
	for (size_t id = 0; id < REQUESTS; id++) {
		for (size_t i = 0; i < SGES; i++)
			list[i] = slice(out, id * INLINE_BYTES + i * piece, piece);
		post(endpoint, IBV_WR_SEND, .id = id, .list = list, .list_length = SGES,
		     .flags = id % 2 ? IBV_SEND_INLINE : 0);
	}
	peer_barrier();
	for (size_t id = 0; id < REQUESTS; id++) {
		for (size_t i = 0; i < SGES; i++)
			list[i] = slice(in, id * INLINE_BYTES + i * piece, piece);
		expect_ok(try_post_receive_list(endpoint, id, list, SGES));
	}
	for (size_t id = 0; id < REQUESTS; id++) {
		expect_done(endpoint, id);
		expect_received(endpoint, id, INLINE_BYTES);
	}
	expect_pattern(in->bytes, in->size, 0);
}
PEER_CASE(the_deepest_and_widest_queues_work, own_queue, 2, false);
PEER_CASE(the_deepest_and_widest_queues_work, srq, 2, true);

PEER_TEST(the_largest_cq_fills, 1)
{
	struct ibv_cq *cq = new_cq(CQES, NULL);

	for (uint64_t id = 0; id < CQES;) {
		struct endpoint *endpoint =
			new_endpoint(RC(.depth = REQUESTS, .send_cq = cq, .recv_cq = cq));

		move_to(endpoint, IBV_QPS_INIT);
		for (int i = 0; i < REQUESTS; i++)
			post_receive(endpoint, id++, NO_DATA);
		move_to(endpoint, IBV_QPS_ERR);
	}
	expect_no_async_event();
	for (uint64_t id = 0; id < CQES; id++)
		expect_completion(cq, id, IBV_WC_WR_FLUSH_ERR);
	expect_empty(cq);
}

/*
 * A source that repeats one tile, to spare memory. The tile is no power of two, so that an offset
 * that wraps in 31 or 32 bits gives other bytes.
 */
#define TILE (8 * MIB + 64 * KIB)
#define TILED_BYTES ((MESSAGE_BYTES / TILE + 2) * TILE)

static uint8_t *new_tiled_source(void)
{
	uint8_t *bytes = new_pages(TILED_BYTES);
	int fd = memfd_create("tile", MFD_CLOEXEC);

	assert_return_code(ftruncate(fd, TILE), errno);
	for (size_t at = 0; at < TILED_BYTES; at += TILE)
		assert_ptr_equal(mmap(bytes + at, TILE, PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_FIXED, fd, 0),
				 bytes + at);
	close(fd);
	fill_pattern(bytes, TILE, 0);
	return bytes;
}

static void expect_tiles(const uint8_t *bytes, const uint8_t *source, size_t shift)
{
	for (size_t at = 0; at < MESSAGE_BYTES; at += TILE) {
		expect_same(bytes + at, source + shift,
			    MESSAGE_BYTES - at < TILE ? MESSAGE_BYTES - at : TILE);
		peer_wake(0);
	}
	expect_blank(bytes + MESSAGE_BYTES, 64);
}

/* A tile at a time, so that no one bounded wait has to cover them all. */
static void await_tiles(void)
{
	for (size_t at = 0; at < MESSAGE_BYTES; at += TILE)
		peer_wait(1);
}

/* Rank 1 holds the one destination. Each transfer starts elsewhere in the source. */
PEER_TEST(the_longest_message_arrives, 2)
{
#ifdef __SANITIZE_THREAD__
	peer_skip("under TSan, the message takes longer than one wait may");
#endif
	struct endpoint *endpoint = connect_pair(RC());
	uint8_t *source = new_tiled_source();
	uint8_t *bytes = peer_rank() == 0 ? source : new_pages(TILED_BYTES);
	struct ibv_mr *mr = new_mr(device()->pd, bytes, TILED_BYTES, FULL_ACCESS);
	struct remote remote = trade_remote(peer_rank() ^ 1, remote_of(mr));

	/* A first touch of so much can be very slow, so it is not left to one bounded wait. */
	for (size_t at = 0; at < MESSAGE_BYTES; at += 64 * MIB) {
		if (peer_rank() == 1)
			fill_blank(bytes + at, 64 * MIB + 64);
		peer_barrier();
	}
	if (peer_rank() == 0) {
		perform(endpoint, IBV_WR_SEND, .local = mr_slice(mr, 0, MESSAGE_BYTES));
		await_tiles();
		perform(endpoint, IBV_WR_RDMA_WRITE_WITH_IMM,
			.local = mr_slice(mr, 8, MESSAGE_BYTES), .remote = remote);
		await_tiles();
		/* Those that rank 1 reads. */
		await_tiles();
		return;
	}
	post_receive(endpoint, 1, mr_slice(mr, 0, MESSAGE_BYTES));
	post_receive(endpoint, 2, NO_DATA);
	expect_received(endpoint, 1, MESSAGE_BYTES);
	expect_tiles(bytes, source, 0);
	expect_received(endpoint, 2, MESSAGE_BYTES);
	expect_tiles(bytes, source, 8);
	assert_int_equal(perform(endpoint, IBV_WR_RDMA_READ,
				 .local = mr_slice(mr, 0, MESSAGE_BYTES),
				 .remote = remote_at(remote, 16))
				 .byte_len,
			 MESSAGE_BYTES);
	expect_tiles(bytes, source, 16);
}

PEER_TEST(a_longer_message_fails, 1)
{
	struct endpoint *endpoint = new_endpoint(RC());
	struct ibv_mr *mr =
		new_mr(device()->pd, new_pages(MESSAGE_BYTES + 1), MESSAGE_BYTES + 1, FULL_ACCESS);

	bring_up(endpoint, IBV_QPS_RTS);
	post(endpoint, IBV_WR_RDMA_WRITE, .local = mr_slice(mr, 0, MESSAGE_BYTES + 1),
	     .remote = remote_of(mr));
	expect_send_status(endpoint, 0, IBV_WC_LOC_LEN_ERR);
}

PEER_TEST(capacities_are_rounded_as_on_an_adapter, 1)
{
	struct endpoint *endpoint = new_endpoint(RC(.depth = 100));

	assert_int_equal(endpoint->cap.max_send_wr, 128);
	assert_int_equal(endpoint->cap.max_recv_wr, 128);
	assert_int_equal(new_cq(100, NULL)->cqe, 127);
	assert_int_equal(new_cq(128, NULL)->cqe, 255);
}
