/* A large send leaves its data where it is, and the receiver copies that to the receive. */
#ifndef VB_SOFT_LOCAL_PULL_H
#define VB_SOFT_LOCAL_PULL_H

#include "providers/soft/local/execute.h"

#define LOCAL_PULL_FROM (48U * 1024)

/* The sender's side: may the rest of this send be pulled? */
bool local_pull_possible(struct local_qp *qp, const struct soft_send *send);
void local_pull_describe(const struct local_qp *qp, const struct soft_send *send, uint32_t length,
			 union local_body *body);
/* For a QP that has just failed: pins it if the peer is in the middle of one of its sends. */
void local_pull_pin(struct local_qp *qp);
/* Unpins that QP if the peer has finished, or in any case if it is `gone`. */
bool local_pull_settle(struct local_peer *peer, bool gone);

/* The receiver's side, as local_execute(). */
uint8_t local_pull(struct local_peer *peer, const struct local_slot *slot, struct local_call *call);

#endif
