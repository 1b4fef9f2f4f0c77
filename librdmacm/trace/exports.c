/* The traced exports of librdmacm. */
#include <arpa/inet.h>
#include <rdma/rdma_verbs.h>

#include "librdmacm/trace/structures.h"

#define ID(object) OBJECT(id, object)

static void show_new_id(struct vb_trace *call, const struct rdma_cm_id *id)
{
	vb_trace_new_object(VB_TRACE_id, id);
	ID(id);
	cm_trace_holdings(call, id);
}

static void show_taken(struct vb_trace *call, const struct rdma_cm_event *event)
{
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		vb_trace_new_object(VB_TRACE_id, event->id);
	cm_trace_event(call, event);
}

/* The CQs and the PD may be ones that the call made. */
static void show_qp(struct vb_trace *call, const struct ibv_qp *qp)
{
	OBJECT(qp, qp);
	HEX_OF(qp, qp_num);
	OBJECT(pd, qp->pd);
	OBJECT_AS("send_cq", cq, qp->send_cq);
	OBJECT_AS("recv_cq", cq, qp->recv_cq);
}

static void show_devices(struct vb_trace *call, struct ibv_context **list)
{
	if (!list) {
		vb_trace_result(call, call->saved_errno, "NULL");
		return;
	}
	vb_trace_result(call, 0, "[");
	call->separator = "";
	for (; *list; list++) {
		OBJECT(context, *list);
		call->separator = " ";
		vb_trace_text(call, NULL, (*list)->device->name);
	}
	vb_trace_close(call, "]");
}

/* It fails with -1 and errno, or with one of getaddrinfo()'s codes. */
static bool show_lookup_result(struct vb_trace *call, int result)
{
	bool shown = vb_trace_result(call, result == -1 ? call->saved_errno : 0, "%d", result);

	if (shown && result)
		vb_trace_cause(call);
	return shown && !result;
}

/* clang-format off */

TRACE_EXPORT(struct ibv_context **, rdma_get_devices, (int *count), (count),
	, show_devices(call, result))
TRACE_VOID_EXPORT(rdma_free_devices, (struct ibv_context **list), (list), )

/* Channels and events. */

TRACE_EXPORT(struct rdma_event_channel *, rdma_create_event_channel, (void), (),
	, THEN(MADE(cm_channel), INT_OF(result, fd)))
TRACE_VOID_EXPORT(rdma_destroy_event_channel, (struct rdma_event_channel *channel), (channel),
	OBJECT(cm_channel, channel))
TRACE_EXPORT(int, rdma_get_cm_event,
	(struct rdma_event_channel *channel, struct rdma_cm_event **event), (channel, event),
	OBJECT(cm_channel, channel); vb_trace_may_wait(call, channel ? channel->fd : -1),
	EVENT(cm_channel, channel, show_taken(call, *event)))
TRACE_EXPORT(int, rdma_ack_cm_event, (struct rdma_cm_event *event), (event),
	STRUCTURE(NULL, event, ENUM(NULL, cm_trace_events, event->event); ID(event->id)),
	MINUS_ONE())
TRACE_EXPORT(int, rdma_write_cm_event,
	(struct rdma_cm_id *id, enum rdma_cm_event_type event, int status, uint64_t arg),
	(id, event, status, arg),
	ID(id); ENUM(NULL, cm_trace_events, event); INT(status); HEX(arg), MINUS_ONE())

/* Ids. */

TRACE_EXPORT(int, rdma_create_id,
	(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
	 enum rdma_port_space space),
	(channel, id, context, space),
	OBJECT(cm_channel, channel); POINTER(context); ENUM(NULL, cm_trace_spaces, space),
	THEN(MINUS_ONE(), show_new_id(call, *id)))
TRACE_EXPORT(int, rdma_destroy_id, (struct rdma_cm_id *id), (id), ID(id), MINUS_ONE())
TRACE_EXPORT(int, rdma_migrate_id, (struct rdma_cm_id *id, struct rdma_event_channel *channel),
	(id, channel), ID(id); OBJECT(cm_channel, channel), MINUS_ONE())
TRACE_EXPORT(int, rdma_set_option,
	(struct rdma_cm_id *id, int level, int name, void *value, size_t length),
	(id, level, name, value, length),
	ID(id); cm_trace_option(call, level, name, value, length), MINUS_ONE())
TRACE_EXPORT(int, rdma_create_ep,
	(struct rdma_cm_id **id, struct rdma_addrinfo *info, struct ibv_pd *pd,
	 struct ibv_qp_init_attr *attr),
	(id, info, pd, attr),
	cm_trace_addrinfo(call, NULL, info); OBJECT(pd, pd); vb_trace_qp_init(call, attr),
	THEN(MINUS_ONE(), show_new_id(call, *id)))
TRACE_VOID_EXPORT(rdma_destroy_ep, (struct rdma_cm_id *id), (id), ID(id))

/* Addresses. */

TRACE_EXPORT(int, rdma_getaddrinfo,
	(const char *node, const char *service, const struct rdma_addrinfo *hints,
	 struct rdma_addrinfo **info),
	(node, service, hints, info),
	vb_trace_text(call, NULL, node); vb_trace_text(call, NULL, service);
	cm_trace_addrinfo(call, "hints", hints),
	THEN(show_lookup_result(call, result), cm_trace_addrinfo(call, NULL, *info)))
TRACE_VOID_EXPORT(rdma_freeaddrinfo, (struct rdma_addrinfo *info), (info), )
TRACE_EXPORT(int, rdma_resolve_addrinfo,
	(struct rdma_cm_id *id, const char *node, const char *service,
	 const struct rdma_addrinfo *hints),
	(id, node, service, hints),
	ID(id); vb_trace_text(call, NULL, node); vb_trace_text(call, NULL, service);
	cm_trace_addrinfo(call, "hints", hints),
	MINUS_ONE())
TRACE_EXPORT(int, rdma_query_addrinfo, (struct rdma_cm_id *id, struct rdma_addrinfo **info),
	(id, info), ID(id), THEN(MINUS_ONE(), cm_trace_addrinfo(call, NULL, *info)))
TRACE_EXPORT(int, rdma_bind_addr, (struct rdma_cm_id *id, struct sockaddr *address), (id, address),
	ID(id); cm_trace_address(call, NULL, address),
	THEN(MINUS_ONE(), cm_trace_holdings(call, id)))
TRACE_EXPORT(int, rdma_resolve_addr,
	(struct rdma_cm_id *id, struct sockaddr *src, struct sockaddr *dst, int timeout_ms),
	(id, src, dst, timeout_ms),
	ID(id); cm_trace_address(call, "src", src); cm_trace_address(call, "dst", dst);
	INT(timeout_ms),
	MINUS_ONE())
TRACE_EXPORT(int, rdma_resolve_route, (struct rdma_cm_id *id, int timeout_ms), (id, timeout_ms),
	ID(id); INT(timeout_ms), MINUS_ONE())
TRACE_EXPORT(__be16, rdma_get_src_port, (struct rdma_cm_id *id), (id),
	ID(id), vb_trace_result(call, 0, "htons(%u)", ntohs(result)))
TRACE_EXPORT(__be16, rdma_get_dst_port, (struct rdma_cm_id *id), (id),
	ID(id), vb_trace_result(call, 0, "htons(%u)", ntohs(result)))

/* Queues. */

TRACE_EXPORT(int, rdma_create_qp,
	(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *attr), (id, pd, attr),
	ID(id); OBJECT(pd, pd); vb_trace_qp_init(call, attr),
	THEN(MINUS_ONE(), show_qp(call, id->qp)))
TRACE_EXPORT(int, rdma_create_qp_ex, (struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr),
	(id, attr),
	ID(id); vb_trace_qp_init_ex(call, attr), THEN(MINUS_ONE(), show_qp(call, id->qp)))
TRACE_VOID_EXPORT(rdma_destroy_qp, (struct rdma_cm_id *id), (id), ID(id))
TRACE_EXPORT(int, rdma_init_qp_attr, (struct rdma_cm_id *id, struct ibv_qp_attr *attr, int *mask),
	(id, attr, mask),
	ID(id); vb_trace_qp_attr(call, attr, IBV_QP_STATE),
	THEN(MINUS_ONE(), vb_trace_qp_attr(call, attr, *mask)))
TRACE_EXPORT(int, rdma_create_srq,
	(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_srq_init_attr *init), (id, pd, init),
	ID(id); OBJECT(pd, pd); vb_trace_srq_attr(call, init ? &init->attr : NULL),
	THEN(MINUS_ONE(), OBJECT(srq, id->srq)))
TRACE_EXPORT(int, rdma_create_srq_ex, (struct rdma_cm_id *id, struct ibv_srq_init_attr_ex *attr),
	(id, attr),
	ID(id); vb_trace_srq_init_ex(call, attr), THEN(MINUS_ONE(), OBJECT(srq, id->srq)))
TRACE_VOID_EXPORT(rdma_destroy_srq, (struct rdma_cm_id *id), (id), ID(id))

/* Connections. Once one is under way, another thread may destroy the id, so it is not read. */

TRACE_EXPORT(int, rdma_listen, (struct rdma_cm_id *id, int backlog), (id, backlog),
	ID(id); INT(backlog), MINUS_ONE())
TRACE_EXPORT(int, rdma_get_request, (struct rdma_cm_id *listener, struct rdma_cm_id **id),
	(listener, id),
	ID(listener);
	vb_trace_may_wait(call, listener && listener->channel ? listener->channel->fd : -1),
	THEN(MINUS_ONE(), show_new_id(call, *id)))
TRACE_EXPORT(int, rdma_connect, (struct rdma_cm_id *id, struct rdma_conn_param *parameters),
	(id, parameters), ID(id); cm_trace_parameters(call, parameters), MINUS_ONE())
TRACE_EXPORT(int, rdma_accept, (struct rdma_cm_id *id, struct rdma_conn_param *parameters),
	(id, parameters), ID(id); cm_trace_parameters(call, parameters), MINUS_ONE())
TRACE_EXPORT(int, rdma_reject, (struct rdma_cm_id *id, const void *data, uint8_t length),
	(id, data, length), ID(id); cm_trace_private_data(call, data, length), MINUS_ONE())
TRACE_EXPORT(int, rdma_reject_ece, (struct rdma_cm_id *id, const void *data, uint8_t length),
	(id, data, length), ID(id); cm_trace_private_data(call, data, length), MINUS_ONE())
TRACE_EXPORT(int, rdma_establish, (struct rdma_cm_id *id), (id), ID(id), MINUS_ONE())
TRACE_EXPORT(int, rdma_notify, (struct rdma_cm_id *id, enum ibv_event_type event), (id, event),
	ID(id); vb_trace_event_type(call, event), MINUS_ONE())
TRACE_EXPORT(int, rdma_disconnect, (struct rdma_cm_id *id), (id), ID(id), MINUS_ONE())
TRACE_EXPORT(int, rdma_set_local_ece, (struct rdma_cm_id *id, struct ibv_ece *ece), (id, ece),
	ID(id); vb_trace_ece(call, ece), MINUS_ONE())
TRACE_EXPORT(int, rdma_get_remote_ece, (struct rdma_cm_id *id, struct ibv_ece *ece), (id, ece),
	ID(id), THEN(MINUS_ONE(), vb_trace_ece(call, ece)))

/* Multicast. */

TRACE_EXPORT(int, rdma_join_multicast, (struct rdma_cm_id *id, struct sockaddr *group, void *context),
	(id, group, context),
	ID(id); cm_trace_address(call, NULL, group); POINTER(context), MINUS_ONE())
TRACE_EXPORT(int, rdma_join_multicast_ex,
	(struct rdma_cm_id *id, struct rdma_cm_join_mc_attr_ex *attr, void *context),
	(id, attr, context),
	ID(id);
	STRUCTURE(NULL, attr,
		if (attr->comp_mask & RDMA_CM_JOIN_MC_ATTR_ADDRESS)
			cm_trace_address(call, NULL, attr->addr);
		if (attr->comp_mask & RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS) INT_OF(attr, join_flags));
	POINTER(context),
	MINUS_ONE())
TRACE_EXPORT(int, rdma_leave_multicast, (struct rdma_cm_id *id, struct sockaddr *group),
	(id, group), ID(id); cm_trace_address(call, NULL, group), MINUS_ONE())

/* clang-format on */
