/* What each kind of device advertises and refuses. The interface's MTU is 1500. */
#include <fcntl.h>
#include <net/if.h>

#include "tests/wire/devices/probe.h"

static struct side side;

static struct ibv_device_attr check_ethernet(int gids, enum ibv_gid_type type)
{
	struct ibv_xrcd_init_attr domain = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
					     O_CREAT };
	struct ibv_device_attr device;
	struct ibv_gid_entry entry;
	struct ibv_port_attr port;

	CHECK(!ibv_query_port(side.context, 1, &port) && !ibv_query_device(side.context, &device));
	CHECK(port.link_layer == IBV_LINK_LAYER_ETHERNET && !port.lid);
	CHECK(port.active_mtu == IBV_MTU_1024 && port.gid_tbl_len == gids);
	CHECK(!!(port.flags & IBV_QPF_GRH_REQUIRED) == (type == IBV_GID_TYPE_ROCE_V2));
	CHECK(!ibv_query_gid_ex(side.context, 1, 0, &entry, 0));
	CHECK(entry.gid_type == type && entry.ndev_ifindex == if_nametoindex("eth0"));
	CHECK(ibv_query_gid_ex(side.context, 1, gids, &entry, 0) == EINVAL);

	CHECK(!(device.device_cap_flags & IBV_DEVICE_XRC));
	CHECK(!ibv_open_xrcd(side.context, &domain) && errno == EOPNOTSUPP && SAID("no XRC"));
	CHECK(!side_qp(&side, IBV_QPT_XRC_SEND) && errno == EOPNOTSUPP);
	return device;
}

static void check_refused(struct ibv_qp *qp, struct ibv_ah_attr address, int error, const char *why)
{
	CHECK(!ibv_create_ah(side.pd, &address) && errno == error && SAID(why));
	CHECK(loop_to_rtr(qp, address, IBV_MTU_1024) == error && SAID(why));
}

void roce_rules(char **arguments __attribute__((unused)))
{
	const union ibv_gid group = { .raw = { 0xff, 0x0e, [15] = 1 } };
	struct ibv_ah_attr good, bad;
	struct ibv_gid_entry entry;
	struct ibv_qp *qp;

	side_open(&side, "softroce0");
	CHECK((qp = side_qp(&side, IBV_QPT_UD)));
	if (!check_ethernet(64, IBV_GID_TYPE_ROCE_V2).max_mcast_grp)
		CHECK(ibv_attach_mcast(qp, &group, 0) == EOPNOTSUPP && SAID("no multicast"));
	CHECK(ibv_query_gid_ex(side.context, 1, 9, &entry, 0) == ENODATA);

	CHECK((qp = side_qp(&side, IBV_QPT_RC)));
	bad = good = side_address(&side, 1);
	bad.is_global = 0;
	check_refused(qp, bad, EINVAL, "is_global is 0");
	bad = good;
	bad.grh.sgid_index = 9;
	check_refused(qp, bad, EINVAL, "where eth0 has no address");
	bad.grh.sgid_index = 200;
	check_refused(qp, bad, EINVAL, "where eth0 has no address");
	bad.grh.sgid_index = 2;
	check_refused(qp, bad, EINVAL, "grh.dgid is IPv4");
	memset(&bad.grh.dgid, 0, sizeof(bad.grh.dgid));
	check_refused(qp, bad, EINVAL, "grh.dgid is not set");
	CHECK(loop_to_rtr(qp, good, IBV_MTU_2048) == EINVAL && SAID("room for only 1024"));
	CHECK(!loop_to_rtr(qp, good, IBV_MTU_1024));
}

void port_down(char **arguments __attribute__((unused)))
{
	struct ibv_ah_attr address;
	struct ibv_qp *qp;

	side_open(&side, "softroce0");
	CHECK((qp = side_qp(&side, IBV_QPT_RC)));
	address = side_address(&side, 1);
	address.grh.dgid.raw[15]++;
	check_refused(qp, address, ENETUNREACH, "the interface eth0 is down");
}

static bool takes_send_ops(uint64_t flags)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = side.cq,
		.recv_cq = side.cq,
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = side.pd,
		.send_ops_flags = flags,
	};
	struct ibv_qp *qp = ibv_create_qp_ex(side.context, &attr);

	CHECK(qp || errno == EOPNOTSUPP);
	return qp;
}

void iwarp_rules(char **arguments __attribute__((unused)))
{
	struct ibv_ah_attr address = { .port_num = 1 };
	struct ibv_device_attr device;

	side_open(&side, "softiwarp0");
	CHECK(side.context->device->transport_type == IBV_TRANSPORT_IWARP);
	CHECK(side.context->device->node_type == IBV_NODE_RNIC);
	device = check_ethernet(1, IBV_GID_TYPE_IB);
	CHECK(!device.max_ah && !device.max_mcast_grp);
	CHECK(!ibv_create_ah(side.pd, &address) && errno == EOPNOTSUPP);
	CHECK(!side_qp(&side, IBV_QPT_UD) && errno == EOPNOTSUPP && SAID("has only RC"));
	CHECK(!side_qp(&side, IBV_QPT_UC) && errno == EOPNOTSUPP);
	CHECK(takes_send_ops(IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_READ));
	CHECK(!takes_send_ops(IBV_QP_EX_WITH_FLUSH));
	CHECK(takes_send_ops(IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD) ==
	      (device.atomic_cap != IBV_ATOMIC_NONE));
}

static int by_value(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* DEVICE: every bit of a key is a coin's toss, and soft0's keys between them take no other's. */
void keys(char **arguments)
{
	enum {
		COUNT = 2000
	};
	static uint32_t indexes[2 * COUNT];
	static struct side local;
	unsigned int flips[32] = { 0 };
	uint32_t last = 0;

	side_open(&local, "soft0");
	side_open(&side, arguments[0]);
	for (int i = 0; i < COUNT; i++) {
		struct ibv_mr *gone = ibv_reg_mr(side.pd, side.buffer, 1, 0);
		struct ibv_mr *plain = ibv_reg_mr(local.pd, side.buffer, 1, 0);
		struct ibv_mr *secret = ibv_reg_mr(side.pd, side.buffer, 1, 0);

		CHECK(gone && plain && secret && !ibv_dereg_mr(gone));
		for (int bit = 0; bit < 32; bit++)
			flips[bit] += (secret->rkey ^ last) >> bit & 1;
		last = secret->rkey;
		indexes[i] = secret->rkey >> 8 & 0x3ffff;
		indexes[COUNT + i] = plain->rkey >> 8 & 0x3ffff;
	}
	/* Nine standard deviations. */
	for (int bit = 0; bit < 32; bit++)
		CHECK(flips[bit] > COUNT * 4 / 10 && flips[bit] < COUNT * 6 / 10);
	qsort(indexes, 2 * (size_t)COUNT, sizeof(*indexes), by_value);
	for (int i = 1; i < 2 * COUNT; i++)
		CHECK(indexes[i] != indexes[i - 1]);
	CHECK(!ibv_close_device(side.context) && !ibv_close_device(local.context));
}
