/* XRC: one connection, whose requests each name the SRQ that they are for. */
#include <fcntl.h>

#include "tests/behaviour/support/traffic.h"

struct queue {
	struct ibv_srq *srq;
	struct ibv_cq *cq;
	struct buffer *buffer;
	uint32_t number;
};

struct link {
	struct ibv_xrcd *domain;
	struct endpoint *sender, *target;
};

static int close_domain(void *domain)
{
	return ibv_close_xrcd(domain);
}

static int destroy_srq(void *srq)
{
	return ibv_destroy_srq(srq);
}

static int destroy_qp(void *qp)
{
	return ibv_destroy_qp(qp);
}

static struct ibv_xrcd *new_domain(void)
{
	struct ibv_xrcd_init_attr attr = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
					   O_CREAT };

	if (!(device()->attr.device_cap_flags & IBV_DEVICE_XRC))
		peer_skip("the device has no XRC");
	return own(expect_created(ibv_open_xrcd(device()->context, &attr)), close_domain);
}

/* Each has a PD of its own, which is the one that a request's keys must be in. */
static struct queue new_queue_on(struct ibv_xrcd *domain, struct ibv_cq *cq)
{
	struct ibv_srq_init_attr_ex attr = {
		.attr = { .max_wr = 8, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = new_pd(),
		.xrcd = domain,
		.cq = cq,
	};
	struct queue queue = { .cq = attr.cq,
			       .buffer = new_buffer_in(attr.pd, LARGE, FULL_ACCESS) };

	queue.srq = own(expect_created(ibv_create_srq_ex(device()->context, &attr)), destroy_srq);
	expect_ok(ibv_get_srq_num(queue.srq, &queue.number));
	return queue;
}

static struct queue new_queue(struct ibv_xrcd *domain)
{
	return new_queue_on(domain, new_cq(16, NULL));
}

static struct endpoint *new_end(struct ibv_qp_init_attr_ex attr)
{
	struct endpoint *end = new_memory(sizeof(*end));

	end->settings = *SETTINGS(attr.qp_type);
	end->qp = own(expect_created(ibv_create_qp_ex(device()->context, &attr)), destroy_qp);
	end->send_cq = attr.send_cq;
	end->self = (struct address){ device()->gid, end->qp->qp_num, 5, device()->port.lid };
	return end;
}

/* Each end takes RC's attributes, and ignores those of the other half. */
static void connect_end(struct endpoint *end, const struct endpoint *other)
{
	bool sends = end->qp->qp_type == IBV_QPT_XRC_SEND;

	end->peer = other->self;
	for (int state = IBV_QPS_INIT; state <= (sends ? IBV_QPS_RTS : IBV_QPS_RTR); state++) {
		struct ibv_qp_attr attr = attributes_for(end, state);

		expect_ok(ibv_modify_qp(end->qp, &attr, required_mask(IBV_QPT_RC, state)));
	}
}

static struct link new_link(void)
{
	struct link link = { .domain = new_domain() };

	link.sender = new_end((struct ibv_qp_init_attr_ex){
		.qp_type = IBV_QPT_XRC_SEND,
		.send_cq = new_cq(16, NULL),
		.cap = { .max_send_wr = 8, .max_send_sge = 1 },
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = device()->pd,
	});
	link.target = new_end((struct ibv_qp_init_attr_ex){
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
		.xrcd = link.domain,
	});
	connect_end(link.sender, link.target);
	connect_end(link.target, link.sender);
	return link;
}

static void expect_result(const struct link *link, const struct queue *queue, struct work *work,
			  enum ibv_wc_status status)
{
	struct ibv_send_wr request = request_for(link->sender, work);

	request.qp_type.xrc.remote_srqn = queue->number;
	expect_ok(try_post_request(link->sender, &request));
	expect_send_status(link->sender, work->id, status);
}

static void offer(const struct queue *queue, uint64_t id)
{
	struct ibv_sge sge = whole(queue->buffer);
	struct ibv_recv_wr request = { .wr_id = id, .sg_list = &sge, .num_sge = 1 }, *bad;

	expect_ok(ibv_post_srq_recv(queue->srq, &request, &bad));
}

static void a_send_reaches_the_srq_that_it_names(size_t size)
{
	struct link link = new_link();
	struct queue queues[] = { new_queue(link.domain), new_queue(link.domain) };
	struct buffer *out = new_pattern_buffer(size + 40, 0);

	for (uint64_t id = 0; id < 40; id++) {
		const struct queue *queue = &queues[id % 3 == 0];
		struct ibv_wc wc;

		offer(queue, id);
		expect_result(&link, queue, WORK(IBV_WR_SEND, .local = slice(out, id, size)),
			      IBV_WC_SUCCESS);
		wc = expect_completion(queue->cq, id, IBV_WC_SUCCESS);
		assert_int_equal(wc.byte_len, size);
		assert_int_equal(wc.qp_num, link.target->qp->qp_num);
		expect_pattern(queue->buffer->bytes, size, id);
	}
}
FOR_EACH_SIZE(a_send_reaches_the_srq_that_it_names, 1);

PEER_TEST(remote_keys_belong_to_the_srqs_pd, 1)
{
	struct link link = new_link();
	struct queue queue = new_queue(link.domain), other = new_queue(link.domain);
	struct buffer *out = new_pattern_buffer(MEDIUM, 0), *in = new_buffer(MEDIUM);
	struct remote remote = remote_of(queue.buffer->mr);

	expect_result(&link, &queue, WORK(IBV_WR_RDMA_WRITE, .local = whole(out), .remote = remote),
		      IBV_WC_SUCCESS);
	expect_result(&link, &queue, WORK(IBV_WR_RDMA_READ, .local = whole(in), .remote = remote),
		      IBV_WC_SUCCESS);
	expect_pattern(in->bytes, MEDIUM, 0);
	expect_result(&link, &other, WORK(IBV_WR_RDMA_READ, .local = whole(in), .remote = remote),
		      IBV_WC_REM_ACCESS_ERR);
}

PEER_TEST(an_srq_of_another_domain_is_out_of_reach, 1)
{
	struct link link = new_link();
	struct queue foreign = new_queue(new_domain());

	offer(&foreign, 1);
	expect_result(&link, &foreign, WORK(IBV_WR_SEND), IBV_WC_REM_INV_REQ_ERR);
	expect_empty(foreign.cq);
}

PEER_TEST(a_destroyed_srq_takes_only_its_own_completions, 1)
{
	struct link link = new_link();
	struct queue stays = new_queue(link.domain), goes = new_queue_on(link.domain, stays.cq);

	skip_if_differs(COMPLETIONS_OUTLIVE_AN_XRC_SRQ);
	for (uint64_t id = 0; id < 5; id++) {
		const struct queue *queue = id % 2 ? &goes : &stays;

		offer(queue, id);
		expect_result(&link, queue, WORK(IBV_WR_SEND), IBV_WC_SUCCESS);
	}
	destroy(goes.srq);
	for (uint64_t id = 0; id < 5; id += 2)
		expect_completion(stays.cq, id, IBV_WC_SUCCESS);
	expect_empty(stays.cq);
}

PEER_TEST(both_ends_work_after_a_reset, 1)
{
	struct link link = new_link();
	struct queue queue = new_queue(link.domain);
	struct ibv_qp_attr reset = { .qp_state = IBV_QPS_RESET };

	for (uint64_t id = 0; id < 2; id++) {
		offer(&queue, id);
		expect_result(&link, &queue, WORK(IBV_WR_SEND), IBV_WC_SUCCESS);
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
		connect_end(link.sender, link.target);
		connect_end(link.target, link.sender);
	}
}
