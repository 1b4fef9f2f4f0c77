/* Shared receive queues. */
#ifndef VB_SOFT_SRQ_H
#define VB_SOFT_SRQ_H

#include "providers/soft/domain.h"
#include "providers/soft/recv_queue.h"

struct soft_srq {
	struct ibv_srq ibv;
	struct soft_recv_queue queue;
	/* The event is raised, once, when fewer receives than this remain. */
	uint32_t limit;
	struct soft_pd *pd;
	/* XRC only. A forked child's is not `reachable`: the number is the parent's. */
	struct soft_xrcd *xrcd;
	struct soft_cq *cq;
	uint32_t number;
	bool reachable;
	struct soft_object object;
};

static inline struct soft_srq *soft_srq_of(struct ibv_srq *srq)
{
	return vb_container_of(srq, struct soft_srq, ibv);
}

int soft_srq_create(struct ibv_context *ibv, struct ibv_srq_init_attr_ex *attr,
		    struct ibv_srq **created);
int soft_srq_modify(struct ibv_srq *ibv, struct ibv_srq_attr *attr, int mask);
int soft_srq_query(struct ibv_srq *ibv, struct ibv_srq_attr *attr);
int soft_srq_number(struct ibv_srq *ibv, uint32_t *number);
int soft_srq_destroy(struct ibv_srq *ibv);

/* A receive was taken. Needs the lock. */
void soft_srq_check_limit(struct soft_srq *srq);

#endif
