/*
 * What two connection managers say to each other. Mail is reliable and ordered, so nothing is
 * repeated or timed:
 *
 *	active               passive
 *	REQUEST     ->
 *	            <-       REPLY       a datagram look-up ends here
 *	READY       ->
 *	CLOSE       <->      CLOSE       at any point; the receiver's state gives its meaning
 */
#ifndef VB_SOFT_LOCAL_CM_MESSAGE_H
#define VB_SOFT_LOCAL_CM_MESSAGE_H

#include "common/clock.h"
#include "libibverbs/provider_cm.h"
#include "libibverbs/ranges.h"

/* InfiniBand's room for private data. IP addresses take the start of a request's. */
#define CM_IP_HEADER 36
#define CM_REQUEST_DATA 92
#define CM_REPLY_DATA 196
#define CM_REJECT_DATA 148
#define CM_LOOKUP_REQUEST_DATA 216
#define CM_LOOKUP_REPLY_DATA 136

/*
 * qperf tells its client the port just before it listens there, and counts on the time that
 * resolving a route takes. So a port that is bound gets this long to start listening.
 */
#define CM_LISTEN_GRACE (500 * VB_MILLISECOND)

enum cm_message_type {
	CM_REQUEST = 1,
	CM_REPLY,
	CM_READY,
	CM_CLOSE,
};

/* One side's terms, from its own point of view. */
struct cm_terms {
	uint32_t qp_num;
	uint32_t first_psn;
	uint32_t ece_vendor;
	uint32_t ece_options;
	uint8_t responder_resources;
	uint8_t initiator_depth;
	uint8_t retry_count;
	uint8_t rnr_retry_count;
	uint8_t flow_control;
	uint8_t srq;
};

struct cm_message {
	/* The active process numbers its connections, and both sides use that number. */
	uint64_t serial;
	uint8_t type;
	uint8_t from_active;
	/* CLOSE: an enum vb_cm_reject_reason. */
	uint8_t reason;
	/* REQUEST. */
	uint8_t space;
	uint8_t datagram;
	union vb_cm_address source, destination;
	/* REQUEST and REPLY. */
	struct cm_terms terms;
	/* Padded with zeros. */
	uint8_t data[CM_LOOKUP_REQUEST_DATA];
};

/* The status of a look-up that is refused for `reason`. */
static inline uint16_t cm_lookup_status(uint16_t reason)
{
	return reason == VB_CM_REJECT_NO_LISTENER ? VB_CM_LOOKUP_NO_LISTENER
						  : VB_CM_LOOKUP_REJECTED;
}

/* What is wrong with a message on its own, or NULL. */
const char *cm_message_fault(const struct cm_message *message);

#endif
