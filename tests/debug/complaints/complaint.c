/*
 * complaint MISTAKE [DEVICE GID_INDEX]: makes a common mistake, and prints the bare symptom that
 * a program sees. Two QPs of the one process talk to each other. Some mistakes never return.
 */
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/compiler.h"

#define DEPTH 15
#define FOR_EVER 7
#define RTR_MASK                                                                                   \
	(IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |            \
	 IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)

#define must(condition)                                                                            \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			printf("line %d: %s is false: %m\n", __LINE__, #condition);                \
			exit(2);                                                                   \
		}                                                                                  \
	} while (0)

static const char *device_name = "soft0";
static int gid_index;
static struct ibv_context *context;
static struct ibv_comp_channel *channel;
static struct ibv_pd *pd;
static struct ibv_mr *mr;
static struct ibv_cq *cq;
static struct ibv_qp *sender, *receiver;
static char buffer[64];

static void symptom(int error)
{
	printf("symptom: %s\n", strerror(error));
}

static void open_device(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	for (int i = 0; list && list[i]; i++) {
		if (!strcmp(ibv_get_device_name(list[i]), device_name))
			must((context = ibv_open_device(list[i])));
	}
	ibv_free_device_list(list);
	if (!context) {
		puts("symptom: no device");
		exit(0);
	}
	must((pd = ibv_alloc_pd(context)));
}

static struct ibv_qp *create_qp(uint32_t inline_size)
{
	struct ibv_qp_init_attr attr = { .qp_type = IBV_QPT_RC,
					 .send_cq = cq,
					 .recv_cq = cq,
					 .cap = { DEPTH, DEPTH, 1, 1, inline_size } };

	return ibv_create_qp(pd, &attr);
}

static struct ibv_qp *initialised_qp(void)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT,
				    .port_num = 1,
				    .qp_access_flags = IBV_ACCESS_REMOTE_WRITE };
	struct ibv_qp *qp = create_qp(0);

	must(qp);
	must(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	return qp;
}

static void create_objects(int cq_size)
{
	must((mr = ibv_reg_mr(pd, buffer, sizeof(buffer),
			      IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)));
	must((channel = ibv_create_comp_channel(context)));
	must((cq = ibv_create_cq(context, cq_size, NULL, channel, 0)));
	sender = initialised_qp();
	receiver = initialised_qp();
}

static struct ibv_qp_attr path_to(const struct ibv_qp *peer)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer->qp_num,
		.min_rnr_timer = 20,
		.ah_attr = { .port_num = 1,
			     .is_global = 1,
			     .grh = { .sgid_index = gid_index, .hop_limit = 64 } },
	};
	struct ibv_port_attr port;

	must(!ibv_query_port(context, 1, &port));
	must(!ibv_query_gid(context, 1, gid_index, &attr.ah_attr.grh.dgid));
	attr.ah_attr.dlid = port.lid;
	return attr;
}

/* A timeout of 0 is endless, which is safe on a loaded machine. */
static void connect_to(struct ibv_qp *qp, const struct ibv_qp *peer, int timeout, int rnr_retry)
{
	struct ibv_qp_attr attr = path_to(peer);

	must(!ibv_modify_qp(qp, &attr, RTR_MASK));
	attr = (struct ibv_qp_attr){
		.qp_state = IBV_QPS_RTS, .timeout = timeout, .retry_cnt = 2, .rnr_retry = rnr_retry
	};
	must(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				    IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC));
}

static void create_pair(int cq_size, int rnr_retry)
{
	create_objects(cq_size);
	connect_to(sender, receiver, 0, rnr_retry);
	connect_to(receiver, sender, 0, rnr_retry);
}

static int post(enum ibv_wr_opcode opcode, unsigned int flags)
{
	struct ibv_sge sge = { (uintptr_t)buffer, 8, mr->lkey };
	struct ibv_send_wr *bad, wr = { .wr_id = 1,
					.sg_list = &sge,
					.num_sge = 1,
					.opcode = opcode,
					.send_flags = flags,
					.wr.rdma = { (uintptr_t)buffer + 32, mr->rkey } };

	return ibv_post_send(sender, &wr, &bad);
}

static void await_completion(void)
{
	struct ibv_wc wc;
	int count;

	while (!(count = ibv_poll_cq(cq, 1, &wc)))
		usleep(1000);
	must(count == 1);
	printf("symptom: %s\n", ibv_wc_status_str(wc.status));
}

static void nothing(void)
{
	puts("opened");
}

static void short_mask(void)
{
	struct ibv_qp_attr attr;

	create_objects(64);
	attr = path_to(receiver);
	symptom(ibv_modify_qp(sender, &attr, RTR_MASK & ~IBV_QP_MIN_RNR_TIMER));
}

static void skipped_state(void)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS };

	create_objects(64);
	symptom(ibv_modify_qp(sender, &attr, IBV_QP_STATE));
}

static void use_gid(int index)
{
	struct ibv_qp_attr attr;

	create_objects(64);
	attr = path_to(receiver);
	attr.ah_attr.grh.sgid_index = index;
	symptom(ibv_modify_qp(sender, &attr, RTR_MASK));
}

static void empty_gid(void)
{
	use_gid(9);
}

/* On RoCE that one is link-local IPv6. */
static void first_gid(void)
{
	use_gid(0);
}

static void unready_peer(void)
{
	create_objects(64);
	connect_to(sender, receiver, 12, FOR_EVER);
	must(!post(IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED));
	await_completion();
}

static void large_region(void)
{
	static char region[1 << 20];

	symptom(ibv_reg_mr(pd, region, sizeof(region), IBV_ACCESS_LOCAL_WRITE) ? 0 : errno);
}

static void await_event(void)
{
	struct ibv_cq *ready;
	void *unused;

	must(!post(IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED));
	must(!ibv_get_cq_event(channel, &ready, &unused));
}

static void unacknowledged(void)
{
	create_pair(64, FOR_EVER);
	must(!ibv_req_notify_cq(cq, 0));
	await_event();
	must(!ibv_destroy_qp(sender) && !ibv_destroy_qp(receiver));
	symptom(ibv_destroy_cq(cq));
}

static void unarmed(void)
{
	create_pair(64, FOR_EVER);
	await_event();
}

static void large_inline(void)
{
	must((cq = ibv_create_cq(context, 64, NULL, NULL, 0)));
	symptom(create_qp(65536) ? 0 : errno);
}

static void unsignalled(void)
{
	int error = 0;

	create_pair(64, FOR_EVER);
	for (int i = 0; !error && i < 4 * DEPTH; i++)
		error = post(IBV_WR_RDMA_WRITE, 0);
	symptom(error);
}

static void send_early(int rnr_retry)
{
	create_pair(64, rnr_retry);
	must(!post(IBV_WR_SEND, IBV_SEND_SIGNALED));
	await_completion();
}

static void no_receive(void)
{
	send_early(1);
}

static void no_receive_for_ever(void)
{
	send_early(FOR_EVER);
}

static void overrun(void)
{
	struct ibv_async_event event;

	create_pair(1, FOR_EVER);
	must(cq->cqe < DEPTH);
	/* The last may find that the overrun has already ended the QP. */
	for (int i = 0; i <= cq->cqe && !post(IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED);)
		i++;
	must(!ibv_get_async_event(context, &event));
	printf("symptom: %s\n", ibv_event_type_str(event.event_type));
	ibv_ack_async_event(&event);
}

#define MISTAKE(function)                                                                          \
	{                                                                                          \
#function, function                                                                \
	}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*make)(void);
	} mistakes[] = {
		MISTAKE(nothing),      MISTAKE(short_mask),	     MISTAKE(skipped_state),
		MISTAKE(empty_gid),    MISTAKE(first_gid),	     MISTAKE(unready_peer),
		MISTAKE(large_region), MISTAKE(unacknowledged),	     MISTAKE(unarmed),
		MISTAKE(large_inline), MISTAKE(unsignalled),	     MISTAKE(no_receive),
		MISTAKE(overrun),      MISTAKE(no_receive_for_ever),
	};

	must(argc == 2 || argc == 4);
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (argc == 4) {
		device_name = argv[2];
		gid_index = (int)strtol(argv[3], NULL, 10);
	}
	for (size_t i = 0; i < VB_ARRAY_SIZE(mistakes); i++) {
		if (!strcmp(argv[1], mistakes[i].name)) {
			open_device();
			mistakes[i].make();
			return 0;
		}
	}
	printf("there is no mistake called %s\n", argv[1]);
	return 2;
}
