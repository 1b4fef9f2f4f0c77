/*
 * The port's link, its GID table, and whom it can reach.
 *
 * Libraries ask the real kernel for a RoCE peer's MAC. So an Ethernet port is a real interface, in
 * a network namespace of its own. It has one silent neighbour, whose every address is the port's
 * with another last byte.
 */
#include <arpa/inet.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>

#include "tests/model/kernel/kernel.h"

#define OWN_BYTE 7
#define NEIGHBOUR_BYTE 9

/* Each is in the table twice, as RoCE v1 and then as v2. The first is made of MODEL_GUID. */
static const char *const addresses[] = { "fe80::200:c0ff:fe00:7", "::ffff:192.0.2.7",
					 "2001:db8::7" };
static const uint8_t own_mac[MAC_BYTES] = { 0, 0, 0xc0, 0, 0, OWN_BYTE };
static bool ethernet;

bool port_is_ethernet(void)
{
	return ethernet;
}

/* An Ethernet port's table ends in empty entries. */
unsigned port_table_size(void)
{
	return ethernet ? 2 * VB_ARRAY_SIZE(addresses) + 2 : 1;
}

bool gid_is_ipv4(const union ibv_gid *gid)
{
	return !gid->global.subnet_prefix && be64toh(gid->global.interface_id) >> 32 == 0xffff;
}

bool port_gid(unsigned index, struct gid *gid)
{
	if (index >= (ethernet ? 2 * VB_ARRAY_SIZE(addresses) : 1))
		return false;
	inet_pton(AF_INET6, addresses[index / 2], gid->value.raw);
	gid->type = !ethernet	? IBV_GID_TYPE_IB
		    : index % 2 ? IBV_GID_TYPE_ROCE_V2
				: IBV_GID_TYPE_ROCE_V1;
	return true;
}

struct gid path_source(const struct ibv_ah_attr *path)
{
	struct gid source;

	if (!port_gid(path->grh.sgid_index, &source))
		malformed("a route's source is GID %u, which is empty", path->grh.sgid_index);
	return source;
}

static bool is_in_table(const union ibv_gid *value)
{
	struct gid gid;

	for (unsigned i = 0; port_gid(i, &gid); i++)
		if (!memcmp(&gid.value, value, sizeof(*value)))
			return true;
	return false;
}

bool path_reaches_port(const struct ibv_ah_attr *path)
{
	if (ethernet)
		return is_in_table(&path->grh.dgid);
	return path->dlid == MODEL_LID && (!path->is_global || is_in_table(&path->grh.dgid));
}

/* RFC 1112, 6.4 and RFC 2464, 7. */
static bool multicast_mac(const union ibv_gid *gid, uint8_t mac[MAC_BYTES])
{
	const uint8_t *low = gid->raw + 12;

	if (gid->raw[0] == 0xff)
		memcpy(mac, (uint8_t[]){ 0x33, 0x33, low[0], low[1], low[2], low[3] }, MAC_BYTES);
	else if (gid_is_ipv4(gid) && low[0] >> 4 == 0xe)
		memcpy(mac, (uint8_t[]){ 1, 0, 0x5e, low[1] & 0x7f, low[2], low[3] }, MAC_BYTES);
	else
		return false;
	return true;
}

int path_resolve(const struct ibv_ah_attr *path, uint8_t mac[MAC_BYTES])
{
	const struct gid source = path_source(path);
	union ibv_gid gid = path->grh.dgid;

	if (multicast_mac(&gid, mac))
		return 0;
	if (gid_is_ipv4(&gid) != gid_is_ipv4(&source.value))
		return EINVAL;
	memcpy(mac, own_mac, MAC_BYTES);
	mac[MAC_BYTES - 1] = gid.raw[15];
	if (gid.raw[15] == NEIGHBOUR_BYTE)
		gid.raw[15] = OWN_BYTE;
	return is_in_table(&gid) ? 0 : ETIMEDOUT;
}

bool path_has_mac(const struct ibv_ah_attr *path, const uint8_t mac[MAC_BYTES])
{
	uint8_t resolved[MAC_BYTES];

	return !path_resolve(path, resolved) && !memcmp(mac, resolved, MAC_BYTES);
}

int path_check(const struct ibv_ah_attr *path)
{
	struct gid source;

	if (path->port_num != MODEL_PORT)
		return EINVAL;
	if (!path->is_global)
		return ethernet ? EINVAL : 0;
	if (path->grh.sgid_index >= port_table_size())
		return EINVAL;
	return port_gid(path->grh.sgid_index, &source) ? 0 : ENODATA;
}

static void set(const char *path, const char *format, unsigned id)
{
	FILE *file = fopen(path, "we");

	if (!file || fprintf(file, format, id) < 0 || fclose(file))
		give_up(path);
}

static void enter_namespace(void)
{
	unsigned user = geteuid(), group = getegid();

	if (!unshare(CLONE_NEWNET))
		return;
	if (unshare(CLONE_NEWUSER | CLONE_NEWNET))
		give_up("an Ethernet port needs a network namespace");
	set("/proc/self/setgroups", "deny", 0);
	set("/proc/self/uid_map", "0 %u 1", user);
	set("/proc/self/gid_map", "0 %u 1", group);
}

static void make_interface(void)
{
	FILE *ip = popen("PATH=$PATH:/usr/sbin:/sbin ip -batch -", "we"); /* NOLINT(cert-env33-c) */

	if (!ip)
		give_up("ip");
	fputs("link set lo up\n"
	      "link add name " MODEL_INTERFACE
	      " address 00:00:c0:00:00:07 type veth peer name wire\n"
	      "link set " MODEL_INTERFACE " addrgenmode none\n"
	      "link set wire addrgenmode none\n"
	      "link set wire up\n"
	      "link set " MODEL_INTERFACE " mtu 9000 up\n",
	      ip);
	for (size_t i = 0; i < VB_ARRAY_SIZE(addresses); i++) {
		bool ipv4 = strchr(addresses[i], '.');
		const char *own = ipv4 ? strrchr(addresses[i], ':') + 1 : addresses[i];

		fprintf(ip, "address add %s/%s dev " MODEL_INTERFACE "\n", own,
			ipv4 ? "24" : "64 nodad");
		fprintf(ip,
			"neighbour add %.*s%d lladdr 00:00:c0:00:00:%02x dev " MODEL_INTERFACE "\n",
			(int)strlen(own) - 1, own, NEIGHBOUR_BYTE, NEIGHBOUR_BYTE);
	}
	if (pclose(ip)) {
		errno = ENODEV;
		give_up("ip could not make the port's interface");
	}
}

void port_set_up(void)
{
	const char *link = getenv("MODEL_LINK") ?: "infiniband";

	ethernet = !strcmp(link, "ethernet");
	if (ethernet ? !device->has_ethernet : !!strcmp(link, "infiniband")) {
		errno = EOPNOTSUPP;
		give_up("MODEL_LINK");
	}
	if (!ethernet)
		return;
	enter_namespace();
	make_interface();
}

/* It has no write format. The request is an entry, with the method's flags as its type. */
int query_gid(struct call *call)
{
	const struct ib_uverbs_gid_entry *request = call->request;
	struct ib_uverbs_gid_entry *response = call->response;
	struct gid gid;

	if (request->port_num != MODEL_PORT || request->gid_index >= port_table_size() ||
	    request->gid_type)
		return EINVAL;
	if (!port_gid(request->gid_index, &gid))
		return ENODATA;
	response->port_num = MODEL_PORT;
	response->gid_index = request->gid_index;
	response->gid_type = gid.type;
	response->netdev_ifindex = ethernet ? if_nametoindex(MODEL_INTERFACE) : 0;
	memcpy(response->gid, &gid.value, sizeof(gid.value));
	return 0;
}
