/* mlx5's dynamically connected transport: initiators that name a target in each request. */
#include <endian.h>
#include <infiniband/mlx5dv.h>

#include "common/compiler.h"
#include "tests/model/programs.h"

#define KEY UINT64_C(0x1122334455667788)
#define DEPTH 8
#define BATCH 4
#define MAX_INLINE 150
#define SLOT (8 * KIB)
#define ADDEND 0x0102030405

struct target {
	struct ibv_qp *qp;
	struct ibv_srq *srq;
	struct ibv_cq *cq;
	uint64_t key;
	struct buffer *memory;
};

struct initiator {
	struct ibv_qp *qp;
	struct ibv_qp_ex *builder;
	struct ibv_cq *cq;
	struct ibv_ah *ah;
	struct buffer *memory;
};

/* One request. It uses the same slot of the memory at both ends. */
struct item {
	const struct target *target;
	enum ibv_wr_opcode opcode;
	uint32_t slot, length;
	uint64_t origin;
	bool is_inline;
};

static struct ibv_qp_init_attr_ex common_attributes(struct ibv_cq *cq)
{
	return (struct ibv_qp_init_attr_ex){ .send_cq = cq,
					     .recv_cq = cq,
					     .qp_type = IBV_QPT_DRIVER,
					     .comp_mask = IBV_QP_INIT_ATTR_PD,
					     .pd = device()->pd };
}

static struct ibv_qp *create(struct ibv_qp_init_attr_ex *attr, enum mlx5dv_dc_type type,
			     uint64_t key)
{
	struct mlx5dv_qp_init_attr direct = {
		.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC,
		.dc_init_attr = { .dc_type = type, .dct_access_key = key },
	};

	return mlx5dv_create_qp(device()->context, attr, &direct);
}

static int modify(struct ibv_qp *qp, enum ibv_qp_state state, int mask)
{
	const struct address port = { .gid = device()->gid, .lid = device()->port.lid };
	struct ibv_qp_attr attr = { .qp_state = state,
				    .path_mtu = IBV_MTU_1024,
				    .qp_access_flags = REMOTE_ACCESS,
				    .ah_attr = path_to(&port, device()->global),
				    .max_rd_atomic = 1,
				    .min_rnr_timer = 12,
				    .port_num = options.port,
				    .timeout = 10,
				    .retry_cnt = 1,
				    .rnr_retry = RNR_FOR_EVER };

	return ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask);
}

#define BINDING (IBV_QP_PKEY_INDEX | IBV_QP_PORT)
#define TARGET_RTR (IBV_QP_MIN_RNR_TIMER | IBV_QP_AV | IBV_QP_PATH_MTU)

static struct target new_idle_target(uint64_t key, size_t size)
{
	struct target target = { .srq = new_srq(device()->pd, DEPTH, 1),
				 .cq = new_cq(2 * DEPTH, NULL),
				 .key = key,
				 .memory = new_buffer(size) };
	struct ibv_qp_init_attr_ex attr = common_attributes(target.cq);
	uint32_t number;

	/* perftest asks, though it is no XRC SRQ. */
	expect_ok(ibv_get_srq_num(target.srq, &number));
	attr.srq = target.srq;
	target.qp = own(expect_created(create(&attr, MLX5DV_DCTYPE_DCT, key)), end_qp);
	return target;
}

static struct target new_target(uint64_t key, size_t size)
{
	struct target target = new_idle_target(key, size);

	expect_ok(modify(target.qp, IBV_QPS_INIT, BINDING | IBV_QP_ACCESS_FLAGS));
	expect_ok(modify(target.qp, IBV_QPS_RTR, TARGET_RTR));
	return target;
}

static void start_initiator(struct ibv_qp *qp)
{
	expect_ok(modify(qp, IBV_QPS_INIT, BINDING));
	expect_ok(modify(qp, IBV_QPS_RTR, IBV_QP_PATH_MTU | IBV_QP_AV));
	expect_ok(modify(qp, IBV_QPS_RTS,
			 IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				 IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_SQ_PSN));
}

static struct initiator new_initiator(size_t size)
{
	const struct address port = { .gid = device()->gid, .lid = device()->port.lid };
	struct ibv_ah_attr path = path_to(&port, device()->global);
	struct initiator initiator = { .cq = new_cq(2 * DEPTH, NULL),
				       .ah = new_ah(device()->pd, &path),
				       .memory = new_buffer(size) };
	struct ibv_qp_init_attr_ex attr = common_attributes(initiator.cq);

	attr.cap = (struct ibv_qp_cap){ .max_send_wr = DEPTH,
					.max_send_sge = 2,
					.max_inline_data = MAX_INLINE };
	/* Which lets a short response come back inside a completion of 128 bytes. */
	attr.sq_sig_all = 1;
	attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	attr.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM |
			      IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
			      IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
			      IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
	initiator.qp = own(expect_created(create(&attr, MLX5DV_DCTYPE_DCI, 0)), end_qp);
	initiator.builder = expect_created(ibv_qp_to_qp_ex(initiator.qp));
	start_initiator(initiator.qp);
	return initiator;
}

static size_t offset_of(const struct item *item)
{
	return item->slot * SLOT;
}

static void prepare(const struct initiator *from, const struct item *item)
{
	const struct buffer *far = item->target->memory;
	struct ibv_sge room = slice(far, offset_of(item), item->length);
	struct ibv_recv_wr receive = { .wr_id = item->slot, .sg_list = &room, .num_sge = 1 }, *bad;

	fill_pattern((fetches(item->opcode) ? far : from->memory)->bytes + offset_of(item),
		     item->length, item->origin);
	if (consumes_receive(item->opcode))
		expect_ok(ibv_post_srq_recv(item->target->srq, &receive, &bad));
}

static void begin(struct ibv_qp_ex *qp, const struct item *item)
{
	const struct buffer *far = item->target->memory;
	uint8_t *place = far->bytes + offset_of(item);
	uint64_t address = (uintptr_t)place;

	qp->wr_id = item->slot;
	qp->wr_flags = IBV_SEND_SIGNALED;
	switch (item->opcode) {
	case IBV_WR_SEND:
		ibv_wr_send(qp);
		break;
	case IBV_WR_SEND_WITH_IMM:
		ibv_wr_send_imm(qp, htobe32(item->origin));
		break;
	case IBV_WR_RDMA_WRITE:
		ibv_wr_rdma_write(qp, far->mr->rkey, address);
		break;
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		ibv_wr_rdma_write_imm(qp, far->mr->rkey, address, htobe32(item->origin));
		break;
	case IBV_WR_RDMA_READ:
		ibv_wr_rdma_read(qp, far->mr->rkey, address);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		ibv_wr_atomic_cmp_swp(qp, far->mr->rkey, address, load_word(place),
				      load_word(place) + ADDEND);
		break;
	default:
		ibv_wr_atomic_fetch_add(qp, far->mr->rkey, address, ADDEND);
	}
}

static void build(const struct initiator *from, const struct item *item)
{
	size_t offset = offset_of(item), half = is_atomic(item->opcode) ? 0 : item->length / 2;
	struct ibv_sge parts[] = { slice(from->memory, offset, half),
				   slice(from->memory, offset + half, item->length - half) };
	struct ibv_qp_ex *qp = from->builder;

	prepare(from, item);
	begin(qp, item);
	mlx5dv_wr_set_dc_addr(mlx5dv_qp_ex_from_ibv_qp_ex(qp), from->ah, item->target->qp->qp_num,
			      item->target->key);
	if (item->is_inline)
		ibv_wr_set_inline_data(qp, from->memory->bytes + offset, item->length);
	else if (half)
		ibv_wr_set_sge_list(qp, 2, parts);
	else
		ibv_wr_set_sge(qp, parts[1].lkey, parts[1].addr, parts[1].length);
}

static void post_items(const struct initiator *from, const struct item *items, unsigned count)
{
	ibv_wr_start(from->builder);
	for (unsigned i = 0; i < count; i++)
		build(from, &items[i]);
	expect_ok(ibv_wr_complete(from->builder));
}

static void check_receive(const struct item *item)
{
	struct ibv_wc wc = expect_completion(item->target->cq, item->slot, IBV_WC_SUCCESS);

	assert_int_equal(wc.opcode,
			 is_send(item->opcode) ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM);
	assert_int_equal(wc.byte_len, item->length);
	assert_int_equal(wc.qp_num, item->target->qp->qp_num);
	assert_int_equal(!!(wc.wc_flags & IBV_WC_WITH_IMM), has_immediate(item->opcode));
	if (has_immediate(item->opcode))
		assert_int_equal(be32toh(wc.imm_data), (uint32_t)item->origin);
}

/* It leaves both slots blank again. */
static void check_item(const struct initiator *from, const struct item *item)
{
	struct ibv_wc wc = expect_completion(from->cq, item->slot, IBV_WC_SUCCESS);
	uint8_t *near = from->memory->bytes + offset_of(item);
	uint8_t *far = item->target->memory->bytes + offset_of(item);

	assert_int_equal(wc.opcode, completion_opcode(item->opcode));
	assert_int_equal(wc.qp_num, from->qp->qp_num);
	if (consumes_receive(item->opcode))
		check_receive(item);
	expect_pattern(near, item->length, item->origin);
	if (is_atomic(item->opcode))
		assert_int_equal(load_word(far), load_word(near) + ADDEND);
	else
		expect_pattern(far, item->length, item->origin);
	fill_blank(near, item->length);
	fill_blank(far, item->length);
}

static struct item draw(struct random *random, const struct target *target, uint32_t slot)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND,
		IBV_WR_SEND_WITH_IMM,
		IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_READ,
		IBV_WR_ATOMIC_CMP_AND_SWP,
		IBV_WR_ATOMIC_FETCH_AND_ADD,
		IBV_WR_RDMA_WRITE_WITH_IMM,
	};
	struct item item = { .target = target, .slot = slot };

	item.opcode = opcodes[random_below(random, VB_ARRAY_SIZE(opcodes))];
	item.length = is_atomic(item.opcode) ? sizeof(uint64_t) : 1 + random_size(random, 12);
	item.origin = random_below(random, UINT32_MAX);
	item.is_inline =
		!fetches(item.opcode) && item.length <= MAX_INLINE && random_below(random, 2);
	return item;
}

/* Every ring wraps many times, and descriptors of 2 to 4 blocks straddle the send ring's end. */
PEER_TEST(random_batches_reach_two_targets, 1)
{
	const struct target targets[] = { new_target(KEY, BATCH * SLOT),
					  new_target(~KEY, BATCH * SLOT) };
	struct initiator from = new_initiator(BATCH * SLOT);
	struct random random = random_stream(0);

	for (int round = 0; round < 200; round++) {
		unsigned count = 1 + random_below(&random, BATCH);
		struct item items[BATCH];

		for (unsigned i = 0; i < count; i++)
			items[i] = draw(&random, &targets[random_below(&random, 2)], i);
		post_items(&from, items, count);
		for (unsigned i = 0; i < count; i++)
			check_item(&from, &items[i]);
		expect_blank(from.memory->bytes, BATCH * SLOT);
		expect_blank(targets[0].memory->bytes, BATCH * SLOT);
		expect_blank(targets[1].memory->bytes, BATCH * SLOT);
	}
}

PEER_TEST(long_sends_of_two_initiators_stay_apart, 1)
{
	const uint32_t length = 3 * MIB;
	struct target target = new_target(KEY, 2 * length);
	struct initiator from[] = { new_initiator(2 * length), new_initiator(2 * length) };
	struct item items[] = { { &target, IBV_WR_SEND, 0, length, PATTERN(1), false },
				{ &target, IBV_WR_SEND, length / SLOT, length, PATTERN(1),
				  false } };

	for (int i = 0; i < 2; i++) {
		ibv_wr_start(from[i].builder);
		build(&from[i], &items[i]);
	}
	for (int i = 0; i < 2; i++)
		expect_ok(ibv_wr_complete(from[i].builder));
	for (int i = 0; i < 2; i++)
		check_item(&from[i], &items[i]);
}

/* The initiator fails and flushes. The target has lost nothing, and serves it after a reset. */
static void fail_and_recover(const struct target *target, const struct target *mistaken,
			     enum ibv_wc_status status)
{
	struct initiator from = new_initiator(2 * SLOT);
	struct item items[] = { { mistaken, IBV_WR_RDMA_WRITE, 0, 100, PATTERN(1), false },
				{ target, IBV_WR_RDMA_WRITE, 1, 100, PATTERN(2), false } };

	post_items(&from, items, 2);
	expect_completion(from.cq, 0, status);
	expect_completion(from.cq, 1, IBV_WC_WR_FLUSH_ERR);
	expect_blank(target->memory->bytes, 2 * SLOT);
	expect_blank(mistaken->memory->bytes, 2 * SLOT);
	expect_ok(modify(from.qp, IBV_QPS_RESET, 0));
	start_initiator(from.qp);
	items[1].opcode = IBV_WR_SEND;
	post_items(&from, &items[1], 1);
	check_item(&from, &items[1]);
}

static void a_wrong_key_is_not_answered(unsigned bit)
{
	struct target target = new_target(KEY, 2 * SLOT), mistaken = target;

	mistaken.key ^= UINT64_C(1) << bit;
	fail_and_recover(&target, &mistaken, IBV_WC_RETRY_EXC_ERR);
}
PEER_CASE(a_wrong_key_is_not_answered, low_bit, 1, 0);
PEER_CASE(a_wrong_key_is_not_answered, high_bit, 1, 63);

PEER_TEST(a_forbidden_write_fails_only_the_initiator, 1)
{
	struct target target = new_target(KEY, 2 * SLOT), mistaken = target;

	mistaken.memory = new_buffer_in(device()->pd, 2 * SLOT, IBV_ACCESS_LOCAL_WRITE);
	fail_and_recover(&target, &mistaken, IBV_WC_REM_ACCESS_ERR);
}

PEER_TEST(a_target_gets_its_number_in_rtr_and_stays_there, 1)
{
	struct ibv_qp *qp = new_idle_target(KEY, SLOT).qp;
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	expect_error(modify(qp, IBV_QPS_INIT, BINDING), EINVAL);
	expect_ok(modify(qp, IBV_QPS_INIT, BINDING | IBV_QP_ACCESS_FLAGS));
	expect_error(modify(qp, IBV_QPS_RTR, TARGET_RTR | IBV_QP_RQ_PSN), EINVAL);
	assert_int_equal(qp->qp_num, 0);
	expect_ok(modify(qp, IBV_QPS_RTR, TARGET_RTR));
	assert_int_not_equal(qp->qp_num, 0);
	expect_error(modify(qp, IBV_QPS_RTS, 0), EINVAL);
	expect_error(modify(qp, IBV_QPS_RESET, 0), EINVAL);
	expect_ok(ibv_query_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PATH_MTU, &init));
	assert_int_equal(attr.qp_state, IBV_QPS_RTR);
	assert_int_equal(attr.path_mtu, IBV_MTU_1024);
}

PEER_TEST(a_target_needs_an_srq, 1)
{
	struct ibv_qp_init_attr_ex attr = common_attributes(new_cq(DEPTH, NULL));

	expect_not_created(create(&attr, MLX5DV_DCTYPE_DCT, KEY), EINVAL);
}

PEER_TEST(the_port_belongs_to_no_switch, 1)
{
	struct mlx5dv_port port = { .flags = UINT64_MAX };

	expect_ok(mlx5dv_query_port(device()->context, options.port, &port));
	assert_int_equal(port.flags, 0);
	expect_error(mlx5dv_query_port(device()->context, 2, &port), EINVAL);
}

PEER_TEST(the_clock_runs, 1)
{
	struct ibv_values_ex first = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK }, later = first;

	expect_ok(ibv_query_rt_values_ex(device()->context, &first));
	assert_int_equal(first.comp_mask, IBV_VALUES_MASK_RAW_CLOCK);
	peer_await(!ibv_query_rt_values_ex(device()->context, &later) &&
		   later.raw_clock.tv_nsec > first.raw_clock.tv_nsec);
}
