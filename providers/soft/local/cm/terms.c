/* What the two sides offer each other, and the events that tell how it went. */
#include <errno.h>

#include "providers/soft/local/cm/endpoint.h"

void cm_take_offer(struct cm_endpoint *endpoint, const struct vb_cm_offer *offer, uint8_t *data,
		   size_t size)
{
	const struct rdma_conn_param *conn = &offer->conn;
	struct cm_terms *own = &endpoint->own;

	own->qp_num = conn->qp_num & VB_24_BITS;
	own->ece_vendor = offer->ece.vendor_id;
	own->ece_options = offer->ece.options;
	own->responder_resources = conn->responder_resources;
	own->initiator_depth = conn->initiator_depth;
	own->retry_count = endpoint->active ? vb_min(conn->retry_count, VB_MAX_RETRIES) : 0;
	own->rnr_retry_count = vb_min(conn->rnr_retry_count, VB_MAX_RETRIES);
	own->flow_control = !!conn->flow_control;
	own->srq = !!conn->srq;
	memset(data, 0, size);
	if (conn->private_data_len)
		memcpy(data, conn->private_data, vb_min((size_t)conn->private_data_len, size));
}

struct vb_cm_offer cm_peer_offer(const struct cm_endpoint *endpoint, const void *data,
				 uint8_t length)
{
	const struct cm_terms *peer = &endpoint->peer;

	return (struct vb_cm_offer){
		.conn = { .private_data = data,
			  .private_data_len = length,
			  .responder_resources = peer->initiator_depth,
			  .initiator_depth = peer->responder_resources,
			  .flow_control = peer->flow_control,
			  .retry_count = peer->retry_count,
			  .rnr_retry_count = peer->rnr_retry_count,
			  .srq = peer->srq,
			  .qp_num = peer->qp_num },
		.ece = { .vendor_id = peer->ece_vendor, .options = peer->ece_options },
	};
}

/* The passive side has the last word on the read depths, and until then grants what is asked. */
static void adopt(struct cm_endpoint *endpoint, const struct cm_terms *peer)
{
	endpoint->peer = *peer;
	endpoint->knows_peer = true;
	endpoint->own.responder_resources = peer->initiator_depth;
	endpoint->own.initiator_depth = peer->responder_resources;
}

struct cm_endpoint *cm_take_request(struct cm_endpoint *listener, const struct cm_terms *peer)
{
	struct cm_endpoint *request =
		cm_endpoint_new(listener->exchange, listener->ports, listener->context,
				listener->space, listener->datagram);

	if (!request)
		return NULL;
	request->port_space = listener->port_space;
	request->options.tos = listener->options.tos;
	request->has_path = true;
	adopt(request, peer);
	return request;
}

void cm_report_reply(struct cm_endpoint *endpoint, const struct cm_terms *peer, const uint8_t *data,
		     uint32_t qkey)
{
	struct vb_cm_event event = { .type = RDMA_CM_EVENT_CONNECT_RESPONSE };

	adopt(endpoint, peer);
	if (endpoint->datagram) {
		endpoint->exchange->drop(endpoint);
		event.type = RDMA_CM_EVENT_ESTABLISHED;
		event.offer = cm_peer_offer(endpoint, data, CM_LOOKUP_REPLY_DATA);
		event.qkey = qkey;
		event.ah_attr = endpoint->ah_attr;
	} else {
		endpoint->state = ENDPOINT_REPLIED;
		event.offer = cm_peer_offer(endpoint, data, CM_REPLY_DATA);
	}
	soft_cm_deliver(&endpoint->base, &event);
}

void cm_report_established(struct cm_endpoint *endpoint)
{
	endpoint->state = ENDPOINT_ESTABLISHED;
	soft_cm_deliver(&endpoint->base,
			&(struct vb_cm_event){ .type = RDMA_CM_EVENT_ESTABLISHED });
}

void cm_report_disconnected(struct cm_endpoint *endpoint, int status, const char *cause)
{
	const struct vb_cm_event event = { .type = RDMA_CM_EVENT_DISCONNECTED,
					   .status = status,
					   .cause = cause };

	soft_cm_deliver(&endpoint->base, &event);
	cm_endpoint_enter_timewait(endpoint);
}

void cm_report_refused(struct cm_endpoint *endpoint, int status, const uint8_t *data,
		       const char *cause)
{
	static const uint8_t no_data[CM_REJECT_DATA];
	struct vb_cm_event event = {
		.type = RDMA_CM_EVENT_REJECTED,
		.status = status,
		.offer.conn = { .private_data = data ? data : no_data,
				.private_data_len = CM_REJECT_DATA },
		.cause = cause,
	};

	if (endpoint->datagram) {
		event.type = RDMA_CM_EVENT_UNREACHABLE;
		event.offer.conn.private_data_len = CM_LOOKUP_REPLY_DATA;
	}
	soft_cm_deliver(&endpoint->base, &event);
}

int cm_accept_too_late(const struct cm_endpoint *endpoint, struct vb_cm_text *why)
{
	if (endpoint->datagram)
		return 0;
	return vb_cm_fail(why, EINVAL,
			  "the client at %s has withdrawn its request, or its process is gone",
			  vb_cm_name(&endpoint->destination).text);
}
