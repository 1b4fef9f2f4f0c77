/* Address handles. Each descriptor carries its address; the kernel checks it, and finds a MAC. */
#include <stdlib.h>
#include <sys/random.h>

#include "common/shortage.h"
#include "libibverbs/ranges.h"
#include "providers/mlx/mlx5/mlx5.h"

#define CREATE "ibv_create_ah"
#define FLOW_LABEL_MASK 0xfffff
#define PATH_BITS_MASK 0x7f
#define PRIORITY_MASK 0x7

/* The adapter has four bits for it. A rate that has no code is left to the port. */
static uint8_t rate_code(uint8_t rate)
{
	static const uint8_t codes[] = {
		[IBV_RATE_56_GBPS] = 1,	 [IBV_RATE_25_GBPS] = 2,  [IBV_RATE_100_GBPS] = 3,
		[IBV_RATE_200_GBPS] = 4, [IBV_RATE_50_GBPS] = 5,  [IBV_RATE_400_GBPS] = 6,
		[IBV_RATE_2_5_GBPS] = 7, [IBV_RATE_10_GBPS] = 8,  [IBV_RATE_30_GBPS] = 9,
		[IBV_RATE_5_GBPS] = 10,	 [IBV_RATE_20_GBPS] = 11, [IBV_RATE_40_GBPS] = 12,
		[IBV_RATE_60_GBPS] = 13, [IBV_RATE_80_GBPS] = 14, [IBV_RATE_120_GBPS] = 15,
	};

	return rate < VB_ARRAY_SIZE(codes) ? codes[rate] : 0;
}

int mlx5_port_link(struct ibv_context *context, uint8_t port, enum mlx5_link *link)
{
	_Atomic uint8_t *known = &mlx5_context_of(context)->links[port];
	struct ibv_port_attr attr;

	if (!*known) {
		int error = ibv_query_port(context, port, &attr);

		if (error)
			return error;
		*known = attr.link_layer == IBV_LINK_LAYER_ETHERNET ? MLX5_LINK_ETHERNET
			 : attr.flags & IBV_QPF_GRH_REQUIRED	    ? MLX5_LINK_INFINIBAND_GLOBAL
								    : MLX5_LINK_INFINIBAND;
	}
	*link = *known;
	return 0;
}

static void put_route(struct mlx5_address *address, const struct ibv_global_route *route)
{
	address->traffic_class = route->traffic_class;
	address->hop_limit = route->hop_limit;
	address->grh_gid_flow =
		htobe32(MLX5_ADDRESS_HAS_GRH | route->sgid_index << MLX5_ADDRESS_GID_SHIFT |
			(route->flow_label & FLOW_LABEL_MASK));
	memcpy(address->gid, route->dgid.raw, sizeof(address->gid));
}

static int put_infiniband(struct mlx5_address *address, const struct ibv_ah_attr *attr)
{
	if (attr->sl > VB_MAX_SERVICE_LEVEL)
		return vb_fail(EINVAL, CREATE ": sl is %u; it must be 0 to %u", attr->sl,
			       VB_MAX_SERVICE_LEVEL);
	address->rate_sl |= attr->sl;
	address->path_bits = attr->src_path_bits & PATH_BITS_MASK;
	address->lid = htobe16(attr->dlid);
	return 0;
}

/* Switches choose a path by it, so addresses without a flow label are spread at random. */
static uint16_t udp_port(uint32_t flow_label)
{
	uint32_t drawn;

	if (!flow_label && getrandom(&drawn, sizeof(drawn), GRND_NONBLOCK) == sizeof(drawn))
		flow_label = drawn & FLOW_LABEL_MASK;
	return ibv_flow_label_to_udp_sport(flow_label);
}

static int put_ethernet(struct ibv_pd *pd, struct mlx5_ah *ah, struct ibv_ah_attr attr)
{
	struct ibv_gid_entry source;
	int error = ibv_query_gid_ex(pd->context, attr.port_num, attr.grh.sgid_index, &source, 0);

	if (vb_is_shortage(error))
		return error;
	if (error)
		return vb_fail(EINVAL, CREATE ": grh.sgid_index is %u, where port %u has no GID",
			       attr.grh.sgid_index, attr.port_num);
	ah->address.rate_sl |= (attr.sl & PRIORITY_MASK) << 1;
	if (source.gid_type == IBV_GID_TYPE_ROCE_V2)
		ah->address.udp_port = htobe16(udp_port(attr.grh.flow_label & FLOW_LABEL_MASK));
	return 0;
}

/* An old driver makes none for programs. */
static int resolve(struct ibv_pd *pd, struct mlx5_ah *ah, struct ibv_ah_attr attr, bool on_ethernet)
{
	struct mlx5_ib_create_ah_resp response = { 0 };
	int error;

	ah->in_kernel = mlx5_context_of(pd->context)->limits.cmds_supp_uhw &
			MLX5_USER_CMDS_SUPP_UHW_CREATE_AH;
	if (!ah->in_kernel)
		return on_ethernet ? -ibv_resolve_eth_l2_from_gid(pd->context, &attr,
								  ah->address.mac, NULL)
				   : 0;
	error = vb_uverbs_create_ah(pd, &attr, &ah->ibv, VB_UDATA_OUT(response));
	memcpy(ah->address.mac, response.dmac, sizeof(ah->address.mac));
	return error;
}

static int check_port(struct ibv_context *context, const struct ibv_ah_attr *attr,
		      enum mlx5_link *link)
{
	uint32_t ports = mlx5_context_of(context)->limits.num_ports;
	int error;

	if (attr->port_num > ports)
		return vb_fail(EINVAL, CREATE ": port_num is %u; it must be 1 to %u",
			       attr->port_num, ports);
	error = mlx5_port_link(context, attr->port_num, link);
	if (!error && *link != MLX5_LINK_INFINIBAND && !attr->is_global)
		return vb_fail(EINVAL, CREATE ": is_global is 0, but port %u of %s needs a GRH",
			       attr->port_num, context->device->name);
	return error;
}

int mlx5_ah_create(struct ibv_pd *pd, const struct ibv_ah_attr *attr, struct ibv_ah **created)
{
	enum mlx5_link link = 0;
	struct mlx5_ah *ah;
	int error = check_port(pd->context, attr, &link);

	error = error ?: mapped_allocate(CREATE, sizeof(*ah), (void **)&ah);
	if (error)
		return error;
	ah->address.rate_sl = rate_code(attr->static_rate) << 4;
	if (attr->is_global)
		put_route(&ah->address, &attr->grh);
	error = link == MLX5_LINK_ETHERNET ? put_ethernet(pd, ah, *attr)
					   : put_infiniband(&ah->address, attr);
	error = error ?: resolve(pd, ah, *attr, link == MLX5_LINK_ETHERNET);
	if (error) {
		free(ah);
		return error;
	}
	mlx5_pd_count(pd, 1);
	*created = &ah->ibv;
	return 0;
}

int mlx5_ah_destroy(struct ibv_ah *ibv)
{
	struct mlx5_ah *ah = mlx5_ah_of(ibv);
	int error = ah->in_kernel ? vb_uverbs_destroy_ah(ibv) : 0;

	if (error)
		return error;
	mlx5_pd_count(ibv->pd, -1);
	free(ah);
	return 0;
}
