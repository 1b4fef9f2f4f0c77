#include "bench/rc.h"

#include <err.h>
#include <infiniband/verbena.h>
#include <stdlib.h>

#define PORT 1

void rc_require(bool succeeded)
{
	if (!succeeded)
		errx(EXIT_FAILURE, "%s", verbena_last_error());
}

struct ibv_context *rc_first_device(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context;

	rc_require(devices);
	if (!devices[0])
		errx(EXIT_FAILURE, "no RDMA device; use `verbena run`");
	context = ibv_open_device(devices[0]);
	rc_require(context);
	ibv_free_device_list(devices);
	return context;
}

void rc_open(struct rc_device *device, struct ibv_context *context, int completions)
{
	struct ibv_port_attr port;

	device->context = context;
	device->pd = ibv_alloc_pd(context);
	rc_require(device->pd);
	device->channel = ibv_create_comp_channel(context);
	rc_require(device->channel);
	device->cq = ibv_create_cq(context, completions, NULL, device->channel, 0);
	rc_require(device->cq);
	rc_require(!ibv_query_port(context, PORT, &port));
	device->lid = port.lid;
}

void rc_close(struct rc_device *device)
{
	rc_require(!ibv_destroy_cq(device->cq) && !ibv_destroy_comp_channel(device->channel) &&
		   !ibv_dealloc_pd(device->pd) && !ibv_close_device(device->context));
}

struct ibv_qp_init_attr rc_qp_attributes(const struct rc_device *device)
{
	return (struct ibv_qp_init_attr){
		.send_cq = device->cq,
		.recv_cq = device->cq,
		.cap = { .max_send_wr = RC_DEPTH,
			 .max_recv_wr = RC_DEPTH,
			 .max_send_sge = 1,
			 .max_recv_sge = 1 },
		.qp_type = IBV_QPT_RC,
	};
}

struct ibv_qp *rc_create_qp(const struct rc_device *device)
{
	struct ibv_qp_init_attr init = rc_qp_attributes(device);
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = PORT,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
	};
	struct ibv_qp *qp = ibv_create_qp(device->pd, &init);

	rc_require(qp);
	rc_require(!ibv_modify_qp(
		qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	return qp;
}

void rc_connect_qp(struct ibv_qp *qp, uint16_t lid, uint32_t number)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = IBV_MTU_4096,
		.dest_qp_num = number,
		.ah_attr = { .dlid = lid, .port_num = PORT },
		.max_rd_atomic = RC_DEPTH,
		.max_dest_rd_atomic = RC_DEPTH,
		.min_rnr_timer = 12,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	rc_require(!ibv_modify_qp(qp, &attr,
				  IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
					  IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
					  IBV_QP_MIN_RNR_TIMER));
	attr.qp_state = IBV_QPS_RTS;
	rc_require(!ibv_modify_qp(qp, &attr,
				  IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
					  IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC));
}

void rc_post_receive(struct ibv_qp *qp, uint64_t id, uint64_t *word, const struct ibv_mr *mr)
{
	struct ibv_sge sge = { (uintptr_t)word, sizeof(*word), mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 }, *bad;

	rc_require(!ibv_post_recv(qp, &wr, &bad));
}

void rc_post_send(struct ibv_qp *qp, uint64_t id, uint64_t *word, const struct ibv_mr *mr)
{
	struct ibv_sge sge = { (uintptr_t)word, sizeof(*word), mr->lkey };
	struct ibv_send_wr wr = {
		.wr_id = id,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	};
	struct ibv_send_wr *bad;

	rc_require(!ibv_post_send(qp, &wr, &bad));
}

bool rc_poll(const struct rc_device *device, struct ibv_wc *wc)
{
	int polled = ibv_poll_cq(device->cq, 1, wc);

	rc_require(polled >= 0);
	if (polled && wc->status != IBV_WC_SUCCESS)
		errx(EXIT_FAILURE, "%s", verbena_wc_error(wc));
	return polled;
}
