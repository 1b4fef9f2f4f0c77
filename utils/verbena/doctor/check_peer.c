/* Which device and GID reach an address, by the routing tables. Nothing is sent to it. */
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/ip_address.h"
#include "common/line_file.h"
#include "utils/tool/memory.h"
#include "utils/tool/tool.h"
#include "utils/verbena/doctor/checks.h"
#include "utils/verbena/sysfs.h"

struct way {
	struct in6_addr peer;
	uint32_t scope;
	struct vb_route route;
	struct vb_interface interface;
};

/* `verbena doctor mlx5_0` is an easy slip. */
static void fix_name(struct findings *findings, const struct machine *machine)
{
	for (const struct device *device = machine->devices; device; device = device->next) {
		if (!strcasecmp(device->name, findings->peer))
			return finding_fix(findings, "to examine the device of that name",
					   "verbena doctor --device %s",
					   shell_word(device->name).text);
	}
	finding_fix(findings, "or give its address", "getent hosts -- %s",
		    shell_word(findings->peer).text);
}

static bool resolve(struct findings *findings, const struct machine *machine, struct way *way)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_DGRAM };
	struct addrinfo *found;
	int error = getaddrinfo(findings->peer, NULL, &hints, &found);

	if (error) {
		finding_add(findings, VERDICT_PROBLEM, "name",
			    "'%s' is neither an address nor a known host: %s", findings->peer,
			    gai_strerror(error));
		fix_name(findings, machine);
		return false;
	}
	if (found->ai_family == AF_INET6) {
		const struct sockaddr_in6 *six = (void *)found->ai_addr;

		way->peer = six->sin6_addr;
		way->scope = six->sin6_scope_id;
	} else {
		const struct sockaddr_in *four = (void *)found->ai_addr;

		way->peer = vb_ip_mapped(four->sin_addr);
	}
	freeaddrinfo(found);
	return true;
}

/* The route to one of the host's own addresses names the loopback, not the address's interface. */
static void find_owner(struct way *way)
{
	struct if_nameindex *all = if_nameindex();

	way->route.source = way->peer;
	for (struct if_nameindex *next = all; next && next->if_index; next++) {
		struct vb_addresses table = { 0 };

		if (vb_interface_addresses(next->if_index, &table))
			continue;
		for (size_t i = 0; i < VB_ARRAY_SIZE(table.at); i++) {
			if (IN6_ARE_ADDR_EQUAL(&table.at[i], &way->peer))
				way->route.interface = next->if_index;
		}
	}
	if (all)
		if_freenameindex(all);
}

static bool find_route(struct findings *findings, struct way *way)
{
	struct vb_ip_name peer = vb_ip_name(&way->peer);
	int error;

	if (IN6_IS_ADDR_LINKLOCAL(&way->peer) && !way->scope) {
		finding_add(findings, VERDICT_PROBLEM, "route",
			    "%s is link-local, so it needs the name of its interface", peer.text);
		finding_fix(findings, NULL, "verbena doctor %s%%NETDEV", peer.text);
		return false;
	}
	error = vb_route_find(&way->peer, NULL, way->scope, &way->route);
	if (!error && way->route.local)
		find_owner(way);
	error = error ?: vb_interface_find(NULL, way->route.interface, &way->interface);
	if (error) {
		finding_add(findings, VERDICT_PROBLEM, "route", "there is none to %s: %s",
			    peer.text, strerror(error));
		finding_fix(findings, "add `via GATEWAY` if it is behind a router",
			    "%sip route add %s dev NETDEV", shell_sudo(), peer.text);
		return false;
	}
	if (way->route.local)
		finding_add(findings, VERDICT_OK, "route", "%s is this host, on %s", peer.text,
			    way->interface.name);
	else
		finding_add(findings, VERDICT_OK, "route", "to %s by %s, from %s", peer.text,
			    way->interface.name, vb_ip_name(&way->route.source).text);
	return true;
}

/* An IPoIB interface's 20-byte address ends with its port's GUID (RFC 4391, section 9.1.1). */
static bool is_ipoib_of(const struct way *way, const struct ibv_gid_entry *entry)
{
	char address[64], guid[3 * 8 + 1];

	for (size_t i = 0; i < 8; i++)
		sprintf(guid + 3 * i, ":%02x", entry->gid.raw[8 + i]);
	return !vb_read_line(address, sizeof(address), "%s/class/net/%s/address", sysfs_root(),
			     way->interface.name) &&
	       strlen(address) == 3 * 20 - 1 && !strcmp(address + 3 * 12 - 1, guid);
}

static const struct ibv_gid_entry *find_gid(const struct way *way, const struct port *port)
{
	const struct ibv_gid_entry *best = NULL;

	for (unsigned int i = 0; i < port->gid_count; i++) {
		const struct ibv_gid_entry *entry = &port->gids[i];
		uint32_t interface = entry->ndev_ifindex ?: port->interface.index;
		bool fits = port_is_ethernet(port)
				    ? interface == way->interface.index &&
					      !memcmp(&entry->gid, &way->route.source, 16)
				    : is_ipoib_of(way, entry);

		if (fits && (!best || entry->gid_type > best->gid_type))
			best = entry;
	}
	return best;
}

static void add_path(struct findings *findings, const struct way *way, const struct device *device,
		     const struct port *port, int gid_index)
{
	struct path *path = tool_allocate(1, sizeof(*path)), **end = &findings->paths;

	*path = (struct path){ .device = device->name,
			       .port = port->number,
			       .gid_index = gid_index };
	memcpy(path->interface, way->interface.name, sizeof(path->interface));
	memcpy(path->source, vb_ip_name(&way->route.source).text, sizeof(path->source));
	while (*end)
		end = &(*end)->next;
	*end = path;
}

/* A software device comes first in the list, so it need not be named. */
static void suggest_test(struct findings *findings, const struct device *device,
			 const struct port *port, int gid_index)
{
	char *how = gid_index < 0 ? tool_format("-R") : tool_format("-x %d", gid_index);
	char *start;

	if (device->kind == DEVICE_KERNEL)
		start = tool_format("-- ib_write_bw -d %s -i %u", shell_word(device->name).text,
				    port->number);
	else
		start = tool_format("--%s %s -- ib_write_bw", device->iwarp ? "iwarp" : "roce",
				    shell_word(port->interface.name).text);
	finding_fix(findings, "to try it, with the same program listening there",
		    "verbena run %s %s %s", start, how, shell_word(findings->peer).text);
	free(start);
	free(how);
}

static void try_port(struct findings *findings, const struct way *way, const struct device *device,
		     const struct port *port)
{
	const struct ibv_gid_entry *gid = find_gid(way, port);

	if (device->kind == DEVICE_LOCAL && way->route.local) {
		finding_add(findings, VERDICT_OK, "device", "%s, port %u, GID index 0",
			    device->name, port->number);
		add_path(findings, way, device, port, 0);
	} else if (device->iwarp && port->interface.index == way->interface.index) {
		finding_add(findings, VERDICT_OK, "device", "%s, port %u, through rdma_cm",
			    device->name, port->number);
		suggest_test(findings, device, port, -1);
		add_path(findings, way, device, port, -1);
	} else if (!device->iwarp && gid) {
		finding_add(findings, VERDICT_OK, "device", "%s, port %u, GID index %u%s",
			    device->name, port->number, gid->gid_index,
			    gid->gid_type == IBV_GID_TYPE_ROCE_V2   ? " (RoCE v2)"
			    : gid->gid_type == IBV_GID_TYPE_ROCE_V1 ? " (RoCE v1)"
								    : "");
		suggest_test(findings, device, port, (int)gid->gid_index);
		add_path(findings, way, device, port, (int)gid->gid_index);
	}
}

void check_peer(struct findings *findings, const struct machine *machine)
{
	const struct device *unready = NULL;
	struct way way = { 0 };

	if (!resolve(findings, machine, &way) || !find_route(findings, &way))
		return;
	for (const struct device *device = machine->devices; device; device = device->next) {
		for (unsigned int i = 0; i < device->port_count; i++) {
			const struct port *port = &device->ports[i];

			if (device_is_open(device) && port_is_active(port))
				try_port(findings, &way, device, port);
			if (port->interface.index == way.interface.index)
				unready = device;
		}
	}
	if (findings->paths)
		return;
	if (unready) {
		finding_add(findings, VERDICT_PROBLEM, "device",
			    "%s is on %s, but has no active port with a GID for %s", unready->name,
			    way.interface.name, vb_ip_name(&way.route.source).text);
		finding_fix(findings, "says what it lacks", "verbena doctor --device %s",
			    shell_word(unready->name).text);
		return;
	}
	if (machine->only) {
		finding_add(findings, VERDICT_PROBLEM, "device", "%s is not on %s", machine->only,
			    way.interface.name);
		finding_fix(findings, "tries the other devices", "verbena doctor %s",
			    shell_word(findings->peer).text);
		return;
	}
	finding_add(findings, VERDICT_PROBLEM, "device", "no RDMA device is on %s",
		    way.interface.name);
	finding_fix(findings,
		    "a software one, at both ends; or iwarp:", "export VERBENA_DEVICES=roce:%s",
		    shell_word(way.interface.name).text);
}
