/* The responder of a UD QP. */
#ifndef VB_SOFT_LOCAL_DELIVER_H
#define VB_SOFT_LOCAL_DELIVER_H

#include "providers/soft/local/execute.h"

/* As local_execute(), once `call` has its QP. */
uint8_t local_deliver_datagram(struct local_peer *peer, const struct local_slot *slot,
			       struct local_call *call);
/* The same for one QP of a multicast group, which may be in any state. */
uint8_t local_deliver_copy(struct local_peer *peer, const struct local_slot *slot,
			   struct local_call *call, const union ibv_gid *group);

#endif
