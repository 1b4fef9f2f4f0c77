/*
 * Keys, bounds, rights and protection domains. Each fault is planted after the same request has
 * succeeded, so that a device cannot rely on a check that it made earlier.
 */
#include "support/traffic.h"

enum fault {
	WRONG_KEY,
	STALE_KEY,
	BEFORE_THE_START,
	PAST_THE_END,
	WRAPPING,
	OTHER_PD,
	NO_RIGHT
};

/* Describes a buffer with one thing wrong. The key is the rkey if `remote`. */
static struct ibv_sge spoil(const struct transfer *transfer, enum fault fault, bool remote)
{
	const struct buffer *buffer = transfer->buffer;
	int rights = remote ? FULL_ACCESS & ~right_for(transfer->work.opcode) : 0;
	/* Atomics must stay aligned, or that would be the fault. */
	uint64_t step = is_atomic(transfer->work.opcode) ? 8 : 1;
	struct ibv_mr *mr = buffer->mr;
	struct ibv_sge sge = whole(buffer);

	if (fault == OTHER_PD)
		mr = new_mr(new_pd(), buffer->bytes, buffer->size, FULL_ACCESS);
	if (fault == NO_RIGHT)
		mr = new_mr(device()->pd, buffer->bytes, buffer->size, rights);
	sge.lkey = remote ? mr->rkey : mr->lkey;
	if (fault == STALE_KEY) {
		destroy(mr);
		/* The likeliest moment for a key to be reused. */
		new_mr(device()->pd, buffer->bytes, buffer->size, FULL_ACCESS);
	}
	if (fault == WRONG_KEY)
		sge.lkey ^= 0x10000001;
	if (fault == BEFORE_THE_START)
		sge.addr -= step;
	if (fault == PAST_THE_END)
		sge.addr += step;
	if (fault == WRAPPING)
		sge.addr = -step;
	return sge;
}

static void spoil_remote(struct transfer *transfer, enum fault fault)
{
	struct ibv_sge sge = is_requester() ? NO_DATA : spoil(transfer, fault, true);

	transfer->work.remote =
		trade_remote(peer_rank() ^ 1, (struct remote){ sge.addr, sge.lkey });
	transfer->overruns = fault == PAST_THE_END;
}

/* Both QPs fail: the requester's next request is flushed, and so is the responder's receive. */
static void expect_rejection(struct transfer *transfer, enum ibv_wc_status status,
			     enum ibv_event_type event)
{
	struct endpoint *endpoint = transfer->endpoint;

	post_receive(endpoint, 3, NO_DATA);
	peer_barrier();
	transfer_start(transfer);
	if (is_requester())
		post(endpoint, IBV_WR_SEND, .id = 2);
	transfer_expect_failure(transfer, status);
	if (is_requester())
		expect_send_status(endpoint, 2, IBV_WC_WR_FLUSH_ERR);
	else
		expect_rejection_event(event, endpoint);
	expect_receive_status(endpoint, 3, IBV_WC_WR_FLUSH_ERR);
	expect_state(endpoint, IBV_QPS_ERR);
}

/* Runs a check at each size, on a new connection that has carried the operation once. */
static void at_each_size(void (*check)(struct transfer *, enum fault),
			 const struct settings *settings, enum ibv_wr_opcode opcode,
			 enum fault fault)
{
	for (unsigned i = 0; nth_size(opcode, i); i++) {
		struct transfer *transfer = new_transfer(settings, opcode, nth_size(opcode, i));

		peer_note("%zu bytes", nth_size(opcode, i));
		transfer_rehearse(transfer);
		check(transfer, fault);
		peer_barrier();
	}
}

static void remote(struct transfer *transfer, enum fault fault)
{
	spoil_remote(transfer, fault);
	expect_rejection(transfer, IBV_WC_REM_ACCESS_ERR, IBV_EVENT_QP_ACCESS_ERR);
}

/* The responder learns of it by its receive or by an event, as the device chooses. */
static void remote_with_receive(struct transfer *transfer, enum fault fault)
{
	transfer_post_receive(transfer);
	spoil_remote(transfer, fault);
	transfer_start(transfer);
	transfer_expect_failure(transfer, IBV_WC_REM_ACCESS_ERR);
	if (!is_requester()) {
		struct ibv_wc wc = next_completion(transfer->endpoint->recv_cq);

		/* The first packet has the key, and the last takes the receive. */
		if (transfer->buffer->size <= device()->mtu &&
		    device_differs(BAD_RKEY_STATUS_REACHES_THE_RECEIVE)) {
			expect_status(&wc, IBV_WC_REM_ACCESS_ERR);
		} else if (wc.status != IBV_WC_LOC_ACCESS_ERR) {
			expect_status(&wc, IBV_WC_WR_FLUSH_ERR);
			expect_rejection_event(IBV_EVENT_QP_ACCESS_ERR, transfer->endpoint);
		}
	}
	expect_state(transfer->endpoint, IBV_QPS_ERR);
}

/* UC has no way to complain: the write is dropped, and the connection goes on. */
static void unreliable(struct transfer *transfer, enum fault fault)
{
	spoil_remote(transfer, fault);
	transfer_start(transfer);
	transfer_expect_failure(transfer, IBV_WC_SUCCESS);
	trade_messages(transfer->endpoint, peer_rank() ^ 1, SMALL);
	transfer_expect_untouched(transfer);
}

static void local(struct transfer *transfer, enum fault fault)
{
	struct endpoint *endpoint = transfer->endpoint;

	transfer_post_receive(transfer);
	peer_barrier();
	if (is_requester())
		transfer->work.local = spoil(transfer, fault, false);
	if (device_differs(LOCAL_FAULTS_ARE_REFUSED)) {
		transfer_expect_refusal(transfer);
		return;
	}
	if (is_requester()) {
		transfer_start(transfer);
		post(endpoint, IBV_WR_SEND, .id = 2);
		expect_send_status(endpoint, 1,
				   fetches(transfer->work.opcode) ? IBV_WC_LOC_PROT_ERR
								  : bad_source_status());
		expect_send_status(endpoint, 2, IBV_WC_WR_FLUSH_ERR);
	}
	peer_barrier();
	if (!is_requester() && device_differs(ENDS_FAIL_TOGETHER)) {
		expect_async_event(IBV_EVENT_QP_FATAL, endpoint->qp);
		if (is_send(transfer->work.opcode))
			expect_receive_status(endpoint, 1, IBV_WC_WR_FLUSH_ERR);
	}
	expect_state(endpoint, is_requester() || device_differs(ENDS_FAIL_TOGETHER) ? IBV_QPS_ERR
										    : IBV_QPS_RTS);
	expect_empty(endpoint->recv_cq);
	/*
	 * An adapter finds a bad destination only when the reply comes, and the end of a source
	 * only when it gets there. So just the requester's own memory is certain to be unchanged.
	 */
	if (is_requester() && fault != PAST_THE_END)
		transfer_expect_untouched(transfer);
}

static void expect_failed_receive(struct transfer *transfer, struct ibv_sge sge,
				  struct receive_fault fault)
{
	struct endpoint *endpoint = transfer->endpoint;

	if (!is_requester()) {
		post_receive(endpoint, 1, sge);
		post_receive(endpoint, 2, whole(transfer->buffer));
	}
	peer_barrier();
	transfer_start(transfer);
	if (is_requester()) {
		expect_send_status(endpoint, 1, fault.sender);
	} else {
		expect_receive_status(endpoint, 1, fault.receiver);
		expect_receive_status(endpoint, 2, IBV_WC_WR_FLUSH_ERR);
	}
	expect_state(endpoint, IBV_QPS_ERR);
}

static void receive(struct transfer *transfer, enum fault fault)
{
	struct ibv_sge sge = is_requester() ? NO_DATA : spoil(transfer, fault, false);

	if (fault == STALE_KEY && !is_requester())
		transfer->buffer->mr = new_mr(device()->pd, transfer->buffer->bytes,
					      transfer->buffer->size, FULL_ACCESS);
	expect_failed_receive(transfer, sge, inaccessible_receive());
	if (fault != PAST_THE_END)
		transfer_expect_untouched(transfer);
}

#define FAULT(check, name, settings, opcode, fault, suffix)                                        \
	PEER_TEST(check##_##name##_##suffix, 2)                                                    \
	{                                                                                          \
		at_each_size(check, settings, opcode, fault);                                      \
	}                                                                                          \
	struct peer_test

#define ADDRESS_FAULTS(...)                                                                        \
	FAULT(__VA_ARGS__, WRONG_KEY, wrong_key);                                                  \
	FAULT(__VA_ARGS__, STALE_KEY, stale_key);                                                  \
	FAULT(__VA_ARGS__, BEFORE_THE_START, before_the_start);                                    \
	FAULT(__VA_ARGS__, PAST_THE_END, past_the_end);                                            \
	FAULT(__VA_ARGS__, WRAPPING, wrapping);                                                    \
	FAULT(__VA_ARGS__, OTHER_PD, other_pd)

#define ALL_FAULTS(...)                                                                            \
	ADDRESS_FAULTS(__VA_ARGS__);                                                               \
	FAULT(__VA_ARGS__, NO_RIGHT, no_right)

ALL_FAULTS(remote, write, RC(), IBV_WR_RDMA_WRITE);
ALL_FAULTS(remote, read, RC(), IBV_WR_RDMA_READ);
ALL_FAULTS(remote, fetch_add, RC(), IBV_WR_ATOMIC_FETCH_AND_ADD);
ALL_FAULTS(remote_with_receive, write_imm, RC(), IBV_WR_RDMA_WRITE_WITH_IMM);
ALL_FAULTS(unreliable, write, UC(), IBV_WR_RDMA_WRITE);
/* Reading local memory needs no right. */
ADDRESS_FAULTS(local, send, RC(), IBV_WR_SEND);
ADDRESS_FAULTS(local, write, RC(), IBV_WR_RDMA_WRITE);
ALL_FAULTS(local, read, RC(), IBV_WR_RDMA_READ);
ALL_FAULTS(local, fetch_add, RC(), IBV_WR_ATOMIC_FETCH_AND_ADD);
ALL_FAULTS(receive, send, RC(), IBV_WR_SEND);

static void receive_one_byte_short(size_t size)
{
	struct transfer *transfer = new_transfer(RC(), IBV_WR_SEND, size);

	transfer_rehearse(transfer);
	expect_failed_receive(transfer, slice(transfer->buffer, 0, size - 1), short_receive());
	if (!is_requester())
		expect_blank(transfer->buffer->bytes + size - 1, 1);
}
FOR_EACH_SIZE(receive_one_byte_short, 2);

/* All are posted beforehand, so a device that advertises receives must tell them apart. */
static void one_bad_receive_among_good_ones(bool too_short)
{
	enum {
		COUNT = 12
	};
	struct receive_fault fault = too_short ? short_receive() : inaccessible_receive();

	for (uint64_t bad = 0; bad < COUNT; bad += 5) {
		struct transfer *transfer = new_transfer(RC(), IBV_WR_SEND, SMALL);
		struct endpoint *endpoint = transfer->endpoint;

		transfer_rehearse(transfer);
		for (uint64_t id = 0; !is_requester() && id < COUNT; id++) {
			struct ibv_sge sge = transfer->work.local;

			if (id == bad && too_short)
				sge.length--;
			else if (id == bad)
				sge.addr++;
			post_receive(endpoint, id, sge);
		}
		peer_barrier();
		for (uint64_t id = 0; is_requester() && id < COUNT; id++)
			post(endpoint, IBV_WR_SEND, .id = id, .local = transfer->work.local);
		for (uint64_t id = 0; id < COUNT; id++) {
			enum ibv_wc_status status = id < bad ? IBV_WC_SUCCESS : IBV_WC_WR_FLUSH_ERR;

			if (id == bad)
				status = is_requester() ? fault.sender : fault.receiver;
			if (is_requester())
				expect_send_status(endpoint, id, status);
			else
				expect_receive_status(endpoint, id, status);
		}
	}
}
PEER_CASE(one_bad_receive_among_good_ones, too_short, 2, true);
PEER_CASE(one_bad_receive_among_good_ones, out_of_bounds, 2, false);

static void qp_withholds_the_right(enum ibv_wr_opcode opcode, size_t size)
{
	struct transfer *transfer =
		new_transfer(RC(.access = REMOTE_ACCESS & ~right_for(opcode)), opcode, size);

	expect_rejection(transfer, IBV_WC_REM_INV_REQ_ERR, IBV_EVENT_QP_REQ_ERR);
}
FOR_ONE_SIDED_OPERATIONS(qp_withholds_the_right, 2);

static void qp_withdraws_the_right(enum ibv_wr_opcode opcode, size_t size)
{
	struct transfer *transfer = new_transfer(RC(), opcode, size);
	struct ibv_qp_attr attr = { .qp_access_flags = REMOTE_ACCESS & ~right_for(opcode) };

	transfer_rehearse(transfer);
	expect_ok(ibv_modify_qp(transfer->endpoint->qp, &attr, IBV_QP_ACCESS_FLAGS));
	expect_rejection(transfer, IBV_WC_REM_INV_REQ_ERR, IBV_EVENT_QP_REQ_ERR);
}
FOR_ONE_SIDED_OPERATIONS(qp_withdraws_the_right, 2);

static void responder_has_no_resources(enum ibv_wr_opcode opcode)
{
	struct transfer *transfer = new_transfer(RC(.max_dest_rd_atomic = 0), opcode, SMALL);

	if (device_differs(READ_DEPTHS_ARE_NEGOTIATED)) {
		transfer_start(transfer);
		transfer_expect_failure(transfer, IBV_WC_LOC_QP_OP_ERR);
		return;
	}
	expect_rejection(transfer, IBV_WC_REM_INV_REQ_ERR, IBV_EVENT_QP_ACCESS_ERR);
}
PEER_CASE(responder_has_no_resources, read, 2, IBV_WR_RDMA_READ);
PEER_CASE(responder_has_no_resources, atomic, 2, IBV_WR_ATOMIC_FETCH_AND_ADD);

static void the_least_rights_suffice(enum ibv_wr_opcode opcode, size_t size)
{
	int needed = is_send(opcode) || is_requester() ? 0 : right_for(opcode);
	struct transfer *transfer = new_transfer(RC(.access = needed), opcode, size);
	struct buffer *buffer = transfer->buffer;

	if (transfer->is_destination || is_atomic(opcode))
		needed |= IBV_ACCESS_LOCAL_WRITE;
	buffer->mr = new_mr(device()->pd, buffer->bytes, size, needed);
	transfer->work.local = whole(buffer);
	transfer->work.remote = swap_buffers(buffer);
	transfer_rehearse(transfer);
}
FOR_ALL_OPERATIONS(the_least_rights_suffice, 2);

PEER_TEST(nothing_is_checked_for_no_bytes, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct remote nowhere = { 1, 0xdeadbeef };

	post_receive(endpoint, 1, NO_DATA);
	peer_barrier();
	perform(endpoint, IBV_WR_RDMA_WRITE, .remote = nowhere);
	perform(endpoint, IBV_WR_RDMA_READ, .remote = nowhere);
	perform(endpoint, IBV_WR_RDMA_WRITE_WITH_IMM, .remote = nowhere);
	expect_received(endpoint, 1, 0);
}

PEER_TEST(every_sge_is_checked, 2)
{
	struct transfer *transfer = new_transfer(RC(.sges = 3), IBV_WR_SEND, 30);
	struct ibv_sge list[] = { slice(transfer->buffer, 0, 10), slice(transfer->buffer, 10, 10),
				  slice(transfer->buffer, 21, 10) };

	transfer_post_receive(transfer);
	transfer->work.list = list;
	transfer->work.list_length = 3;
	peer_barrier();
	if (device_differs(LOCAL_FAULTS_ARE_REFUSED)) {
		transfer_expect_refusal(transfer);
		return;
	}
	transfer_start(transfer);
	transfer_expect_failure(transfer, bad_source_status());
}

PEER_TEST(a_fault_spares_other_qps, 2)
{
	struct endpoint *other = connect_pair(RC());

	remote(new_transfer(RC(), IBV_WR_RDMA_WRITE, LARGE), WRONG_KEY);
	trade_everything(other, peer_rank() ^ 1);
}

/* Keys belong to a device, not to a process: one peer's must not open another's memory. */
PEER_TEST(the_requesters_own_key_opens_nothing, 2)
{
	struct transfer *transfer = new_transfer(RC(), IBV_WR_RDMA_WRITE, SMALL);
	struct buffer *own_buffer = is_requester() ? new_buffer(SMALL) : NULL;

	if (own_buffer)
		transfer->work.remote = remote_of(own_buffer->mr);
	expect_rejection(transfer, IBV_WC_REM_ACCESS_ERR, IBV_EVENT_QP_ACCESS_ERR);
	if (own_buffer)
		expect_blank(own_buffer->bytes, SMALL);
}

PEER_TEST(a_message_over_the_ports_limit_fails, 2)
{
	struct transfer *transfer = new_transfer(RC(.sges = 3), IBV_WR_RDMA_WRITE, SMALL);
	struct ibv_sge list[3];
	int error;

	skip_if_differs(AN_SGE_OF_2_GIB_IS_EMPTY);
	if (!is_requester())
		return;
	/* Their sum is 8 in 32 bits. */
	list[0] = list[1] = slice(transfer->buffer, 0, 1U << 31);
	list[2] = whole(transfer->buffer);
	transfer->work.list = list;
	transfer->work.list_length = 3;
	error = try_post(transfer->endpoint, &transfer->work);
	if (error) {
		expect_error(error, EINVAL);
	} else {
		enum ibv_wc_status status = next_completion(transfer->endpoint->send_cq).status;

		assert_true(status == IBV_WC_LOC_LEN_ERR || status == IBV_WC_LOC_PROT_ERR);
	}
}

static void path_mtus_disagree(enum ibv_wr_opcode opcode)
{
	struct transfer *transfer = new_transfer(
		RC(.mtu = is_requester() ? IBV_MTU_1024 : IBV_MTU_256), opcode, MEDIUM);

	skip_if_differs(NO_INFINIBAND_ATTRIBUTES);
	transfer_post_receive(transfer);
	peer_barrier();
	transfer_start(transfer);
	transfer_expect_failure(transfer, IBV_WC_REM_INV_REQ_ERR);
	if (!is_requester() && !consumes_receive(opcode))
		expect_rejection_event(IBV_EVENT_QP_ACCESS_ERR, transfer->endpoint);
}
PEER_CASE(path_mtus_disagree, send, 2, IBV_WR_SEND);
PEER_CASE(path_mtus_disagree, write, 2, IBV_WR_RDMA_WRITE);
