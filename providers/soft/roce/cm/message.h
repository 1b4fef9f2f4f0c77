/* The connection manager's MADs (IBA 12.6 and 12.11), and rdma_cm's IP header (annex A11). */
#ifndef VB_SOFT_ROCE_CM_MESSAGE_H
#define VB_SOFT_ROCE_CM_MESSAGE_H

#include "providers/soft/local/cm/message.h"
#include "providers/soft/roce/mad.h"

/* A MAD's attribute. */
enum ibcm_type {
	IBCM_REQ = 0x10,
	IBCM_MRA,
	IBCM_REJ,
	IBCM_REP,
	IBCM_RTU,
	IBCM_DREQ,
	IBCM_DREP,
	IBCM_SIDR_REQ,
	IBCM_SIDR_REP,
};

/* What an MRA or a REJ answers. */
enum ibcm_subject {
	IBCM_ABOUT_REQ,
	IBCM_ABOUT_REP,
	IBCM_ABOUT_OTHER,
};

/* Beside enum vb_cm_reject_reason. */
enum ibcm_reason {
	IBCM_REJECT_UNKNOWN_ID = 6,
	IBCM_REJECT_TRANSPORT = 9,
	IBCM_REJECT_STALE = 10,
	IBCM_REJECT_MTU = 26,
};

/* With a refusal for want of a listener: the port is bound, so one may be about to start. */
#define IBCM_DETAIL_BOUND 1

/* What a type does not carry is zero. Ids are from the sender's point of view. */
struct ibcm_message {
	enum ibcm_type type;
	uint64_t transaction;
	uint32_t sender_id, receiver_id;
	/* REQ, REP, and a REJ that withdraws a request. */
	uint64_t guid;
	/* REQ, SIDR_REQ and SIDR_REP; also a withdrawal, if it comes from this implementation. */
	uint64_t service;
	/*
	 * REQ and REP. Here first_psn is the one that the sender expects. A SIDR_REP has only its
	 * sender's QP number, and a DREQ only its receiver's.
	 */
	struct cm_terms terms;
	uint32_t qkey;

	/* REQ. The path is the sender's view; the times are exponents of 4.096 us. */
	struct roce_path path;
	bool reliable;
	uint8_t mtu;
	uint8_t ack_timeout;

	/* MRA and REJ. */
	enum ibcm_subject subject;
	uint8_t service_timeout;
	/* A REJ's reason or a SIDR_REP's status, and the first byte that they add to it. */
	uint16_t reason;
	uint8_t detail;

	uint8_t data[CM_LOOKUP_REQUEST_DATA];
};

/* False for a MAD that is not one of these messages. */
__attribute__((nonnull)) bool ibcm_decode(const uint8_t mad[ROCE_MAD_BYTES],
					  struct ibcm_message *message);
__attribute__((nonnull)) void ibcm_encode(const struct ibcm_message *message,
					  uint8_t mad[ROCE_MAD_BYTES]);

static inline bool ibcm_is_request(const struct ibcm_message *message)
{
	return message->type == IBCM_REQ || message->type == IBCM_SIDR_REQ;
}

/* The first CM_IP_HEADER bytes of a request's data. `path` is the client's view. */
void ibcm_put_ip_header(uint8_t *data, const struct roce_path *path, uint16_t client_port);
/* False if there is no such header, or it is not for the address at which it came. */
bool ibcm_get_ip_header(const uint8_t *data, const union ibv_gid *server, uint16_t *client_port);

#endif
