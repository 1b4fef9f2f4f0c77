/*
 * pcap_traffic: one of each operation on the first device, between QPs of this process, for
 * test_pcap.py to find in a capture.
 * pcap_traffic COUNT [stop]: so many long writes instead, perhaps only after SIGCONT.
 */
#include <endian.h>
#include <infiniband/verbs.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define LONG 70001
#define QKEY 0x1234
#define FIRST_PSN 0xfffff0
#define RIGHTS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)

#define MUST(condition)                                                                            \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "line %d: not %s\n", __LINE__, #condition);                \
			exit(1);                                                                   \
		}                                                                                  \
	} while (0)

static struct {
	uint64_t word;
	uint8_t source[LONG], target[LONG], local[LONG];
} memory = { .word = 40 };

static struct ibv_pd *pd;
static struct ibv_mr *mr;
static struct ibv_cq *sent, *received;
static struct ibv_ah_attr address = { .port_num = 1 };

static struct ibv_qp *create(enum ibv_qp_type type)
{
	struct ibv_qp_init_attr init = { .send_cq = sent,
					 .recv_cq = received,
					 .cap = { 4, 4, 1, 1, 0 },
					 .qp_type = type,
					 .sq_sig_all = 1 };
	struct ibv_qp *qp = ibv_create_qp(pd, &init);

	MUST(qp);
	return qp;
}

static void start(struct ibv_qp *qp, const struct ibv_qp *peer)
{
	const int path = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	const int masks[][3] = {
		[IBV_QPT_RC] = { IBV_QP_ACCESS_FLAGS,
				 path | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
				 IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
					 IBV_QP_TIMEOUT },
		[IBV_QPT_UC] = { IBV_QP_ACCESS_FLAGS, path },
		[IBV_QPT_UD] = { IBV_QP_QKEY },
	};
	const int always[] = { IBV_QP_PKEY_INDEX | IBV_QP_PORT, 0, IBV_QP_SQ_PSN };
	struct ibv_qp_attr attr = { .path_mtu = IBV_MTU_1024,
				    .qkey = QKEY,
				    .rq_psn = FIRST_PSN,
				    .sq_psn = FIRST_PSN,
				    .dest_qp_num = peer->qp_num,
				    .qp_access_flags = RIGHTS,
				    .ah_attr = address,
				    .max_rd_atomic = 1,
				    .max_dest_rd_atomic = 1,
				    .min_rnr_timer = 12,
				    .port_num = 1 };

	for (int step = 0; step < 3; step++) {
		attr.qp_state = IBV_QPS_INIT + step;
		MUST(!ibv_modify_qp(qp, &attr,
				    IBV_QP_STATE | always[step] | masks[qp->qp_type][step]));
	}
}

static void make_pair(enum ibv_qp_type type, struct ibv_qp *pair[2])
{
	pair[0] = create(type);
	pair[1] = create(type);
	start(pair[0], pair[1]);
	start(pair[1], pair[0]);
}

static void await(struct ibv_cq *cq, enum ibv_wc_status status)
{
	struct ibv_wc wc;

	while (!ibv_poll_cq(cq, 1, &wc))
		;
	MUST(wc.status == status);
}

static void post(struct ibv_qp *qp, struct ibv_send_wr wr, void *bytes, uint32_t length,
		 enum ibv_wc_status status)
{
	struct ibv_sge sge = { (uintptr_t)bytes, length, mr->lkey };
	struct ibv_send_wr *bad;

	wr.sg_list = &sge;
	wr.num_sge = 1;
	MUST(!ibv_post_send(qp, &wr, &bad));
	await(sent, status);
}

static void deliver(struct ibv_qp *pair[2], struct ibv_send_wr wr, uint32_t length)
{
	struct ibv_sge sge = { (uintptr_t)memory.local, LONG, mr->lkey };
	struct ibv_recv_wr receive = { .sg_list = &sge, .num_sge = 1 }, *bad;

	MUST(!ibv_post_recv(pair[1], &receive, &bad));
	post(pair[0], wr, memory.source, length, IBV_WC_SUCCESS);
	await(received, IBV_WC_SUCCESS);
}

static struct ibv_send_wr request(enum ibv_wr_opcode opcode)
{
	return (struct ibv_send_wr){ .opcode = opcode,
				     .imm_data = htobe32(0xcafe),
				     .wr.rdma = { (uintptr_t)memory.target, mr->rkey } };
}

static void atomic(struct ibv_qp *qp, enum ibv_wr_opcode opcode, uint64_t operand, uint64_t swap)
{
	const struct ibv_send_wr wr = {
		.opcode = opcode, .wr.atomic = { (uintptr_t)&memory.word, operand, swap, mr->rkey }
	};

	post(qp, wr, memory.local, sizeof(uint64_t), IBV_WC_SUCCESS);
}

static void do_each(struct ibv_qp *pair[2])
{
	struct ibv_send_wr wr = request(IBV_WR_RDMA_WRITE);

	deliver(pair, request(IBV_WR_SEND), 5);
	deliver(pair, request(IBV_WR_SEND_WITH_IMM), LONG);
	post(pair[0], wr, memory.source, LONG, IBV_WC_SUCCESS);
	post(pair[0], request(IBV_WR_RDMA_READ), memory.local, LONG, IBV_WC_SUCCESS);
	deliver(pair, request(IBV_WR_RDMA_WRITE_WITH_IMM), 7);
	atomic(pair[0], IBV_WR_ATOMIC_FETCH_AND_ADD, 2, 0);
	atomic(pair[0], IBV_WR_ATOMIC_CMP_AND_SWP, 42, 99);
	wr.wr.rdma.rkey++;
	post(pair[0], wr, memory.source, 9, IBV_WC_REM_ACCESS_ERR);

	make_pair(IBV_QPT_RC, pair);
	post(pair[0], request(IBV_WR_SEND), memory.source, 3, IBV_WC_RNR_RETRY_EXC_ERR);

	make_pair(IBV_QPT_UC, pair);
	deliver(pair, request(IBV_WR_SEND), 1500);

	make_pair(IBV_QPT_UD, pair);
	wr = (struct ibv_send_wr){ .opcode = IBV_WR_SEND,
				   .wr.ud = { ibv_create_ah(pd, &address), pair[1]->qp_num,
					      QKEY } };
	MUST(wr.wr.ud.ah);
	deliver(pair, wr, 11);
}

int main(int argc, char **argv)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = devices && *devices ? ibv_open_device(*devices) : NULL;
	struct ibv_port_attr port;
	struct ibv_qp *pair[2];

	MUST(context && !ibv_query_port(context, 1, &port));
	ibv_free_device_list(devices);
	address.dlid = port.lid;
	for (size_t i = 0; i < LONG; i++)
		memory.source[i] = (uint8_t)(i % 251);
	pd = ibv_alloc_pd(context);
	mr = pd ? ibv_reg_mr(pd, &memory, sizeof(memory), IBV_ACCESS_LOCAL_WRITE | RIGHTS) : NULL;
	sent = ibv_create_cq(context, 16, NULL, NULL, 0);
	received = ibv_create_cq(context, 16, NULL, NULL, 0);
	MUST(mr && sent && received);
	make_pair(IBV_QPT_RC, pair);
	printf("key %#x target %p\n", mr->rkey, (void *)memory.target);
	fflush(stdout);

	if (argc > 2)
		raise(SIGSTOP);
	if (argc == 1)
		do_each(pair);
	for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--)
		post(pair[0], request(IBV_WR_RDMA_WRITE), memory.source, LONG, IBV_WC_SUCCESS);
	puts("done");
	return ibv_close_device(context);
}
