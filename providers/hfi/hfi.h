/*
 * The provider for Omni-Path (hfi1) and True Scale (qib), whose verbs the kernel's rdmavt does.
 *
 * Completions and receives are in mapped rings, each with a head for its producer and a tail for
 * its consumer. Equal indices mean empty, so a ring of N entries has N + 1 slots. That is no power
 * of two: a ring's `mask` is only its last index. The send queue is in the kernel.
 */
#ifndef VB_HFI_HFI_H
#define VB_HFI_HFI_H

#include <rdma/rvt-abi.h>

#include "providers/mapped/objects.h"

struct hfi_qp {
	struct mapped_qp mapped;
	/* The most inline data that is copied, and where to. Set under the send ring's lock. */
	uint32_t inline_room;
	struct hfi_copies *copies;
};

#define hfi_qp_of(qp) vb_container_of(qp, struct hfi_qp, mapped.uverbs.ibv)

VB_INLINE uint32_t hfi_ring_after(const struct mapped_ring *ring, uint32_t index)
{
	return index == ring->mask ? 0 : index + 1;
}

/* Each maps the ring that the kernel offers at `offset`. If that fails, the old one stays. */
int hfi_map_completions(const char *call, struct mapped_cq *cq, uint64_t offset);
int hfi_map_receives(const char *call, struct ibv_context *context, uint64_t offset,
		     uint32_t max_wr, uint32_t max_sge, struct mapped_ring *ring);

int hfi_cq_create(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr,
		  bool extended, struct ibv_cq **created);
int hfi_cq_resize(struct ibv_cq *ibv, int entries);
int hfi_poll_cq(struct ibv_cq *cq, int wanted, struct ibv_wc *wc);

int hfi_srq_create(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr,
		   struct ibv_srq **created);
int hfi_srq_modify(struct ibv_srq *ibv, struct ibv_srq_attr *attr, int mask);

int hfi_qp_create(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
		  struct ibv_qp **created);
int hfi_qp_modify(struct ibv_qp *ibv, const struct ibv_qp_attr *attr, int mask);
int hfi_qp_destroy(struct ibv_qp *ibv);

void hfi_inline_init(struct hfi_qp *qp, uint32_t asked);
/* Posts one request with `length` bytes of inline data. Returns the kernel's errno. */
int hfi_inline_post(struct hfi_qp *qp, struct ibv_send_wr *wr, uint64_t length);
/* Takes NULL too. */
void hfi_inline_free(struct hfi_copies *copies);

int hfi_post_send(struct ibv_qp *ibv, struct ibv_send_wr *first, struct ibv_send_wr **bad_wr);
int hfi_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int hfi_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
/* Empties the ring of a QP in RESET or ERR, which the kernel is not reading. Needs its lock. */
void hfi_withdraw_receives(struct mapped_ring *ring);
/* Flushes the QP's receives if it is in ERR. Takes their lock. */
void hfi_flush_receives(struct mapped_qp *qp) VB_COLD;

#endif
