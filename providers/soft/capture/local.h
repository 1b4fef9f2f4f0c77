/*
 * The local link has no packets, so its requests are rendered as InfiniBand's. The responder does
 * that, since only it knows the outcome: for its own file, and for one whose descriptor came with
 * the requester's hello. While either end captures, all their traffic takes the ring.
 */
#ifndef VB_SOFT_CAPTURE_LOCAL_H
#define VB_SOFT_CAPTURE_LOCAL_H

#include "providers/soft/local/qp.h"
#include "providers/soft/roce/core/packet.h"

/* What serving a request overwrites. */
struct capture_request {
	struct local_request request;
	union local_body body;
};

/* Before the request is served, which may not happen yet. It is still unchecked. */
void capture_local_before(const struct local_peer *peer, const struct local_slot *slot,
			  const struct local_request *request, struct capture_request *kept);
/* Once it has been served, and before the requester is told. */
void capture_local_after(const struct local_peer *peer, const struct local_slot *slot,
			 const struct capture_request *kept);

/* Between this folder's files. route->length is not used. */
void capture_local_packet(const struct soft_route *route, uint32_t source_qp,
			  const struct roce_packet *packet);
void capture_mail(uint64_t node, const void *mail, size_t length);

#endif
