/* An error completion names its cause, even when only the other process could see it. */
#include <infiniband/verbena.h>

#include "sentence.h"
#include "tests/behaviour/support/traffic.h"

/* The sentence for the requester's completion, which must name the QP. */
static const char *send_failure(struct transfer *transfer, enum ibv_wc_status status)
{
	struct ibv_wc wc;

	transfer_start(transfer);
	wc = expect_send_status(transfer->endpoint, 1, status);
	expect_sentence(verbena_wc_error(&wc), number(wc.qp_num));
	return verbena_wc_error(&wc);
}

/* The responder has done its part by the barrier. */
#define expect_cause(transfer, status, ...)                                                        \
	do {                                                                                       \
		peer_barrier();                                                                    \
		if (is_requester())                                                                \
			expect_sentence(send_failure(transfer, status), __VA_ARGS__);              \
	} while (0)

static struct transfer *new_write(const struct settings *settings, size_t size)
{
	return new_transfer(settings, IBV_WR_RDMA_WRITE, size);
}

static void use_region(struct transfer *transfer, struct ibv_pd *pd, int access)
{
	struct ibv_mr *mr = new_mr(pd, transfer->buffer->bytes, transfer->buffer->size, access);

	transfer->work.remote = trade_remote(peer_rank() ^ 1, remote_of(mr));
}

PEER_TEST(success_needs_none, 2)
{
	struct ibv_wc wc = perform(connect_pair(RC()), IBV_WR_RDMA_WRITE);

	assert_string_equal(verbena_wc_error(&wc), "");
}

static void a_wrong_rkey(size_t size)
{
	struct transfer *transfer = new_write(RC(), size);

	transfer->work.remote.rkey = 0x7654321f;
	expect_cause(transfer, IBV_WC_REM_ACCESS_ERR, "rkey", number(0x7654321f));
}
FOR_EACH_SIZE(a_wrong_rkey, 2);

static void remote_bounds(size_t size)
{
	struct transfer *transfer = new_write(RC(), size);

	transfer->work.remote.address += 1;
	expect_cause(transfer, IBV_WC_REM_ACCESS_ERR, number(transfer->work.remote.address),
		     number(size), "outside|bounds|beyond|past");
}
FOR_EACH_SIZE(remote_bounds, 2);

PEER_TEST(a_region_without_the_right, 2)
{
	struct transfer *transfer = new_write(RC(), SMALL);

	use_region(transfer, device()->pd, IBV_ACCESS_LOCAL_WRITE);
	expect_cause(transfer, IBV_WC_REM_ACCESS_ERR, "IBV_ACCESS_REMOTE_WRITE");
}

PEER_TEST(a_region_of_another_pd, 2)
{
	struct transfer *transfer = new_write(RC(), SMALL);

	use_region(transfer, new_pd(), FULL_ACCESS);
	expect_cause(transfer, IBV_WC_REM_ACCESS_ERR, "PD|protection domain");
}

PEER_TEST(a_qp_without_the_right, 2)
{
	struct transfer *transfer = new_write(RC(.access = 0), SMALL);

	expect_cause(transfer, IBV_WC_REM_INV_REQ_ERR, "qp_access_flags", "REMOTE_WRITE");
}

PEER_TEST(no_responder_resources, 2)
{
	struct transfer *transfer =
		new_transfer(RC(.max_dest_rd_atomic = 0), IBV_WR_RDMA_READ, SMALL);

	expect_cause(transfer, IBV_WC_REM_INV_REQ_ERR, "max_dest_rd_atomic");
}

PEER_TEST(a_misaligned_atomic, 2)
{
	struct transfer *transfer = new_transfer(RC(), IBV_WR_ATOMIC_FETCH_AND_ADD, 16);

	transfer->work.local.length = 8;
	transfer->work.remote.address += 4;
	expect_cause(transfer, IBV_WC_REM_INV_REQ_ERR, "align|multiple of 8",
		     number(transfer->work.remote.address));
}

PEER_TEST(a_wrong_lkey_and_the_flush_behind_it, 2)
{
	struct transfer *transfer = new_write(RC(), SMALL);
	struct ibv_wc wc;

	transfer->work.local.lkey = 0x7654321f;
	expect_cause(transfer, IBV_WC_LOC_PROT_ERR, "lkey", number(0x7654321f));
	if (is_requester()) {
		post_receive(transfer->endpoint, 2, NO_DATA);
		wc = expect_receive_status(transfer->endpoint, 2, IBV_WC_WR_FLUSH_ERR);
		expect_sentence(verbena_wc_error(&wc), number(wc.qp_num), "lkey");
	}
}

PEER_TEST(a_flush_that_the_program_asked_for, 1)
{
	struct endpoint *endpoint = new_endpoint(RC());
	struct ibv_wc wc;

	move_to(endpoint, IBV_QPS_INIT);
	post_receive(endpoint, 1, NO_DATA);
	move_to(endpoint, IBV_QPS_ERR);
	wc = expect_receive_status(endpoint, 1, IBV_WC_WR_FLUSH_ERR);
	expect_sentence(verbena_wc_error(&wc), "ibv_modify_qp|the program");
}

PEER_TEST(a_flush_that_the_peer_caused, 2)
{
	struct transfer *transfer = new_write(RC(), SMALL);
	struct ibv_wc wc;

	post_receive(transfer->endpoint, 2, NO_DATA);
	transfer->work.remote.rkey = 0x7654321f;
	expect_cause(transfer, IBV_WC_REM_ACCESS_ERR, "rkey");
	wc = expect_receive_status(transfer->endpoint, 2, IBV_WC_WR_FLUSH_ERR);
	expect_sentence(verbena_wc_error(&wc), "rkey", number(0x7654321f));
}

PEER_TEST(a_short_receive_on_both_sides, 2)
{
	struct transfer *transfer = new_transfer(RC(), IBV_WR_SEND, 2345);
	struct ibv_wc wc;

	post_receive(transfer->endpoint, 2, slice(transfer->buffer, 0, 1234));
	expect_cause(transfer, IBV_WC_REM_INV_REQ_ERR, "2345", "receive");
	if (!is_requester()) {
		wc = expect_receive_status(transfer->endpoint, 2, IBV_WC_LOC_LEN_ERR);
		expect_sentence(verbena_wc_error(&wc), "2345", "1234");
	}
}

PEER_TEST(a_datagram_over_the_mtu, 2)
{
	struct transfer *transfer = new_transfer(UD(), IBV_WR_SEND, 5678);

	expect_cause(transfer, IBV_WC_LOC_LEN_ERR, "5678", "MTU", "4096");
}

PEER_TEST(a_datagram_receive_with_no_room_for_the_header, 2)
{
	struct transfer *transfer = new_transfer(UD(), IBV_WR_SEND, 1234);
	struct ibv_wc wc;

	post_receive(transfer->endpoint, 2, slice(transfer->buffer, 0, 1234));
	peer_barrier();
	transfer_start(transfer);
	if (!is_requester()) {
		wc = expect_receive_status(transfer->endpoint, 2, IBV_WC_LOC_LEN_ERR);
		expect_sentence(verbena_wc_error(&wc), "1234", "GRH|header");
	}
}

PEER_TEST(a_send_that_outran_its_receive, 2)
{
	struct transfer *transfer = new_transfer(RC(.rnr_retry = 2), IBV_WR_SEND, SMALL);

	expect_cause(transfer, IBV_WC_RNR_RETRY_EXC_ERR, "receive", "rnr_retry",
		     number(transfer->endpoint->peer.qp_num));
}

PEER_TEST(a_responder_that_is_not_ready, 2)
{
	struct transfer *transfer = new_write(RC(IMPATIENT), SMALL);

	if (!is_requester()) {
		move_to(transfer->endpoint, IBV_QPS_RESET);
		move_to(transfer->endpoint, IBV_QPS_INIT);
	}
	expect_cause(transfer, IBV_WC_RETRY_EXC_ERR, number(transfer->endpoint->peer.qp_num),
		     "INIT");
}

PEER_TEST(a_responder_that_is_gone, 2)
{
	struct transfer *transfer = new_write(RC(IMPATIENT), SMALL);

	if (!is_requester())
		destroy(transfer->endpoint->qp);
	expect_cause(transfer, IBV_WC_RETRY_EXC_ERR, number(transfer->endpoint->peer.qp_num),
		     "exist|destroyed|no QP");
}

PEER_TEST(a_peer_that_died, 2)
{
	struct transfer *transfer = new_write(RC(), SMALL);

	transfer_rehearse(transfer);
	if (!is_requester())
		peer_await_kill();
	peer_kill(RESPONDER);
	expect_cause(transfer, IBV_WC_RETRY_EXC_ERR, "process", "died|dead|ended|killed");
}

PEER_TEST(an_address_outside_the_fabric, 1)
{
	struct endpoint *endpoint = new_endpoint(RC(IMPATIENT));
	struct ibv_wc wc;

	endpoint->peer.lid = endpoint->peer.lid % 0xbfff + 1;
	bring_up(endpoint, IBV_QPS_RTS);
	post(endpoint, IBV_WR_SEND);
	wc = expect_send_status(endpoint, 0, IBV_WC_RETRY_EXC_ERR);
	expect_sentence(verbena_wc_error(&wc), "lid", number(endpoint->peer.lid));
}

PEER_TEST(a_responder_that_answers_to_another_address, 2)
{
	struct transfer *transfer = new_write(RC(IMPATIENT), SMALL);
	struct endpoint *endpoint = transfer->endpoint;

	endpoint->peer.lid = endpoint->peer.lid % 0xbfff + 1;
	if (!is_requester()) {
		move_to(endpoint, IBV_QPS_RESET);
		bring_up(endpoint, IBV_QPS_RTS);
	}
	expect_cause(transfer, IBV_WC_RETRY_EXC_ERR, "lid", number(endpoint->peer.lid));
}

PEER_TEST(sequence_numbers_that_disagree, 2)
{
	struct transfer *transfer = new_write(RC(IMPATIENT), SMALL);
	struct endpoint *endpoint = transfer->endpoint;

	endpoint->self.psn = 0x123456;
	endpoint->peer.psn = 0x120000;
	move_to(endpoint, IBV_QPS_RESET);
	bring_up(endpoint, IBV_QPS_RTS);
	expect_cause(transfer, IBV_WC_RETRY_EXC_ERR, "psn", number(0x123456), number(0x120000));
}
