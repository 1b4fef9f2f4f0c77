#define PEER_HELPER
#include "work.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>

#include "batch.h"
#include "events.h"

#define IWARP_RECEIVE_WAIT_MS 1000

bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
}

bool is_send(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM ||
	       opcode == IBV_WR_SEND_WITH_INV;
}

bool has_immediate(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

bool consumes_receive(enum ibv_wr_opcode opcode)
{
	return is_send(opcode) || has_immediate(opcode);
}

bool fetches(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_READ || is_atomic(opcode);
}

int right_for(enum ibv_wr_opcode opcode)
{
	return is_atomic(opcode) ? IBV_ACCESS_REMOTE_ATOMIC
	       : fetches(opcode) ? IBV_ACCESS_REMOTE_READ
				 : IBV_ACCESS_REMOTE_WRITE;
}

enum ibv_wc_opcode completion_opcode(enum ibv_wr_opcode opcode)
{
	switch (opcode) {
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		return IBV_WC_RDMA_WRITE;
	case IBV_WR_RDMA_READ:
		return IBV_WC_RDMA_READ;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		return IBV_WC_COMP_SWAP;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		return IBV_WC_FETCH_ADD;
	case IBV_WR_BIND_MW:
		return IBV_WC_BIND_MW;
	case IBV_WR_LOCAL_INV:
		return IBV_WC_LOCAL_INV;
	default:
		return IBV_WC_SEND;
	}
}

void require_atomics(void)
{
	if (device()->attr.atomic_cap == IBV_ATOMIC_NONE)
		peer_skip("the device has no atomic operations");
}

void require_opcode(enum ibv_wr_opcode opcode)
{
	if (is_atomic(opcode))
		require_atomics();
	if (opcode == IBV_WR_SEND_WITH_IMM)
		skip_if_differs(NO_SEND_WITH_IMMEDIATE);
}

enum ibv_wr_opcode immediate_opcode(void)
{
	return device_differs(NO_SEND_WITH_IMMEDIATE) ? IBV_WR_RDMA_WRITE_WITH_IMM
						      : IBV_WR_SEND_WITH_IMM;
}

enum ibv_wr_opcode fullest_send(void)
{
	return device_differs(NO_SEND_WITH_IMMEDIATE) ? IBV_WR_SEND : IBV_WR_SEND_WITH_IMM;
}

void(expect_fullest_send)(const struct ibv_wc *wc, uint32_t immediate)
{
	assert_int_equal(!!(wc->wc_flags & IBV_WC_WITH_IMM), has_immediate(fullest_send()));
	if (has_immediate(fullest_send()))
		assert_int_equal(be32toh(wc->imm_data), immediate);
}

struct ibv_send_wr request_for(const struct endpoint *endpoint, struct work *work)
{
	struct ibv_send_wr request = {
		.wr_id = work->id,
		.sg_list = work->list ?: &work->local,
		.num_sge = work->list ? work->list_length : work->local.length > 0,
		.opcode = work->opcode,
		.send_flags = work->flags | (work->unsignalled ? 0 : IBV_SEND_SIGNALED),
		.imm_data = htobe32(work->immediate),
		.qp_type.xrc.remote_srqn = work->srq_num,
	};

	if (work->opcode == IBV_WR_SEND_WITH_INV || work->opcode == IBV_WR_LOCAL_INV)
		request.invalidate_rkey = work->key;
	if (work->opcode == IBV_WR_BIND_MW) {
		request.bind_mw.mw = work->window;
		request.bind_mw.rkey = work->key;
		request.bind_mw.bind_info = work->range;
	}
	if (endpoint->settings.type == IBV_QPT_UD) {
		request.wr.ud.ah = endpoint->ah;
		request.wr.ud.remote_qpn = endpoint->peer.qp_num;
		request.wr.ud.remote_qkey = work->qkey ?: QKEY;
	} else if (is_atomic(work->opcode)) {
		request.wr.atomic.remote_addr = work->remote.address;
		request.wr.atomic.rkey = work->remote.rkey;
		request.wr.atomic.compare_add = work->compare_add;
		request.wr.atomic.swap = work->swap;
	} else {
		request.wr.rdma.remote_addr = work->remote.address;
		request.wr.rdma.rkey = work->remote.rkey;
	}
	return request;
}

int try_post_request(const struct endpoint *endpoint, struct ibv_send_wr *request)
{
	struct ibv_send_wr *bad = NULL;
	int error = ibv_post_send(endpoint->qp, request, &bad);

	if (error)
		assert_ptr_equal(bad, request);
	return error;
}

int try_post(const struct endpoint *endpoint, struct work *work)
{
	struct ibv_send_wr request = request_for(endpoint, work);

	return endpoint->builder ? try_batch(endpoint, work, 1)
				 : try_post_request(endpoint, &request);
}

void(post_chain)(const struct endpoint *endpoint, struct work *works, size_t count)
{
	struct ibv_send_wr *requests = expect_created(calloc(count, sizeof(*requests))), *bad;

	for (size_t i = 0; i < count; i++) {
		requests[i] = request_for(endpoint, &works[i]);
		requests[i].next = i + 1 < count ? &requests[i + 1] : NULL;
	}
	expect_ok(ibv_post_send(endpoint->qp, requests, &bad));
	free(requests);
}

int try_post_receive_list(const struct endpoint *endpoint, uint64_t id, struct ibv_sge *list,
			  int length)
{
	struct ibv_recv_wr request = { .wr_id = id, .sg_list = list, .num_sge = length };
	struct ibv_recv_wr *bad = NULL;
	struct ibv_srq *srq = endpoint->settings.srq;
	int error = srq ? ibv_post_srq_recv(srq, &request, &bad)
			: ibv_post_recv((endpoint->twin ?: endpoint)->qp, &request, &bad);

	if (error)
		assert_ptr_equal(bad, &request);
	return error;
}

int try_post_receive(const struct endpoint *endpoint, uint64_t id, struct ibv_sge sge)
{
	return try_post_receive_list(endpoint, id, &sge, sge.length > 0);
}

bool poll_one(struct ibv_cq *cq, struct ibv_wc *wc)
{
	int found;

	/* So that a provider which fails to clear the flags does so in every run. */
	wc->wc_flags = IBV_WC_WITH_IMM;
	found = ibv_poll_cq(cq, 1, wc);
	if (found < 0 || found > 1)
		peer_fail("ibv_poll_cq() of one entry gave %d. %s", found, last_explanation());
	return found;
}

struct ibv_wc(next_completion)(struct ibv_cq *cq)
{
	struct peer_patience patience = { 0, 0 };
	struct ibv_wc wc;

	while (!poll_one(cq, &wc))
		peer_be_patient(&patience, "a completion");
	return wc;
}

static _Noreturn void unexpected(const struct ibv_wc *wc, const char *instead)
{
	peer_fail("request %" PRIu64 " of QP 0x%x completed with \"%s\"; expected: %s. %s",
		  wc->wr_id, wc->qp_num, ibv_wc_status_str(wc->status), instead,
		  completion_explanation(wc));
}

void(expect_status)(const struct ibv_wc *wc, enum ibv_wc_status status)
{
	if (wc->status != status)
		unexpected(wc, ibv_wc_status_str(status));
}

struct ibv_wc(expect_completion)(struct ibv_cq *cq, uint64_t id, enum ibv_wc_status status)
{
	struct ibv_wc wc = next_completion(cq);

	expect_status(&wc, status);
	if (wc.wr_id != id)
		peer_fail("request %" PRIu64 " completed, when %" PRIu64 " was due", wc.wr_id, id);
	return wc;
}

static bool is_refusal(enum ibv_wc_status status)
{
	return status == IBV_WC_REM_ACCESS_ERR || status == IBV_WC_REM_INV_REQ_ERR ||
	       status == IBV_WC_REM_OP_ERR || status == IBV_WC_RNR_RETRY_EXC_ERR;
}

static struct ibv_wc expect_unacknowledged(struct endpoint *endpoint, uint64_t id,
					   enum ibv_wc_status status)
{
	struct ibv_wc wc = next_completion(endpoint->send_cq);
	bool early = wc.status == IBV_WC_SUCCESS &&
		     (wc.opcode == IBV_WC_SEND || wc.opcode == IBV_WC_RDMA_WRITE);
	/*
	 * The Terminate for a write that the QP forbids quotes no header, so it blames no request.
	 */
	bool unnamed = wc.status == IBV_WC_WR_FLUSH_ERR && status == IBV_WC_REM_INV_REQ_ERR;

	assert_int_equal(wc.wr_id, id);
	if ((early && is_refusal(status)) || unnamed) {
		assert_int_equal(next_event_of(endpoint->qp), event_for_refusal(status));
		expect_state(endpoint, IBV_QPS_ERR);
		endpoint->refused_late = true;
	} else if (!(early && endpoint->refused_late && status == IBV_WC_WR_FLUSH_ERR)) {
		expect_status(&wc, status);
		endpoint->refused_late = false;
	}
	return wc;
}

struct ibv_wc(expect_send_status)(const struct endpoint *endpoint, uint64_t id,
				  enum ibv_wc_status status)
{
	struct ibv_wc wc = status != IBV_WC_SUCCESS && device_differs(NO_ACKNOWLEDGEMENTS)
				   ? expect_unacknowledged((struct endpoint *)endpoint, id, status)
				   : expect_completion(endpoint->send_cq, id, status);

	assert_int_equal(wc.qp_num, endpoint->self.qp_num);
	return wc;
}

struct ibv_wc(expect_receive_status)(const struct endpoint *endpoint, uint64_t id,
				     enum ibv_wc_status status)
{
	struct ibv_wc wc = expect_completion(endpoint->recv_cq, id, status);

	assert_int_equal(wc.qp_num, (endpoint->twin ?: endpoint)->self.qp_num);
	return wc;
}

struct ibv_wc(expect_received)(const struct endpoint *endpoint, uint64_t id, size_t length)
{
	struct ibv_wc wc = expect_receive_status(endpoint, id, IBV_WC_SUCCESS);

	assert_true(wc.opcode & IBV_WC_RECV);
	assert_int_equal(wc.byte_len, header_bytes(endpoint) + length);
	return wc;
}

void(await_delivery)(const struct endpoint *endpoint)
{
	if (device_differs(NO_ACKNOWLEDGEMENTS)) {
		post(endpoint, IBV_WR_RDMA_READ, .id = UINT64_MAX);
		expect_done(endpoint, UINT64_MAX);
	}
}

enum ibv_wc_status status_without_peer(const struct endpoint *endpoint)
{
	if (!device_differs(ENDS_FAIL_TOGETHER))
		return IBV_WC_RETRY_EXC_ERR;
	await_state(endpoint, IBV_QPS_ERR);
	return IBV_WC_WR_FLUSH_ERR;
}

void(expect_no_delivery)(const struct endpoint *endpoint)
{
	if (!device_differs(NO_ACKNOWLEDGEMENTS)) {
		expect_quiet(endpoint);
		return;
	}
	peer_sleep_ms(QUIET_MS);
	expect_empty(endpoint->recv_cq);
}

struct ibv_wc perform_work(const struct endpoint *endpoint, struct work *work)
{
	struct ibv_wc wc;

	expect_ok(try_post(endpoint, work));
	wc = expect_done(endpoint, work->id);
	assert_int_equal(wc.opcode, completion_opcode(work->opcode));
	if (work->opcode == IBV_WR_RDMA_WRITE)
		await_delivery(endpoint);
	return wc;
}

void(expect_empty)(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	if (poll_one(cq, &wc))
		unexpected(&wc, "no completion");
}

void(expect_quiet)(const struct endpoint *endpoint)
{
	for (int round = 0; round < 3; round++) {
		peer_sleep_ms(QUIET_MS / 3);
		expect_empty(endpoint->send_cq);
		expect_empty(endpoint->recv_cq);
	}
}

void(poll_until_woken)(struct ibv_cq *cq, int rank)
{
	struct peer_patience patience = { 0, 0 };

	while (!peer_has_sent(rank)) {
		for (int i = 0; i < 16; i++)
			expect_empty(cq);
		peer_be_patient(&patience, "a peer to finish");
	}
	peer_wait(rank);
}

void skip_if_receives_came_late(const struct endpoint *endpoint)
{
	if (device_differs(NO_RETRIES) &&
	    peer_now_ms() - endpoint->created_ms >= IWARP_RECEIVE_WAIT_MS &&
	    state_of(endpoint) == IBV_QPS_ERR)
		peer_skip("a known difference: a send waits 1 s for its receive, and this machine "
			  "took longer to post it");
}

void announce_receives(const struct endpoint *endpoint, int rank)
{
	skip_if_receives_came_late(endpoint);
	if (device_differs(NO_RETRIES))
		peer_wake(rank);
}

void(await_receives)(int rank)
{
	if (device_differs(NO_RETRIES))
		peer_wait(rank);
}

void(agree_on_receives)(const struct endpoint *endpoint)
{
	announce_receives(endpoint, peer_rank() ^ 1);
	await_receives(peer_rank() ^ 1);
}
