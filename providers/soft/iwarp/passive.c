/* A request that the program has been given, until it is answered. */
#include "providers/soft/iwarp/endpoint.h"

/* Programs hand these straight to rdma_accept(), so they stay within the device's limit. */
static uint8_t shown_depth(const struct mpa_setup *request, uint16_t depth)
{
	return request->enhanced && depth < SOFT_MAX_RD_ATOMIC ? (uint8_t)depth
							       : SOFT_MAX_RD_ATOMIC;
}

struct vb_cm_offer iwarp_request_offer(const struct iwarp_endpoint *request)
{
	const struct mpa_setup *frame = &request->request;
	struct vb_cm_offer offer = { .conn = iwarp_private_data(frame) };

	offer.conn.responder_resources = shown_depth(frame, frame->ord);
	offer.conn.initiator_depth = shown_depth(frame, frame->ird);
	return offer;
}

void iwarp_request_refuse(struct iwarp_endpoint *request, const void *data, uint8_t length)
{
	const struct mpa_wishes none = { 0 };
	struct iwarp_terms unused;
	struct mpa_setup reply = mpa_setup_answer(&request->request, &none, &unused);

	reply.rejected = true;
	reply.data = data;
	reply.length = length;
	iwarp_tcp_send(request->socket.fd, &reply);
	request->state = IWARP_CLOSED;
}

static bool withdrawn(struct net_source *source, uint32_t events VB_UNUSED)
{
	iwarp_endpoint_close(iwarp_endpoint_of_socket(source));
	return true;
}

static void time_out(struct soft_timer *timer)
{
	struct iwarp_endpoint *request = iwarp_endpoint_of_timer(timer);

	request->waited = iwarp_endpoint_patience(request);
	iwarp_endpoint_close(request);
}

int iwarp_request_await_answer(struct iwarp_endpoint *request)
{
	request->state = IWARP_REQUESTED;
	iwarp_endpoint_wait(request, iwarp_endpoint_patience(request), time_out);
	return iwarp_endpoint_watch(request, EPOLLRDHUP, withdrawn);
}

static int too_late(const struct iwarp_endpoint *request, struct vb_cm_text *why)
{
	if (request->waited)
		return vb_cm_fail(why, ETIMEDOUT,
				  "the request went unanswered for %u s, and has been rejected",
				  iwarp_seconds(request->waited));
	return vb_cm_fail(why, ECONNRESET, "the peer has withdrawn its request");
}

int iwarp_accept(struct iwarp_endpoint *request, const struct vb_cm_offer *offer,
		 struct vb_cm_text *why)
{
	struct iwarp_terms terms;
	struct mpa_setup reply;
	int error;

	soft_catch_up(&request->device->soft, false);
	if (request->state != IWARP_REQUESTED)
		return too_late(request, why);
	error = iwarp_endpoint_take_offer(request, offer, why);
	if (error)
		return error;
	reply = mpa_setup_answer(&request->request, &request->wishes, &terms);
	reply.data = offer->conn.private_data;
	reply.length = offer->conn.private_data_len;
	if (!iwarp_tcp_send(request->socket.fd, &reply))
		return iwarp_endpoint_establish(request, &terms, NULL, why);
	iwarp_endpoint_close(request);
	return too_late(request, why);
}
