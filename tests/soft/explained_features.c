/* Refusals of ibv_wr_*, windows and the rarer kinds of region name their cause. */
#include <infiniband/verbena.h>
#include <sys/mman.h>

#include "sentence.h"
#include "tests/behaviour/support/paging.h"
#include "tests/behaviour/support/window.h"

#define FLUSH_ACCESS (IBV_ACCESS_FLUSH_GLOBAL | IBV_ACCESS_FLUSH_PERSISTENT)
#define ALL_OPS                                                                                    \
	(usual_send_ops(IBV_QPT_RC) | WINDOW_OPS | IBV_QP_EX_WITH_FLUSH |                          \
	 IBV_QP_EX_WITH_ATOMIC_WRITE)

/* The open batch is refused, and nothing comes of it. */
#define expect_refused_batch(endpoint, error, ...)                                                 \
	do {                                                                                       \
		expect_error(ibv_wr_complete((endpoint)->builder), error);                         \
		expect_reason(number((endpoint)->qp->qp_num), __VA_ARGS__);                        \
		expect_empty((endpoint)->send_cq);                                                 \
	} while (0)

#define expect_failure(cq, id, status, ...)                                                        \
	do {                                                                                       \
		struct ibv_wc wc_ = expect_completion(cq, id, status);                             \
		expect_sentence(verbena_wc_error(&wc_), __VA_ARGS__);                              \
	} while (0)

/* Connected to another of this process. */
static struct endpoint *new_loop(const struct settings *settings)
{
	struct endpoint *endpoint = new_endpoint(settings);

	connect_locally(endpoint, new_endpoint(settings));
	return endpoint;
}

PEER_TEST(a_batch_names_its_first_fault, 1)
{
	struct endpoint *endpoint = new_loop(RC(.send_ops = ALL_OPS, .depth = 2));
	struct buffer *buffer = new_buffer(KIB);
	struct ibv_sge list[77] = { 0 };
	struct ibv_qp_ex *qp = start_batch(endpoint);

	build(endpoint, WORK(IBV_WR_SEND, .list = list, .list_length = 77));
	build(endpoint, WORK(IBV_WR_SEND, .local = whole(buffer), .flags = IBV_SEND_INLINE));
	expect_refused_batch(endpoint, EINVAL, "ibv_wr_set_sge_list", "77");

	start_batch(endpoint);
	build(endpoint, WORK(IBV_WR_SEND, .local = whole(buffer), .flags = IBV_SEND_INLINE));
	expect_refused_batch(endpoint, EINVAL, "ibv_wr_set_inline_data", "1024", "max_inline_data");

	start_batch(endpoint);
	build(endpoint,
	      WORK(IBV_WR_RDMA_READ, .local = slice(buffer, 0, 1), .flags = IBV_SEND_INLINE));
	expect_refused_batch(endpoint, EINVAL, "inline", "RDMA_READ");

	start_batch(endpoint);
	for (int i = 0; i < 3; i++)
		build(endpoint, WORK(IBV_WR_RDMA_WRITE));
	expect_refused_batch(endpoint, ENOMEM, "ibv_wr_rdma_write", "full", "batch");

	ibv_wr_set_sge(start_batch(endpoint), 0, 0, 0);
	expect_refused_batch(endpoint, EINVAL, "ibv_wr_set_sge", "no operation");

	ibv_wr_send(start_batch(endpoint));
	ibv_wr_set_ud_addr(qp, NULL, 0, 0);
	expect_refused_batch(endpoint, EINVAL, "ibv_wr_set_ud_addr", "UD");

	ibv_wr_flush(start_batch(endpoint), 0, 0, 0, 0, IBV_FLUSH_MR);
	expect_refused_batch(endpoint, EINVAL, "ibv_wr_flush", "type", "IBV_FLUSH_GLOBAL");
	ibv_wr_flush(start_batch(endpoint), 0, 0, 0, IBV_FLUSH_GLOBAL, 9);
	expect_refused_batch(endpoint, EINVAL, "ibv_wr_flush", "level is 9");

	ibv_wr_atomic_write(start_batch(endpoint), 0, 0, NULL);
	ibv_wr_bind_mw(qp, NULL, 0, NULL);
	expect_refused_batch(endpoint, EINVAL, "ibv_wr_atomic_write", "atomic_wr is NULL");
	ibv_wr_bind_mw(start_batch(endpoint), NULL, 0, NULL);
	expect_refused_batch(endpoint, EINVAL, "ibv_wr_bind_mw", "bind_info is NULL");

	perform(endpoint, IBV_WR_RDMA_WRITE);
}

PEER_TEST(a_batch_of_datagrams, 1)
{
	struct endpoint *endpoint = new_loop(BUILT(IBV_QPT_UD));

	ibv_wr_send(start_batch(endpoint));
	expect_refused_batch(endpoint, EINVAL, "request 1", "ibv_wr_set_ud_addr");

	start_batch(endpoint);
	build(endpoint, WORK(IBV_WR_SEND));
	ibv_wr_send(endpoint->builder);
	build(endpoint, WORK(IBV_WR_SEND));
	expect_refused_batch(endpoint, EINVAL, "request 2", "ibv_wr_set_ud_addr");

	ibv_wr_send(start_batch(endpoint));
	ibv_wr_set_ud_addr(endpoint->builder, NULL, 1, QKEY);
	expect_refused_batch(endpoint, EINVAL, "ah is NULL");

	ibv_wr_rdma_write(start_batch(endpoint), 0, 0);
	expect_refused_batch(endpoint, EINVAL, "RDMA_WRITE", "UD");
}

PEER_TEST(calls_out_of_order, 1)
{
	struct endpoint *endpoint = new_loop(RC(.send_ops = ALL_OPS));
	struct ibv_send_wr write = request_for(endpoint, WORK(IBV_WR_RDMA_WRITE, .id = 1));

	for (int round = 0; round < 2; round++) {
		build(endpoint, WORK(IBV_WR_RDMA_WRITE, .id = 2));
		expect_refused_batch(endpoint, EINVAL, "ibv_wr_start");
	}
	start_batch(endpoint);
	start_batch(endpoint);
	expect_refused_batch(endpoint, EINVAL, "ibv_wr_start", "complete or abort");

	start_batch(endpoint);
	build(endpoint, WORK(IBV_WR_RDMA_WRITE, .id = 3));
	expect_error(try_post_request(endpoint, &write), EINVAL);
	expect_reason("ibv_post_send", "ibv_wr_start");
	expect_ok(ibv_wr_complete(endpoint->builder));
	expect_done(endpoint, 3);
	expect_quiet(endpoint);

	write.opcode = IBV_WR_ATOMIC_WRITE;
	expect_error(try_post_request(endpoint, &write), EOPNOTSUPP);
	expect_reason("ATOMIC_WRITE", "ibv_wr_*");
}

PEER_TEST(an_operation_that_the_type_lacks, 1)
{
	struct ibv_cq *cq = new_cq(1, NULL);
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.qp_type = IBV_QPT_UC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = device()->pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_FLUSH,
	};

	expect_not_created(ibv_create_qp_ex(device()->context, &attr), EOPNOTSUPP);
	expect_reason("send_ops_flags", "0x800|IBV_QP_EX_WITH_FLUSH", "UC");
}

static struct scene lone_scene(enum ibv_mw_type type)
{
	return new_scene(type, new_loop(RC()));
}

#define expect_failed_bind(scene, ...)                                                             \
	do {                                                                                       \
		expect_ok(try_bind(&(scene)));                                                     \
		expect_failure((scene).endpoint->send_cq, BIND_ID, IBV_WC_MW_BIND_ERR,             \
			       __VA_ARGS__);                                                       \
	} while (0)

PEER_TEST(binds, 1)
{
	struct scene scene = lone_scene(IBV_MW_TYPE_1);
	struct work work = bind_work(&scene);

	expect_error(try_post(scene.endpoint, &work), EINVAL);
	expect_reason("type 1", "ibv_bind_mw");
	scene.range.length = 7777;
	expect_failed_bind(scene, "7777", "outside");

	scene = lone_scene(IBV_MW_TYPE_2);
	scene.range.mr = new_buffer(KIB)->mr;
	scene.range.addr = (uintptr_t)scene.range.mr->addr;
	expect_failed_bind(scene, number(scene.range.mr->lkey), "IBV_ACCESS_MW_BIND");

	scene = lone_scene(IBV_MW_TYPE_2);
	scene.range.length = 0;
	expect_failed_bind(scene, "length is 0", "type 1");

	scene = lone_scene(IBV_MW_TYPE_2);
	bind_window(&scene, IBV_WC_SUCCESS);
	expect_error(try_destroy(scene.buffer->mr), EBUSY);
	expect_reason("ibv_dereg_mr", "window");
	expect_failed_bind(scene, "bound", "invalidate");

	scene = new_scene(IBV_MW_TYPE_1, new_loop(UD()));
	expect_error(try_bind(&scene), EINVAL);
	expect_reason("ibv_bind_mw", "UD");
}

/* SQD holds the bind back. */
static void what_a_bind_names_may_go_first(bool window)
{
	struct scene scene = lone_scene(IBV_MW_TYPE_2);

	move_to(scene.endpoint, IBV_QPS_SQD);
	expect_ok(try_bind(&scene));
	destroy(window ? (void *)scene.window : scene.buffer->mr);
	move_to(scene.endpoint, IBV_QPS_RTS);
	expect_failure(scene.endpoint->send_cq, BIND_ID, IBV_WC_MW_BIND_ERR,
		       window ? "deallocated" : "deregistered");
}
PEER_CASE(what_a_bind_names_may_go_first, window, 1, true);
PEER_CASE(what_a_bind_names_may_go_first, region, 1, false);

static void write_through(const struct scene *scene, const struct endpoint *endpoint)
{
	post(endpoint, IBV_WR_RDMA_WRITE, .local = slice(scene->buffer, 0, 8),
	     .remote = { scene->range.addr, scene->key });
}

PEER_TEST(uses_of_a_window, 1)
{
	struct scene scene = lone_scene(IBV_MW_TYPE_2);
	struct endpoint *other = new_loop(RC());

	write_through(&scene, other);
	expect_failure(other->send_cq, 0, IBV_WC_REM_ACCESS_ERR, number(scene.key), "not bound");

	bind_window(&scene, IBV_WC_SUCCESS);
	other = new_loop(RC());
	write_through(&scene, other);
	expect_failure(other->send_cq, 0, IBV_WC_REM_ACCESS_ERR, "type 2",
		       number(scene.endpoint->qp->qp_num));

	other = new_loop(RC());
	post(other, IBV_WR_SEND, .local = { scene.range.addr, 8, scene.key });
	expect_failure(other->send_cq, 0, IBV_WC_LOC_PROT_ERR, number(scene.key), "window");

	scene = lone_scene(IBV_MW_TYPE_1);
	scene.range.mw_access_flags = IBV_ACCESS_REMOTE_READ;
	bind_window(&scene, IBV_WC_SUCCESS);
	write_through(&scene, scene.endpoint);
	expect_failure(scene.endpoint->send_cq, 0, IBV_WC_REM_ACCESS_ERR, "window",
		       "IBV_ACCESS_REMOTE_WRITE");
}

PEER_TEST(invalidations, 2)
{
	struct scene scene = new_scene(IBV_MW_TYPE_1, connect_pair(RC()));
	uint32_t key = open_windows(&scene).rkey;
	struct endpoint *loop = new_loop(RC());

	post(loop, IBV_WR_LOCAL_INV, .key = scene.buffer->mr->rkey);
	expect_failure(loop->send_cq, 0, IBV_WC_MW_BIND_ERR, number(scene.buffer->mr->rkey),
		       "region", "type 2");
	if (is_requester()) {
		post(scene.endpoint, IBV_WR_SEND_WITH_INV, .key = key);
		expect_failure(scene.endpoint->send_cq, 0, IBV_WC_REM_ACCESS_ERR, number(key),
			       "type 1");
	} else {
		post_receive(scene.endpoint, 1, NO_DATA);
		expect_failure(scene.endpoint->recv_cq, 1, IBV_WC_LOC_ACCESS_ERR, number(scene.key),
			       "type 1");
	}
}

PEER_TEST(changes_of_a_region, 1)
{
	uint8_t *closed = new_mapping(page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	struct scene scene = lone_scene(IBV_MW_TYPE_1);
	struct ibv_mr *mr = scene.buffer->mr, *null = expect_created(ibv_alloc_null_mr(mr->pd));

	assert_int_not_equal(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, closed, 8, 0),
			     0);
	expect_reason("ibv_rereg_mr", number((uintptr_t)closed), "not readable");
	bind_window(&scene, IBV_WC_SUCCESS);
	assert_int_not_equal(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0), 0);
	assert_int_equal(errno, EBUSY);
	expect_reason("ibv_rereg_mr", "window");
	assert_int_not_equal(ibv_rereg_mr(null, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0), 0);
	expect_reason("ibv_rereg_mr", "null");
	expect_ok(ibv_dereg_mr(null));
}

PEER_TEST(missing_pages, 1)
{
	uint8_t *page = new_mapping(page_size(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	struct ibv_mr *mr = new_implicit_mr(FULL_ACCESS);
	struct buffer *buffer = new_buffer(8);
	struct ibv_sge list[] = { { (uintptr_t)page, 8, mr->lkey }, whole(buffer) };
	struct endpoint *loop = new_loop(RC());

	post(loop, IBV_WR_RDMA_READ, .local = list[0], .remote = remote_of(buffer->mr));
	expect_failure(loop->send_cq, 0, IBV_WC_LOC_PROT_ERR, number((uintptr_t)page), "on-demand",
		       "not writable");
	loop = new_loop(RC());
	post(loop, IBV_WR_RDMA_WRITE, .local = list[1], .remote = { 0x1000, mr->rkey });
	expect_failure(loop->send_cq, 0, IBV_WC_REM_ACCESS_ERR, "0x1000", "not mapped");

	expect_error(ibv_advise_mr(mr->pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, 0, list, 1),
		     EFAULT);
	expect_reason("ibv_advise_mr", "sg_list[0]", number((uintptr_t)page), "not writable");
	expect_error(ibv_advise_mr(mr->pd, IBV_ADVISE_MR_ADVICE_PREFETCH, 0, list, 2), ENOENT);
	expect_reason("ibv_advise_mr", "sg_list[1]", "IBV_ACCESS_ON_DEMAND");
	list[1].lkey = new_window(mr->pd, IBV_MW_TYPE_1)->rkey;
	expect_error(ibv_advise_mr(mr->pd, IBV_ADVISE_MR_ADVICE_PREFETCH, 0, list, 2), EINVAL);
	expect_reason("ibv_advise_mr", "sg_list[1]", "window");
}

PEER_TEST(device_memory, 1)
{
	struct ibv_context *context = device()->context;
	struct ibv_alloc_dm_attr attr = { .length = 7654321 };
	uint8_t bytes[8] = { 0 };
	struct ibv_dm *dm;
	struct ibv_mr *mr;

	expect_not_created(ibv_alloc_dm(context, &attr), EINVAL);
	expect_reason("ibv_alloc_dm", "7654321", "max_dm_size", number(256 * KIB));
	attr = (struct ibv_alloc_dm_attr){ .length = 200000, .log_align_req = 77 };
	expect_not_created(ibv_alloc_dm(context, &attr), EINVAL);
	expect_reason("log_align_req", "77");
	attr.log_align_req = 0;
	dm = expect_created(ibv_alloc_dm(context, &attr));
	expect_not_created(ibv_alloc_dm(context, &attr), ENOMEM);
	expect_reason("200000", number(256 * KIB - 200000), "free");

	expect_error(ibv_memcpy_to_dm(dm, 199996, bytes, 8), EFAULT);
	expect_reason("ibv_memcpy_to_dm", "199996", "200000");
	expect_error(ibv_memcpy_from_dm(bytes, dm, 0, 7), EINVAL);
	expect_reason("ibv_memcpy_from_dm", "7", "multiples of 4");
	mr = expect_created(ibv_reg_dm_mr(device()->pd, dm, 1, 7, IBV_ACCESS_ZERO_BASED));
	expect_error(ibv_free_dm(dm), EBUSY);
	expect_reason("ibv_free_dm", "MR");
	assert_int_not_equal(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0), 0);
	expect_reason("ibv_rereg_mr", "device memory");
	expect_ok(ibv_dereg_mr(mr));
	expect_ok(ibv_free_dm(dm));
}

static struct ibv_cq *flush_on(const struct settings *settings, const struct ibv_mr *mr)
{
	struct endpoint *loop = new_loop(settings);
	struct ibv_qp_ex *qp = start_batch(loop);

	qp->wr_id = 0;
	ibv_wr_flush(qp, mr->rkey, (uintptr_t)mr->addr, 8, IBV_FLUSH_PERSISTENT, IBV_FLUSH_RANGE);
	expect_ok(ibv_wr_complete(qp));
	return loop->send_cq;
}

PEER_TEST(flushes, 1)
{
	struct ibv_mr *mr = new_buffer(8)->mr;

	expect_failure(flush_on(RC(.send_ops = ALL_OPS), mr), 0, IBV_WC_REM_INV_REQ_ERR,
		       "qp_access_flags", "IBV_ACCESS_FLUSH_PERSISTENT");
	expect_failure(flush_on(RC(.send_ops = ALL_OPS, .access = FLUSH_ACCESS), mr), 0,
		       IBV_WC_REM_ACCESS_ERR, number(mr->rkey), "IBV_ACCESS_FLUSH_PERSISTENT");
	mr = new_paged_mr(device()->pd, (void *)0x1000, 8, FLUSH_ACCESS);
	expect_failure(flush_on(RC(.send_ops = ALL_OPS, .access = FLUSH_ACCESS), mr), 0,
		       IBV_WC_REM_ACCESS_ERR, number(mr->rkey), "not mapped");
}
