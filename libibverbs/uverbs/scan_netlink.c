/* The questions that we put to RDMA netlink. */
#include <endian.h>
#include <rdma/rdma_netlink.h>

#include "libibverbs/uverbs/devices.h"
#include "libibverbs/uverbs/netlink.h"
#include "libibverbs/uverbs/scan.h"

static struct nla_policy policy[RDMA_NLDEV_ATTR_MAX] = {
	[RDMA_NLDEV_ATTR_DEV_INDEX] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_DEV_NAME] = { .type = NLA_STRING, .maxlen = IBV_SYSFS_NAME_MAX },
	[RDMA_NLDEV_ATTR_NODE_GUID] = { .type = NLA_U64 },
	[RDMA_NLDEV_ATTR_DEV_NODE_TYPE] = { .type = NLA_U8 },
	[RDMA_NLDEV_ATTR_CHARDEV] = { .type = NLA_U64 },
	[RDMA_NLDEV_ATTR_CHARDEV_ABI] = { .type = NLA_U64 },
	[RDMA_NLDEV_ATTR_CHARDEV_NAME] = { .type = NLA_STRING, .maxlen = IBV_SYSFS_NAME_MAX },
	[RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID] = { .type = NLA_U32 },
	[RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK] = { .type = NLA_U8 },
};

static struct nl_msg *new_request(int command, int flags)
{
	return vb_libnl->nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), flags);
}

static bool parse(struct nlmsghdr *reply, struct nlattr **attrs)
{
	return !vb_libnl->nlmsg_parse(reply, 0, attrs, RDMA_NLDEV_ATTR_MAX - 1, policy);
}

static int read_device(struct nlmsghdr *reply, void *scan)
{
	struct nlattr *attrs[RDMA_NLDEV_ATTR_MAX];
	struct vb_sighting device = { 0 };

	if (!parse(reply, attrs) || !attrs[RDMA_NLDEV_ATTR_DEV_INDEX] ||
	    !attrs[RDMA_NLDEV_ATTR_DEV_NAME] || !attrs[RDMA_NLDEV_ATTR_NODE_GUID] ||
	    !attrs[RDMA_NLDEV_ATTR_DEV_NODE_TYPE])
		return EPROTO;
	vb_libnl->nla_strlcpy(device.name, attrs[RDMA_NLDEV_ATTR_DEV_NAME], sizeof(device.name));
	device.index = vb_libnl->nla_get_u32(attrs[RDMA_NLDEV_ATTR_DEV_INDEX]);
	device.guid = htobe64(vb_libnl->nla_get_u64(attrs[RDMA_NLDEV_ATTR_NODE_GUID]));
	device.node_type = vb_libnl->nla_get_u8(attrs[RDMA_NLDEV_ATTR_DEV_NODE_TYPE]);
	return vb_scan_add(scan, &device);
}

static int read_node(struct nlmsghdr *reply, void *result)
{
	struct nlattr *attrs[RDMA_NLDEV_ATTR_MAX];
	struct vb_sighting *device = result;

	if (!parse(reply, attrs) || !attrs[RDMA_NLDEV_ATTR_CHARDEV] ||
	    !attrs[RDMA_NLDEV_ATTR_CHARDEV_ABI] || !attrs[RDMA_NLDEV_ATTR_CHARDEV_NAME])
		return EPROTO;
	vb_libnl->nla_strlcpy(device->node_name, attrs[RDMA_NLDEV_ATTR_CHARDEV_NAME],
			      sizeof(device->node_name));
	/* Encoded as stat() has it. */
	device->node = vb_libnl->nla_get_u64(attrs[RDMA_NLDEV_ATTR_CHARDEV]);
	device->abi_version = vb_libnl->nla_get_u64(attrs[RDMA_NLDEV_ATTR_CHARDEV_ABI]);
	if (attrs[RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID])
		device->driver_id = vb_libnl->nla_get_u32(attrs[RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID]);
	return 0;
}

/* The kernel loads the client's module to answer. `index` is -1 for a node of no one device. */
static struct nl_msg *new_node_request(const char *type, int index)
{
	struct nl_msg *request = new_request(RDMA_NLDEV_CMD_GET_CHARDEV, 0);

	if (request &&
	    ((index >= 0 && vb_libnl->nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, index)) ||
	     vb_libnl->nla_put_string(request, RDMA_NLDEV_ATTR_CHARDEV_TYPE, type))) {
		vb_libnl->nlmsg_free(request);
		return NULL;
	}
	return request;
}

/* A refusal leaves the device without a node. */
static int ask_for_node(struct nl_sock *sock, struct vb_sighting *device)
{
	int error =
		vb_netlink_ask(sock, new_node_request("uverbs", device->index), read_node, device);

	return vb_is_shortage(error) || error == EPROTO ? error : 0;
}

int vb_netlink_scan(struct vb_scan *scan)
{
	struct nl_sock *sock;
	int error = vb_netlink_open(NETLINK_RDMA, &sock);

	if (error)
		return error;
	error = vb_netlink_ask(sock, new_request(RDMA_NLDEV_CMD_GET, NLM_F_DUMP), read_device,
			       scan);
	for (size_t i = 0; !error && i < scan->count; i++)
		error = ask_for_node(sock, &scan->devices[i]);
	vb_libnl->nl_socket_free(sock);
	return error;
}

int vb_netlink_load_client(const char *type)
{
	struct vb_sighting unused;
	struct nl_sock *sock;
	int error = vb_kernel_has_rdma() ? vb_netlink_open(NETLINK_RDMA, &sock) : ENODEV;

	if (error)
		return error;
	error = vb_netlink_ask(sock, new_node_request(type, -1), read_node, &unused);
	vb_libnl->nl_socket_free(sock);
	return error;
}

static int read_system(struct nlmsghdr *reply, void *result)
{
	struct nlattr *attrs[RDMA_NLDEV_ATTR_MAX];
	bool *copies = result;

	if (!parse(reply, attrs))
		return EPROTO;
	*copies = attrs[RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK] &&
		  vb_libnl->nla_get_u8(attrs[RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK]);
	return 0;
}

int vb_netlink_copies_on_fork(bool *copies)
{
	struct nl_sock *sock;
	int error = vb_netlink_open(NETLINK_RDMA, &sock);

	*copies = false;
	if (error)
		return error;
	error = vb_netlink_ask(sock, new_request(RDMA_NLDEV_CMD_SYS_GET, 0), read_system, copies);
	vb_libnl->nl_socket_free(sock);
	return error;
}
