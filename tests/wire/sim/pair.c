#include "pair.h"

struct pair pair_connect(struct ibv_qp_attr attr)
{
	static uint64_t memory[2][PAIR_BYTES / sizeof(uint64_t)];
	static struct pair pair;

	for (int side = 0; side < 2; side++) {
		if (!pair.mrs[side])
			pair.mrs[side] =
				ibv_reg_mr(hosts[side].pd, memory[side], PAIR_BYTES, RIG_RIGHTS);
		CHECK(pair.mrs[side]);
	}
	network_connect(pair.qps, IBV_QPT_RC, attr);
	return pair;
}

void pair_end(const struct pair *pair)
{
	rig_destroy_qp(pair->qps[0]);
	rig_destroy_qp(pair->qps[1]);
}

void pair_post(const struct pair *pair, int side, enum ibv_wr_opcode opcode, uint32_t length)
{
	const struct ibv_mr *near = pair->mrs[side], *far = pair->mrs[!side];
	struct ibv_sge sge = { (uintptr_t)near->addr, length, near->lkey };
	struct ibv_send_wr wr = { .sg_list = &sge, .num_sge = 1, .opcode = opcode }, *bad;

	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr.wr.atomic.remote_addr = (uintptr_t)far->addr;
		wr.wr.atomic.compare_add = 1;
		wr.wr.atomic.rkey = far->rkey;
	} else {
		wr.wr.rdma.remote_addr = (uintptr_t)far->addr;
		wr.wr.rdma.rkey = far->rkey;
	}
	CHECK(!ibv_post_send(pair->qps[side], &wr, &bad));
}

void pair_post_receive(const struct pair *pair, int side, uint32_t length)
{
	struct ibv_sge sge = { (uintptr_t)pair->mrs[side]->addr, length, pair->mrs[side]->lkey };
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	CHECK(!ibv_post_recv(pair->qps[side], &wr, &bad));
}
