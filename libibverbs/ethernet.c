/* From a RoCE destination to its Ethernet address. */
#include <string.h>

#include "common/ip_address.h"
#include "libibverbs/core.h"
#include "libibverbs/uverbs/neighbour.h"

#define CALL "ibv_resolve_eth_l2_from_gid"

static int query_source(struct ibv_context *context, const struct ibv_ah_attr *attr,
			struct ibv_gid_entry *source)
{
	int error = ibv_query_gid_ex(context, attr->port_num, attr->grh.sgid_index, source, 0);

	if (error)
		return error;
	if (source->gid_type == IBV_GID_TYPE_IB)
		return vb_fail(EOPNOTSUPP, CALL ": port %u of %s is not RoCE", attr->port_num,
			       context->device->name);
	if (!source->ndev_ifindex)
		return vb_fail(ENODEV, CALL ": GID %u has no interface in this network namespace",
			       attr->grh.sgid_index);
	return 0;
}

/* Some addresses hold their MAC. Tells whether this is one. */
static bool derive_mac(const struct ibv_gid_entry *source, const union ibv_gid *gid, uint8_t *mac)
{
	const uint8_t *raw = gid->raw;

	if (vb_ip_is_ipv4(gid) && raw[12] >> 4 == 0xe) {
		/* RFC 1112, 6.4. */
		memcpy(mac, (uint8_t[]){ 1, 0, 0x5e, raw[13] & 0x7f, raw[14], raw[15] },
		       ETHERNET_LL_SIZE);
	} else if (raw[0] == 0xff) {
		/* RFC 2464, 7. */
		memcpy(mac, (uint8_t[]){ 0x33, 0x33, raw[12], raw[13], raw[14], raw[15] },
		       ETHERNET_LL_SIZE);
	} else if (source->gid_type == IBV_GID_TYPE_ROCE_V1 &&
		   IN6_IS_ADDR_LINKLOCAL((const struct in6_addr *)gid)) {
		/* A port's default GID, which IPv6 need not know, has its MAC as an EUI-64. */
		memcpy(mac, (uint8_t[]){ raw[8] ^ 2, raw[9], raw[10], raw[13], raw[14], raw[15] },
		       ETHERNET_LL_SIZE);
	} else {
		return false;
	}
	return true;
}

static int resolve(struct ibv_context *context, const struct ibv_ah_attr *attr,
		   struct vb_ethernet_address *address)
{
	const union ibv_gid *destination = &attr->grh.dgid;
	struct ibv_gid_entry source;
	int error = query_source(context, attr, &source);

	error = error ?: vb_interface_address(CALL, source.ndev_ifindex, address);
	if (error || !memcmp(destination, &source.gid, sizeof(*destination)) ||
	    derive_mac(&source, destination, address->mac))
		return error;
	if (IN6_IS_ADDR_UNSPECIFIED((const struct in6_addr *)destination))
		return vb_fail(EINVAL, CALL ": grh.dgid is not set");
	if (vb_ip_is_ipv4(destination) != vb_ip_is_ipv4(&source.gid))
		return vb_fail(EINVAL,
			       CALL ": grh.dgid is IPv%d, and the GID at grh.sgid_index %u is not",
			       vb_ip_is_ipv4(destination) ? 4 : 6, attr->grh.sgid_index);
	return vb_next_hop_mac(CALL, &source, destination, address->mac);
}

int ibv_resolve_eth_l2_from_gid(struct ibv_context *context, struct ibv_ah_attr *attr,
				uint8_t eth_mac[ETHERNET_LL_SIZE], uint16_t *vid)
{
	struct vb_ethernet_address address;
	int error = vb_require(CALL, context) ?: vb_require(CALL, attr) ?: vb_require(CALL, eth_mac);

	error = error ?: resolve(context, attr, &address);
	if (error)
		return -vb_as_errno(error);
	memcpy(eth_mac, address.mac, sizeof(address.mac));
	if (vid)
		*vid = address.vlan;
	return 0;
}
