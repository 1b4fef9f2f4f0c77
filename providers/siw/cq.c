/* Completion queues. The word that arms one follows its entries. */
#include "common/barrier.h"
#include "providers/mapped/poll.h"
#include "providers/siw/siw.h"

static const uint8_t statuses[SIW_NUM_WC_STATUS] = {
	[SIW_WC_SUCCESS] = IBV_WC_SUCCESS,
	[SIW_WC_LOC_LEN_ERR] = IBV_WC_LOC_LEN_ERR,
	[SIW_WC_LOC_PROT_ERR] = IBV_WC_LOC_PROT_ERR,
	[SIW_WC_LOC_QP_OP_ERR] = IBV_WC_LOC_QP_OP_ERR,
	[SIW_WC_WR_FLUSH_ERR] = IBV_WC_WR_FLUSH_ERR,
	[SIW_WC_BAD_RESP_ERR] = IBV_WC_BAD_RESP_ERR,
	[SIW_WC_LOC_ACCESS_ERR] = IBV_WC_LOC_ACCESS_ERR,
	[SIW_WC_REM_ACCESS_ERR] = IBV_WC_REM_ACCESS_ERR,
	[SIW_WC_REM_INV_REQ_ERR] = IBV_WC_REM_INV_REQ_ERR,
	[SIW_WC_GENERAL_ERR] = IBV_WC_GENERAL_ERR,
};

/* Each entry says for itself that it is new, and is given back as it is decoded. */
VB_INLINE void decoder_refresh(struct mapped_ring *ring VB_UNUSED)
{
}

VB_INLINE void decoder_release(struct mapped_ring *ring VB_UNUSED)
{
}

VB_INLINE unsigned int decode_flags(unsigned int flags)
{
	return flags;
}

VB_INLINE void decoder_note_error(struct mapped_cq *cq, const struct ibv_wc *wc)
{
	mapped_cq_note_error(cq, wc);
}

VB_INLINE const struct ibv_wc *decode_completion(struct mapped_cq *cq, struct mapped_ring *ring)
{
	struct ibv_wc *wc = &siw_cq_of(cq)->decoded;
	struct siw_cqe *entry = (struct siw_cqe *)ring->slots + ring->next;
	/* Read before the ring, so that what the kernel completed earlier is seen first. */
	bool has_late = atomic_load_explicit(&siw_cq_of(cq)->has_late, memory_order_acquire);
	uint16_t status;

	/* Pairs with the flag's store in siw_sqe_complete() and siw_rqe_complete(). */
	if (!(__atomic_load_n(&entry->flags, __ATOMIC_ACQUIRE) & SIW_WQE_VALID))
		return vb_unlikely(has_late) && siw_take_late(siw_cq_of(cq), wc) ? wc : NULL;
	status = entry->status;
	*wc = (struct ibv_wc){
		.wr_id = entry->id,
		.status = status < SIW_NUM_WC_STATUS ? statuses[status] : IBV_WC_GENERAL_ERR,
		.opcode = siw_wc_opcode(entry->opcode),
		.byte_len = entry->bytes,
		.qp_num = (uint32_t)entry->qp_id,
	};
	/* Pairs with the flag's load in the same two: we are done with the slot. */
	__atomic_store_n(&entry->flags, 0, __ATOMIC_RELEASE);
	ring->next = (ring->next + 1) & ring->mask;
	return wc;
}

int siw_poll_cq(struct ibv_cq *cq, int wanted, struct ibv_wc *wc)
{
	return mapped_poll_cq(cq, wanted, wc);
}

bool siw_cq_may_hold_error(struct mapped_cq *cq, uint32_t qp_num)
{
	const volatile struct mapped_ring *ring = &cq->ring;
	const volatile struct siw_cqe *entries = (struct siw_cqe *)ring->slots;
	uint32_t first = ring->next;

	for (uint32_t i = first; i <= first + ring->mask && entries[i & ring->mask].flags; i++)
		if (entries[i & ring->mask].qp_id == qp_num &&
		    entries[i & ring->mask].status == SIW_WC_LOC_QP_OP_ERR)
			return true;
	/* A poller may have opened a gap before us. */
	return ring->next != first;
}

/* The kernel counts no receive as solicited, so a CQ armed for only those would never wake. */
int siw_arm_cq(struct ibv_cq *ibv, int solicited_only VB_UNUSED)
{
	struct mapped_ring *ring = &mapped_cq_of(ibv)->ring;
	struct siw_cq_ctrl *control = mapped_ring_slot(ring, ring->mask + 1);

	__atomic_store_n(&control->flags, SIW_NOTIFY_SOLICITED | SIW_NOTIFY_NEXT_COMPLETION,
			 __ATOMIC_RELAXED);
	/*
	 * Pairs with the smp_store_mb() before siw_cq_notify_now(): the kernel sees the CQ armed,
	 * or the program's next poll sees the completion.
	 */
	vb_fence();
	return 0;
}

int siw_cq_create(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr,
		  bool extended, struct ibv_cq **created)
{
	struct siw_uresp_create_cq response = { 0 };
	struct mapped_cq *cq;
	int error =
		mapped_cq_create(context, attr, VB_UDATA_OUT(response), sizeof(struct siw_cq), &cq);

	if (error)
		return error;
	error = siw_ring_map("ibv_create_cq", context, response.cq_key, response.num_cqe,
			     sizeof(struct siw_cqe), sizeof(struct siw_cq_ctrl), &cq->ring);
	if (error) {
		mapped_cq_destroy(&cq->uverbs.ibv);
		return error;
	}
	if (extended)
		mapped_offer_cursor(cq);
	*created = &cq->uverbs.ibv;
	return 0;
}

int siw_cq_destroy(struct ibv_cq *ibv)
{
	struct siw_late *late = siw_cq_of(mapped_cq_of(ibv))->late;
	int error = mapped_cq_destroy(ibv);

	if (!error)
		siw_free_late(late);
	return error;
}
