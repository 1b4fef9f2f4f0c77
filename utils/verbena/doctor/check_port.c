/* A port's state, addresses and MTU, and whether data crosses it. */

#include "common/ip_address.h"
#include "utils/tool/device.h"
#include "utils/tool/tool.h"
#include "utils/verbena/doctor/checks.h"
#include "utils/verbena/doctor/loopback.h"

/* IBA 14.2.5.6, PortPhysicalState. */
#define PHYSICAL_DISABLED 3

static const char *link_name(const struct device *device, const struct port *port)
{
	if (device->kind == DEVICE_LOCAL)
		return "shared memory";
	return device->iwarp ? "iWARP" : port_is_ethernet(port) ? "RoCE" : "InfiniBand";
}

static void tell_of_ethernet_down(struct findings *findings, enum verdict verdict,
				  const struct port *port)
{
	const struct vb_interface *interface = &port->interface;

	if (!interface->index) {
		finding_add(findings, verdict, "port",
			    "%u is down, and its interface is not in this network namespace",
			    port->number);
		finding_fix(findings, "names the interface, on the host", "rdma link");
	} else if (!(interface->flags & IFF_UP)) {
		finding_add(findings, verdict, "port", "%u is down, because %s is", port->number,
			    interface->name);
		finding_fix(findings, NULL, "%sip link set dev %s up", shell_sudo(),
			    shell_word(interface->name).text);
	} else {
		finding_add(findings, verdict, "port", "%u is down: %s has no carrier",
			    port->number, interface->name);
		finding_fix(findings, "check the cable, and the other end", "ethtool %s",
			    shell_word(interface->name).text);
	}
}

static void tell_of_inactive(struct findings *findings, enum verdict verdict,
			     const struct device *device, const struct port *port)
{
	if (device->kind == DEVICE_LOCAL) {
		finding_add(findings, verdict, "port", "%u is down", port->number);
		finding_fix(findings, "nothing else takes it down", "unset VERBENA_FAULT");
	} else if (port_is_ethernet(port)) {
		tell_of_ethernet_down(findings, verdict, port);
	} else if (port->attr.state == IBV_PORT_INIT || port->attr.state == IBV_PORT_ARMED) {
		finding_add(findings, verdict, "port",
			    "%u has a link, but no subnet manager has made it active",
			    port->number);
		finding_fix(findings, "on one host of the subnet; opafm for Omni-Path",
			    "%ssystemctl start opensm", shell_sudo());
	} else if (port->attr.phys_state == PHYSICAL_DISABLED) {
		finding_add(findings, verdict, "port", "%u is disabled", port->number);
		finding_fix(findings, NULL, "%sibportstate -C %s -P %u -D 0 %u enable",
			    shell_sudo(), shell_word(device->name).text, port->number,
			    port->number);
	} else {
		finding_add(findings, verdict, "port", "%u is down: it has no link", port->number);
		finding_fix(findings, "check the cable, and the switch's port", "ibstat %s %u",
			    shell_word(device->name).text, port->number);
	}
}

static void tell_of_active(struct findings *findings, const struct device *device,
			   const struct port *port)
{
	const char *link = link_name(device, port);

	if (!port_is_ethernet(port))
		finding_add(findings, VERDICT_OK, "port", "%u is active: %s, LID %u", port->number,
			    link, port->attr.lid);
	else
		finding_add(findings, VERDICT_OK, "port", "%u is active: %s%s%s", port->number,
			    link, port->interface.index ? " on " : "", port->interface.name);
}

static void tell_of_no_address(struct findings *findings, enum verdict verdict, const char *check,
			       const struct port *port, const char *result)
{
	if (!port->interface.index) {
		finding_add(findings, verdict, check,
			    "its interface is not in this network namespace, so %s", result);
		finding_fix(findings, "for a container", "docker run --network=host ...");
		return;
	}
	finding_add(findings, verdict, check, "%s has no IP address, so %s", port->interface.name,
		    result);
	finding_fix(findings, NULL, "%sip address add ADDRESS/PREFIX dev %s", shell_sudo(),
		    shell_word(port->interface.name).text);
}

/* Is there one to try a transfer with? */
static bool check_gids(struct findings *findings, const struct port *port)
{
	const struct ibv_gid_entry *best = port_best_gid(port);
	struct in6_addr address;

	if (!port_is_ethernet(port)) {
		if (best)
			finding_add(findings, VERDICT_OK, "gid", "index %u is %s", best->gid_index,
				    vb_ip_name(&best->gid).text);
		return true;
	}
	if (!best) {
		tell_of_no_address(findings, VERDICT_PROBLEM, "gid", port, "the port has no GID");
		return false;
	}
	if (!port_address(port, &address)) {
		tell_of_no_address(findings, VERDICT_WARNING, "gid", port,
				   "its only GIDs are link-local");
		return false;
	}
	finding_add(findings, VERDICT_OK, "gid", "use index %u: %s, RoCE v%d%s", best->gid_index,
		    vb_ip_name(&best->gid).text, best->gid_type == IBV_GID_TYPE_ROCE_V2 ? 2 : 1,
		    best->gid_index && port->gids[0].gid.raw[0] == 0xfe ? " (0 is link-local)"
									: "");
	return true;
}

static void check_mtu(struct findings *findings, const struct port *port)
{
	unsigned int active = tool_mtu_bytes(vb_min((int)port->attr.active_mtu, IBV_MTU_4096));
	unsigned int most = tool_mtu_bytes(vb_min((int)port->attr.max_mtu, IBV_MTU_4096));

	if (active >= most) {
		finding_add(findings, VERDICT_OK, "mtu", "%u bytes", active);
	} else if (port->interface.index) {
		finding_add(findings, VERDICT_SLOW, "mtu", "%u bytes, not %u, because %s's is %u",
			    active, most, port->interface.name, port->interface.mtu);
		finding_fix(findings, "only if every switch and peer takes jumbo frames",
			    "%sip link set dev %s mtu 9000", shell_sudo(),
			    shell_word(port->interface.name).text);
	} else {
		finding_add(findings, VERDICT_NOTE, "mtu", "%u bytes; the port could take %u",
			    active, most);
	}
}

static void check_loopback(struct findings *findings, const struct machine *machine,
			   struct loopback *loopback)
{
	struct trial trial;

	if (trial_run(&trial, loopback_run, loopback, sizeof(*loopback))) {
		finding_add(findings, VERDICT_OK, "loopback",
			    "a send, a write and a read arrived intact");
	} else if (*loopback->rival) {
		finding_add(findings, VERDICT_WARNING, "loopback",
			    "not tried: rdma_cm gives its address to %s", loopback->rival);
		finding_fix(findings, "if that one is not wanted", "%srdma link delete %s",
			    shell_sudo(), shell_word(loopback->rival).text);
	} else {
		finding_add(findings, VERDICT_PROBLEM, "loopback", "%s", trial.why);
		fix_trial(findings, machine, loopback->device, &trial);
	}
}

static void check_active(struct findings *findings, const struct machine *machine,
			 const struct device *device, const struct port *port)
{
	struct loopback loopback = { .libraries = machine->libraries,
				     .device = device,
				     .port = port };
	bool addressed;

	if (device->iwarp) {
		addressed = port_address(port, &loopback.address);
		if (addressed)
			finding_add(findings, VERDICT_OK, "address", "%s",
				    vb_ip_name(&loopback.address).text);
		else
			tell_of_no_address(findings, VERDICT_PROBLEM, "address", port,
					   "nothing can connect");
	} else if (device->kind == DEVICE_LOCAL) {
		addressed = true;
	} else {
		addressed = check_gids(findings, port);
		check_mtu(findings, port);
	}
	if (addressed)
		check_loopback(findings, machine, &loopback);
	else
		finding_add(findings, VERDICT_NOTE, "loopback",
			    "not tried, for want of an address");
}

void check_ports(struct findings *findings, const struct machine *machine,
		 const struct device *device)
{
	enum verdict if_down = VERDICT_PROBLEM;

	/* Many adapters have a second port that nobody has cabled. */
	for (unsigned int i = 0; i < device->port_count; i++) {
		if (port_is_active(&device->ports[i]))
			if_down = VERDICT_WARNING;
	}
	for (unsigned int i = 0; i < device->port_count; i++) {
		const struct port *port = &device->ports[i];

		if (!port_is_active(port)) {
			tell_of_inactive(findings, if_down, device, port);
			continue;
		}
		tell_of_active(findings, device, port);
		if (device_is_open(device))
			check_active(findings, machine, device, port);
	}
}
