#include "libibverbs/uverbs/diagnose.h"

#include <arpa/inet.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "common/ip_address.h"
#include "common/line_file.h"
#include "libibverbs/sentence.h"

#define KIB 1024

struct vb_call vb_call(const char *verb, const char *object, uint32_t number)
{
	struct vb_call call;

	snprintf(call.text, sizeof(call.text), "%s(%s 0x%x)", verb, object, number);
	return call;
}

bool vb_blame_kernel(const char *call, struct ibv_context *context, int error)
{
	const char *name = context->device->name;

	if (error == EOPNOTSUPP)
		return vb_unsupported(call, context);
	if (vb_means_removal(context, error))
		return vb_blame("%s: %s has been removed or has failed; destroy its objects and "
				"close it",
				call, name);
	if (error == EACCES && !vb_uverbs_context_of(context)->has_invoke)
		return vb_blame("%s: this kernel takes commands only from the process that opened "
				"%s, with the credentials that it had then",
				call, name);
	if (error == E2BIG)
		return vb_blame("%s: the request is longer than the kernel's 65535 bytes", call);
	if (error == ENOMEM)
		return vb_blame("%s: %s or the kernel has no room for another; see the device's "
				"max_ attributes",
				call, name);
	if (error == EAGAIN)
		return vb_blame("%s: a limit of the rdma cgroup (rdma.max) on %s may be reached",
				call, name);
	errno = error;
	return vb_blame("%s: the kernel refused it on %s: %m; dmesg may say more", call, name);
}

int vb_explained(const char *call, struct ibv_context *context, int error, const char *users)
{
	if (error == EBUSY && users)
		vb_explain("%s: still used by %s", call, users);
	else if (error)
		vb_blame_kernel(call, context, error);
	return error;
}

/* A figure of /proc/self/status, or 0. */
static uint64_t own_status(const char *label, int base)
{
	FILE *status = fopen("/proc/self/status", "re");
	uint64_t figure = 0;
	char line[128];

	if (!status)
		return 0;
	while (fgets(line, sizeof(line), status)) {
		if (!strncmp(line, label, strlen(label)))
			figure = strtoull(line + strlen(label), NULL, base);
	}
	fclose(status);
	return figure;
}

/* The capability counts only in the first user namespace, which maps every user to itself. */
static bool may_pin_freely(void)
{
	char map[64];
	int error;

	if (!(own_status("CapEff:", 16) & 1 << CAP_IPC_LOCK))
		return false;
	error = vb_read_line(map, sizeof(map), "/proc/self/uid_map");
	return error == ENOENT || (!error && strstr(map, " 4294967295"));
}

bool vb_blame_memlock(const char *call, int error, uint64_t bytes)
{
	static const char remedy[] = "raise it with `ulimit -l`, LimitMEMLOCK= or limits.conf";
	struct rlimit limit;
	uint64_t pinned;

	if (getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur == RLIM_INFINITY)
		return false;
	/* A limit of 0 gives EPERM. */
	if (error != ENOMEM && (error != EPERM || limit.rlim_cur))
		return false;
	if (may_pin_freely())
		return bytes > limit.rlim_cur &&
		       vb_blame(
			       "%s: either memory is short, or the driver ignores CAP_IPC_LOCK and "
			       "holds these %" PRIu64 " KiB to the memlock limit of %" PRIu64
			       " KiB",
			       call, bytes / KIB, (uint64_t)limit.rlim_cur / KIB);
	pinned = own_status("VmPin:", 10);
	if (!bytes)
		return vb_blame("%s: either the device is full, or its queue does not fit in the "
				"memlock limit of %" PRIu64 " KiB, with %" PRIu64
				" KiB pinned already; %s",
				call, (uint64_t)limit.rlim_cur / KIB, pinned, remedy);
	if (pinned + bytes / KIB <= limit.rlim_cur / KIB)
		return false;
	return vb_blame("%s: it would pin %" PRIu64 " KiB, with %" PRIu64
			" KiB pinned already, and the memlock limit is %" PRIu64 " KiB; %s",
			call, bytes / KIB, pinned, (uint64_t)limit.rlim_cur / KIB, remedy);
}

bool vb_blame_limit(const char *call, const char *field, uint64_t value, const char *limit,
		    uint64_t most)
{
	return value > most && vb_blame("%s: %s is %" PRIu64 "; the device's %s is %" PRIu64, call,
					field, value, limit, most);
}

bool vb_blame_port(const char *call, struct ibv_context *context, const char *field, uint32_t port)
{
	struct ibv_device_attr_ex device = { 0 };
	uint32_t ports;

	if (vb_read_device(context, &device, NULL))
		return false;
	ports = device.orig_attr.phys_port_cnt;
	return (!port || port > ports) && vb_blame("%s: %s is %u; %s has ports 1 to %u", call,
						   field, port, context->device->name, ports);
}

struct gid_text {
	char text[INET6_ADDRSTRLEN];
};

static struct gid_text gid_text(const union ibv_gid *gid)
{
	struct gid_text name;

	inet_ntop(AF_INET6, gid->raw, name.text, sizeof(name.text));
	return name;
}

/* The entries that could be meant: sgid_index has 8 bits. */
static const char *list_gids(char *list, struct ibv_context *context, uint8_t port, int length)
{
	char item[VB_SENTENCE_MAX];

	*list = '\0';
	for (int index = 0; index < vb_min(length, UINT8_MAX + 1); index++) {
		struct ibv_gid_entry entry = { 0 };

		if (vb_read_gid(context, port, index, &entry))
			continue;
		vb_sentence_format(item, "%d is %s%s", index, gid_text(&entry.gid).text,
				   entry.gid_type == IBV_GID_TYPE_ROCE_V1 ? " (RoCE v1)" : "");
		vb_sentence_list(list, ", ", item);
	}
	return *list ? list : "it has no entry";
}

static bool blame_route(const char *call, struct ibv_context *context, int error,
			const char *prefix, const struct ibv_ah_attr *address,
			const struct ibv_port_attr *port)
{
	const struct ibv_global_route *route = &address->grh;
	struct ibv_gid_entry source = { 0 };
	char list[VB_SENTENCE_MAX];

	if (vb_read_gid(context, address->port_num, route->sgid_index, &source))
		return vb_blame("%s: %sgrh.sgid_index is %u, which is no GID of port %u; there, %s",
				call, prefix, route->sgid_index, address->port_num,
				list_gids(list, context, address->port_num, port->gid_tbl_len));
	if (port->link_layer != IBV_LINK_LAYER_ETHERNET)
		return false;
	if (vb_ip_is_ipv4(&source.gid) != vb_ip_is_ipv4(&route->dgid))
		return vb_blame("%s: %sgrh.dgid %s is %s, and the GID at sgid_index %u is not; on "
				"port %u, %s",
				call, prefix, gid_text(&route->dgid).text,
				vb_ip_is_ipv4(&route->dgid) ? "IPv4" : "IPv6", route->sgid_index,
				address->port_num,
				list_gids(list, context, address->port_num, port->gid_tbl_len));
	if (error == ENETUNREACH || error == EHOSTUNREACH || error == ETIMEDOUT ||
	    error == EADDRNOTAVAIL || error == ENODATA)
		return vb_blame("%s: %sgrh.dgid %s cannot be reached from %s (sgid_index %u): %s",
				call, prefix, gid_text(&route->dgid).text,
				gid_text(&source.gid).text, route->sgid_index,
				error == ENETUNREACH ? "there is no route"
						     : "no neighbour answers for it");
	return false;
}

bool vb_blame_address(const char *call, struct ibv_context *context, int error, const char *prefix,
		      const struct ibv_ah_attr *address)
{
	struct ibv_port_attr port = { 0 };
	char field[32];

	snprintf(field, sizeof(field), "%sport_num", prefix);
	if (vb_read_port(context, address->port_num, &port))
		return vb_blame_port(call, context, field, address->port_num);
	if (address->is_global)
		return blame_route(call, context, error, prefix, address, &port);
	if (port.link_layer == IBV_LINK_LAYER_ETHERNET || (port.flags & IBV_QPF_GRH_REQUIRED))
		return vb_blame(
			"%s: %sis_global is 0, and port %u addresses by GID%s; set it, with "
			"grh.dgid and grh.sgid_index",
			call, prefix, address->port_num,
			port.link_layer == IBV_LINK_LAYER_ETHERNET ? ", as RoCE does" : "");
	return false;
}
