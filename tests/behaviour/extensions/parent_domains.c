/* Thread domains, and parent domains in the place of a PD. */
#include "tests/behaviour/support/traffic.h"
#include "tests/behaviour/support/window.h"

static int destroy_td(void *td)
{
	return ibv_dealloc_td(td);
}

static void *unless_lacking(void *object, const char *what)
{
	if (!object && errno == EOPNOTSUPP)
		peer_skip("the device has no %s", what);
	return expect_created(object);
}

static struct ibv_td *new_td(void)
{
	struct ibv_td_init_attr attr = { 0 };

	return own(unless_lacking(ibv_alloc_td(device()->context, &attr), "thread domains"),
		   destroy_td);
}

static struct ibv_pd *new_parent(struct ibv_pd *pd, struct ibv_td *td)
{
	struct ibv_parent_domain_init_attr attr = { .pd = pd, .td = td };

	return own(
		unless_lacking(ibv_alloc_parent_domain(device()->context, &attr), "parent domains"),
		pd_destructor);
}

/* The buffers are the PD's. */
static void a_qp_uses_the_regions_of_the_pd(bool with_td)
{
	struct ibv_pd *parent = new_parent(device()->pd, with_td ? new_td() : NULL);

	trade_everything(connect_pair(RC(.pd = parent)), peer_rank() ^ 1);
}
PEER_CASE(a_qp_uses_the_regions_of_the_pd, plain, 2, false);
PEER_CASE(a_qp_uses_the_regions_of_the_pd, with_td, 2, true);

PEER_TEST(an_srq_uses_the_regions_of_the_pd, 2)
{
	struct ibv_srq *srq = new_srq(new_parent(device()->pd, NULL), 4, 1);

	trade_messages(connect_pair(RC(.srq = srq)), peer_rank() ^ 1, MEDIUM);
}

static void a_region_belongs_to_the_pd(bool same_pd)
{
	struct ibv_pd *parent = new_parent(same_pd ? device()->pd : new_pd(), NULL);
	struct buffer *target = new_buffer_in(parent, MEDIUM, FULL_ACCESS);
	struct endpoint *endpoint = new_endpoint(RC()), *other = new_endpoint(RC());

	assert_ptr_equal(target->mr->pd, parent);
	connect_locally(endpoint, other);
	post(endpoint, IBV_WR_RDMA_WRITE, .id = 1, .local = whole(new_pattern_buffer(MEDIUM, 0)),
	     .remote = remote_of(target->mr));
	if (same_pd) {
		expect_done(endpoint, 1);
		await_delivery(endpoint);
		expect_pattern(target->bytes, MEDIUM, 0);
	} else {
		expect_rejection_event(IBV_EVENT_QP_ACCESS_ERR, other);
		expect_send_status(endpoint, 1, IBV_WC_REM_ACCESS_ERR);
		expect_blank(target->bytes, MEDIUM);
	}
}
PEER_CASE(a_region_belongs_to_the_pd, same, 1, true);
PEER_CASE(a_region_belongs_to_the_pd, other, 1, false);

PEER_TEST(an_address_handle_belongs_to_the_pd, 2)
{
	struct endpoint *endpoint = connect_pair(UD());
	struct ibv_ah_attr path = path_to(&endpoint->peer, device()->global);

	endpoint->ah = new_ah(new_parent(device()->pd, NULL), &path);
	trade_messages(endpoint, peer_rank() ^ 1, SMALL);
}

PEER_TEST(what_is_in_use_stays, 1)
{
	struct ibv_pd *pd = new_pd();
	struct ibv_td *td = new_td();
	struct ibv_pd *parent = new_parent(pd, td);
	struct endpoint *endpoint = new_endpoint(RC(.pd = parent));

	expect_error(try_destroy(parent), EBUSY);
	destroy(endpoint->qp);
	expect_error(try_destroy(td), EBUSY);
	expect_error(try_destroy(pd), EBUSY);
	destroy(parent);
	destroy(td);
	destroy(pd);
}

/* rdma-core frees it, and leaves the object's `pd` dangling. */
static void expect_held(struct ibv_pd *parent, void *object)
{
	if (library_is_ours())
		expect_error(try_destroy(parent), EBUSY);
	destroy(object);
}

PEER_TEST(each_object_holds_its_parent_domain, 1)
{
	struct ibv_pd *parent = new_parent(device()->pd, NULL);
	struct ibv_ah_attr path = path_to(&new_endpoint(UD())->self, device()->global);

	expect_held(parent, new_ah(parent, &path));
	expect_held(parent, new_srq(parent, 4, 1));
	expect_held(parent, new_buffer_in(parent, SMALL, FULL_ACCESS)->mr);
	expect_held(parent, new_window(parent, IBV_MW_TYPE_2));
	destroy(parent);
}

PEER_TEST(a_region_that_moves_holds_its_new_parent_domain, 1)
{
	struct ibv_pd *from = new_parent(device()->pd, NULL), *to = new_parent(device()->pd, NULL);
	struct ibv_mr *mr = new_buffer_in(from, SMALL, FULL_ACCESS)->mr;
	int verdict = ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, to, NULL, 0, 0);

	if (verdict && errno == EOPNOTSUPP)
		peer_skip("the device cannot change a region");
	assert_int_equal(verdict, 0);
	destroy(from);
	expect_held(to, mr);
	destroy(to);
}

PEER_TEST(a_cq_holds_its_parent_domain, 2)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = 16,
					    .comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
					    .parent_domain = new_parent(device()->pd, new_td()) };
	struct ibv_cq *cq = own(
		unless_lacking(ibv_create_cq_ex(device()->context, &attr), "CQs in parent domains"),
		cq_destructor);

	trade_messages(connect_pair(RC(.recv_cq = cq)), peer_rank() ^ 1, SMALL);
	expect_error(try_destroy(attr.parent_domain), EBUSY);
}
