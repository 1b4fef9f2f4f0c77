/* A parent domain's allocator supplies the memory of queues. */
#include <sys/mman.h>

#include "sentence.h"
#include "tests/behaviour/support/batch.h"
#include "tests/behaviour/support/traffic.h"

enum resource {
	CQ = 1,
	SEND_QUEUE,
	RECEIVE_QUEUE,
	SRQ,
	RESOURCES
};

static struct lender {
	struct ibv_pd *parent;
	/* It gives `answer` for this resource. */
	enum resource odd_one;
	void *answer;
	unsigned outstanding;
	struct block {
		uint8_t *bytes;
		size_t size;
	} latest[RESOURCES];
} lender;

/* As the manual asks: zeroed, and not copied on fork. The size is kept in a page before it. */
static void *lend(struct ibv_pd *pd, void *context, size_t size, size_t alignment,
		  uint64_t resource)
{
	struct ibv_pd *another = expect_created(ibv_alloc_pd(pd->context));
	size_t *start, whole_size = page_size() + size;

	expect_ok(ibv_dealloc_pd(another));
	assert_ptr_equal(pd, lender.parent);
	assert_ptr_equal(context, &lender);
	assert_in_range(resource, CQ, SRQ);
	assert_int_equal(page_size() % alignment, 0);
	if (resource == lender.odd_one)
		return lender.answer;
	start = mmap(NULL, whole_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_ptr_not_equal(start, MAP_FAILED);
	expect_ok(madvise(start, whole_size, MADV_DONTFORK));
	start[0] = whole_size;
	start[1] = resource;
	lender.outstanding++;
	lender.latest[resource] = (struct block){ (uint8_t *)start + page_size(), size };
	return lender.latest[resource].bytes;
}

static void take_back(struct ibv_pd *pd, void *context, void *memory, uint64_t resource)
{
	size_t *start = (size_t *)((uint8_t *)memory - page_size());

	expect_ok(ibv_dealloc_pd(expect_created(ibv_alloc_pd(pd->context))));
	assert_ptr_equal(pd, lender.parent);
	assert_ptr_equal(context, &lender);
	assert_int_equal(start[1], resource);
	/* The rest of the last page shows an overrun. */
	for (size_t at = start[0]; at % page_size(); at++)
		assert_int_equal(((uint8_t *)start)[at], 0);
	expect_ok(munmap(start, start[0]));
	lender.outstanding--;
}

static int destroy_parent(void *pd)
{
	assert_int_equal(lender.outstanding, 0);
	return ibv_dealloc_pd(pd);
}

static struct ibv_parent_domain_init_attr parent_of(struct ibv_pd *pd)
{
	return (struct ibv_parent_domain_init_attr){
		.pd = pd,
		.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
			     IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
		.alloc = lend,
		.free = take_back,
		.pd_context = &lender,
	};
}

static void start_lending(void)
{
	struct ibv_parent_domain_init_attr attr = parent_of(device()->pd);

	lender.parent = own(expect_created(ibv_alloc_parent_domain(device()->context, &attr)),
			    destroy_parent);
}

static struct ibv_cq *try_cq(void)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = 15,
					    .comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
					    .parent_domain = lender.parent };

	return ibv_cq_ex_to_cq(ibv_create_cq_ex(lender.parent->context, &attr));
}

static struct ibv_cq *new_lent_cq(void)
{
	return own(expect_created(try_cq()), cq_destructor);
}

static bool was_used(enum resource resource)
{
	for (size_t i = 0; i < lender.latest[resource].size; i++) {
		if (load_byte(&lender.latest[resource].bytes[i]))
			return true;
	}
	return false;
}

static void queues_live_in_its_memory(bool shared)
{
	struct endpoint *endpoint;
	struct ibv_srq *srq;

	start_lending();
	srq = shared ? new_srq(lender.parent, 3, 3) : NULL;
	endpoint = connect_pair(RC(.pd = lender.parent, .recv_cq = new_lent_cq(), .srq = srq));
	trade_everything(endpoint, peer_rank() ^ 1);
	/* The SRQ's ring has an entry more than its depth. */
	trade_messages(endpoint, peer_rank() ^ 1, SMALL);
	assert_int_equal(lender.outstanding, 3);
	assert_true(was_used(CQ) && was_used(SEND_QUEUE) && was_used(shared ? SRQ : RECEIVE_QUEUE));
}
PEER_CASE(queues_live_in_its_memory, own_receives, 2, false);
PEER_CASE(queues_live_in_its_memory, srq, 2, true);

PEER_TEST(it_may_leave_a_queue_to_the_device, 2)
{
	start_lending();
	lender.odd_one = SEND_QUEUE;
	lender.answer = IBV_ALLOCATOR_USE_DEFAULT;
	trade_messages(connect_pair(RC(.pd = lender.parent)), peer_rank() ^ 1, SMALL);
	assert_int_equal(lender.outstanding, 1);
}

PEER_TEST(its_failure_fails_the_call, 1)
{
	struct ibv_cq *cq = new_cq(1, NULL);
	struct ibv_qp_init_attr qp = { NULL, cq, cq, NULL, { 1, 1, 1, 1, 0 }, IBV_QPT_RC, 0 };
	struct ibv_srq_init_attr srq = { .attr = { 1, 1, 0 } };
	struct ibv_parent_domain_init_attr lopsided = parent_of(device()->pd);

	start_lending();
	for (lender.odd_one = CQ; lender.odd_one <= SRQ; lender.odd_one++) {
		if (lender.odd_one == CQ)
			expect_not_created(try_cq(), ENOMEM);
		else if (lender.odd_one == SRQ)
			expect_not_created(ibv_create_srq(lender.parent, &srq), ENOMEM);
		else
			expect_not_created(ibv_create_qp(lender.parent, &qp), ENOMEM);
		expect_reason("ibv_create_", "allocator", "NULL");
		assert_int_equal(lender.outstanding, 0);
	}
	lopsided.free = NULL;
	expect_not_created(ibv_alloc_parent_domain(device()->context, &lopsided), EINVAL);
	expect_reason("ibv_alloc_parent_domain", "free is NULL");
}

/* With a completion 1 in its receive CQ, and a receive 2 posted. */
static struct endpoint *new_busy_endpoint(void)
{
	struct endpoint *loop;

	start_lending();
	loop = new_endpoint(RC(.pd = lender.parent, .recv_cq = new_lent_cq()));
	bring_up(loop, IBV_QPS_RTS);
	post_receive(loop, 1, NO_DATA);
	post_receive(loop, 2, NO_DATA);
	perform(loop, IBV_WR_SEND);
	perform(loop, IBV_WR_RDMA_WRITE);
	return loop;
}

PEER_TEST(a_resized_cq_borrows_again, 1)
{
	struct endpoint *loop = new_busy_endpoint();
	size_t before = lender.latest[CQ].size;

	expect_ok(ibv_resize_cq(loop->recv_cq, 1000));
	assert_true(lender.latest[CQ].size > before && was_used(CQ));
	lender.odd_one = CQ;
	expect_error(ibv_resize_cq(loop->recv_cq, 2000), ENOMEM);
	assert_int_equal(lender.outstanding, 3);
	lender.answer = IBV_ALLOCATOR_USE_DEFAULT;
	expect_ok(ibv_resize_cq(loop->recv_cq, 2000));
	assert_int_equal(lender.outstanding, 2);
	expect_received(loop, 1, 0);
}

static void drain_and_destroy(void *argument)
{
	struct endpoint *loop = argument;

	expect_received(loop, 1, 0);
	expect_receive_status(loop, 2, IBV_WC_WR_FLUSH_ERR);
	destroy(loop->qp);
	destroy(loop->recv_cq);
	assert_int_equal(lender.outstanding, 3);
}

PEER_TEST(a_forked_child_does_without_its_memory, 1)
{
	struct endpoint *loop = new_busy_endpoint();

	peer_join(peer_fork(drain_and_destroy, loop));
	perform(loop, IBV_WR_SEND);
	expect_received(loop, 1, 0);
	expect_received(loop, 2, 0);
}

static void finish_batch(void *argument)
{
	struct endpoint *loop = argument;

	ibv_wr_set_sge(loop->builder, 0, 0, 1);
	expect_ok(ibv_wr_complete(loop->builder));
	expect_send_status(loop, 0, IBV_WC_WR_FLUSH_ERR);
}

PEER_TEST(a_forked_child_may_finish_an_open_batch, 1)
{
	struct endpoint *loop;

	start_lending();
	loop = new_endpoint(RC(.pd = lender.parent, .send_ops = IBV_QP_EX_WITH_RDMA_WRITE));
	bring_up(loop, IBV_QPS_RTS);
	start_batch(loop);
	build_header(loop, WORK(IBV_WR_RDMA_WRITE));
	peer_join(peer_fork(finish_batch, loop));
	expect_ok(ibv_wr_complete(loop->builder));
	expect_done(loop, 0);
}

PEER_TEST(closing_a_context_ends_its_domains_and_calls_no_allocator, 1)
{
	struct ibv_context *context = expect_created(device_open());
	struct ibv_parent_domain_init_attr attr = parent_of(expect_created(ibv_alloc_pd(context)));

	attr.td = expect_created(ibv_alloc_td(context, &(struct ibv_td_init_attr){ 0 }));
	attr.pd = expect_created(ibv_alloc_parent_domain(context, &attr));
	lender.parent = expect_created(ibv_alloc_parent_domain(context, &attr));
	expect_created(try_cq());
	expect_ok(ibv_close_device(context));
	new_pd();
	assert_int_equal(lender.outstanding, 1);
}
