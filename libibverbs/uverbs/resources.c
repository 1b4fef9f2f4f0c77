#include "libibverbs/uverbs/resources.h"

#include <errno.h>
#include <rdma/rdma_netlink.h>

#include "libibverbs/uverbs/admin.h"
#include "libibverbs/uverbs/netlink.h"

struct walk {
	vb_resource_visitor *visit;
	void *argument;
};

static struct nla_policy policy[RDMA_NLDEV_ATTR_MAX] = {
	[RDMA_NLDEV_ATTR_RES_QP] = { .type = NLA_NESTED },
	[RDMA_NLDEV_ATTR_RES_LQPN] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_RQPN] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_TYPE] = { .type = NLA_U8 },
	[RDMA_NLDEV_ATTR_RES_STATE] = { .type = NLA_U8 },
	[RDMA_NLDEV_ATTR_RES_PID] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_KERN_NAME] = { .type = NLA_STRING },
};

static uint32_t word_or_zero(struct nlattr *attr)
{
	return attr ? vb_libnl->nla_get_u32(attr) : 0;
}

static int read_qp(struct nlattr *entry, const struct walk *walk)
{
	struct nlattr *attrs[RDMA_NLDEV_ATTR_MAX];
	struct vb_resource_qp qp;

	if (vb_libnl->nla_parse_nested(attrs, RDMA_NLDEV_ATTR_MAX - 1, entry, policy) ||
	    !attrs[RDMA_NLDEV_ATTR_RES_LQPN] || !attrs[RDMA_NLDEV_ATTR_RES_TYPE] ||
	    !attrs[RDMA_NLDEV_ATTR_RES_STATE])
		return EPROTO;
	qp = (struct vb_resource_qp){
		.number = vb_libnl->nla_get_u32(attrs[RDMA_NLDEV_ATTR_RES_LQPN]),
		.peer = word_or_zero(attrs[RDMA_NLDEV_ATTR_RES_RQPN]),
		.type = vb_libnl->nla_get_u8(attrs[RDMA_NLDEV_ATTR_RES_TYPE]),
		.state = vb_libnl->nla_get_u8(attrs[RDMA_NLDEV_ATTR_RES_STATE]),
		.thread = word_or_zero(attrs[RDMA_NLDEV_ATTR_RES_PID]),
	};
	if (attrs[RDMA_NLDEV_ATTR_RES_KERN_NAME])
		vb_libnl->nla_strlcpy(qp.module, attrs[RDMA_NLDEV_ATTR_RES_KERN_NAME],
				      sizeof(qp.module));
	walk->visit(walk->argument, &qp);
	return 0;
}

static int read_qps(struct nlmsghdr *reply, void *walk)
{
	struct nlattr *attrs[RDMA_NLDEV_ATTR_MAX], *table;
	int left, error = 0;

	if (vb_libnl->nlmsg_parse(reply, 0, attrs, RDMA_NLDEV_ATTR_MAX - 1, policy))
		return EPROTO;
	table = attrs[RDMA_NLDEV_ATTR_RES_QP];
	if (!table)
		return 0;
	left = vb_libnl->nla_len(table);
	for (struct nlattr *entry = vb_libnl->nla_data(table);
	     !error && vb_libnl->nla_ok(entry, left); entry = vb_libnl->nla_next(entry, &left))
		error = read_qp(entry, walk);
	return error;
}

int vb_resources_each_qp(const char *device, vb_resource_visitor *visit, void *argument)
{
	int type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_RES_QP_GET);
	struct walk walk = { visit, argument };
	struct vb_admin_device found;
	struct nl_msg *request;
	struct nl_sock *sock;
	int error = vb_admin_find(device, &found) ?: vb_netlink_open(NETLINK_RDMA, &sock);

	if (error)
		return error;
	request = vb_libnl->nlmsg_alloc_simple(type, NLM_F_DUMP);
	if (request && vb_libnl->nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, found.index)) {
		vb_libnl->nlmsg_free(request);
		request = NULL;
	}
	error = vb_netlink_ask(sock, request, read_qps, &walk);
	vb_libnl->nl_socket_free(sock);
	return error;
}
