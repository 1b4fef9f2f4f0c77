/* An endpoint's life, and its ties to a QP and a stream. */
#include "providers/soft/iwarp/endpoint.h"

#include <stdlib.h>

#include "common/descriptor.h"
#include "providers/soft/iwarp/device.h"
#include "providers/soft/iwarp/linger.h"

/* TCP's own timers are too coarse for InfiniBand's usual time-outs. */
#define LEAST_PATIENCE (4 * VB_SECOND)

static struct vb_list endpoints = VB_LIST_INIT(endpoints);

struct iwarp_endpoint *iwarp_endpoint_new(struct ibv_context *context)
{
	struct iwarp_endpoint *endpoint = calloc(1, sizeof(*endpoint));

	if (!endpoint)
		return NULL;
	endpoint->base.ops = &iwarp_cm_ops;
	endpoint->context = context;
	endpoint->device = net_device_of(soft_device_of(context));
	endpoint->socket.fd = -1;
	soft_timer_init(&endpoint->timer, NULL);
	vb_list_init(&endpoint->silent);
	vb_list_init(&endpoint->held);
	vb_list_init(&endpoint->queue);
	vb_list_append(&endpoints, &endpoint->everyone);
	return endpoint;
}

static struct iwarp_qp *untie_qp(struct iwarp_endpoint *endpoint)
{
	struct iwarp_qp *qp = endpoint->qp;

	if (qp) {
		qp->endpoint = NULL;
		qp->stream = NULL;
	}
	endpoint->qp = NULL;
	return qp;
}

/* Tells nobody. The stream, if any, is the caller's to deal with. */
static void let_go(struct iwarp_endpoint *endpoint)
{
	untie_qp(endpoint);
	soft_timer_cancel(&endpoint->timer);
	net_source_remove(&endpoint->socket);
	if (endpoint->stream)
		endpoint->socket.fd = -1;
	vb_fd_close(&endpoint->socket.fd);
	endpoint->stream = NULL;
	endpoint->state = IWARP_CLOSED;
}

static void fail_qp(struct iwarp_qp *qp, const char *cause)
{
	soft_because(qp->soft.engine, "%s", cause);
	soft_qp_fail(&qp->soft);
}

void iwarp_endpoint_close(struct iwarp_endpoint *endpoint)
{
	struct iwarp_stream *stream = endpoint->stream;

	if (endpoint->state == IWARP_LISTENING)
		iwarp_listener_stop(endpoint);
	else if (endpoint->state == IWARP_HELD || endpoint->state == IWARP_REQUESTED)
		iwarp_request_refuse(endpoint, NULL, 0);
	else if (stream && endpoint->qp)
		fail_qp(endpoint->qp, "the program destroyed the QP's rdma_cm id");
	let_go(endpoint);
	if (stream)
		iwarp_stream_release(stream);
}

void iwarp_endpoint_free(struct iwarp_endpoint *endpoint)
{
	iwarp_endpoint_close(endpoint);
	vb_list_remove(&endpoint->everyone);
	free(endpoint);
}

void iwarp_endpoint_end(struct iwarp_endpoint *endpoint, enum rdma_cm_event_type type, int error,
			const char *cause)
{
	const struct vb_cm_event event = { .type = type, .status = -error, .cause = cause };

	iwarp_endpoint_close(endpoint);
	soft_cm_deliver(&endpoint->base, &event);
}

int iwarp_endpoint_watch(struct iwarp_endpoint *endpoint, uint32_t events,
			 bool (*ready)(struct net_source *, uint32_t))
{
	endpoint->socket.ready = ready;
	return net_source_watch(&endpoint->socket, events);
}

void iwarp_endpoint_wait(struct iwarp_endpoint *endpoint, uint64_t nanoseconds,
			 void (*expire)(struct soft_timer *))
{
	endpoint->timer.expire = expire;
	net_timer_start(&endpoint->timer, vb_now() + nanoseconds);
}

uint64_t iwarp_endpoint_patience(const struct iwarp_endpoint *endpoint)
{
	const struct iwarp_qp *qp = endpoint->qp;
	unsigned timeout = qp ? qp->soft.attr.timeout : endpoint->options.ack_timeout;
	unsigned retries = qp ? qp->soft.attr.retry_cnt : IWARP_DEFAULT_RETRIES;

	return vb_max((4096ULL << (timeout ?: IWARP_DEFAULT_TIMEOUT)) * (retries + 1),
		      LEAST_PATIENCE);
}

void iwarp_endpoint_tune(struct iwarp_endpoint *endpoint)
{
	iwarp_tcp_set_patience(endpoint->socket.fd, endpoint->qp->soft.attr.timeout
							    ? iwarp_endpoint_patience(endpoint)
							    : 0);
}

int iwarp_endpoint_take_offer(struct iwarp_endpoint *endpoint, const struct vb_cm_offer *offer,
			      struct vb_cm_text *why)
{
	const struct soft_device *device = &endpoint->device->soft;
	uint32_t number = offer->conn.qp_num;
	struct iwarp_qp *qp = iwarp_qp_find(device, number);
	int error;

	if (!qp)
		return vb_cm_fail(
			why, EINVAL,
			"this process has no QP 0x%x on %s; an iWARP connection needs one", number,
			soft_device_name(device));
	if (qp->endpoint)
		return vb_cm_fail(why, EINVAL, "QP 0x%x is in use by another id", number);
	if (qp->soft.state > IBV_QPS_RTR)
		return vb_cm_fail(why, EINVAL, "QP 0x%x is in %s; take it to RESET first", number,
				  vb_qp_state_name(qp->soft.state));
	error = iwarp_linger_arm();
	if (error)
		return vb_cm_fail(why, error, "cannot make a descriptor: %s", strerror(error));

	if (endpoint->options.has_ack_timeout)
		qp->soft.attr.timeout = endpoint->options.ack_timeout;
	qp->endpoint = endpoint;
	endpoint->qp = qp;
	endpoint->had_qp = true;
	endpoint->wishes = (struct mpa_wishes){ .crc = iwarp_wants_crc(),
						.ird = offer->conn.responder_resources,
						.ord = offer->conn.initiator_depth,
						.max_depth = SOFT_MAX_RD_ATOMIC };
	return 0;
}

static void stream_ended(void *owner, enum iwarp_end how, const char *cause)
{
	iwarp_endpoint_end(owner, RDMA_CM_EVENT_DISCONNECTED,
			   how == IWARP_END_LOST ? ECONNRESET : 0,
			   how == IWARP_END_CLOSED ? NULL : cause);
}

int iwarp_endpoint_establish(struct iwarp_endpoint *endpoint, const struct iwarp_terms *terms,
			     const struct mpa_setup *reply, struct vb_cm_text *why)
{
	struct vb_cm_event event = { .type = RDMA_CM_EVENT_ESTABLISHED };
	struct soft_qp *qp = &endpoint->qp->soft;
	enum ibv_qp_state state = qp->state;
	int error;

	soft_timer_cancel(&endpoint->timer);
	net_source_remove(&endpoint->socket);
	qp->attr.max_dest_rd_atomic = (uint8_t)terms->ird;
	qp->attr.max_rd_atomic = (uint8_t)terms->ord;
	/* A QP with no right yet would get them at CONNECT_RESPONSE, which iWARP does not have. */
	if (!(qp->attr.qp_access_flags & IWARP_ALL_RIGHTS))
		qp->attr.qp_access_flags |= IWARP_ALL_RIGHTS;
	qp->attr.path_mtu = qp->device->port.mtu;
	qp->state = IBV_QPS_RTS;
	error = iwarp_stream_open(qp, endpoint->socket.fd, terms, stream_ended, endpoint,
				  &endpoint->stream);
	if (error) {
		qp->state = state;
		let_go(endpoint);
		return vb_cm_fail(why, error, "cannot serve the connection: %s", strerror(error));
	}
	soft_ledger_update(qp);
	endpoint->state = IWARP_CONNECTED;
	endpoint->qp->stream = endpoint->stream;
	iwarp_endpoint_tune(endpoint);

	if (reply)
		event.offer.conn = iwarp_private_data(reply);
	event.offer.conn.responder_resources = qp->attr.max_dest_rd_atomic;
	event.offer.conn.initiator_depth = qp->attr.max_rd_atomic;
	soft_cm_deliver(&endpoint->base, &event);
	iwarp_stream_transmit(endpoint->stream);
	return 0;
}

void iwarp_endpoint_lose_qp(struct iwarp_endpoint *endpoint)
{
	untie_qp(endpoint);
	if (endpoint->stream)
		iwarp_stream_close(endpoint->stream);
	else
		iwarp_endpoint_end(endpoint, RDMA_CM_EVENT_CONNECT_ERROR, ECONNABORTED,
				   "the program gave up the QP before the peer had answered");
}

void iwarp_endpoint_disconnect(struct iwarp_endpoint *endpoint)
{
	if (!endpoint->qp)
		return;
	if (endpoint->stream)
		fail_qp(endpoint->qp, "the program disconnected the QP");
	else
		iwarp_endpoint_end(endpoint, RDMA_CM_EVENT_DISCONNECTED, 0, NULL);
}

void iwarp_endpoints_removed(struct net_device *device, const struct vb_cm_event *event)
{
	struct iwarp_endpoint *endpoint;

	vb_list_for_each(endpoint, &endpoints, everyone) {
		if (endpoint->device != device || !endpoint->source.any.sa_family ||
		    endpoint->listener)
			continue;
		soft_cm_deliver(&endpoint->base, event);
		/* Or exit would wait for a close that cannot be answered. */
		if (endpoint->stream && endpoint->qp)
			iwarp_tcp_abort(endpoint->socket.fd);
	}
}

/* Closing a listener frees its callers, and nothing else changes the list. */
void iwarp_endpoints_close(const struct net_device *device)
{
	struct iwarp_endpoint *endpoint;

	vb_list_for_each(endpoint, &endpoints, everyone) {
		if (endpoint->device == device && !endpoint->listener)
			iwarp_endpoint_close(endpoint);
	}
}

void iwarp_endpoints_part(void)
{
	struct iwarp_endpoint *endpoint;

	vb_list_for_each(endpoint, &endpoints, everyone) {
		if (!endpoint->stream)
			continue;
		untie_qp(endpoint);
		iwarp_endpoint_close(endpoint);
	}
}

void iwarp_endpoints_forget(void)
{
	struct iwarp_endpoint *endpoint, *spare;

	vb_list_for_each_safe(endpoint, spare, &endpoints, everyone) {
		let_go(endpoint);
		/* The address is the parent's, and so is any event about it. */
		endpoint->source.any.sa_family = AF_UNSPEC;
		if (endpoint->listener)
			iwarp_endpoint_free(endpoint);
	}
}
