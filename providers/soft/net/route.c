/* Which addresses a network device serves, for the connection managers. */
#include <errno.h>

#include "common/ip_address.h"
#include "common/shortage.h"
#include "providers/soft/local/cm/host.h"
#include "providers/soft/net/netdev.h"

static bool has_address(const struct net_device *device, const struct in6_addr *host)
{
	for (unsigned int i = 0; i < SOFT_MAX_GIDS && !IN6_IS_ADDR_UNSPECIFIED(host); i++) {
		if (!memcmp(&device->addresses[i], host, sizeof(*host)))
			return true;
	}
	return false;
}

/* The first two places are reserved, so they may be empty even then. */
static bool is_full(const struct net_device *device)
{
	for (unsigned int i = 2; i < SOFT_MAX_GIDS; i++) {
		if (!device->addresses[i].global.interface_id &&
		    !device->addresses[i].global.subnet_prefix)
			return false;
	}
	return true;
}

/* A link-local address may name its interface. */
static bool in_scope(const struct net_device *device, const union vb_cm_address *address)
{
	return address->any.sa_family != AF_INET6 ||
	       !IN6_IS_ADDR_LINKLOCAL(&address->ipv6.sin6_addr) || !address->ipv6.sin6_scope_id ||
	       address->ipv6.sin6_scope_id == device->interface.index;
}

int net_device_check_source(struct net_device *device, const union vb_cm_address *address,
			    struct vb_cm_text *why)
{
	struct in6_addr host = vb_cm_host(address);

	if (!vb_cm_is_ip(address->any.sa_family))
		return vb_cm_fail(why, EADDRNOTAVAIL, "%s has no AF_IB addresses",
				  soft_device_name(&device->soft));
	if (vb_cm_is_wildcard(address))
		return 0;
	if (!has_address(device, &host))
		soft_device_refresh(&device->soft);
	if (has_address(device, &host) && in_scope(device, address))
		return 0;
	if (device->gone) {
		net_device_check_up(device, why);
		return EADDRNOTAVAIL;
	}
	return vb_cm_fail(why, EADDRNOTAVAIL, "%s is not %s of %s, the interface of %s",
			  vb_ip_name(&host).text,
			  is_full(device) ? "among the first 64 addresses" : "an address",
			  device->interface.name, soft_device_name(&device->soft));
}

int net_device_check_bind(struct net_device *device, const union vb_cm_address *address,
			  struct vb_cm_text *why)
{
	soft_device_refresh(&device->soft);
	return net_device_check_source(device, address, why)
		       ?: (device->gone ? net_device_check_up(device, why) : 0);
}

/* `from` may be NULL. `chosen` gets the kernel's choice of source. */
static int find_route(const struct net_device *device, const struct in6_addr *to,
		      const struct in6_addr *from, struct in6_addr *chosen, struct vb_cm_text *why)
{
	uint32_t own = device->interface.index;
	struct vb_interface other;
	struct vb_route route;
	int error = vb_route_find(to, from, IN6_IS_ADDR_LINKLOCAL(to) ? own : 0, &route);

	/* A program that names its source has chosen among the interfaces. */
	if (!error && from && !route.local && route.interface != own)
		error = vb_route_find(to, from, own, &route);
	if (vb_is_shortage(error))
		return vb_cm_fail(why, error, "cannot look up the route to %s: %s",
				  vb_ip_name(to).text, strerror(error));
	if (error)
		return vb_cm_fail(why, EHOSTUNREACH, "%s has no route to %s: %s",
				  device->interface.name, vb_ip_name(to).text, strerror(error));
	if (route.broadcast)
		return vb_cm_fail(why, EHOSTUNREACH, "%s is a broadcast address",
				  vb_ip_name(to).text);
	if (route.local)
		return vb_cm_fail(
			why, EHOSTUNREACH,
			"%s is an address of this host, but not of %s, the interface of %s",
			vb_ip_name(to).text, device->interface.name,
			soft_device_name(&device->soft));
	if (route.interface != own)
		return vb_cm_fail(
			why, EHOSTUNREACH, "the route to %s goes through %s, but %s is on %s",
			vb_ip_name(to).text,
			vb_interface_find(NULL, route.interface, &other) ? "another interface"
									 : other.name,
			soft_device_name(&device->soft), device->interface.name);
	*chosen = route.source;
	return 0;
}

static void set_source(const struct net_device *device, union vb_cm_address *source,
		       const union vb_cm_address *destination, const struct in6_addr *host)
{
	uint16_t port = source->any.sa_family == AF_UNSPEC ? 0 : vb_cm_port(source);

	if (destination->any.sa_family == AF_INET) {
		*source = (union vb_cm_address){ .ipv4.sin_family = AF_INET };
		source->ipv4.sin_addr = vb_ip_unmapped(host);
	} else {
		source->ipv6 = (struct sockaddr_in6){
			.sin6_family = AF_INET6,
			.sin6_addr = *host,
			.sin6_scope_id = IN6_IS_ADDR_LINKLOCAL(host) ? device->interface.index : 0,
		};
	}
	vb_cm_set_port(source, port);
}

static int choose_source(struct net_device *device, const union vb_cm_address *destination,
			 union vb_cm_address *source, struct vb_cm_text *why)
{
	bool choose = source->any.sa_family == AF_UNSPEC || vb_cm_is_wildcard(source);
	struct in6_addr to = vb_cm_host(destination), from = vb_cm_host(source), chosen = to;
	int error;

	soft_device_refresh(&device->soft);
	if (net_device_check_up(device, why))
		return EHOSTUNREACH;
	error = choose ? 0 : net_device_check_source(device, source, why);
	if (error)
		return error;
	if (!choose && vb_cm_is_ipv4(source) != vb_cm_is_ipv4(destination))
		return vb_cm_fail(why, EHOSTUNREACH, "%s cannot be reached from %s",
				  vb_ip_name(&to).text, vb_ip_name(&from).text);
	if (!in_scope(device, destination))
		return vb_cm_fail(why, EHOSTUNREACH,
				  "the scope of %s is not %s, the interface of %s",
				  vb_ip_name(&to).text, device->interface.name,
				  soft_device_name(&device->soft));
	if (!has_address(device, &to))
		error = find_route(device, &to, choose ? NULL : &from, &chosen, why);
	if (error || !choose)
		return error;
	if (!has_address(device, &chosen))
		return vb_cm_fail(why, EADDRNOTAVAIL, "%s has no address from which to reach %s",
				  device->interface.name, vb_ip_name(&to).text);
	set_source(device, source, destination, &chosen);
	return 0;
}

int net_device_route(struct net_device *device, union vb_cm_address *destination,
		     union vb_cm_address *source, struct vb_cm_text *why)
{
	if (!vb_cm_is_ip(destination->any.sa_family) || cm_host_is_group(destination))
		return vb_cm_fail(why, EHOSTUNREACH, "%s has neither multicast nor AF_IB",
				  soft_device_name(&device->soft));
	/* As with a socket, the wildcard means this host. */
	if (vb_cm_is_wildcard(destination) && !vb_cm_is_wildcard(source)) {
		uint16_t port = vb_cm_port(destination);

		*destination = *source;
		vb_cm_set_port(destination, port);
	}
	cm_host_default_to_loopback(destination);
	return choose_source(device, destination, source, why);
}
