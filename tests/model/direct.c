/* The direct verbs that both libraries have: queries, the rings behind objects, and allocators. */
#include <infiniband/mlx5dv.h>
#include <stdlib.h>
#include <time.h>

#include "common/mmio.h"
#include "tests/model/programs.h"

#define CLOCK_SLACK_S 60
#define MOST_LOANS 16

static void send_to_self(struct endpoint *end, size_t size)
{
	struct buffer *out = new_pattern_buffer(size, PATTERN(1)), *in = new_buffer(size);

	post_receive(end, 7, whole(in));
	perform(end, IBV_WR_SEND, .local = whole(out));
	expect_received(end, 7, size);
	expect_pattern(in->bytes, size, PATTERN(1));
}

#define SHOW(type, kind, object)                                                                   \
	({                                                                                         \
		struct mlx5dv_##kind answer = { 0 };                                               \
		expect_ok(mlx5dv_init_obj(&(struct mlx5dv_obj){ .kind = { object, &answer } },     \
					  MLX5DV_OBJ_##type));                                     \
		answer;                                                                            \
	})

PEER_TEST(a_query_fills_only_what_is_asked_for, 1)
{
	const size_t oldest = offsetof(struct mlx5dv_context, cqe_comp_caps);
	struct mlx5dv_context attr;

	fill_blank(&attr, sizeof(attr));
	attr.comp_mask = 0;
	assert_true(mlx5dv_is_supported(device()->context->device));
	expect_ok(mlx5dv_query_device(device()->context, &attr));
	assert_int_equal(attr.version, 0);
	assert_int_equal(attr.comp_mask, 0);
	assert_true(attr.flags & MLX5DV_CONTEXT_FLAGS_CQE_V1);
	expect_blank((char *)&attr + oldest, sizeof(attr) - oldest);
}

PEER_TEST(the_counter_converts_to_the_time_of_day, 1)
{
	const uint64_t wanted =
		MLX5DV_CONTEXT_MASK_HCA_CORE_CLOCK | MLX5DV_CONTEXT_MASK_CLOCK_INFO_UPDATE;
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };
	struct mlx5dv_context attr = { .comp_mask = wanted };
	struct mlx5dv_clock_info clock;
	uint64_t before;

	expect_ok(mlx5dv_query_device(device()->context, &attr));
	assert_int_equal(attr.comp_mask, wanted);
	assert_int_not_equal(attr.max_clock_info_update_nsec, 0);
	before = be64toh(load_word(attr.hca_core_clock));
	expect_ok(ibv_query_rt_values_ex(device()->context, &values));
	assert_in_range(values.raw_clock.tv_nsec, before, be64toh(load_word(attr.hca_core_clock)));
	expect_ok(mlx5dv_get_clock_info(device()->context, &clock));
	assert_in_range(mlx5dv_ts_to_ns(&clock, before) / 1000000000, time(NULL) - CLOCK_SLACK_S,
			time(NULL) + CLOCK_SLACK_S);
}

/* Nothing but the header's helpers lies between the program and the adapter. */
PEER_TEST(a_program_writes_a_descriptor_and_reads_its_completion, 1)
{
	struct buffer *from = new_pattern_buffer(MEDIUM, PATTERN(1)), *to = new_buffer(MEDIUM);
	struct endpoint *end = new_loop(RC());
	struct mlx5dv_qp qp = SHOW(QP, qp, end->qp);
	struct mlx5dv_cq cq = SHOW(CQ, cq, end->send_cq);
	struct mlx5_cqe64 *cqe = cq.buf;
	struct {
		struct mlx5_wqe_ctrl_seg control;
		struct mlx5_wqe_raddr_seg remote;
		struct mlx5_wqe_data_seg data;
	} *wqe = qp.sq.buf;

	assert_int_equal(qp.sq.stride, MLX5_SEND_WQE_BB);
	assert_true(qp.sq.wqe_cnt >= end->cap.max_send_wr && qp.rq.wqe_cnt >= end->cap.max_recv_wr);
	assert_ptr_equal(qp.sq.buf, (char *)qp.rq.buf + (size_t)qp.rq.wqe_cnt * qp.rq.stride);
	assert_int_equal(cq.cqe_cnt, end->send_cq->cqe + 1);
	assert_int_equal(mlx5dv_get_cqe_opcode(cqe), MLX5_CQE_INVALID);

	mlx5dv_set_ctrl_seg(&wqe->control, 0, MLX5_OPCODE_RDMA_WRITE, 0, end->qp->qp_num,
			    MLX5_WQE_CTRL_CQ_UPDATE, 3, 0, 0);
	wqe->remote = (struct mlx5_wqe_raddr_seg){ htobe64((uintptr_t)to->bytes),
						   htobe32(to->mr->rkey), 0 };
	mlx5dv_set_data_seg(&wqe->data, MEDIUM, from->mr->lkey, (uintptr_t)from->bytes);
	vb_dma_publish();
	qp.dbrec[MLX5_SND_DBR] = htobe32(1);
	vb_mmio_begin();
	vb_mmio_write64(qp.bf.reg, load_word(wqe));

	await_byte(&cqe->op_own, MLX5_CQE_REQ << 4);
	assert_int_equal(be32toh(cqe->sop_drop_qpn),
			 MLX5_OPCODE_RDMA_WRITE << 24 | end->qp->qp_num);
	expect_pattern(to->bytes, MEDIUM, PATTERN(1));
}

PEER_TEST(an_srq_an_address_and_a_pd_are_shown, 1)
{
	struct endpoint *end = new_loop(RC(.srq = new_srq(device()->pd, 3, 1)));
	struct ibv_ah_attr path = { .dlid = 0x123, .sl = 5, .port_num = options.port };
	struct mlx5dv_ah ah = SHOW(AH, ah, new_ah(device()->pd, &path));
	struct buffer *in = new_buffer(SMALL);
	const struct mlx5_wqe_data_seg *first;
	struct mlx5dv_srq srq;

	post_receive(end, 1, whole(in));
	srq = SHOW(SRQ, srq, end->qp->srq);
	first = (void *)((struct mlx5_wqe_srq_next_seg *)srq.buf + 1);
	assert_int_equal(be64toh(first->addr), (uintptr_t)in->bytes);
	assert_int_equal(be32toh(*srq.dbrec), 1);
	assert_int_equal(srq.stride, 32);
	assert_int_equal(srq.head, 1);
	assert_int_equal(be16toh(ah.av->rlid), path.dlid);
	assert_int_equal(ah.av->stat_rate_sl, path.sl);
	assert_int_not_equal(SHOW(PD, pd, new_pd()).pdn, SHOW(PD, pd, device()->pd).pdn);
}

/* With 128 bytes to an entry, a message of 50 comes in the first half. */
PEER_TEST(a_cq_has_the_entry_size_asked_for, 1)
{
	struct mlx5dv_cq_init_attr extra = { .comp_mask = MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE,
					     .cqe_size = 128 };
	struct ibv_cq_init_attr_ex attr = { .cqe = 200 };
	struct ibv_cq *cq =
		own(expect_created(mlx5dv_create_cq(device()->context, &attr, &extra)), end_cq);
	struct mlx5dv_cq shown;

	send_to_self(new_loop(RC(.recv_cq = cq)), 50);
	shown = SHOW(CQ, cq, cq);
	assert_int_equal(shown.cqe_size, 128);
	expect_pattern(shown.buf, 50, PATTERN(1));
	extra.cqe_size = 96;
	expect_not_created(mlx5dv_create_cq(device()->context, &attr, &extra), EINVAL);
}

static struct lender {
	struct {
		char *start;
		size_t size;
	} loans[MOST_LOANS];
	unsigned made, returned, limit;
} lender;

/* What it lends is dirty. */
static void *lend(size_t size, void *data)
{
	void *start = NULL;

	assert_ptr_equal(data, &lender);
	if (lender.made == lender.limit)
		return NULL;
	expect_ok(posix_memalign(&start, page_size(), size));
	lender.loans[lender.made].start = start;
	lender.loans[lender.made++].size = size;
	return memset(start, 0x5a, size);
}

static bool is_lent(const void *place)
{
	for (unsigned i = 0; i < lender.made; i++)
		if ((uintptr_t)place - (uintptr_t)lender.loans[i].start < lender.loans[i].size)
			return true;
	return false;
}

static void take_back(void *start, void *data)
{
	assert_ptr_equal(data, &lender);
	assert_true(is_lent(start));
	lender.returned++;
	free(start);
}

static void start_lending(unsigned limit)
{
	lender = (struct lender){ .limit = limit };
	expect_ok(mlx5dv_set_context_attr(
		device()->context, MLX5DV_CTX_ATTR_BUF_ALLOCATORS,
		&(struct mlx5dv_ctx_allocators){ lend, take_back, &lender }));
}

PEER_TEST(rings_lie_in_the_programs_memory, 1)
{
	struct endpoint *end;
	struct mlx5dv_qp qp;
	struct mlx5dv_cq cq;

	start_lending(MOST_LOANS);
	end = new_loop(RC());
	expect_ok(ibv_resize_cq(end->recv_cq, 1000));
	send_to_self(end, MEDIUM);
	qp = SHOW(QP, qp, end->qp);
	cq = SHOW(CQ, cq, end->recv_cq);
	assert_true(is_lent(qp.sq.buf) && is_lent(qp.rq.buf) && is_lent(qp.dbrec));
	assert_true(is_lent(cq.buf) && is_lent(cq.dbrec));
	device_close();
	assert_int_equal(lender.returned, lender.made);
}

PEER_TEST(a_failed_creation_gives_its_memory_back, 1)
{
	start_lending(1);
	assert_null(ibv_create_cq(device()->context, 8, NULL, NULL, 0));
	assert_int_equal(lender.made, 1);
	assert_int_equal(lender.returned, 1);
}
