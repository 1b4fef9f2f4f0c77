/*
 * A preload that lets rdma-core's datagram rsockets start on RoCE. They make an address handle for
 * their own QP with no GRH, which the kernel refuses there. This only adds one.
 */
#include <dlfcn.h>
#include <infiniband/verbs.h>

#include "common/compiler.h"

#define IPV4_GID_INDEX 1

VB_EXPORT struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	__typeof__(ibv_create_ah) *create = dlvsym(RTLD_NEXT, "ibv_create_ah", "IBVERBS_1.1");
	__typeof__(ibv_query_gid) *query = dlvsym(RTLD_NEXT, "ibv_query_gid", "IBVERBS_1.1");
	struct ibv_ah_attr routed = *attr;

	if (!routed.is_global) {
		routed.is_global = 1;
		routed.grh =
			(struct ibv_global_route){ .sgid_index = IPV4_GID_INDEX, .hop_limit = 1 };
		if (query(pd->context, routed.port_num, IPV4_GID_INDEX, &routed.grh.dgid))
			return NULL;
	}
	return create(pd, &routed);
}
