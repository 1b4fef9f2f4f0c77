#include "providers/soft/local/cm/service.h"

#include <errno.h>
#include <inttypes.h>

const enum rdma_port_space cm_spaces[CM_PORT_SPACES] = { RDMA_PS_TCP, RDMA_PS_UDP, RDMA_PS_IB,
							 RDMA_PS_IPOIB };

uint8_t cm_space_index(uint64_t space)
{
	uint8_t index = 0;

	while (index < CM_PORT_SPACES && cm_spaces[index] != space)
		index++;
	return index;
}

/* An id of RDMA_PS_IB may take a port in any of these, and prefers them in this order. */
int cm_service_settle(enum rdma_port_space own, struct sockaddr_ib *address, uint8_t *index,
		      struct vb_cm_text *why)
{
	static const enum rdma_port_space spaces[] = { RDMA_PS_IB, RDMA_PS_TCP, RDMA_PS_UDP };
	uint64_t mask = be64toh(address->sib_sid_mask);
	uint64_t given = be64toh(address->sib_sid) & mask;

	for (size_t i = 0; i < VB_ARRAY_SIZE(spaces); i++) {
		uint64_t prefix = (uint64_t)spaces[i] << 16;

		if ((own != RDMA_PS_IB && own != spaces[i]) ||
		    (given & RDMA_IB_IP_PS_MASK) != (prefix & mask))
			continue;
		address->sib_sid = htobe64(prefix | (given & RDMA_IB_IP_PORT_MASK));
		address->sib_sid_mask = htobe64(UINT64_MAX);
		*index = cm_space_index(spaces[i]);
		return 0;
	}
	if (own == RDMA_PS_IPOIB)
		return vb_cm_fail(why, EPROTONOSUPPORT, "RDMA_PS_IPOIB has no AF_IB addresses");
	return vb_cm_fail(why, EPROTONOSUPPORT,
			  "the service id 0x%" PRIx64 " is not in the id's port space, %#x, which "
			  "sib_sid must have above its 16 bits of port",
			  given, own);
}
