#include "providers/soft/local/cm/message.h"

#include "providers/soft/local/cm/ports.h"
#include "providers/soft/local/mail.h"

_Static_assert(sizeof(struct cm_message) <= LOCAL_MAIL_MAX, "a message is one piece of mail");

static const char *terms_fault(const struct cm_terms *terms)
{
	if (terms->qp_num > VB_24_BITS || terms->first_psn > VB_24_BITS)
		return "a QP number or PSN beyond 24 bits";
	if (terms->retry_count > VB_MAX_RETRIES || terms->rnr_retry_count > VB_MAX_RETRIES)
		return "a retry count above 7";
	return NULL;
}

static const char *request_fault(const struct cm_message *request)
{
	if (!request->from_active)
		return "a request from the passive side";
	if (request->space >= CM_PORT_SPACES || request->datagram > 1)
		return "an unknown port space or service";
	if (!vb_cm_address_size(request->source.any.sa_family) ||
	    request->destination.any.sa_family != request->source.any.sa_family)
		return "addresses that are not both IPv4, both IPv6 or both AF_IB";
	if (vb_cm_is_wildcard(&request->source) || vb_cm_is_wildcard(&request->destination))
		return "a wildcard address";
	return terms_fault(&request->terms);
}

const char *cm_message_fault(const struct cm_message *message)
{
	if (message->from_active > 1)
		return "an unknown side";
	switch (message->type) {
	case CM_REQUEST:
		return request_fault(message);
	case CM_REPLY:
		return terms_fault(&message->terms);
	case CM_READY:
		return NULL;
	case CM_CLOSE:
		return message->reason ? NULL : "a rejection with no reason";
	default:
		return "an unknown type of message";
	}
}
