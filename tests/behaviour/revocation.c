/* Once a region or a QP has been given up, nothing touches its memory, even in mid-transfer. */
#include <unistd.h>

#include "support/traffic.h"

#define ROUNDS 3
#define DEPTH 16

enum way {
	DEREGISTER,
	DESTROY_QP,
	RESET_QP
};

static void give_up(const struct transfer *transfer, enum way way)
{
	if (way == DEREGISTER)
		destroy(transfer->buffer->mr);
	else if (way == DESTROY_QP)
		destroy(transfer->endpoint->qp);
	else
		move_to(transfer->endpoint, IBV_QPS_RESET);
	/* From now on, a write would spoil the blank, and a read would carry it away. */
	fill_blank(transfer->buffer->bytes, transfer->buffer->size);
}

/* The destination starts with the data, so that only a late read of the source can change it. */
static struct transfer *new_primed_transfer(const struct settings *settings,
					    enum ibv_wr_opcode opcode, size_t size)
{
	struct transfer *transfer = new_transfer(settings, opcode, size);

	fill_pattern(transfer->buffer->bytes, size, PATTERN(1));
	for (int i = 0; i < DEPTH; i++)
		transfer_post_receive(transfer);
	peer_barrier();
	return transfer;
}

static void expect_left_alone(const struct transfer *transfer, bool gave_up)
{
	peer_barrier();
	peer_sleep_ms(2);
	if (gave_up)
		expect_blank(transfer->buffer->bytes, transfer->buffer->size);
	else if (!is_atomic(transfer->work.opcode))
		expect_pattern(transfer->buffer->bytes, transfer->buffer->size, PATTERN(1));
}

/* Lets the stream run for a random while, polling on some rounds and not on others. */
static void linger(const struct transfer *transfer, struct random *random)
{
	if (!is_send(transfer->work.opcode) && random_below(random, 2)) {
		usleep(random_below(random, 300));
		return;
	}
	for (uint64_t polls = random_below(random, 200); polls; polls--) {
		struct ibv_wc wc;

		if (poll_one(transfer->endpoint->recv_cq, &wc))
			transfer_post_receive(transfer);
	}
	/* A send must find a receive, or it would wait for ever instead of failing. */
	for (int i = 0; i < DEPTH; i++)
		transfer_post_receive(transfer);
}

static void responder_gives_up(enum way way, enum ibv_wr_opcode opcode, size_t size)
{
	struct random random = random_stream(size);

	for (int round = 0; round < ROUNDS; round++) {
		struct transfer *transfer =
			new_primed_transfer(way == DEREGISTER ? RC() : RC(IMPATIENT), opcode, size);

		if (is_requester()) {
			assert_int_equal(stream_until_failure(transfer->endpoint, transfer->work,
							      round ? DEPTH : 1, wake_responder),
					 way == DEREGISTER ? IBV_WC_REM_ACCESS_ERR
							   : IBV_WC_RETRY_EXC_ERR);
		} else {
			peer_wait(REQUESTER);
			linger(transfer, &random);
			give_up(transfer, way);
		}
		expect_left_alone(transfer, !is_requester());
	}
}

static void responder_deregisters(enum ibv_wr_opcode opcode, size_t size)
{
	responder_gives_up(DEREGISTER, opcode, size);
}
FOR_ONE_SIDED_OPERATIONS(responder_deregisters, 2);
PEER_CASE(responder_deregisters, write_4m, 2, IBV_WR_RDMA_WRITE, 4 * MIB);
PEER_CASE(responder_deregisters, read_4m, 2, IBV_WR_RDMA_READ, 4 * MIB);

static void responder_destroys_its_qp(enum ibv_wr_opcode opcode, size_t size)
{
	responder_gives_up(DESTROY_QP, opcode, size);
}
FOR_ALL_OPERATIONS(responder_destroys_its_qp, 2);
PEER_CASE(responder_destroys_its_qp, send_4m, 2, IBV_WR_SEND, 4 * MIB);

PEER_CASE(responder_gives_up, by_reset_under_writes, 2, RESET_QP, IBV_WR_RDMA_WRITE, 4 * MIB);
PEER_CASE(responder_gives_up, by_reset_under_sends, 2, RESET_QP, IBV_WR_SEND, LARGE);

static void requester_gives_up(enum way way, enum ibv_wr_opcode opcode, size_t size)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct transfer *transfer = new_primed_transfer(RC(), opcode, size);

		if (is_requester()) {
			for (int i = 0; i < DEPTH; i++)
				transfer_start(transfer);
			for (int i = 0; i < round; i++)
				expect_done(transfer->endpoint, 1);
			give_up(transfer, way);
		}
		expect_left_alone(transfer, is_requester());
	}
}

static void requester_destroys_its_qp(enum ibv_wr_opcode opcode, size_t size)
{
	requester_gives_up(DESTROY_QP, opcode, size);
}
FOR_ALL_OPERATIONS(requester_destroys_its_qp, 2);
PEER_CASE(requester_destroys_its_qp, read_4m, 2, IBV_WR_RDMA_READ, 4 * MIB);

static void requester_deregisters(enum ibv_wr_opcode opcode, size_t size)
{
	requester_gives_up(DEREGISTER, opcode, size);
}
FOR_ALL_OPERATIONS(requester_deregisters, 2);
PEER_CASE(requester_deregisters, write_4m, 2, IBV_WR_RDMA_WRITE, 4 * MIB);

static void a_posted_receive_loses_its_region(size_t size)
{
	struct transfer *transfer = new_transfer(RC(), IBV_WR_SEND, size);

	transfer_rehearse(transfer);
	transfer_post_receive(transfer);
	peer_barrier();
	expect_quiet(transfer->endpoint);
	if (!is_requester())
		give_up(transfer, DEREGISTER);
	peer_barrier();
	transfer_start(transfer);
	if (!is_requester())
		expect_receive_status(transfer->endpoint, 1, inaccessible_receive().receiver);
	transfer_expect_failure(transfer, inaccessible_receive().sender);
}
FOR_EACH_SIZE(a_posted_receive_loses_its_region, 2);

/* A flushed request's buffer is the program's again, just as a completed one's is. */
static void a_flushed_buffer_is_left_alone(enum ibv_wr_opcode opcode)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct transfer *transfer = new_primed_transfer(RC(), opcode, 2 * MIB);
		struct endpoint *endpoint = transfer->endpoint;
		struct ibv_cq *cq = is_requester() ? endpoint->send_cq : endpoint->recv_cq;

		for (int i = 0; i < DEPTH; i++)
			transfer_start(transfer);
		for (int i = 0; transfer->is_destination && i < DEPTH; i++) {
			if (i == round + 1)
				move_to(endpoint, IBV_QPS_ERR);
			next_completion(cq);
		}
		if (transfer->is_destination)
			fill_blank(transfer->buffer->bytes, transfer->buffer->size);
		expect_left_alone(transfer, transfer->is_destination);
	}
}
PEER_CASE(a_flushed_buffer_is_left_alone, receive, 2, IBV_WR_SEND);
PEER_CASE(a_flushed_buffer_is_left_alone, read, 2, IBV_WR_RDMA_READ);

static void a_stale_qp_number_reaches_no_successor(enum ibv_wr_opcode opcode)
{
	struct transfer *transfer = new_transfer(RC(IMPATIENT), opcode, SMALL);
	struct endpoint *old = transfer->endpoint;

	require_software_device("QP numbers are not reused soon");
	skip_if_differs(NO_INFINIBAND_ATTRIBUTES);
	if (!is_requester()) {
		destroy(old->qp);
		transfer->endpoint = new_endpoint(RC());
		transfer->endpoint->peer = old->peer;
		bring_up(transfer->endpoint, IBV_QPS_RTS);
	}
	transfer_post_receive(transfer);
	peer_barrier();
	transfer_start(transfer);
	transfer_expect_failure(transfer, IBV_WC_RETRY_EXC_ERR);
}
PEER_CASE(a_stale_qp_number_reaches_no_successor, send, 2, IBV_WR_SEND);
PEER_CASE(a_stale_qp_number_reaches_no_successor, write, 2, IBV_WR_RDMA_WRITE);

/* Programs end this way all the time: the last send completes, and they tear down at once. */
static void a_completed_send_outlives_its_sender(enum ibv_qp_type type, size_t size)
{
	struct transfer *transfer = new_transfer(SETTINGS(type), IBV_WR_SEND, size);
	struct endpoint *endpoint = transfer->endpoint;

	transfer_post_receive(transfer);
	peer_barrier();
	if (is_requester()) {
		perform_work(endpoint, &transfer->work);
		device_close();
		peer_exit();
	}
	peer_await_exit(REQUESTER);
	expect_received(endpoint, 1, size);
	expect_pattern(transfer->buffer->bytes + header_bytes(endpoint), size, PATTERN(1));
}
FOR_SIZES(a_completed_send_outlives_its_sender, rc, 2, IBV_QPT_RC);
PEER_CASE(a_completed_send_outlives_its_sender, uc, 2, IBV_QPT_UC, LARGE);
PEER_CASE(a_completed_send_outlives_its_sender, ud, 2, IBV_QPT_UD, SMALL);

/* And the other way round: the receiver has its message, and goes before the sender polls. */
static void an_acknowledgement_outlives_the_receiver(bool shared_queue, size_t size)
{
	struct ibv_srq *srq = shared_queue ? new_srq(device()->pd, 1, 1) : NULL;
	struct transfer *transfer = new_transfer(RC(.srq = srq), IBV_WR_SEND, size);

	transfer_start(transfer);
	transfer_post_late_receive(transfer);
	if (!is_requester()) {
		expect_received(transfer->endpoint, 1, size);
		device_close();
		peer_exit();
	}
	peer_await_exit(RESPONDER);
	expect_done(transfer->endpoint, 1);
}
FOR_SIZES(an_acknowledgement_outlives_the_receiver, own_queue, 2, false);
FOR_SIZES(an_acknowledgement_outlives_the_receiver, srq, 2, true);

/* The stream outlasts the changes, so none of them can be waiting for it to end. */
PEER_TEST(changing_rights_does_not_wait_for_a_stream_that_keeps_them, 2)
{
	struct transfer *transfer = new_transfer(RC(), IBV_WR_RDMA_WRITE, MIB);
	struct ibv_qp_attr attr = { .qp_access_flags = REMOTE_ACCESS };

	if (is_requester()) {
		perform_work(transfer->endpoint, &transfer->work);
		peer_wake(RESPONDER);
		for (uint64_t until = peer_now_ms() + PEER_WAIT_MS; !peer_has_sent(RESPONDER);) {
			assert_true(peer_now_ms() < until);
			perform_work(transfer->endpoint, &transfer->work);
		}
		peer_wait(RESPONDER);
		return;
	}
	peer_wait(REQUESTER);
	for (unsigned i = 0; i < scaled(400); i++) {
		peer_sleep_ms(1);
		expect_ok(ibv_modify_qp(transfer->endpoint->qp, &attr, IBV_QP_ACCESS_FLAGS));
	}
	peer_wake(REQUESTER);
	expect_pattern(transfer->buffer->bytes, MIB, PATTERN(1));
}

/* Each region has had a receive in it, which is what a sender may have been told about. */
static void churn_regions(int count)
{
	struct endpoint *endpoint = new_endpoint(RC());
	void *memory = new_memory(SMALL);

	for (int i = 0; i < count; i++) {
		struct ibv_mr *mr = new_mr(device()->pd, memory, SMALL, FULL_ACCESS);

		move_to(endpoint, IBV_QPS_INIT);
		post_receive(endpoint, 1, mr_slice(mr, 0, SMALL));
		move_to(endpoint, IBV_QPS_RESET);
		destroy(mr);
	}
}

PEER_TEST(a_receive_stays_without_its_region_after_65536_deregistrations, 2)
{
	struct transfer *transfer;

	require_software_device("registration is cheap, and stale keys stay invalid");
	transfer = new_transfer(RC(), IBV_WR_SEND, SMALL);
	transfer_rehearse(transfer);
	transfer_post_receive(transfer);
	if (!is_requester()) {
		give_up(transfer, DEREGISTER);
		churn_regions(65535);
	}
	peer_barrier();
	transfer_start(transfer);
	if (!is_requester())
		expect_receive_status(transfer->endpoint, 1, IBV_WC_LOC_PROT_ERR);
	transfer_expect_failure(transfer, IBV_WC_REM_OP_ERR);
}
