/* Posted receives, of one QP or of an SRQ. Counters run freely; an entry is at counter & mask. */
#ifndef VB_SOFT_RECV_QUEUE_H
#define VB_SOFT_RECV_QUEUE_H

#include "providers/soft/engine.h"

struct soft_recv {
	uint64_t wr_id;
	/* The sum of the lengths, or UINT32_MAX if that is larger. */
	uint32_t capacity;
	uint32_t sge_count;
	struct ibv_sge sge[];
};

struct soft_recv_queue {
	char *entries;
	uint32_t stride;
	uint32_t mask;
	uint32_t posted;
	uint32_t taken;
	uint32_t freed;
	/* A link that offers credits has looked at the receives before this one. */
	uint32_t offered;
	uint32_t depth;
	uint32_t max_sge;
	uint32_t pd;
	/* How many UC and UD QPs receive here. */
	uint32_t unreliable_users;
	/* QPs that found the queue empty. */
	struct vb_list starved;
};

/* Rounds `*depth` up. */
int soft_recv_queue_init(struct soft_recv_queue *queue, uint32_t *depth, uint32_t max_sge,
			 uint32_t pd, const char *call);
void soft_recv_queue_release(struct soft_recv_queue *queue);

int soft_post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int soft_post_srq_recv(struct ibv_srq *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

VB_INLINE struct soft_recv *soft_recv_at(const struct soft_recv_queue *queue, uint32_t counter)
{
	return (struct soft_recv *)(queue->entries +
				    (size_t)(counter & queue->mask) * queue->stride);
}

#endif
