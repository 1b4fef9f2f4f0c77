/* What a path and the terms mean for the program and its QP. */
#include <errno.h>

#include "libibverbs/explain.h"
#include "providers/soft/local/cm/endpoint.h"
#include "providers/soft/local/mail.h"

#define PORT 1
/* An exponent of 4.096 us. The acknowledgement time-out allows for both directions: 67 ms. */
#define PACKET_LIFE 13
/* The code for the longest wait, 655 ms, which the kernel's manager also chooses. */
#define RNR_TIMER 0

/* Every path in the fabric leads from soft0's one port to itself. */
int cm_local_path(struct cm_endpoint *endpoint, struct cm_path *path, struct vb_cm_text *why)
{
	struct ibv_context *context = endpoint->context;
	struct ibv_port_attr port;
	union ibv_gid gid;
	__be16 pkey;

	if (ibv_query_port(context, PORT, &port) || ibv_query_gid(context, PORT, 0, &gid) ||
	    ibv_query_pkey(context, PORT, 0, &pkey))
		return vb_cm_fail(why, EIO, "cannot query soft0's port");
	path->address = (struct ibv_ah_attr){ .dlid = port.lid, .port_num = PORT };
	path->record = (struct ibv_sa_path_rec){
		.dgid = gid,
		.sgid = gid,
		.dlid = htons(port.lid),
		.slid = htons(port.lid),
		.reversible = 1,
		.numb_path = 1,
		.pkey = pkey,
		.mtu_selector = CM_SELECT_EXACTLY,
		.mtu = port.active_mtu,
		.rate_selector = CM_SELECT_EXACTLY,
		.rate = IBV_RATE_100_GBPS,
		.packet_life_time_selector = CM_SELECT_EXACTLY,
		.packet_life_time = PACKET_LIFE,
	};
	return 0;
}

/* An AF_IB request brings a path and the service that it asks for, but no port of the client's. */
static void show_request(struct vb_cm_route *route)
{
	const struct ibv_sa_path_rec *path = &route->paths[0];
	struct sockaddr_ib port = { .sib_family = AF_IB, .sib_pkey = path->pkey };

	memcpy(&port.sib_addr, &path->sgid, sizeof(port.sib_addr));
	route->destination.ib = port;
	port.sib_sid = route->source.ib.sib_sid;
	port.sib_sid_mask = htobe64(UINT64_MAX);
	route->source.ib = port;
}

int cm_path_query(struct vb_cm_endpoint *base, struct vb_cm_route *route, struct vb_cm_text *why)
{
	struct cm_endpoint *endpoint = cm_endpoint_of(base);
	struct cm_path path;
	int error = endpoint->exchange->path(endpoint, &path, why);

	if (error)
		return error;
	route->paths[0] = path.record;
	local_mail_lock();
	route->source = endpoint->source;
	route->destination = endpoint->destination;
	if (!endpoint->active && endpoint->knows_peer && route->source.any.sa_family == AF_IB)
		show_request(route);
	route->max_connect_data = cm_request_room(endpoint);
	route->path_count = endpoint->has_path;
	route->paths[0].traffic_class = endpoint->options.tos;
	local_mail_unlock();

	route->max_accept_data = endpoint->datagram ? CM_LOOKUP_REPLY_DATA : CM_REPLY_DATA;
	route->max_reject_data = endpoint->datagram ? CM_LOOKUP_REPLY_DATA : CM_REJECT_DATA;
	if (vb_cm_is_wildcard(&route->source))
		return 0;
	route->context = endpoint->context;
	route->port = PORT;
	route->ib.sgid = route->paths[0].sgid;
	route->ib.pkey = route->paths[0].pkey;
	if (route->destination.any.sa_family)
		route->ib.dgid = route->paths[0].dgid;
	return 0;
}

static int datagram_attr(struct ibv_qp_attr *attr)
{
	attr->port_num = PORT;
	attr->qkey = RDMA_UDP_QKEY;
	if (attr->qp_state == IBV_QPS_INIT)
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY;
	return attr->qp_state == IBV_QPS_RTS ? IBV_QP_SQ_PSN : 0;
}

static int init_attr(const struct cm_endpoint *endpoint, struct ibv_qp_attr *attr)
{
	attr->port_num = PORT;
	if (endpoint->begun)
		attr->qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
	if (endpoint->own.responder_resources)
		attr->qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC |
					 IBV_ACCESS_FLUSH_GLOBAL | IBV_ACCESS_FLUSH_PERSISTENT;
	return IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
}

static int rtr_attr(const struct cm_endpoint *endpoint, const struct cm_path *path,
		    struct ibv_qp_attr *attr)
{
	attr->ah_attr = path->address;
	attr->path_mtu = path->record.mtu;
	attr->dest_qp_num = endpoint->peer.qp_num;
	attr->rq_psn = endpoint->peer.first_psn;
	attr->max_dest_rd_atomic = endpoint->own.responder_resources;
	attr->min_rnr_timer = RNR_TIMER;
	return IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
	       IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
}

static int rts_attr(const struct cm_endpoint *endpoint, const struct cm_path *path,
		    struct ibv_qp_attr *attr)
{
	const struct vb_cm_options *options = &endpoint->options;

	attr->sq_psn = endpoint->own.first_psn;
	attr->timeout =
		options->has_ack_timeout ? options->ack_timeout : path->record.packet_life_time + 1;
	/* The active side sets both retry counts, and each side sets the other's RNR count. */
	attr->retry_cnt = endpoint->active ? endpoint->own.retry_count : endpoint->peer.retry_count;
	attr->rnr_retry = endpoint->peer.rnr_retry_count;
	attr->max_rd_atomic = endpoint->own.initiator_depth;
	return IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
	       IBV_QP_MAX_QP_RD_ATOMIC;
}

int cm_path_qp_attr(struct vb_cm_endpoint *base, struct ibv_qp_attr *attr, int *mask,
		    struct vb_cm_text *why)
{
	struct cm_endpoint *endpoint = cm_endpoint_of(base);
	struct cm_path path;
	int error = endpoint->exchange->path(endpoint, &path, why);

	if (error)
		return error;
	*mask = IBV_QP_STATE;
	local_mail_lock();
	if (endpoint->datagram)
		*mask |= datagram_attr(attr);
	else if (attr->qp_state == IBV_QPS_INIT)
		*mask |= init_attr(endpoint, attr);
	else if (!endpoint->knows_peer)
		error = vb_cm_fail(why, EINVAL,
				   "%s needs the peer's QP, which CONNECT_REQUEST or "
				   "CONNECT_RESPONSE brings",
				   vb_qp_state_name(attr->qp_state));
	else if (path.address.grh.sgid_index == CM_NO_GID)
		error = vb_cm_fail(why, EADDRNOTAVAIL, "%s no longer has the id's address, %s",
				   ibv_get_device_name(endpoint->context->device),
				   vb_cm_name(&endpoint->source).text);
	else if (attr->qp_state == IBV_QPS_RTR)
		*mask |= rtr_attr(endpoint, &path, attr);
	else
		*mask |= rts_attr(endpoint, &path, attr);
	local_mail_unlock();
	return error;
}
