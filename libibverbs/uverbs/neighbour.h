/* What the kernel's interface, route and neighbour tables say about a RoCE destination. */
#ifndef VB_LIBIBVERBS_UVERBS_NEIGHBOUR_H
#define VB_LIBIBVERBS_UVERBS_NEIGHBOUR_H

#include <infiniband/verbs.h>

#define VB_NO_VLAN 0xffff

struct vb_ethernet_address {
	uint8_t mac[ETHERNET_LL_SIZE];
	uint16_t vlan;
};

/* The interface's own address. */
int vb_interface_address(const char *call, int interface, struct vb_ethernet_address *address);

/*
 * The MAC to which `source` sends a frame for a unicast address of the same family. It may wait a
 * few seconds for the next hop to answer.
 */
int vb_next_hop_mac(const char *call, const struct ibv_gid_entry *source,
		    const union ibv_gid *destination, uint8_t *mac);

#endif
