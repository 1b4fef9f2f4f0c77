/* Making, refusing and ending connections. */
#include "libibverbs/ranges.h"
#include "librdmacm/id.h"

static int check_data(struct cm_id *id, const void *data, uint8_t length, uint8_t limit)
{
	if (length && !data)
		return cm_fail(id, EINVAL, "private_data is NULL, but private_data_len is %u",
			       length);
	if (length > limit)
		return cm_fail(id, EINVAL, "private_data_len is %u; %s carries at most %u here",
			       length, id->rdma.verbs->device->name, limit);
	return 0;
}

/* RDMA_MAX_RESP_RES and RDMA_MAX_INIT_DEPTH become as much of `wanted` as the device allows. */
static int settle_depth(struct cm_id *id, const char *field, uint8_t *depth, uint8_t wanted,
			uint8_t limit)
{
	if (*depth == RDMA_MAX_RESP_RES)
		*depth = vb_min(wanted, limit);
	if (*depth > limit)
		return cm_fail(id, EINVAL, "%s is %u; %s allows at most %u", field, *depth,
			       id->rdma.verbs->device->name, limit);
	return 0;
}

static int settle_depths(struct cm_id *id, struct rdma_conn_param *conn)
{
	bool answering = id->state == CM_REQUESTED;
	int error = settle_depth(id, "responder_resources", &conn->responder_resources,
				 answering ? id->responder_resources : UINT8_MAX,
				 id->device->max_responder_resources);

	if (error)
		return error;
	return settle_depth(id, "initiator_depth", &conn->initiator_depth,
			    answering ? id->initiator_depth : UINT8_MAX,
			    id->device->max_initiator_depth);
}

/* The kernel lets this pass, and a program that sends only private data may rely on that. */
static void warn_of_no_qp(struct cm_id *id, const struct vb_cm_offer *offer)
{
	if (!offer->conn.qp_num)
		vb_log(VB_LOG_WARN,
		       "%s(id %p): the id has no QP and qp_num is 0, so the peer has nowhere to "
		       "send; call rdma_create_qp() first, or set qp_num",
		       id->call, (void *)id);
}

static int make_offer(struct cm_id *id, const struct rdma_conn_param *given, uint8_t data_limit,
		      struct vb_cm_offer *offer)
{
	static const struct rdma_conn_param defaults = { .responder_resources = RDMA_MAX_RESP_RES,
							 .initiator_depth = RDMA_MAX_INIT_DEPTH,
							 .retry_count = VB_MAX_RETRIES,
							 .rnr_retry_count = VB_MAX_RETRIES };
	struct rdma_conn_param *conn = &offer->conn;
	const struct ibv_qp *qp = id->rdma.qp;
	int error;

	*offer = (struct vb_cm_offer){ .conn = given ? *given : defaults, .ece = id->own_ece };
	if (qp) {
		conn->qp_num = qp->qp_num;
		conn->srq = qp->srq != NULL;
	}
	error = check_data(id, conn->private_data, conn->private_data_len, data_limit);
	if (error || cm_is_datagram(id))
		return error;
	if (!qp && !given)
		return cm_fail(id, EINVAL, "the id has no QP, so conn_param must name one");
	if (conn->qp_num > VB_24_BITS)
		return cm_fail(id, EINVAL, "qp_num is %#x; it has 24 bits", conn->qp_num);
	return settle_depths(id, conn);
}

static int add_prefix(struct cm_id *id, struct rdma_conn_param *conn, uint8_t joined[UINT8_MAX])
{
	size_t prefix = id->connect_prefix_size;

	if (!prefix)
		return 0;
	if (prefix > (size_t)id->route.max_connect_data - conn->private_data_len)
		return cm_fail(
			id, EINVAL,
			"ai_connect_len is %zu and private_data_len %u; a request carries at "
			"most %u",
			prefix, conn->private_data_len, id->route.max_connect_data);
	memcpy(joined, id->connect_prefix, prefix);
	if (conn->private_data_len)
		memcpy(joined + prefix, conn->private_data, conn->private_data_len);
	conn->private_data = joined;
	conn->private_data_len += prefix;
	return 0;
}

static int connect_id(struct cm_id *id, const struct rdma_conn_param *param)
{
	uint8_t joined[UINT8_MAX];
	struct vb_cm_offer offer;
	int error;

	if (id->state != CM_HAS_ROUTE)
		return cm_wrong_state(id, "one that has just got ROUTE_RESOLVED, from "
					  "rdma_resolve_addr() and then rdma_resolve_route()");
	error = make_offer(id, param, id->route.max_connect_data, &offer);
	error = error ?: add_prefix(id, &offer.conn, joined);
	error = error ?: cm_reserve_events(id);
	if (error)
		return error;
	if (!cm_is_datagram(id))
		warn_of_no_qp(id, &offer);
	error = cm_op(id, connect, &offer);
	if (!error)
		id->state = CM_CONNECTING;
	return error;
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	struct cm_id *held = cm_enter(id, __func__);

	return held ? cm_leave_and_wait(held, connect_id(held, conn_param)) : -1;
}

static int accept_id(struct cm_id *id, const struct rdma_conn_param *param)
{
	bool connects_qp = id->rdma.qp && !cm_is_datagram(id);
	struct vb_cm_offer offer;
	int error;

	if (id->state != CM_REQUESTED)
		return cm_wrong_state(id, "the new id of a CONNECT_REQUEST, not yet answered");
	error = make_offer(id, param, id->route.max_accept_data, &offer);
	error = error ?: cm_reserve_events(id);
	if (error)
		return error;
	warn_of_no_qp(id, &offer);
	if (connects_qp)
		error = cm_qp_connect(id, &offer.conn);
	/* The QP has now settled which options it shares with the peer. */
	offer.ece = id->own_ece;
	if (!error)
		error = cm_op(id, accept, &offer);
	if (!error)
		id->state = cm_is_datagram(id) ? CM_CONNECTED : CM_ACCEPTED;
	else if (connects_qp)
		cm_qp_stop(id);
	return error;
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	struct cm_id *held = cm_enter(id, __func__);
	int error;

	if (!held)
		return -1;
	error = accept_id(held, conn_param);
	/* No event follows the answer to a datagram look-up. */
	return cm_is_datagram(held) ? cm_leave(held, error) : cm_leave_and_wait(held, error);
}

static int reject_id(struct cm_id *id, enum vb_cm_reject_reason reason, const void *data,
		     uint8_t length)
{
	int error;

	if (id->state != CM_REQUESTED && id->state != CM_RESPONDED)
		return cm_wrong_state(id, "an unanswered CONNECT_REQUEST or CONNECT_RESPONSE");
	error = check_data(id, data, length, id->route.max_reject_data);
	if (!error)
		error = cm_op(id, reject, reason, data, length);
	if (!error)
		id->state = CM_ENDED;
	return error;
}

int rdma_reject(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
	struct cm_id *held = cm_enter(id, __func__);

	if (!held)
		return -1;
	return cm_leave(held,
			reject_id(held, VB_CM_REJECT_CONSUMER, private_data, private_data_len));
}

int rdma_reject_ece(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
	struct cm_id *held = cm_enter(id, __func__);

	if (!held)
		return -1;
	return cm_leave(
		held, reject_id(held, VB_CM_REJECT_VENDOR_OPTION, private_data, private_data_len));
}

static int establish(struct cm_id *id)
{
	int error;

	/* iWARP has no such step, but programs that manage their own QP take it regardless. */
	if (id->state == CM_CONNECTED && !id->rdma.qp && cm_device_is_iwarp(id->device))
		return 0;
	if (id->state != CM_RESPONDED)
		return cm_wrong_state(id, "one without a QP that has just got CONNECT_RESPONSE");
	error = cm_op(id, establish);
	if (!error)
		id->state = CM_CONNECTED;
	return error == ECONNRESET ? EINVAL : error;
}

int rdma_establish(struct rdma_cm_id *id)
{
	struct cm_id *held = cm_enter(id, __func__);

	return held ? cm_leave(held, establish(held)) : -1;
}

static int notify(struct cm_id *id, enum ibv_event_type event)
{
	if (event != IBV_EVENT_COMM_EST)
		return cm_fail(id, EINVAL, "event is %d; only IBV_EVENT_COMM_EST concerns an id",
			       event);
	if (id->state == CM_CONNECTED)
		return cm_fail(id, EISCONN, "the connection is established already");
	if (id->state != CM_ACCEPTED)
		return cm_wrong_state(id, "one that has accepted and awaits ESTABLISHED");
	return cm_op(id, notify);
}

int rdma_notify(struct rdma_cm_id *id, enum ibv_event_type event)
{
	struct cm_id *held = cm_enter(id, __func__);

	return held ? cm_leave(held, notify(held, event)) : -1;
}

/* `awaits_event` is set if the program has yet to see the connection end. */
static int disconnect(struct cm_id *id, bool *awaits_event)
{
	int error;

	/* Clean-up code relies on the flush, however far the set-up came. */
	if (id->state < CM_CONNECTING || id->state == CM_REMOVED) {
		cm_qp_stop(id);
		if (id->state == CM_REMOVED)
			return 0;
		return cm_wrong_state(id, "one that has connected, or been requested");
	}
	error = cm_qp_close(id);
	if (error || cm_is_datagram(id) || id->state == CM_DISCONNECTING)
		return error;
	if (id->state == CM_REQUESTED)
		return reject_id(id, VB_CM_REJECT_CONSUMER, NULL, 0);
	/* Also after DISCONNECTED, where a back end may owe the peer its reply. */
	error = cm_op(id, disconnect);
	if (error || id->state == CM_ENDED)
		return error;
	id->state = CM_DISCONNECTING;
	*awaits_event = true;
	return 0;
}

int rdma_disconnect(struct rdma_cm_id *id)
{
	struct cm_id *held = cm_enter(id, __func__);
	bool awaits_event = false;
	int error;

	if (!held)
		return -1;
	error = disconnect(held, &awaits_event);
	return awaits_event ? cm_leave_and_wait(held, error) : cm_leave(held, error);
}
