/*
 * Breaks one of a ConnectX-3's rules, which the mlx4 model must report. It is built against
 * rdma-core, whose mlx4dv lays the rings bare. "none" does the same by hand without a fault.
 */
#include <infiniband/mlx4dv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "faults.h"
#include "mlx4/layout.h"

static struct ibv_cq *cq;
static struct ibv_qp *qp;
static struct mlx4dv_qp rings;
static struct mlx4dv_cq entries;
static volatile uint32_t *blueflame;

static void set_up(void)
{
	struct ibv_qp_init_attr shape = { .qp_type = IBV_QPT_RC, .cap = { 4, 4, 1, 1, 100 } };
	struct mlx4dv_obj objects = { .qp.out = &rings, .cq.out = &entries };
	struct ibv_pd *pd = open_pd();
	struct ibv_context *context = pd->context;

	need((cq = ibv_create_cq(context, 256, NULL, NULL, 0)), "CQ");
	objects.cq.in = shape.send_cq = shape.recv_cq = cq;
	need((objects.qp.in = qp = ibv_create_qp(pd, &shape)), "QP");
	entries.comp_mask = MLX4DV_CQ_MASK_UAR;
	need(!mlx4dv_init_obj(&objects, MLX4DV_OBJ_QP | MLX4DV_OBJ_CQ), "mlx4dv");
	move_to(qp, IBV_QPS_INIT);
	move_to(qp, IBV_QPS_ERR);
	blueflame =
		mmap(NULL, getpagesize(), PROT_WRITE, MAP_SHARED, context->cmd_fd, getpagesize());
	need(blueflame != MAP_FAILED, "BlueFlame");
}

static volatile uint32_t *slot(uint32_t index)
{
	size_t offset = (size_t)(index % rings.sq.wqe_cnt) << rings.sq.wqe_shift;

	return (uint32_t *)((char *)rings.buf.buf + rings.sq.offset + offset);
}

/* A send of 48 bytes inline, which takes two segments and five units. */
static void write_send(uint32_t index)
{
	volatile uint32_t *words = slot(index);
	bool owner = !!(index & rings.sq.wqe_cnt) != planted("owner");

	words[1] = rings.doorbell_qpn | htobe32(planted("size") ? CONTROL_SIZE : 5);
	words[2] = words[3] = 0;
	words[4] = htobe32(DATA_INLINE | (planted("boundary") ? 48 : 44));
	words[16] = planted("stamp_left") ? STAMP : htobe32(DATA_INLINE | 4);
	words[0] = htobe32((owner ? CONTROL_OWNER : 0) | index << 8 |
			   (planted("opcode") ? CONTROL_OPCODE : OP_SEND));
	if (!planted("unstamped"))
		slot(index + (PREFETCH >> rings.sq.wqe_shift) + 1)[16] = STAMP;
}

static void write_blueflame(uint32_t index)
{
	blueflame[0] = slot(index)[0] + htobe32(planted("flame_index") << 8);
	for (size_t i = 1; i < 2 * CHUNK / sizeof(uint32_t); i++)
		blueflame[i] = slot(index)[i] + (i == 5 && planted("flame_body"));
}

static void send_two_laps(void)
{
	for (uint32_t i = 0; i < 2 * rings.sq.wqe_cnt; i++) {
		write_send(i);
		if (planted("send_overrun") && i + 1 < rings.sq.wqe_cnt)
			continue;
		if (i % 2)
			write_blueflame(i);
		else
			*(volatile uint32_t *)rings.sdb =
				rings.doorbell_qpn + htobe32(planted("doorbell") << 8);
		await_completion(cq);
	}
}

static void arm(void)
{
	uint32_t word = (planted("arm_sequence") ? 2u : 1u) << 28 | ARMED << 24;
	uint32_t index = be32toh(*entries.set_ci_db) + planted("arm_index");

	if (!planted("arm_record"))
		*(volatile uint32_t *)entries.arm_db = htobe32(word | index);
	*(volatile uint64_t *)((char *)entries.cq_uar + CQ_DOORBELL) =
		htobe64((uint64_t)(word | entries.cqn) << 32 | index);
}

int main(int argc, char **argv)
{
	choose_fault(argc, argv);
	set_up();
	send_two_laps();
	*(volatile uint32_t *)rings.rdb = htobe32(rings.rq.wqe_cnt + planted("receive_overrun"));
	for (uint32_t i = 0; i < rings.rq.wqe_cnt; i++)
		await_completion(cq);
	arm();
	return ibv_destroy_qp(qp);
}
