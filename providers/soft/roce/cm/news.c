/* Turns the state machine's news into events, and finds the words for what went wrong. */
#include <errno.h>

#include "common/cm_reasons.h"
#include "providers/soft/roce/cm/manager.h"

#define GONE "the peer process exited, was killed or called exec"

static const char *refusal_text(const struct ibcm_connection *connection, uint16_t reason)
{
	const char *text =
		connection->datagram ? vb_cm_lookup_text(reason) : vb_cm_reject_text(reason);

	return text ?: "the peer refused, for a reason that has no name";
}

static void explain_silence(const struct ibcm_connection *connection, const struct ibcm_news *news,
			    struct vb_cm_text *why)
{
	unsigned seconds = (connection->machine->now - connection->started) / VB_SECOND;

	if (news->error == EPERM)
		vb_cm_fail(why, 0, "this host's firewall drops what is sent to UDP port 4791");
	else if (news->error)
		vb_cm_fail(why, 0, "cannot send to the peer: %s", strerror(news->error));
	else if (news->was == IBCM_DREQ_SENT)
		vb_cm_fail(why, 0, "the peer did not answer the request to disconnect");
	else if (news->was == IBCM_REP_SENT)
		vb_cm_fail(
			why, 0,
			"the client did not confirm in %u s: it is stopped or gone, or a firewall "
			"drops UDP port 4791 on the way to it",
			seconds);
	else if (connection->answered)
		vb_cm_fail(why, 0, "the server had the request, and then fell silent");
	else
		vb_cm_fail(
			why, 0,
			"nothing answered in %u s: probably a firewall drops UDP port 4791 in one "
			"direction; or else the host is down, or the server %s",
			seconds, connection->datagram ? "has not accepted" : "is stopped");
}

/* What an end means during set-up: a reject reason, or a negative errno. */
static int explain(const struct ibcm_connection *connection, const struct ibcm_news *news,
		   struct vb_cm_text *why)
{
	const char *interface = roce_manager_of(connection->machine)->device->port.interface;
	uint16_t reason = news->message ? news->message->reason : 0;

	switch (news->kind) {
	case IBCM_NEWS_REJECTED:
		if (reason == VB_CM_REJECT_NO_LISTENER && connection->answered)
			return vb_cm_fail(why, reason,
					  "nobody listens at that port any more: " GONE);
		return vb_cm_fail(why, reason ?: VB_CM_REJECT_CONSUMER, "%s",
				  refusal_text(connection, reason));
	case IBCM_NEWS_FORGOTTEN:
		return vb_cm_fail(why, VB_CM_REJECT_CONSUMER,
				  "the peer's host no longer has the connection: " GONE);
	case IBCM_NEWS_STALE:
		return vb_cm_fail(why, IBCM_REJECT_STALE,
				  "a stale connection: the peer has offered one QP for two");
	case IBCM_NEWS_TIMED_OUT:
		explain_silence(connection, news, why);
		return -ETIMEDOUT;
	case IBCM_NEWS_PORT_CLOSED:
		if (connection->answered)
			return vb_cm_fail(why, VB_CM_REJECT_CONSUMER,
					  "UDP port 4791 of the peer's host is closed now: " GONE);
		return vb_cm_fail(
			why,
			connection->datagram ? VB_CM_LOOKUP_NO_LISTENER : VB_CM_REJECT_NO_LISTENER,
			"nobody listens: UDP port 4791 is closed there, so no program on that host "
			"has a RoCE device, or a firewall rejects the port");
	case IBCM_NEWS_NO_ROUTE:
		return vb_cm_fail(why, -EHOSTUNREACH,
				  "the host cannot be reached through %s: it is down, or a router "
				  "or firewall refuses (%s)",
				  interface, strerror(news->error));
	case IBCM_NEWS_QP_FAILED:
		return vb_cm_fail(why, -ETIMEDOUT,
				  "the QP used up its retries: the peer or the way to it is gone");
	default:
		return vb_cm_fail(why, VB_CM_REJECT_CONSUMER, "the peer disconnected");
	}
}

/* May free the endpoint. */
static void report_end(struct cm_endpoint *common, const struct ibcm_connection *connection,
		       const struct ibcm_news *news)
{
	enum cm_endpoint_state state = common->state;
	bool orderly = news->kind == IBCM_NEWS_DISCONNECTED;
	bool unanswered = news->was == IBCM_DREQ_SENT && news->kind == IBCM_NEWS_TIMED_OUT;
	struct vb_cm_text why;
	int status = explain(connection, news, &why);

	roce_exchange.drop(common);
	if (state == ENDPOINT_HELD)
		cm_endpoint_free(common);
	else if (state == ENDPOINT_REQUESTED)
		return;
	else if (state == ENDPOINT_ESTABLISHED)
		cm_report_disconnected(common, unanswered ? status : 0, orderly ? NULL : why.text);
	else if (status > 0)
		cm_report_refused(common, status, news->message ? news->message->data : NULL,
				  why.text);
	else
		soft_cm_deliver(&common->base,
				&(struct vb_cm_event){ .type = RDMA_CM_EVENT_UNREACHABLE,
						       .status = status,
						       .cause = why.text });
}

static void report_reply(struct roce_endpoint *endpoint, const struct ibcm_connection *connection,
			 const struct ibcm_message *reply)
{
	struct cm_endpoint *common = &endpoint->common;
	struct cm_terms peer = reply->terms;

	/* The request may have been sent again with a smaller one. */
	endpoint->mtu = connection->last.mtu;
	common->own.first_psn = peer.first_psn;
	peer.first_psn = common->peer.first_psn;
	cm_report_reply(common, &peer, reply->data, reply->qkey);
}

void roce_endpoint_report(struct ibcm_connection *connection, const struct ibcm_news *news)
{
	struct roce_endpoint *endpoint = connection->owner;

	if (news->kind == IBCM_NEWS_REPLY || news->kind == IBCM_NEWS_RESOLVED)
		report_reply(endpoint, connection, news->message);
	else if (news->kind == IBCM_NEWS_ESTABLISHED)
		cm_report_established(&endpoint->common);
	else
		report_end(&endpoint->common, connection, news);
}
