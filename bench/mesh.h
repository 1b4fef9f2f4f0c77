/* One process of a mesh, in which every two processes have the same number of RC connections. */
#ifndef VB_BENCH_MESH_H
#define VB_BENCH_MESH_H

#include <stddef.h>

#include "bench/rc.h"

struct member {
	struct rc_device device;
	size_t rank, ranks;
	size_t per_pair;
	/* By mesh_slot(). Those with this process itself stay NULL. */
	struct ibv_qp **qps;
	struct rdma_event_channel *events;
};

static inline size_t mesh_slot(const struct member *member, size_t peer, size_t index)
{
	return peer * member->per_pair + index;
}

/* Opens the device, and listens for the higher ranks. */
struct ibv_context *mesh_cm_listen(struct member *member);
/* Returns when all of this process's connections are established. */
void mesh_cm_connect(struct member *member);

#endif
