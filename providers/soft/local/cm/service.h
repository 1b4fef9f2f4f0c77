/* Port spaces, and the service ids in which AF_IB addresses name a space and a port. */
#ifndef VB_SOFT_LOCAL_CM_SERVICE_H
#define VB_SOFT_LOCAL_CM_SERVICE_H

#include "providers/soft/local/cm/ports.h"

extern const enum rdma_port_space cm_spaces[CM_PORT_SPACES];

/* The index there of a port space, or CM_PORT_SPACES if there is no such. */
uint8_t cm_space_index(uint64_t space);

/*
 * Completes the service id of an address that an id of port space `own` binds, whose mask may leave
 * parts open. Sets `index` to the space that it then lies in.
 */
int cm_service_settle(enum rdma_port_space own, struct sockaddr_ib *address, uint8_t *index,
		      struct vb_cm_text *why);

/* The same index for a destination, which has no mask. */
static inline uint8_t cm_service_space(const struct sockaddr_ib *address)
{
	return cm_space_index(be64toh(address->sib_sid) >> 16);
}

#endif
