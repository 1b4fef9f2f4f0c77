/* Polls a stream's completions, and holds them and the memory against its requests. */
#include <string.h>
#include <time.h>

#include "stream.h"

/* Beyond the model's clock error, and far below that of a wrong conversion. */
#define CLOCK_SLACK_S 60

struct times {
	uint64_t ticks, wall_ns;
};

static struct ibv_wc read_completion(struct ibv_cq_ex *cq)
{
	struct ibv_wc wc = { .wr_id = cq->wr_id,
			     .status = cq->status,
			     .vendor_err = ibv_wc_read_vendor_err(cq),
			     .qp_num = ibv_wc_read_qp_num(cq) };

	if (wc.status != IBV_WC_SUCCESS)
		return wc;
	wc.opcode = ibv_wc_read_opcode(cq);
	wc.wc_flags = ibv_wc_read_wc_flags(cq);
	wc.byte_len = ibv_wc_read_byte_len(cq);
	if (wc.wc_flags & IBV_WC_WITH_IMM)
		wc.imm_data = ibv_wc_read_imm_data(cq);
	if (wc.wc_flags & IBV_WC_WITH_INV)
		wc.invalidated_rkey = ibv_wc_read_invalidated_rkey(cq);
	if (wc.opcode & IBV_WC_RECV) {
		wc.src_qp = ibv_wc_read_src_qp(cq);
		wc.slid = ibv_wc_read_slid(cq);
		wc.sl = ibv_wc_read_sl(cq);
		wc.dlid_path_bits = ibv_wc_read_dlid_path_bits(cq);
	}
	return wc;
}

/* Like ibv_poll_cq(). `times` may be NULL. */
static int poll_extended(struct ibv_cq_ex *cq, int most, struct ibv_wc *wcs, struct times *times)
{
	int found = 0, error = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 });

	if (error)
		return error == ENOENT ? 0 : -error;
	do {
		wcs[found] = read_completion(cq);
		if (times)
			times[found] = (struct times){ ibv_wc_read_completion_ts(cq),
						       ibv_wc_read_completion_wallclock_ns(cq) };
	} while (++found < most && !(error = ibv_next_poll(cq)));
	ibv_end_poll(cq);
	return error && error != ENOENT ? -error : found;
}

static void check_times(struct stream_cq *cq, struct times times)
{
	int64_t skew = (int64_t)(times.wall_ns / 1000000000) - time(NULL);

	assert_true(times.ticks > cq->last_time);
	assert_true(-CLOCK_SLACK_S < skew && skew < CLOCK_SLACK_S);
	cq->last_time = times.ticks;
}

static int poll_some(const struct stream *stream, struct stream_cq *cq, int most,
		     struct ibv_wc *wcs)
{
	struct times room[ROUND] = { 0 }, *times = stream->shape.timestamps ? room : NULL;
	int found;

	if (!cq->extended)
		return FAST_PATH(ibv_poll_cq(cq->cq, most, wcs));
	found = FAST_PATH(poll_extended(cq->extended, most, wcs, times));
	for (int i = 0; times && i < found; i++)
		if (wcs[i].status == IBV_WC_SUCCESS)
			check_times(cq, times[i]);
	return found;
}

/* Requires exactly `count` completions, which is at most ROUND. */
static void collect(struct stream *stream, struct stream_cq *cq, struct ibv_wc *wcs, int count)
{
	struct peer_patience patience = { 0, 0 };
	struct ibv_wc extra = { 0 };

	/* rdma-core's mlx4 adds IBV_WC_WITH_INV to whatever flags it finds. */
	memset(wcs, library_is_ours() ? 0xff : 0, count * sizeof(*wcs));
	while (count) {
		int most = 1 + random_below(&stream->habits, count);
		int found = poll_some(stream, cq, most, wcs);

		assert_in_range(found, 0, most);
		if (!found)
			peer_be_patient(&patience, "a completion");
		wcs += found;
		count -= found;
	}
	assert_int_equal(poll_some(stream, cq, 1, &extra), 0);
}

static void check_status(const struct stream *stream, const struct item *item,
			 const struct ibv_wc *wc)
{
	expect_status(wc, stream->failed ? IBV_WC_WR_FLUSH_ERR : IBV_WC_SUCCESS);
	assert_int_equal(wc->wr_id, item->request.wr_id);
}

static bool completes(const struct stream *stream, const struct item *item)
{
	return stream->failed || stream->shape.signal_all ||
	       item->request.send_flags & IBV_SEND_SIGNALED;
}

static void check_request(const struct stream *stream, const struct item *item,
			  const struct ibv_wc *wc)
{
	enum ibv_wr_opcode opcode = item->request.opcode;

	check_status(stream, item, wc);
	assert_int_equal(wc->qp_num, stream->end->self.qp_num);
	if (stream->failed)
		return;
	assert_int_equal(wc->opcode, opcode == IBV_WR_BIND_MW	  ? IBV_WC_BIND_MW
				     : opcode == IBV_WR_LOCAL_INV ? IBV_WC_LOCAL_INV
								  : completion_opcode(opcode));
	if (opcode == IBV_WR_RDMA_READ)
		assert_int_equal(wc->byte_len, item->length);
}

static bool is_received(const struct stream *stream, const struct item *item)
{
	return takes_receive(item) && !(stream->failed && stream->srq);
}

static void check_receive(const struct stream *stream, const struct item *item,
			  const struct ibv_wc *wc)
{
	enum ibv_wr_opcode opcode = item->request.opcode;
	unsigned flags = (has_immediate(opcode) ? IBV_WC_WITH_IMM : 0) |
			 (opcode == IBV_WR_SEND_WITH_INV ? IBV_WC_WITH_INV : 0);

	check_status(stream, item, wc);
	assert_int_equal(wc->qp_num, stream->end->peer.qp_num);
	if (stream->failed)
		return;
	assert_int_equal(wc->opcode, opcode == IBV_WR_RDMA_WRITE_WITH_IMM
					     ? IBV_WC_RECV_RDMA_WITH_IMM
					     : IBV_WC_RECV);
	assert_int_equal(wc->byte_len, header_bytes(stream->end) + item->length);
	assert_int_equal(wc->wc_flags & (IBV_WC_WITH_IMM | IBV_WC_WITH_INV), flags);
	/* In both, the key to invalidate shares the immediate's place. */
	if (flags)
		assert_int_equal(wc->imm_data, item->request.imm_data);
	if (stream->shape.type == IBV_QPT_UD) {
		assert_int_equal(wc->src_qp, stream->end->self.qp_num);
		assert_int_equal(wc->slid, stream->end->self.lid);
	}
}

static uint64_t word_after(const struct item *item)
{
	const struct ibv_send_wr *wr = &item->request;

	if (wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		return item->word + wr->wr.atomic.compare_add;
	return item->word == wr->wr.atomic.compare_add ? wr->wr.atomic.swap : item->word;
}

static void check_memory(const struct stream *stream, const struct item *item)
{
	uint8_t *slot = stream->in->bytes + item->request.wr_id * SLOT;
	size_t header = header_bytes(stream->end);

	if (stream->failed) {
		expect_blank(slot, SLOT);
		return;
	}
	if (is_atomic(item->request.opcode)) {
		assert_int_equal(load_word(slot), item->word);
		assert_int_equal(load_word((void *)(uintptr_t)item->request.wr.atomic.remote_addr),
				 word_after(item));
	} else {
		expect_pattern(slot + header, item->length, item->origin);
	}
	expect_blank(slot + header + item->length, SLOT - header - item->length);
	fill_blank(slot, SLOT);
}

void stream_check(struct stream *stream, const struct round *round)
{
	const struct item *end = round->items + round->count, *item;
	struct ibv_wc sends[ROUND] = { 0 }, receives[ROUND] = { 0 };
	const struct ibv_wc *send = sends, *receive = receives;
	int send_count = 0, receive_count = 0;

	for (item = round->items; item < end; item++) {
		send_count += completes(stream, item);
		receive_count += is_received(stream, item);
	}
	collect(stream, &stream->sends, sends, send_count);
	for (item = round->items; item < end; item++)
		if (completes(stream, item))
			check_request(stream, item, send++);
	collect(stream, &stream->receives, receives, receive_count);
	for (item = round->items; item < end; item++) {
		if (is_received(stream, item))
			check_receive(stream, item, receive++);
		check_memory(stream, item);
	}
}
