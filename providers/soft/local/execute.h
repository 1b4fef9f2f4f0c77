/* Carrying out one request of a peer's QP, through the engine's responder. */
#ifndef VB_SOFT_LOCAL_EXECUTE_H
#define VB_SOFT_LOCAL_EXECUTE_H

#include "providers/soft/local/qp.h"
#include "providers/soft/responder.h"

struct local_call {
	/* A private copy, whose data is known to lie within the arena. */
	struct local_request request;
	/* Set by local_execute(): the target, and the detail of a refusal. */
	struct local_qp *qp;
	uint32_t found;
};

VB_INLINE bool local_is_receiving(const struct soft_qp *qp)
{
	return qp->hearing >= IBV_QPS_RTR && qp->hearing < IBV_QPS_ERR;
}

static inline uint8_t local_damaged(struct local_peer *peer)
{
	local_peer_damaged(peer);
	return SOFT_INVALID_REQUEST;
}

VB_INLINE uint8_t local_refuse(struct local_call *call, uint8_t verdict, uint32_t found)
{
	call->found = found;
	return verdict;
}

VB_INLINE struct soft_part local_describe(const struct local_request *request)
{
	return (struct soft_part){
		.length = request->length,
		.last = request->flags & LOCAL_LAST,
		.solicited = request->flags & LOCAL_SOLICITED,
		.actions = request->actions,
		.service_level = request->source >> 24,
		.immediate = request->immediate,
		.source_qp = request->source & SOFT_24_BITS,
	};
}

/* Returns an enum soft_verdict or local_verdict, and writes any result into the ring. */
uint8_t local_execute(struct local_peer *peer, struct local_slot *slot, struct local_call *call);
/* The same for an XRC request, whose kind the caller has changed to LOCAL_RC. */
uint8_t local_execute_xrc(struct local_peer *peer, struct local_slot *slot,
			  struct local_call *call);

#endif
