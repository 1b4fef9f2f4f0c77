/*
 * The provider for siw, the kernel's iWARP in software.
 *
 * A ring is a plain array with no indices. Its producer hands an entry over by setting
 * SIW_WQE_VALID, and its consumer hands it back by clearing the flags. The kernel copies a request
 * out as it starts on it.
 *
 * The kernel connects a QP itself, so the state that the program last set says little.
 */
#ifndef VB_SIW_SIW_H
#define VB_SIW_SIW_H

#include <rdma/siw-abi.h>

#include "providers/mapped/objects.h"

struct siw_cq {
	struct mapped_cq mapped;
	struct ibv_wc decoded;
	/* Flush completions that the kernel does not make: see flush.c. They follow the ring's. */
	_Atomic bool has_late;
	/* Covers their list. It is not the ring's lock, under which a program may post. */
	struct vb_spinlock late_lock;
	struct siw_late *late, *last_late;
};

struct siw_qp {
	struct mapped_qp mapped;
	struct vb_uverbs_doorbell doorbell;
	/* What every request has: the kernel leaves sq_sig_all to us. */
	uint8_t flags;
	/* An error completion with its number is surely its own, and no destroyed QP's. */
	_Atomic bool owns_errors;
	/* The flags of unpublished requests, by slot. A flush takes any flag for a request. */
	uint8_t *staged;
};

#define siw_cq_of(cq) vb_container_of(cq, struct siw_cq, mapped)
#define siw_qp_of(qp) vb_container_of(qp, struct siw_qp, mapped)

/* Pairs with the smp_store_mb() that clears a request's flags: the kernel has its copy. */
VB_INLINE bool siw_is_pending(const uint16_t *flags)
{
	return __atomic_load_n(flags, __ATOMIC_ACQUIRE);
}

VB_INLINE enum ibv_wc_opcode siw_wc_opcode(uint8_t opcode)
{
	switch (opcode) {
	case SIW_OP_RECEIVE:
		return IBV_WC_RECV;
	case SIW_OP_WRITE:
		return IBV_WC_RDMA_WRITE;
	case SIW_OP_READ:
		return IBV_WC_RDMA_READ;
	default:
		return IBV_WC_SEND;
	}
}

/* Every entry has room for as many, and the kernel reports only what it was asked for. */
static inline void siw_ask_for_all_sges(uint32_t *max_sge)
{
	*max_sge = vb_max(*max_sge, (uint32_t)SIW_MAX_SGE);
}

/* Maps `count` entries and `extra` bytes after them. */
static inline int siw_ring_map(const char *call, struct ibv_context *context, uint64_t key,
			       uint32_t count, uint32_t stride, size_t extra,
			       struct mapped_ring *ring)
{
	int error = mapped_ring_map(call, context, key, (size_t)count * stride + extra, ring);

	return error ?: mapped_ring_shape(call, ring, 0, count, stride);
}

int siw_cq_create(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr,
		  bool extended, struct ibv_cq **created);
int siw_cq_destroy(struct ibv_cq *ibv);
int siw_poll_cq(struct ibv_cq *cq, int wanted, struct ibv_wc *wc);
int siw_arm_cq(struct ibv_cq *ibv, int solicited_only);

int siw_srq_create(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr,
		   struct ibv_srq **created);
int siw_qp_create(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
		  struct ibv_qp **created);
int siw_qp_modify(struct ibv_qp *ibv, const struct ibv_qp_attr *attr, int mask);
int siw_qp_destroy(struct ibv_qp *ibv);

void siw_offer_builders(struct ibv_qp_ex *qp);
int siw_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
int siw_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int siw_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

/* If the connection has ended, flushes `ring` and the receives, and says so. Takes their locks. */
bool siw_flush_if_ended(struct mapped_qp *qp, struct mapped_ring *ring) VB_COLD;
/* The same, but asks the kernel nothing if `ring` is empty. */
void siw_flush_leftovers(struct mapped_qp *qp, struct mapped_ring *ring) VB_COLD;
void siw_on_error(struct mapped_qp *qp, const struct ibv_wc *wc, bool first);
/* Whether the CQ may hold a failure with that number. It takes no lock. */
bool siw_cq_may_hold_error(struct mapped_cq *cq, uint32_t qp_num);
bool siw_take_late(struct siw_cq *cq, struct ibv_wc *wc) VB_COLD;
void siw_free_late(struct siw_late *list);

#endif
