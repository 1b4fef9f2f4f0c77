/* The two ways to join a pair of QPs on one port. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "common/ip_address.h"
#include "common/soft_requests.h"
#include "utils/tool/tool.h"
#include "utils/verbena/calls.h"
#include "utils/verbena/doctor/loopback.h"
#include "utils/verbena/environment.h"

#define RESOLVE_MS 5000

/* Makes the PD and CQ on the pair's context, and describes a QP on them. */
static bool prepare(struct loopback_pair *pair, struct ibv_qp_init_attr *init)
{
	pair->pd = CALL(ibv_alloc_pd, pair->context);
	pair->cq = pair->pd ? CALL(ibv_create_cq, pair->context, 16, NULL, NULL, 0) : NULL;
	*init = (struct ibv_qp_init_attr){
		.send_cq = pair->cq,
		.recv_cq = pair->cq,
		.cap = { .max_send_wr = 4, .max_recv_wr = 4, .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = IBV_QPT_RC,
	};
	return pair->cq || calls_fail();
}

static bool bring_up(struct ibv_qp *qp, const struct port *port, uint32_t peer)
{
	static const int masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
	};
	const struct ibv_gid_entry *gid = port_best_gid(port);
	struct ibv_qp_attr attr = {
		.port_num = port->number,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
		.ah_attr = { .dlid = port->attr.lid, .port_num = port->number },
		.path_mtu = port->attr.active_mtu,
		.dest_qp_num = peer,
		.max_dest_rd_atomic = 1,
		.max_rd_atomic = 1,
		.min_rnr_timer = 12,
		/* Eight tries of half a second. */
		.timeout = 17,
		.retry_cnt = 7,
		.rnr_retry = 6,
	};

	if (gid && (port_is_ethernet(port) || (port->attr.flags & IBV_QPF_GRH_REQUIRED))) {
		attr.ah_attr.is_global = 1;
		attr.ah_attr.grh = (struct ibv_global_route){ .dgid = gid->gid,
							      .sgid_index = gid->gid_index,
							      .hop_limit = 1 };
	}
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++) {
		if (CALL(ibv_modify_qp, qp, &attr, IBV_QP_STATE | masks[attr.qp_state]))
			return calls_fail();
	}
	return true;
}

bool loopback_connect_by_hand(const struct loopback *loopback, struct loopback_pair *pair)
{
	struct ibv_qp_init_attr init;

	pair->context = calls_open(loopback->device->name);
	if (!pair->context || !prepare(pair, &init))
		return false;
	for (int i = 0; i < 2; i++) {
		pair->qps[i] = CALL(ibv_create_qp, pair->pd, &init);
		if (!pair->qps[i])
			return calls_fail();
	}
	return bring_up(pair->qps[0], loopback->port, pair->qps[1]->qp_num) &&
	       bring_up(pair->qps[1], loopback->port, pair->qps[0]->qp_num);
}

/* rdma_cm gives an address to the first device on its interface. The names stay as they were. */
static void hide_rivals(const struct device *device)
{
	char *wanted = NULL;
	struct vb_soft_request request;

	for (unsigned int index = 0; vb_soft_network_request(index, &request); index++) {
		if (!request.roce && device->kind == DEVICE_IWARP)
			tool_append(&wanted, "iwarp:%s,", request.interface);
	}
	environment_set("VERBENA_DEVICES", wanted ?: "");
	free(wanted);
}

/* Gives the id of the next event, or NULL if that is not of the expected type. */
static struct rdma_cm_id *expect(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id = NULL;

	if (CALL(rdma_get_cm_event, channel, &event)) {
		calls_fail();
		return NULL;
	}
	if (event->event == type)
		id = event->id;
	else
		trial_fail("connecting gave %s with status %d", CALL(rdma_event_str, event->event),
			   event->status);
	CALL(rdma_ack_cm_event, event);
	return id;
}

static bool bind_to(struct rdma_cm_id *id, const struct in6_addr *address)
{
	struct sockaddr_in6 six = { .sin6_family = AF_INET6, .sin6_addr = *address };
	struct sockaddr_in four = { .sin_family = AF_INET, .sin_addr = vb_ip_unmapped(address) };

	return !CALL(rdma_bind_addr, id,
		     IN6_IS_ADDR_V4MAPPED(address) ? (void *)&four : (void *)&six);
}

static bool call(struct loopback_pair *pair, struct rdma_cm_id *listener, struct rdma_cm_id *caller)
{
	struct rdma_conn_param terms = { .responder_resources = 1, .initiator_depth = 1 };
	struct rdma_event_channel *channel = listener->channel;
	struct ibv_qp_init_attr init;
	struct rdma_cm_id *callee;

	if (!prepare(pair, &init) || CALL(rdma_listen, listener, 1) ||
	    CALL(rdma_resolve_addr, caller, NULL, rdma_get_local_addr(listener), RESOLVE_MS) ||
	    !expect(channel, RDMA_CM_EVENT_ADDR_RESOLVED) ||
	    CALL(rdma_resolve_route, caller, RESOLVE_MS) ||
	    !expect(channel, RDMA_CM_EVENT_ROUTE_RESOLVED) ||
	    CALL(rdma_create_qp, caller, pair->pd, &init) || CALL(rdma_connect, caller, &terms))
		return false;
	callee = expect(channel, RDMA_CM_EVENT_CONNECT_REQUEST);
	if (!callee || CALL(rdma_create_qp, callee, pair->pd, &init) ||
	    CALL(rdma_accept, callee, &terms))
		return false;
	pair->qps[0] = caller->qp;
	pair->qps[1] = callee->qp;
	for (int side = 0; side < 2; side++) {
		if (!expect(channel, RDMA_CM_EVENT_ESTABLISHED))
			return false;
	}
	return true;
}

bool loopback_connect_by_cm(struct loopback *loopback, struct loopback_pair *pair)
{
	struct rdma_cm_id *listener, *caller;
	struct rdma_event_channel *channel;

	hide_rivals(loopback->device);
	calls_load(loopback->libraries, CALLS_CM);
	channel = CALL(rdma_create_event_channel);
	if (!channel || CALL(rdma_create_id, channel, &listener, NULL, RDMA_PS_TCP) ||
	    CALL(rdma_create_id, channel, &caller, NULL, RDMA_PS_TCP) ||
	    !bind_to(listener, &loopback->address) || !bind_to(caller, &loopback->address))
		return calls_fail();
	/* A loopback address is bound to no device until it is called. */
	pair->context = listener->verbs;
	if (!pair->context) {
		struct ibv_context **all = CALL(rdma_get_devices, NULL);

		while (all && *all && strcmp((*all)->device->name, loopback->device->name))
			all++;
		pair->context = all ? *all : NULL;
	}
	if (!pair->context)
		return trial_fail("rdma_cm does not list %s", loopback->device->name);
	if (strcmp(pair->context->device->name, loopback->device->name)) {
		memcpy(loopback->rival, pair->context->device->name, sizeof(loopback->rival));
		return trial_fail("rdma_cm chooses %s", loopback->rival);
	}
	return call(pair, listener, caller) || calls_fail();
}
