/*
 * What a subnet administrator would answer to a join. Here a group needs no record: its GID and LID
 * follow from its address, and it has members once QPs attach.
 */
#include <errno.h>

#include "common/random.h"
#include "providers/soft/groups.h"
#include "providers/soft/local/cm/endpoint.h"

/* The first words of a multicast GID: transient, of link-local scope, with a signature. */
#define PREFIX 0xff120000U
#define SCOPE_BITS 0x000f0000U
/* RFC 4391, section 4. rdma_cm's own groups have 0x01 in place of 0x1b. */
#define IPV4_SIGNATURE 0x4000U
#define IPV6_SIGNATURE 0x6000U
#define IPOIB_SIGNATURE 0x1bU
#define CM_SIGNATURE 0x01U
/* Of a GID that the administrator chose. */
#define ASSIGNED_SIGNATURE 0xa01bU

static bool is_assigned(const union vb_cm_address *address)
{
	return address->any.sa_family == AF_INET6 &&
	       !((ntohl(address->ipv6.sin6_addr.s6_addr32[0]) ^ (PREFIX | ASSIGNED_SIGNATURE)) &
		 ~SCOPE_BITS);
}

static union ibv_gid gid_of(const union vb_cm_address *address, enum rdma_port_space space)
{
	uint32_t signature = space == RDMA_PS_UDP ? CM_SIGNATURE : IPOIB_SIGNATURE;
	struct in6_addr bytes = vb_cm_host(address);
	union ibv_gid gid;

	if (vb_cm_is_wildcard(address) || vb_cm_is_loopback(address)) {
		/* This asks for a new group. */
		uint64_t random = vb_random();

		signature = ASSIGNED_SIGNATURE;
		bytes = in6addr_any;
		memcpy(&bytes.s6_addr[8], &random, sizeof(random));
	} else if (address->any.sa_family == AF_IB || is_assigned(address)) {
		signature = 0;
	} else if (address->any.sa_family == AF_INET6) {
		signature |= IPV6_SIGNATURE;
	} else {
		signature |= IPV4_SIGNATURE;
		bytes.s6_addr32[2] = 0;
		bytes.s6_addr[12] &= 0x0f;
	}
	if (signature) {
		bytes.s6_addr32[0] = htonl(PREFIX | signature);
		bytes.s6_addr16[2] = htons(SOFT_PKEY);
	}
	memcpy(&gid, &bytes, sizeof(gid));
	return gid;
}

void cm_group_answer(const struct cm_endpoint *endpoint, const union vb_cm_address *address,
		     struct vb_cm_event *event)
{
	const struct soft_group_name name = { .gid = gid_of(address, endpoint->port_space) };
	const uint32_t lids = SOFT_LAST_MULTICAST_LID - SOFT_FIRST_MULTICAST_LID + 1;

	if (!soft_is_multicast_gid(&name.gid)) {
		event->type = RDMA_CM_EVENT_MULTICAST_ERROR;
		event->status = -EINVAL;
		event->cause = "the address is no group: a multicast GID starts with ff";
		return;
	}
	event->type = RDMA_CM_EVENT_MULTICAST_JOIN;
	event->offer.conn.qp_num = SOFT_MULTICAST_QP;
	event->qkey = RDMA_UDP_QKEY;
	event->ah_attr = (struct ibv_ah_attr){
		.grh.dgid = name.gid,
		.dlid = SOFT_FIRST_MULTICAST_LID + soft_group_hash(&name) % lids,
		.is_global = 1,
		.port_num = SOFT_PORT,
	};
}
