/* A device's ports, as programs see them or, if it does not open, as sysfs does. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "common/line_file.h"
#include "utils/tool/tool.h"
#include "utils/verbena/calls.h"
#include "utils/verbena/doctor/machine.h"
#include "utils/verbena/libraries.h"
#include "utils/verbena/sysfs.h"

struct query {
	const char *libraries, *device;
	struct port ports[MACHINE_PORTS];
	unsigned int port_count;
};

static bool query_port(struct ibv_context *context, struct port *port)
{
	if (CALL(ibv_query_port, context, port->number, (void *)&port->attr))
		return calls_fail();
	for (int index = 0; index < vb_min(port->attr.gid_tbl_len, MACHINE_GIDS); index++) {
		struct ibv_gid_entry *entry = &port->gids[port->gid_count];

		if (!CALL(_ibv_query_gid_ex, context, port->number, index, entry, 0,
			  sizeof(*entry)))
			port->gid_count++;
	}
	return true;
}

static bool query_ports(void *data)
{
	struct query *query = data;
	struct ibv_context *context;
	struct ibv_device_attr attr;

	calls_load(query->libraries, LIBRARIES_CORE);
	context = calls_open(query->device);
	if (!context || CALL(ibv_query_device, context, &attr))
		return calls_fail();
	for (int i = 0; i < vb_min(attr.phys_port_cnt, MACHINE_PORTS); i++) {
		query->ports[i].number = i + 1;
		if (!query_port(context, &query->ports[i]))
			return false;
		query->port_count++;
	}
	return !CALL(ibv_close_device, context) || calls_fail();
}

static bool read_port(const char *device, struct port *port, uint8_t number)
{
	char *folder = tool_format("%s/ports/%u", device, number);
	int state = (int)sysfs_number(folder, "state");
	char layer[32];

	port->number = number;
	port->attr.state = vb_max(state, 0);
	port->attr.phys_state = vb_max((int)sysfs_number(folder, "phys_state"), 0);
	port->attr.lid = vb_max((int)sysfs_number(folder, "lid"), 0);
	if (!vb_read_line(layer, sizeof(layer), "%s/link_layer", folder) &&
	    !strcmp(layer, "Ethernet"))
		port->attr.link_layer = IBV_LINK_LAYER_ETHERNET;
	free(folder);
	return state >= 0;
}

static void read_ports(struct device *device)
{
	char *folder = tool_format("%s/class/infiniband/%s", sysfs_root(), device->name);

	device->iwarp |= (int)sysfs_number(folder, "node_type") == IBV_NODE_RNIC;
	while (device->port_count < MACHINE_PORTS &&
	       read_port(folder, &device->ports[device->port_count], device->port_count + 1))
		device->port_count++;
	free(folder);
}

/* An iWARP port's only GID is its interface's MAC. */
static bool find_by_mac(struct port *port)
{
	struct if_nameindex *all = if_nameindex();
	bool found = false;

	for (struct if_nameindex *next = all; !found && next && next->if_index; next++)
		found = !vb_interface_find(NULL, next->if_index, &port->interface) &&
			!memcmp(port->interface.mac, port->gids[0].gid.raw, ETH_ALEN);
	if (all)
		if_freenameindex(all);
	return found;
}

/* An interface that is down leaves its port no GID to name it by. */
static bool find_in_sysfs(const struct device *device, struct port *port)
{
	char name[IF_NAMESIZE + 1];
	bool found = false;
	glob_t all;

	if (!vb_read_line(name, sizeof(name), "%s/class/infiniband/%s/parent", sysfs_root(),
			  device->name))
		return !vb_interface_find(name, 0, &port->interface);
	sysfs_glob(&all, "class/infiniband/%s/device/net/*", device->name);
	for (size_t i = 0; !found && i < all.gl_pathc; i++)
		found = (int)sysfs_number(all.gl_pathv[i], "dev_port") == port->number - 1 &&
			!vb_interface_find(basename(all.gl_pathv[i]), 0, &port->interface);
	globfree(&all);
	return found;
}

static bool find_interface(const struct device *device, struct port *port)
{
	const struct ibv_gid_entry *gid = port_best_gid(port);

	if (*device->requested)
		return !vb_interface_find(device->requested, 0, &port->interface);
	if (gid && gid->ndev_ifindex)
		return !vb_interface_find(NULL, gid->ndev_ifindex, &port->interface);
	return find_in_sysfs(device, port) || (gid && device->iwarp && find_by_mac(port));
}

void ports_survey(const struct machine *machine, struct device *device)
{
	struct query query = { .libraries = machine->libraries, .device = device->name };

	if (device->listed && trial_run(&device->opening, query_ports, &query, sizeof(query))) {
		memcpy(device->ports, query.ports, sizeof(query.ports));
		device->port_count = query.port_count;
	} else if (device->kind == DEVICE_KERNEL) {
		read_ports(device);
	}
	for (unsigned int i = 0; i < device->port_count; i++) {
		struct port *port = &device->ports[i];

		if (port_is_ethernet(port) && !find_interface(device, port))
			port->interface = (struct vb_interface){ 0 };
	}
}

static int rank_address(const void *bytes)
{
	struct in6_addr address;

	memcpy(&address, bytes, sizeof(address));
	if (IN6_IS_ADDR_V4MAPPED(&address))
		return 2;
	return !IN6_IS_ADDR_LINKLOCAL(&address) && !IN6_IS_ADDR_UNSPECIFIED(&address);
}

static int rank_gid(const struct ibv_gid_entry *entry)
{
	return 3 * (entry->gid_type == IBV_GID_TYPE_ROCE_V2) + rank_address(&entry->gid);
}

const struct ibv_gid_entry *port_best_gid(const struct port *port)
{
	const struct ibv_gid_entry *best = port->gid_count ? port->gids : NULL;

	for (unsigned int i = 1; port_is_ethernet(port) && i < port->gid_count; i++) {
		if (rank_gid(&port->gids[i]) > rank_gid(best))
			best = &port->gids[i];
	}
	return best;
}

bool port_address(const struct port *port, struct in6_addr *address)
{
	struct vb_addresses table = { 0 };

	*address = in6addr_any;
	if (!port->interface.index || vb_interface_addresses(port->interface.index, &table))
		return false;
	for (size_t i = 0; i < VB_ARRAY_SIZE(table.at); i++) {
		if (rank_address(&table.at[i]) > rank_address(address))
			*address = table.at[i];
	}
	return rank_address(address);
}
