/* XRC: one connection, whose requests each name the SRQ that they are for. */
#include "tests/behaviour/support/xrc.h"

#include <endian.h>

#include "tests/behaviour/support/batch.h"

static void a_send_reaches_the_srq_that_it_names(size_t size)
{
	struct link link = new_link(XRC(.depth = 8));
	struct queue queues[] = { new_queue(link.domain), new_queue(link.domain) };
	struct buffer *out = new_pattern_buffer(size + 40, 0);

	for (uint64_t id = 0; id < 40; id++) {
		const struct queue *queue = &queues[id % 3 == 0];
		struct ibv_wc wc;

		offer(queue, id);
		expect_result(link.sender, queue->number,
			      WORK(IBV_WR_SEND, .local = slice(out, id, size)), IBV_WC_SUCCESS);
		wc = expect_completion(queue->cq, id, IBV_WC_SUCCESS);
		assert_int_equal(wc.byte_len, size);
		assert_int_equal(wc.qp_num, link.target->qp->qp_num);
		expect_pattern(queue->buffer->bytes, size, id);
	}
}
FOR_EACH_SIZE(a_send_reaches_the_srq_that_it_names, 1);

static void carry(const struct link *link, const struct queue *queue, enum ibv_wr_opcode opcode,
		  struct ibv_sge local)
{
	struct work work = { opcode, .local = local, .remote = door_of(queue).remote,
			     .immediate = 0x01020304 };
	size_t size = local.length;
	struct ibv_wc wc;

	peer_note("opcode %d, %zu bytes", opcode, size);
	fill_blank(queue->buffer->bytes, size + 8);
	if (consumes_receive(opcode))
		offer(queue, size);
	expect_result(link->sender, queue->number, &work, IBV_WC_SUCCESS);
	if (consumes_receive(opcode)) {
		wc = expect_completion(queue->cq, size, IBV_WC_SUCCESS);
		assert_int_equal(wc.byte_len, size);
		assert_int_equal(wc.opcode,
				 is_send(opcode) ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM);
		if (has_immediate(opcode))
			assert_int_equal(be32toh(wc.imm_data), work.immediate);
	}
	expect_pattern(queue->buffer->bytes, size, 0);
	expect_blank(queue->buffer->bytes + size, 8);
}

/* The small sizes cross every length at which a device may put data beside the SRQ's number. */
static void every_operation_works(bool built)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND, IBV_WR_SEND_WITH_IMM,
						      IBV_WR_RDMA_WRITE,
						      IBV_WR_RDMA_WRITE_WITH_IMM };
	static const size_t sizes[] = { 1, 12, 13, 16, 17, 28, 29, 32, 33, MEDIUM, LARGE - 8 };
	struct link link = new_link(XRC(.send_ops = built ? usual_send_ops(IBV_QPT_RC) : 0));
	struct queue queue = new_queue(link.domain);
	struct buffer *out = new_pattern_buffer(LARGE, 0), *in = new_buffer(LARGE);
	struct work add = { IBV_WR_ATOMIC_FETCH_AND_ADD, .local = slice(in, 0, 8),
			    .remote = door_of(&queue).remote, .compare_add = 5 };
	struct work swap = add;

	for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++) {
		for (size_t k = 0; k < sizeof(opcodes) / sizeof(opcodes[0]); k++)
			carry(&link, &queue, opcodes[k], slice(out, 0, sizes[i]));
		expect_result(link.sender, queue.number,
			      WORK(IBV_WR_RDMA_READ, .local = slice(in, 0, sizes[i]),
				   .remote = add.remote),
			      IBV_WC_SUCCESS);
		expect_pattern(in->bytes, sizes[i], 0);
		expect_blank(in->bytes + sizes[i], 8);
	}

	require_atomics();
	store_word(queue.buffer->bytes, 0);
	swap.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
	swap.swap = UINT64_MAX - 1;
	expect_result(link.sender, queue.number, &add, IBV_WC_SUCCESS);
	assert_int_equal(load_word(in->bytes), 0);
	expect_result(link.sender, queue.number, &swap, IBV_WC_SUCCESS);
	assert_int_equal(load_word(in->bytes), 5);
	assert_int_equal(load_word(queue.buffer->bytes), swap.swap);
}
PEER_CASE(every_operation_works, posted, 1, false);
PEER_CASE(every_operation_works, built, 1, true);

PEER_TEST(remote_keys_belong_to_the_srqs_pd, 1)
{
	struct link link = new_link(XRC());
	struct queue queue = new_queue(link.domain), other = new_queue(link.domain);
	struct buffer *out = new_pattern_buffer(MEDIUM, 0), *in = new_buffer(MEDIUM);
	struct remote remote = remote_of(queue.buffer->mr);
	struct work read = { IBV_WR_RDMA_READ, .local = whole(in), .remote = remote };

	expect_result(link.sender, queue.number,
		      WORK(IBV_WR_RDMA_WRITE, .local = whole(out), .remote = remote),
		      IBV_WC_SUCCESS);
	expect_result(link.sender, queue.number, &read, IBV_WC_SUCCESS);
	expect_pattern(in->bytes, MEDIUM, 0);
	expect_result(link.sender, other.number, &read, IBV_WC_REM_ACCESS_ERR);
	expect_async_event(IBV_EVENT_COMM_EST, link.target->qp);
	expect_async_event(IBV_EVENT_QP_ACCESS_ERR, link.target->qp);
	expect_state(link.target, IBV_QPS_ERR);
}

static void expect_invalid(const struct link *link, uint32_t srq_num)
{
	post_to(link->sender, srq_num, WORK(IBV_WR_SEND, .id = 1));
	post_to(link->sender, srq_num, WORK(IBV_WR_SEND, .id = 2));
	expect_send_status(link->sender, 1, IBV_WC_REM_INV_REQ_ERR);
	expect_send_status(link->sender, 2, IBV_WC_WR_FLUSH_ERR);
	expect_async_event(IBV_EVENT_COMM_EST, link->target->qp);
	expect_async_event(IBV_EVENT_QP_REQ_ERR, link->target->qp);
	expect_state(link->target, IBV_QPS_ERR);
	expect_state(link->sender, IBV_QPS_ERR);
}

PEER_TEST(an_srq_of_another_domain_is_out_of_reach, 1)
{
	struct link link = new_link(XRC());
	struct queue foreign = new_queue(new_domain());

	offer(&foreign, 1);
	expect_invalid(&link, foreign.number);
	expect_empty(foreign.cq);
}

PEER_TEST(a_destroyed_srq_is_out_of_reach, 1)
{
	struct link link = new_link(XRC());
	struct queue queue = new_queue(link.domain);

	offer(&queue, 1);
	expect_result(link.sender, queue.number, WORK(IBV_WR_SEND), IBV_WC_SUCCESS);
	expect_completion(queue.cq, 1, IBV_WC_SUCCESS);
	offer(&queue, 2);
	destroy(queue.srq);
	expect_invalid(&link, queue.number);
}

PEER_TEST(a_number_that_no_srq_has_is_refused, 1)
{
	struct link link = new_link(XRC());

	expect_invalid(&link, 0xdcba98);
}

PEER_TEST(the_targets_access_flags_count, 1)
{
	struct link link = new_link(XRC(.access = IBV_ACCESS_REMOTE_READ));
	struct queue queue = new_queue(link.domain);

	expect_result(link.sender, queue.number,
		      WORK(IBV_WR_RDMA_WRITE, .local = whole(new_pattern_buffer(SMALL, 0)),
			   .remote = door_of(&queue).remote),
		      IBV_WC_REM_INV_REQ_ERR);
	expect_state(link.target, IBV_QPS_ERR);
	expect_blank(queue.buffer->bytes, SMALL);
}

PEER_TEST(a_short_receive_fails_the_target_but_not_its_srq, 1)
{
	struct link link = new_link(XRC());
	struct queue queue = new_queue(link.domain);
	struct endpoint *sender = new_sender(XRC()), *target = new_target(link.domain, XRC());
	struct work send = { IBV_WR_SEND, .local = whole(new_pattern_buffer(MEDIUM, 0)) };

	offer_part(&queue, 1, slice(queue.buffer, 0, MEDIUM - 1));
	offer(&queue, 2);
	expect_result(link.sender, queue.number, &send, short_receive().sender);
	expect_completion(queue.cq, 1, short_receive().receiver);
	expect_state(link.target, IBV_QPS_ERR);

	connect_end(sender, target->self);
	connect_end(target, sender->self);
	expect_result(sender, queue.number, &send, IBV_WC_SUCCESS);
	assert_int_equal(expect_completion(queue.cq, 2, IBV_WC_SUCCESS).qp_num, target->qp->qp_num);
}

PEER_TEST(rnr_retries_run_out, 1)
{
	struct link link = new_link(XRC(.rnr_retry = 2, .min_rnr_timer = 1));
	struct queue queue = new_queue(link.domain);

	expect_result(link.sender, queue.number, WORK(IBV_WR_SEND), IBV_WC_RNR_RETRY_EXC_ERR);
	assert_int_equal(state_of(link.target), IBV_QPS_RTR);
}

PEER_TEST(a_request_waits_for_its_target_to_be_ready, 1)
{
	struct ibv_xrcd *domain = new_domain();
	struct queue queue = new_queue(domain);
	struct endpoint *sender = new_sender(XRC(PATIENT)), *target = new_target(domain, XRC());

	offer(&queue, 1);
	connect_end(sender, target->self);
	post_to(sender, queue.number, WORK(IBV_WR_SEND));
	peer_sleep_ms(QUIET_MS);
	expect_empty(queue.cq);
	connect_end(target, sender->self);
	expect_done(sender, 0);
	expect_completion(queue.cq, 1, IBV_WC_SUCCESS);
}

PEER_TEST(the_srq_limit_raises_its_event, 1)
{
	struct link link = new_link(XRC());
	struct queue queue = new_queue(link.domain);

	for (uint64_t id = 0; id < 4; id++)
		offer(&queue, id);
	expect_ok(
		ibv_modify_srq(queue.srq, &(struct ibv_srq_attr){ .srq_limit = 3 }, IBV_SRQ_LIMIT));
	expect_result(link.sender, queue.number, WORK(IBV_WR_SEND), IBV_WC_SUCCESS);
	expect_async_event(IBV_EVENT_COMM_EST, link.target->qp);
	expect_no_async_event();
	expect_result(link.sender, queue.number, WORK(IBV_WR_SEND), IBV_WC_SUCCESS);
	expect_async_event(IBV_EVENT_SRQ_LIMIT_REACHED, queue.srq);
}

PEER_TEST(a_destroyed_srq_takes_only_its_own_completions, 1)
{
	struct link link = new_link(XRC());
	struct queue stays = new_queue(link.domain), goes = new_queue_on(link.domain, stays.cq);

	skip_if_differs(COMPLETIONS_OUTLIVE_AN_XRC_SRQ);
	for (uint64_t id = 0; id < 5; id++) {
		const struct queue *queue = id % 2 ? &goes : &stays;

		offer(queue, id);
		expect_result(link.sender, queue->number, WORK(IBV_WR_SEND), IBV_WC_SUCCESS);
	}
	destroy(goes.srq);
	for (uint64_t id = 0; id < 5; id += 2)
		expect_completion(stays.cq, id, IBV_WC_SUCCESS);
	expect_empty(stays.cq);
}

PEER_TEST(both_ends_work_after_a_reset, 1)
{
	struct link link = new_link(XRC());
	struct queue queue = new_queue(link.domain);
	struct ibv_qp_attr reset = { .qp_state = IBV_QPS_RESET };

	for (uint64_t id = 0; id < 2; id++) {
		offer(&queue, id);
		expect_result(link.sender, queue.number, WORK(IBV_WR_SEND), IBV_WC_SUCCESS);
		expect_completion(queue.cq, id, IBV_WC_SUCCESS);
		/* rdma-core would use queues that these QPs do not have. */
		if (library_is_ours()) {
			assert_int_not_equal(try_post(link.target, WORK(IBV_WR_SEND)), 0);
			assert_int_not_equal(try_post_receive(link.target, 9, NO_DATA), 0);
			assert_int_not_equal(try_post_receive(link.sender, 9, NO_DATA), 0);
		}
		expect_ok(ibv_modify_qp(link.sender->qp, &reset, IBV_QP_STATE));
		expect_ok(ibv_modify_qp(link.target->qp, &reset, IBV_QP_STATE));
		assert_int_equal(state_of(link.target), IBV_QPS_RESET);
		connect_end(link.sender, link.target->self);
		connect_end(link.target, link.sender->self);
	}
}

PEER_TEST(what_is_in_use_stays, 1)
{
	struct ibv_xrcd *domain = new_domain();
	struct endpoint *target = new_target(domain, XRC());
	struct queue queue;

	expect_error(try_destroy(domain), EBUSY);
	queue = new_queue(domain);
	destroy(target->qp);
	expect_error(try_destroy(domain), EBUSY);
	expect_error(try_destroy(queue.cq), EBUSY);
	destroy(queue.srq);
	destroy(queue.cq);
	destroy(domain);
}
