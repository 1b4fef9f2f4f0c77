#include "libibverbs/uverbs/admin.h"

#include <errno.h>
#include <rdma/rdma_netlink.h>
#include <string.h>

#include "common/compiler.h"
#include "libibverbs/uverbs/netlink.h"

#define NAME_SIZE 64

struct search {
	const char *name;
	struct vb_admin_device *device;
	bool found;
};

static struct nla_policy policy[RDMA_NLDEV_ATTR_MAX] = {
	[RDMA_NLDEV_ATTR_DEV_INDEX] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_DEV_NAME] = { .type = NLA_STRING, .maxlen = NAME_SIZE },
	[RDMA_NLDEV_ATTR_NODE_GUID] = { .type = NLA_U64 },
	[RDMA_NLDEV_ATTR_DEV_PROTOCOL] = { .type = NLA_STRING },
};

static int read_device(struct nlmsghdr *reply, void *result)
{
	struct nlattr *attrs[RDMA_NLDEV_ATTR_MAX];
	struct search *search = result;
	struct vb_admin_device *device = search->device;
	char name[NAME_SIZE];

	if (vb_libnl->nlmsg_parse(reply, 0, attrs, RDMA_NLDEV_ATTR_MAX - 1, policy) ||
	    !attrs[RDMA_NLDEV_ATTR_DEV_INDEX] || !attrs[RDMA_NLDEV_ATTR_DEV_NAME] ||
	    !attrs[RDMA_NLDEV_ATTR_NODE_GUID])
		return EPROTO;
	vb_libnl->nla_strlcpy(name, attrs[RDMA_NLDEV_ATTR_DEV_NAME], sizeof(name));
	if (strcmp(name, search->name) != 0)
		return 0;
	search->found = true;
	*device = (struct vb_admin_device){
		.index = vb_libnl->nla_get_u32(attrs[RDMA_NLDEV_ATTR_DEV_INDEX]),
		.guid = vb_libnl->nla_get_u64(attrs[RDMA_NLDEV_ATTR_NODE_GUID]),
	};
	if (attrs[RDMA_NLDEV_ATTR_DEV_PROTOCOL])
		vb_libnl->nla_strlcpy(device->protocol, attrs[RDMA_NLDEV_ATTR_DEV_PROTOCOL],
				      sizeof(device->protocol));
	return 0;
}

static int read_nothing(struct nlmsghdr *reply VB_UNUSED, void *result VB_UNUSED)
{
	return 0;
}

int vb_admin_find(const char *name, struct vb_admin_device *device)
{
	struct search search = { .name = name, .device = device };
	int type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET);
	struct nl_sock *sock;
	int error = vb_netlink_open(NETLINK_RDMA, &sock);

	if (error)
		return error;
	error = vb_netlink_ask(sock, vb_libnl->nlmsg_alloc_simple(type, NLM_F_DUMP), read_device,
			       &search);
	vb_libnl->nl_socket_free(sock);
	return error ?: search.found ? 0 : ENODEV;
}

int vb_admin_rename(const struct vb_admin_device *device, const char *name)
{
	struct nl_msg *request;
	struct nl_sock *sock;
	int error = vb_netlink_open(NETLINK_RDMA, &sock);

	if (error)
		return error;
	request = vb_libnl->nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_SET),
					       NLM_F_ACK);
	if (request && (vb_libnl->nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, device->index) ||
			vb_libnl->nla_put_string(request, RDMA_NLDEV_ATTR_DEV_NAME, name))) {
		vb_libnl->nlmsg_free(request);
		request = NULL;
	}
	error = vb_netlink_ask(sock, request, read_nothing, NULL);
	vb_libnl->nl_socket_free(sock);
	return error;
}
