/*
 * A network interface, as the software devices on it see it. The provider, the launcher and the
 * devices' files in sysfs all read it here. Only system calls are used, and none is a cancellation
 * point, so all but the functions that give text may run in a signal handler.
 */
#ifndef VB_COMMON_INTERFACE_H
#define VB_COMMON_INTERFACE_H

#include <linux/types.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define VB_MAX_ADDRESSES 64

struct vb_interface {
	uint32_t index;
	/* IFF_ flags. */
	uint32_t flags;
	uint32_t mtu;
	uint8_t mac[ETH_ALEN];
	char name[IF_NAMESIZE];
};

/* Each place keeps its address for as long as that lasts. A gap is zeros, and IPv4 is mapped. */
struct vb_addresses {
	struct in6_addr at[VB_MAX_ADDRESSES];
};

struct vb_route {
	uint32_t interface;
	/* The destination is one of this host's addresses. */
	bool local;
	bool broadcast;
	struct in6_addr source;
};

/* These return 0 or an errno. */

/* By name or alternative name, or if that is NULL, by index. ENODEV if there is none. */
int vb_interface_find(const char *name, uint32_t index, struct vb_interface *interface);

/*
 * Brings a table, at first empty, up to date with the addresses that can be sent from. Place 0 is
 * for a link-local one, and 1 for IPv4. Those that do not fit are left out.
 */
int vb_interface_addresses(uint32_t index, struct vb_addresses *table);

/* The kernel's choice. `source` may be NULL, and `interface` 0. */
int vb_route_find(const struct in6_addr *destination, const struct in6_addr *source,
		  uint32_t interface, struct vb_route *route);

/* A descriptor that becomes readable when any interface or address changes; or -1 and errno. */
int vb_interface_watch(void);
/* Empties it. True if there was news. */
bool vb_interface_news(int watch);

static inline bool vb_interface_is_up(const struct vb_interface *interface)
{
	return (interface->flags & IFF_UP) && (interface->flags & IFF_RUNNING);
}

/* The MAC as a modified EUI-64. With fe80::/64, it is the default GID. */
__be64 vb_interface_guid(const struct vb_interface *interface);

/* The GID at an index of a RoCE port, or zeros. Unlike the address there, 0 is never missing. */
struct in6_addr vb_interface_gid(const struct vb_interface *interface,
				 const struct vb_addresses *table, unsigned int index);

/* The largest of InfiniBand's MTUs that fits, with RoCE's headers or without, in bytes. */
uint32_t vb_interface_rdma_mtu(const struct vb_interface *interface, bool roce);

/* Why vb_interface_find() gave `error`; for ENODEV, with the interfaces that there are. */
void vb_interface_explain_missing(const char *name, int error, char *text, size_t size);
void vb_interface_explain_down(const struct vb_interface *interface, char *text, size_t size);

#endif
