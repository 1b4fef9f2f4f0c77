/*
 * Breaks one of a ConnectX-4's rules, which the mlx5 model must report. It is built against
 * rdma-core, whose mlx5dv lays the rings bare. "none" does the same by hand without a fault.
 */
#include <infiniband/mlx5dv.h>

#include "faults.h"
#include "mlx5/layout.h"

/* Of each send, which fills two blocks with inline data. */
#define BLOCKS 2
#define SIZE (BLOCKS * BLOCK_SIZE)

static struct ibv_cq *cq;
static struct ibv_qp *qp;
static struct mlx5dv_qp rings;
static struct mlx5dv_cq entries;

static void set_up(void)
{
	struct ibv_qp_init_attr shape = { .qp_type = IBV_QPT_RC, .cap = { 4, 4, 1, 1, 100 } };
	struct mlx5dv_obj objects = { .qp.out = &rings, .cq.out = &entries };
	struct ibv_pd *pd = open_pd();

	need((cq = ibv_create_cq(pd->context, 256, NULL, NULL, 0)), "CQ");
	objects.cq.in = shape.send_cq = shape.recv_cq = cq;
	need((objects.qp.in = qp = ibv_create_qp(pd, &shape)), "QP");
	need(!mlx5dv_init_obj(&objects, MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ), "mlx5dv");
	move_to(qp, IBV_QPS_INIT);
	move_to(qp, IBV_QPS_ERR);
}

static void write_record(__be32 *record, size_t offset, uint32_t value)
{
	((volatile __be32 *)record)[offset / sizeof(*record)] = htobe32(value);
}

static const volatile uint64_t *write_send(uint32_t index)
{
	volatile uint32_t *words =
		(uint32_t *)((char *)rings.sq.buf + index % rings.sq.wqe_cnt * BLOCK_SIZE);

	words[0] = htobe32((index + planted("index")) << 8 | (planted("opcode") ? 0x7f : WQE_SEND));
	words[1] =
		htobe32((qp->qp_num + planted("qp")) << 8 |
			(planted("size_zero") ? 0 : SIZE / SEGMENT_SIZE - planted("size_short")));
	words[2] = htobe32(planted("reserved") << 8 | CONTROL_COMPLETE);
	words[3] = 0;
	words[4] = htobe32(INLINE_DATA | (SIZE - SEGMENT_SIZE - 4));
	return (const volatile uint64_t *)words;
}

static void ring(const volatile uint64_t *send, bool by_blueflame)
{
	volatile uint64_t *page = (uint64_t *)((char *)rings.bf.reg + by_blueflame * rings.bf.size);
	size_t words = (planted("flame_short") ? BLOCK_SIZE : SIZE) / sizeof(*page);
	uint64_t first = be64toh(send[0]);

	if (planted("doorbell_index"))
		first += 1ull << 40;
	if (planted("doorbell_qp"))
		first += 1ull << 20;
	page[0] = htobe64(first);
	for (size_t i = 1; by_blueflame && i < words; i++)
		page[i] = send[i] + (i == 5 && planted("flame_body"));
}

static void send_two_laps(void)
{
	for (uint32_t i = 0; i < 2 * rings.sq.wqe_cnt; i += BLOCKS) {
		const volatile uint64_t *send = write_send(i);

		if (planted("send_overrun") && i < rings.sq.wqe_cnt)
			continue;
		if (!planted("record_missing"))
			write_record(rings.dbrec, RECORD_SEND,
				     i + BLOCKS - planted("record_short"));
		ring(send, i / BLOCKS % 2 == 0);
		await_completion(cq);
		/* The model sees a short copy once it knows that no more of it is coming. */
		if (planted("flame_short"))
			exit(ibv_destroy_qp(qp));
	}
}

static void arm(void)
{
	uint32_t command = (uint32_t)planted("arm_sequence") << ARM_SEQUENCE_SHIFT |
			   (be32toh(*entries.dbrec) + planted("arm_index"));

	if (!planted("arm_record"))
		write_record(entries.dbrec, RECORD_ARM, command);
	*(volatile uint64_t *)((char *)entries.cq_uar + UAR_CQ_DOORBELL) =
		htobe64((uint64_t)command << 32 | (entries.cqn + planted("arm_cq")));
}

static void connect_to_itself(struct ibv_qp *loop)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR,
				    .path_mtu = IBV_MTU_1024,
				    .dest_qp_num = loop->qp_num,
				    .ah_attr.port_num = 1 };
	struct ibv_port_attr port;

	need(!ibv_query_port(loop->context, 1, &port), "port");
	attr.ah_attr.dlid = port.lid;
	move_to(loop, IBV_QPS_INIT);
	need(!ibv_modify_qp(loop, &attr,
			    IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				    IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				    IBV_QP_MIN_RNR_TIMER),
	     "RTR");
	attr.qp_state = IBV_QPS_RTS;
	need(!ibv_modify_qp(loop, &attr,
			    IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				    IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC),
	     "RTS");
}

/* The adapter reads an SRQ only when a message comes. */
static void receive_from_an_srq(void)
{
	struct ibv_qp_init_attr shape = {
		.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC, .cap = { 1 }
	};
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND }, *bad_send;
	struct ibv_recv_wr receive = { 0 }, *bad_receive;
	struct mlx5dv_srq list = { 0 };
	struct ibv_qp *loop;

	shape.srq = ibv_create_srq(qp->pd, &(struct ibv_srq_init_attr){ .attr = { 4, 1, 0 } });
	need(shape.srq, "SRQ");
	need((loop = ibv_create_qp(qp->pd, &shape)), "QP");
	need(!mlx5dv_init_obj(&(struct mlx5dv_obj){ .srq = { shape.srq, &list } }, MLX5DV_OBJ_SRQ),
	     "mlx5dv");
	connect_to_itself(loop);
	need(!ibv_post_srq_recv(shape.srq, &receive, &bad_receive), "receive");
	if (planted("srq_link"))
		((struct link_segment *)list.buf)->next = 0;
	if (planted("srq_overrun"))
		write_record(list.dbrec, 0, 0x1000);
	need(!ibv_post_send(loop, &send, &bad_send), "send");
	await_completion(cq);
}

int main(int argc, char **argv)
{
	choose_fault(argc, argv);
	set_up();
	send_two_laps();
	write_record(entries.dbrec, RECORD_CONSUMED, be32toh(*entries.dbrec) + planted("consumer"));
	write_record(rings.dbrec, RECORD_RECEIVE, rings.rq.wqe_cnt + planted("receive_overrun"));
	/* A poll would mend the record. */
	while (planted("consumer"))
		pause();
	for (uint32_t i = 0; i < rings.rq.wqe_cnt; i++)
		await_completion(cq);
	receive_from_an_srq();
	arm();
	return ibv_destroy_qp(qp);
}
