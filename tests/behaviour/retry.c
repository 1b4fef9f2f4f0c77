/* RC requests that nobody answers: the responder is absent, not ready yet, or someone else's. */
#include <signal.h>
#include <sys/mman.h>

#include "support/traffic.h"

static void expect_retries_to_run_out(struct transfer *transfer)
{
	enum ibv_wc_status status = IBV_WC_RETRY_EXC_ERR;

	peer_barrier();
	if (is_requester())
		status = status_without_peer(transfer->endpoint);
	transfer_start(transfer);
	if (is_requester())
		post(transfer->endpoint, IBV_WR_RDMA_WRITE, .id = 2);
	transfer_expect_failure(transfer, status);
	if (is_requester()) {
		expect_send_status(transfer->endpoint, 2, IBV_WC_WR_FLUSH_ERR);
		expect_state(transfer->endpoint, IBV_QPS_ERR);
	}
}

/* A connection that has been used, and has a receive waiting, so that a sender has every hope. */
static struct transfer *new_used_transfer(enum ibv_wr_opcode opcode, size_t size)
{
	struct transfer *transfer = new_transfer(RC(IMPATIENT), opcode, size);

	transfer_rehearse(transfer);
	transfer_post_receive(transfer);
	peer_barrier();
	expect_empty(transfer->endpoint->send_cq);
	return transfer;
}

static void responder_destroyed(enum ibv_wr_opcode opcode, size_t size)
{
	struct transfer *transfer = new_used_transfer(opcode, size);

	if (!is_requester())
		destroy(transfer->endpoint->qp);
	expect_retries_to_run_out(transfer);
}
FOR_ALL_OPERATIONS(responder_destroyed, 2);

static void responder_in_error(enum ibv_wr_opcode opcode, size_t size)
{
	struct transfer *transfer = new_used_transfer(opcode, size);

	if (!is_requester())
		move_to(transfer->endpoint, IBV_QPS_ERR);
	expect_retries_to_run_out(transfer);
}
FOR_ALL_OPERATIONS(responder_in_error, 2);

static void responder_back_in_init(enum ibv_wr_opcode opcode, size_t size)
{
	struct transfer *transfer = new_used_transfer(opcode, size);

	if (!is_requester()) {
		move_to(transfer->endpoint, IBV_QPS_RESET);
		move_to(transfer->endpoint, IBV_QPS_INIT);
	}
	transfer_post_receive(transfer);
	expect_retries_to_run_out(transfer);
}
FOR_ALL_OPERATIONS(responder_back_in_init, 2);

static void responder_ready_in_time(enum ibv_wr_opcode opcode, size_t size)
{
	struct transfer *transfer = new_transfer(RC(PATIENT), opcode, size);

	skip_if_differs(NO_RETRIES);
	if (!is_requester()) {
		move_to(transfer->endpoint, IBV_QPS_RESET);
		move_to(transfer->endpoint, IBV_QPS_INIT);
	}
	transfer_post_receive(transfer);
	peer_barrier();
	transfer_start(transfer);
	expect_quiet(transfer->endpoint);
	transfer_expect_untouched(transfer);
	peer_barrier();
	bring_up(transfer->endpoint, IBV_QPS_RTS);
	transfer_finish(transfer);
}
PEER_CASE(responder_ready_in_time, send, 2, IBV_WR_SEND, SMALL);
PEER_CASE(responder_ready_in_time, write, 2, IBV_WR_RDMA_WRITE, LARGE);
PEER_CASE(responder_ready_in_time, atomic, 2, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);

/* Points the requester's QP elsewhere. The responder stays as it is. */
static void redirect(const struct transfer *transfer, struct address self, struct address peer)
{
	if (!is_requester())
		return;
	move_to(transfer->endpoint, IBV_QPS_RESET);
	transfer->endpoint->self = self;
	transfer->endpoint->peer = peer;
	bring_up(transfer->endpoint, IBV_QPS_RTS);
}

PEER_TEST(no_such_qp_number, 2)
{
	struct transfer *transfer = new_transfer(RC(IMPATIENT), IBV_WR_RDMA_WRITE, SMALL);
	struct address nobody = transfer->endpoint->peer;

	nobody.qp_num ^= 0x7a0000;
	redirect(transfer, transfer->endpoint->self, nobody);
	expect_retries_to_run_out(transfer);
}

static void sequence_numbers_disagree(enum ibv_wr_opcode opcode)
{
	struct transfer *transfer = new_transfer(RC(IMPATIENT), opcode, SMALL);
	struct address ahead = transfer->endpoint->self;

	ahead.psn = (ahead.psn + 1000) & 0xffffff;
	redirect(transfer, ahead, transfer->endpoint->peer);
	transfer_post_receive(transfer);
	expect_retries_to_run_out(transfer);
}
PEER_CASE(sequence_numbers_disagree, send, 2, IBV_WR_SEND);
PEER_CASE(sequence_numbers_disagree, write, 2, IBV_WR_RDMA_WRITE);

static void responder_is_connected_to_another(enum ibv_wr_opcode opcode)
{
	struct transfer *transfer = new_transfer(RC(), opcode, SMALL);
	struct endpoint *rightful = transfer->endpoint;

	if (is_requester()) {
		transfer->endpoint = new_endpoint(RC(IMPATIENT));
		transfer->endpoint->self.psn = (rightful->self.psn + 1000) & 0xffffff;
		transfer->endpoint->peer = rightful->peer;
		bring_up(transfer->endpoint, IBV_QPS_RTS);
	}
	transfer_post_receive(transfer);
	expect_retries_to_run_out(transfer);

	transfer->endpoint = rightful;
	peer_barrier();
	transfer_start(transfer);
	transfer_finish(transfer);
}
PEER_CASE(responder_is_connected_to_another, send, 2, IBV_WR_SEND);
PEER_CASE(responder_is_connected_to_another, write, 2, IBV_WR_RDMA_WRITE);

PEER_TEST(responder_is_of_another_type, 2)
{
	struct transfer *transfer =
		new_transfer(is_requester() ? RC(IMPATIENT) : UC(), IBV_WR_SEND, SMALL);

	transfer_post_receive(transfer);
	expect_retries_to_run_out(transfer);
}

PEER_TEST(they_last_as_long_as_the_timeout_says, 2)
{
	/* Each try waits 4.096 us * 2^13. */
	struct transfer *transfer =
		new_transfer(RC(.timeout = 13, .retry_cnt = 2), IBV_WR_RDMA_WRITE, SMALL);
	uint64_t start = peer_now_ms();

	skip_if_differs(NO_RETRIES);
	if (!is_requester())
		move_to(transfer->endpoint, IBV_QPS_RESET);
	expect_retries_to_run_out(transfer);
	/* A lower bound, which a slow machine cannot break. */
	assert_true(!is_requester() || peer_now_ms() - start >= 2 * 33);
}

/* Unlike rnr_retry, retry_cnt has no value that means for ever. */
PEER_TEST(seven_retries_run_out_too, 2)
{
	/* Eight tries of 1 ms. */
	struct transfer *transfer =
		new_transfer(RC(.timeout = 8, .retry_cnt = 7), IBV_WR_RDMA_WRITE, SMALL);

	skip_if_differs(NO_RETRIES);
	if (!is_requester())
		move_to(transfer->endpoint, IBV_QPS_RESET);
	if (!device_differs(SEVEN_RETRIES_NEVER_END)) {
		expect_retries_to_run_out(transfer);
		return;
	}
	peer_barrier();
	transfer_start(transfer);
	peer_sleep_ms(300);
	expect_quiet(transfer->endpoint);
}

PEER_TEST(a_timeout_of_zero_never_expires, 2)
{
	struct transfer *transfer =
		new_transfer(RC(.timeout = 0, .retry_cnt = 0), IBV_WR_RDMA_WRITE, SMALL);

	skip_if_differs(NO_RETRIES);
	if (!is_requester())
		move_to(transfer->endpoint, IBV_QPS_RESET);
	peer_barrier();
	transfer_start(transfer);
	peer_sleep_ms(100);
	expect_empty(transfer->endpoint->send_cq);
	if (is_requester())
		move_to(transfer->endpoint, IBV_QPS_ERR);
	transfer_expect_failure(transfer, IBV_WC_WR_FLUSH_ERR);
}

static struct buffer *trapped;

/* The fault is synchronous, so this interrupts none of the functions that it calls. */
static void let_the_responder_get_ready(int number)
{
	(void)number;
	peer_wake(RESPONDER);
	peer_wait(RESPONDER);
	mprotect(trapped->bytes, trapped->size, PROT_READ | PROT_WRITE);
}

/* A page fault holds the first post at the point where it reads its data. */
static void responder_gets_ready_during_the_post(enum ibv_wr_opcode opcode)
{
	struct buffer *buffer = is_requester() ? new_pattern_buffer(MEDIUM, 0) : new_buffer(MEDIUM);
	struct endpoint *endpoint = new_endpoint(RC());
	struct remote remote = swap_buffers(buffer);

	require_software_device("posting reads the data through the program's own mapping");
	skip_if_differs(POSTS_COPY_UNDER_GUARD);
	trade_messages(connect_pair(RC()), peer_rank() ^ 1, SMALL);
	meet(endpoint, peer_rank() ^ 1);
	bring_up(endpoint, is_requester() ? IBV_QPS_RTS : IBV_QPS_INIT);
	if (is_requester()) {
		const struct sigaction once = { .sa_handler = let_the_responder_get_ready,
						.sa_flags = SA_RESETHAND };

		trapped = buffer;
		expect_ok(sigaction(SIGSEGV, &once, NULL));
		expect_ok(mprotect(buffer->bytes, buffer->size, PROT_NONE));
		perform(endpoint, opcode, .local = whole(buffer), .remote = remote);
	} else {
		post_receive(endpoint, 1, whole(buffer));
		peer_wait(REQUESTER);
		bring_up(endpoint, IBV_QPS_RTS);
		peer_wake(REQUESTER);
		expect_received(endpoint, 1, MEDIUM);
		expect_pattern(buffer->bytes, MEDIUM, 0);
	}
	trade_everything(endpoint, peer_rank() ^ 1);
}
PEER_CASE(responder_gets_ready_during_the_post, send, 2, IBV_WR_SEND);
PEER_CASE(responder_gets_ready_during_the_post, write_imm, 2, IBV_WR_RDMA_WRITE_WITH_IMM);
