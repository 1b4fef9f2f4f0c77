#define PEER_HELPER
#include "traffic.h"

static void keep_step(int rank)
{
	peer_wake(rank);
	peer_wait(rank);
}

void(trade_messages)(const struct endpoint *endpoint, int rank, size_t size)
{
	size_t header = header_bytes(endpoint);
	struct buffer *out = new_pattern_buffer(size, PATTERN(peer_rank()));
	struct buffer *in = new_buffer(header + size);

	post_receive(endpoint, 1, whole(in));
	keep_step(rank);
	perform(endpoint, IBV_WR_SEND, .id = 2, .local = whole(out));
	expect_received(endpoint, 1, size);
	expect_pattern(in->bytes + header, size, PATTERN(rank));
	keep_step(rank);
}

static void trade_one_sided(const struct endpoint *endpoint, int rank, size_t size)
{
	struct buffer *out = new_pattern_buffer(size, PATTERN(peer_rank()));
	struct buffer *in = new_buffer(size), *back = new_buffer(size);
	struct remote theirs = trade_remote(rank, remote_of(in->mr));

	perform(endpoint, IBV_WR_RDMA_WRITE, .local = whole(out), .remote = theirs);
	perform(endpoint, IBV_WR_RDMA_READ, .local = whole(back), .remote = theirs);
	expect_pattern(back->bytes, size, PATTERN(peer_rank()));
	keep_step(rank);
	expect_pattern(in->bytes, size, PATTERN(rank));
}

static void trade_atomics(const struct endpoint *endpoint, int rank)
{
	struct buffer *words = new_buffer(16);
	struct remote theirs;

	store_word(words->bytes, 100 + peer_rank());
	theirs = trade_remote(rank, remote_of(words->mr));
	perform(endpoint, IBV_WR_ATOMIC_FETCH_AND_ADD, .local = slice(words, 8, 8),
		.remote = theirs, .compare_add = 1000);
	assert_int_equal(load_word(words->bytes + 8), 100 + rank);
	keep_step(rank);
	assert_int_equal(load_word(words->bytes), 1100 + peer_rank());
}

void(trade_everything)(const struct endpoint *endpoint, int rank)
{
	for (unsigned i = 0; nth_size(IBV_WR_SEND, i); i++) {
		trade_messages(endpoint, rank, nth_size(IBV_WR_SEND, i));
		trade_one_sided(endpoint, rank, nth_size(IBV_WR_SEND, i));
	}
	if (device()->attr.atomic_cap != IBV_ATOMIC_NONE)
		trade_atomics(endpoint, rank);
}

void transfer_fill(const struct transfer *transfer)
{
	if (transfer->is_destination)
		fill_blank(transfer->buffer->bytes, transfer->buffer->size);
	else
		fill_pattern(transfer->buffer->bytes, transfer->buffer->size, PATTERN(1));
}

struct transfer *(new_transfer)(const struct settings *settings, enum ibv_wr_opcode opcode,
				size_t size)
{
	struct transfer *transfer = new_memory(sizeof(*transfer));

	require_opcode(opcode);
	transfer->endpoint = connect_pair(settings);
	transfer->is_destination = is_requester() == fetches(opcode);
	transfer->buffer =
		new_buffer(size + (is_requester() ? 0 : header_bytes(transfer->endpoint)));
	transfer_fill(transfer);
	transfer->work = (struct work){ .opcode = opcode,
					.id = 1,
					.local = whole(transfer->buffer),
					.remote = swap_buffers(transfer->buffer),
					.compare_add = 1 };
	return transfer;
}

void transfer_use(struct transfer *transfer, uint8_t *bytes, struct ibv_mr *mr)
{
	struct buffer *buffer = transfer->buffer;

	if (bytes) {
		buffer = new_memory(sizeof(*buffer));
		buffer->bytes = bytes;
		buffer->size = transfer->buffer->size;
		buffer->mr = mr;
		transfer->buffer = buffer;
	}
	transfer->work.local =
		(struct ibv_sge){ (uintptr_t)buffer->bytes, buffer->size, buffer->mr->lkey };
	transfer->work.remote = trade_remote(
		peer_rank() ^ 1, (struct remote){ (uintptr_t)buffer->bytes, buffer->mr->rkey });
}

void transfer_post_receive(const struct transfer *transfer)
{
	if (!is_requester() && consumes_receive(transfer->work.opcode))
		post_receive(transfer->endpoint, 1, transfer->work.local);
}

void(transfer_post_late_receive)(const struct transfer *transfer)
{
	keep_step(peer_rank() ^ 1);
	transfer_post_receive(transfer);
	agree_on_receives(transfer->endpoint);
}

void(transfer_start)(struct transfer *transfer)
{
	if (is_requester())
		expect_ok(try_post(transfer->endpoint, &transfer->work));
}

void(transfer_await)(const struct transfer *transfer, size_t size)
{
	if (is_requester()) {
		expect_done(transfer->endpoint, 1);
		await_delivery(transfer->endpoint);
	} else if (consumes_receive(transfer->work.opcode)) {
		expect_received(transfer->endpoint, 1, size);
	}
}

void(transfer_finish)(const struct transfer *transfer)
{
	const struct buffer *buffer = transfer->buffer;
	size_t header = is_requester() ? 0 : header_bytes(transfer->endpoint);

	if (is_requester())
		expect_done(transfer->endpoint, 1);
	else if (consumes_receive(transfer->work.opcode))
		expect_received(transfer->endpoint, 1, buffer->size - header);
	else if (transfer->endpoint->settings.type == IBV_QPT_UC ||
		 (transfer->is_destination && device_differs(NO_ACKNOWLEDGEMENTS)))
		await_byte(buffer->bytes + buffer->size - 1,
			   pattern_byte(PATTERN(1) + buffer->size - 1));
	keep_step(peer_rank() ^ 1);
	if (is_atomic(transfer->work.opcode) && !is_requester())
		assert_int_equal(load_word(buffer->bytes), pattern_value(PATTERN(1)) + 1);
	else
		expect_pattern(buffer->bytes + header, buffer->size - header, PATTERN(1));
}

void(transfer_rehearse)(struct transfer *transfer)
{
	const struct settings *settings = &transfer->endpoint->settings;
	bool impatient = is_requester() && settings->type == IBV_QPT_RC &&
			 settings->timeout == short_timeout();

	if (impatient)
		set_patience(transfer->endpoint, RC());
	transfer_post_receive(transfer);
	keep_step(peer_rank() ^ 1);
	transfer_start(transfer);
	transfer_finish(transfer);
	if (impatient)
		set_patience(transfer->endpoint, settings);
	transfer_fill(transfer);
	keep_step(peer_rank() ^ 1);
}

static bool may_be_done_in_part(const struct transfer *transfer)
{
	return transfer->overruns && transfer->buffer->size > MEDIUM &&
	       device_differs(fetches(transfer->work.opcode) ? READS_ARE_CHECKED_IN_PIECES
							     : WRITES_ARE_CHECKED_IN_PIECES);
}

static void expect_only_the_overlap(const struct transfer *transfer)
{
	const uint8_t *bytes = transfer->buffer->bytes;
	size_t overlap = transfer->buffer->size - 1;

	if (is_requester()) {
		expect_pattern_or_blank(bytes, overlap, PATTERN(1) + 1);
		expect_blank(bytes + overlap, 1);
	} else {
		expect_blank(bytes, 1);
		expect_pattern_or_blank(bytes + 1, overlap, PATTERN(1));
	}
}

void(transfer_expect_untouched)(const struct transfer *transfer)
{
	if (transfer->is_destination && may_be_done_in_part(transfer))
		expect_only_the_overlap(transfer);
	else if (transfer->is_destination)
		expect_blank(transfer->buffer->bytes, transfer->buffer->size);
	else
		expect_pattern(transfer->buffer->bytes, transfer->buffer->size, PATTERN(1));
}

void(transfer_expect_failure)(const struct transfer *transfer, enum ibv_wc_status status)
{
	if (is_requester())
		expect_send_status(transfer->endpoint, 1, status);
	keep_step(peer_rank() ^ 1);
	transfer_expect_untouched(transfer);
}

void(transfer_expect_refusal)(struct transfer *transfer)
{
	if (is_requester())
		expect_error(try_post(transfer->endpoint, &transfer->work), EINVAL);
	keep_step(peer_rank() ^ 1);
	expect_quiet(transfer->endpoint);
	expect_state(transfer->endpoint, IBV_QPS_RTS);
	transfer_expect_untouched(transfer);
}

void(transfer_expect_no_peer)(struct transfer *transfer)
{
	enum ibv_wc_status status = status_without_peer(transfer->endpoint);

	transfer_start(transfer);
	expect_send_status(transfer->endpoint, 1, status);
}

size_t nth_size(enum ibv_wr_opcode opcode, unsigned index)
{
	static const size_t sizes[] = { SMALL, MEDIUM, LARGE };

	return index < (is_atomic(opcode) ? 1 : 3) ? sizes[index] : 0;
}

enum ibv_wc_status denial_status(struct role role)
{
	if (role.owner == REQUESTER)
		return fetches(role.opcode) ? IBV_WC_LOC_PROT_ERR : bad_source_status();
	return is_send(role.opcode) ? inaccessible_receive().sender : IBV_WC_REM_ACCESS_ERR;
}

void(transfer_expect_denial)(struct transfer *transfer, struct role role)
{
	keep_step(peer_rank() ^ 1);
	transfer_start(transfer);
	if (is_requester())
		expect_send_status(transfer->endpoint, 1, denial_status(role));
	else if (role.owner == RESPONDER && is_send(role.opcode))
		expect_receive_status(transfer->endpoint, 1, inaccessible_receive().receiver);
	keep_step(peer_rank() ^ 1);
}

/* Why an iWARP QP was flushed, as the status that InfiniBand would have given. */
static enum ibv_wc_status cause_of_flush(const struct endpoint *endpoint)
{
	enum ibv_event_type type = IBV_EVENT_QP_FATAL;

	while (is_readable(device()->context->async_fd, 0)) {
		struct ibv_async_event event = next_async_event();

		if (event.element.qp == endpoint->qp)
			type = event.event_type;
	}
	return type == IBV_EVENT_QP_ACCESS_ERR ? IBV_WC_REM_ACCESS_ERR
	       : type == IBV_EVENT_QP_REQ_ERR  ? IBV_WC_REM_INV_REQ_ERR
					       : IBV_WC_RETRY_EXC_ERR;
}

enum ibv_wc_status(stream_until_failure)(const struct endpoint *endpoint, struct work work,
					 unsigned depth, void (*started)(void))
{
	uint64_t deadline = peer_now_ms() + PEER_WAIT_MS, completed = 0;
	struct ibv_wc wc;

	work.id = 0;
	do {
		if (peer_now_ms() > deadline)
			peer_fail("requests kept succeeding for %d ms", PEER_WAIT_MS);
		for (; work.id < completed + depth; work.id++)
			expect_ok(try_post(endpoint, &work));
		wc = next_completion(endpoint->send_cq);
		assert_int_equal(wc.wr_id, completed);
		if (!completed++ && started)
			started();
	} while (wc.status == IBV_WC_SUCCESS);
	while (wc.status == IBV_WC_WR_FLUSH_ERR && completed < work.id && fetches(work.opcode) &&
	       device_differs(REFUSALS_OVERTAKE_ANSWERS)) {
		wc = next_completion(endpoint->send_cq);
		assert_int_equal(wc.wr_id, completed++);
		assert_int_not_equal(wc.status, IBV_WC_SUCCESS);
	}
	while (completed < work.id)
		expect_send_status(endpoint, completed++, IBV_WC_WR_FLUSH_ERR);
	expect_empty(endpoint->send_cq);
	if (wc.status == IBV_WC_WR_FLUSH_ERR && device_differs(ENDS_FAIL_TOGETHER))
		return cause_of_flush(endpoint);
	/* An iWARP peer that is a second late with its receives ends the connection: it is lost. */
	if (wc.status == IBV_WC_RNR_RETRY_EXC_ERR && device_differs(NO_RETRIES))
		return IBV_WC_RETRY_EXC_ERR;
	return wc.status;
}

void wake_responder(void)
{
	peer_wake(RESPONDER);
}
