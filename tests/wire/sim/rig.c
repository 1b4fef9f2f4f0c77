#include "rig.h"

#define FIRST_QP 0x100U

bool rig_faulting;

struct rig_qp {
	struct soft_qp soft;
	struct roce_transport transport;
};

static struct rig_host *host_of(struct roce_port *port)
{
	return vb_container_of(port, struct rig_host, port);
}

static struct roce_transport *transport_of(struct soft_qp *qp)
{
	return &vb_container_of(qp, struct rig_qp, soft)->transport;
}

static uint8_t *room(struct roce_port *port, const union ibv_gid *source VB_UNUSED,
		     const struct ibv_ah_attr *address VB_UNUSED, uint32_t qp_num VB_UNUSED,
		     uint32_t size, uint32_t *count)
{
	struct rig_host *host = host_of(port);

	CHECK(!host->offered_count && *count && *count <= ROCE_MAX_RUN && size <= ROCE_MAX_PACKET);
	if (host->full)
		return NULL;
	*count = vb_min(*count, (uint32_t)sizeof(host->outbox) / size);
	host->offered_size = size;
	host->offered_count = *count;
	return host->outbox;
}

static void commit(struct roce_port *port, uint32_t count)
{
	struct rig_host *host = host_of(port);

	CHECK(host->offered_count && count <= host->offered_count);
	host->offered_count = 0;
	for (size_t i = 0; i < count; i++)
		rig_emit(host, host->outbox + i * host->offered_size, host->offered_size,
			 host->unflushed++);
}

static void flush(struct roce_port *port)
{
	host_of(port)->unflushed = 0;
}

static bool store(void *registered, const struct iovec *parts, int count, bool last VB_UNUSED)
{
	for (int i = 0; i < count && !rig_faulting; i++)
		registered = mempcpy(registered, parts[i].iov_base, parts[i].iov_len);
	return !rig_faulting;
}

static bool load(const struct iovec *parts, int count, const void *registered)
{
	const char *from = registered;

	for (int i = 0; i < count && !rig_faulting; from += parts[i++].iov_len)
		memcpy(parts[i].iov_base, from, parts[i].iov_len);
	return !rig_faulting;
}

static uint64_t now(struct roce_port *port)
{
	return host_of(port)->now;
}

static void start_timer(struct roce_port *port, struct soft_timer *timer, uint64_t deadline)
{
	soft_timer_start(&host_of(port)->timers, timer, deadline);
}

static void wake(struct roce_port *port)
{
	host_of(port)->woken = true;
}

static const struct roce_port_ops port_ops = {
	.room = room,
	.commit = commit,
	.flush = flush,
	.store = store,
	.load = load,
	.now = now,
	.start_timer = start_timer,
	.wake = wake,
};

static int qp_create(struct soft_qp *qp)
{
	struct rig_host *host = vb_container_of(qp->device, struct rig_host, device);
	uint32_t index = 0;

	while (host->qps[index])
		CHECK(++index < RIG_QPS);
	host->qps[index] = qp;
	qp->ibv.qp_num = FIRST_QP + index;
	roce_transport_init(transport_of(qp), &host->port, qp);
	return 0;
}

static void qp_destroy(struct soft_qp *qp)
{
	host_of(transport_of(qp)->port)->qps[qp->ibv.qp_num - FIRST_QP] = NULL;
}

static int qp_connect(struct soft_qp *qp, const struct ibv_qp_attr *attr)
{
	return roce_transport_connect(transport_of(qp), &attr->ah_attr);
}

static void qp_changed(struct soft_qp *qp, int mask)
{
	roce_transport_changed(transport_of(qp), mask);
}

static void transmit(struct soft_qp *qp)
{
	roce_transmit(transport_of(qp));
}

static void resume(struct soft_qp *qp)
{
	roce_resume(transport_of(qp));
}

static const struct soft_link_ops link_ops = {
	BARE_OPS,
	.qp_size = sizeof(struct rig_qp),
	.qp_create = qp_create,
	.qp_destroy = qp_destroy,
	.qp_connect = qp_connect,
	.qp_changed = qp_changed,
	.transmit = transmit,
	.resume = resume,
};

static void open_host(struct rig_host *host, uint8_t number)
{
	bare_device_init(&host->device, &link_ops, SOFT_ROCE);
	host->device.port = (struct soft_port){
		.active = true,
		.mtu = IBV_MTU_4096,
		.gids[0].raw = { [10] = 0xff, 0xff, 192, 0, 2, number },
	};
	host->context = bare_open(&host->device);
	host->pd = ibv_alloc_pd(host->context);
	CHECK(host->pd);
}

void rig_start(struct rig_host *host, uint8_t number, uint32_t window)
{
	if (host->context) {
		/* QPs that have gone must have left nothing behind. */
		CHECK(!roce_port_busy(&host->port) && vb_list_empty(&host->timers.pending));
		for (size_t i = 0; i < ROCE_PEER_BUCKETS; i++)
			CHECK(vb_list_empty(&host->port.peers[i]));
	} else {
		open_host(host, number);
	}
	roce_port_init(&host->port, &port_ops, window);
	host->device.own_traffic = (struct soft_traffic){ 0 };
	soft_timers_init(&host->timers);
	host->now = VB_SECOND;
	host->full = host->woken = rig_faulting = false;
}

struct ibv_qp *rig_create_qp(struct rig_host *host, enum ibv_qp_type type)
{
	struct ibv_cq *cq = ibv_create_cq(host->context, 2 * RIG_DEPTH, NULL, NULL, 0);
	struct ibv_qp_init_attr_ex init = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { RIG_DEPTH, RIG_DEPTH, RIG_SGE, RIG_SGE, RIG_INLINE },
		.qp_type = type,
		.sq_sig_all = 1,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = host->pd,
		.send_ops_flags = soft_send_ops(&host->device, type),
	};
	struct ibv_qp *qp = cq ? ibv_create_qp_ex(host->context, &init) : NULL;

	CHECK(qp);
	return qp;
}

void rig_destroy_qp(struct ibv_qp *qp)
{
	struct ibv_cq *cq = qp->send_cq;

	CHECK(!ibv_destroy_qp(qp) && !ibv_destroy_cq(cq));
}

struct ibv_ah_attr rig_address(const struct rig_host *host)
{
	return (struct ibv_ah_attr){ .grh.dgid = host->device.port.gids[0],
				     .is_global = 1,
				     .port_num = 1 };
}

struct ibv_qp_attr rig_attributes(const struct rig_host *peer)
{
	return (struct ibv_qp_attr){
		.path_mtu = IBV_MTU_1024,
		.qkey = RIG_QKEY,
		.qp_access_flags = RIG_REMOTE_RIGHTS,
		.ah_attr = rig_address(peer),
		.max_rd_atomic = SOFT_ROCE_RD_ATOMIC,
		.max_dest_rd_atomic = SOFT_ROCE_RD_ATOMIC,
		.min_rnr_timer = 12,
		.port_num = 1,
		.timeout = 18,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
}

void rig_connect(struct ibv_qp *qp, struct ibv_qp_attr attr)
{
	int masks[] = { IBV_QP_PKEY_INDEX | IBV_QP_PORT, 0, IBV_QP_SQ_PSN };

	if (qp->qp_type == IBV_QPT_UD) {
		masks[0] |= IBV_QP_QKEY;
	} else {
		masks[0] |= IBV_QP_ACCESS_FLAGS;
		masks[1] |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	}
	if (qp->qp_type == IBV_QPT_RC) {
		masks[1] |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
		masks[2] |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			    IBV_QP_MAX_QP_RD_ATOMIC;
	}
	for (int i = 0; i < 3; i++) {
		attr.qp_state = IBV_QPS_INIT + i;
		CHECK(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[i]));
	}
}

void rig_deliver(struct rig_host *host, const union ibv_gid *source,
		 const struct roce_packet *packets, uint32_t count)
{
	const struct soft_route route = { .source = *source,
					  .destination = host->device.port.gids[0] };

	soft_lock(&bare_engine);
	for (uint32_t run; count; packets += run, count -= run) {
		uint32_t index = packets->qp_num - FIRST_QP;

		for (run = 1; run < count && packets[run].qp_num == packets->qp_num;)
			run++;
		if (index < RIG_QPS && host->qps[index])
			roce_receive(transport_of(host->qps[index]), &route, packets, run);
	}
	host->woken = true;
	soft_unlock(&bare_engine);
}

void rig_serve(struct rig_host *host, bool hold)
{
	soft_lock(&bare_engine);
	/* Only when a shell would, so that work of which the core says nothing stays undone. */
	if (host->woken) {
		roce_port_work(&host->port, hold);
		host->woken = roce_port_busy(&host->port);
	}
	soft_timers_run(&host->timers, host->now);
	CHECK(!host->unflushed);
	soft_unlock(&bare_engine);
}
