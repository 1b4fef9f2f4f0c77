/* The requester of a UD QP. A datagram completes once it is in a ring, or is known to be lost. */
#ifndef VB_SOFT_LOCAL_DATAGRAM_H
#define VB_SOFT_LOCAL_DATAGRAM_H

#include "providers/soft/local/qp.h"

void local_datagram_transmit(struct local_qp *qp);
/* A RoCE QP's next request, to its own address. If it must wait, the link transmits later. */
void local_datagram_send_routed(struct local_qp *qp);

/* The peer that the QP waits for is gone. `why` is as for local_peer_doom(). */
void local_datagram_give_up(struct local_qp *qp, const char *why);

#endif
