/* The encoder of sends. The kernel's opcodes and flags have the values of ours. */
#include "providers/mapped/builders.h"
#include "providers/mapped/window.h"
#include "providers/rxe/rxe.h"

/* The member of rxe_send_wr.wr that Linux 6.2 added. */
struct flush {
	uint64_t remote_addr;
	uint32_t length, rkey;
	uint8_t placement, selectivity;
};

_Static_assert(sizeof(struct rxe_sge) == sizeof(struct ibv_sge), "an SGE is copied whole");

static VB_COLD int encoder_admit(const char *call, struct mapped_qp *qp)
{
	return mapped_admit_sender(call, qp);
}

VB_INLINE bool encoder_entry(struct mapped_qp *qp, uint32_t position, void **entry)
{
	const struct mapped_ring *ring = &qp->sq.ring;
	uint32_t index = (ring->next + position) & ring->mask;

	*entry = mapped_ring_slot(ring, index);
	return rxe_ring_has_room(ring, index);
}

VB_INLINE void set_length(struct rxe_send_wqe *wqe, uint32_t length)
{
	wqe->dma.length = length;
	wqe->dma.resid = length;
}

VB_INLINE void set_target(struct rxe_send_wqe *wqe, uint64_t address, uint32_t rkey)
{
	wqe->wr.wr.rdma.remote_addr = address;
	wqe->wr.wr.rdma.rkey = rkey;
	wqe->iova = address;
}

VB_INLINE void encode_atomic(struct rxe_send_wqe *wqe, const struct ibv_send_wr *wr)
{
	wqe->wr.wr.atomic.remote_addr = wr->wr.atomic.remote_addr;
	wqe->wr.wr.atomic.compare_add = wr->wr.atomic.compare_add;
	wqe->wr.wr.atomic.swap = wr->wr.atomic.swap;
	wqe->wr.wr.atomic.rkey = wr->wr.atomic.rkey;
	wqe->iova = wr->wr.atomic.remote_addr;
}

VB_INLINE void encode_atomic_write(struct rxe_send_wqe *wqe, const struct ibv_send_wr *wr)
{
	set_target(wqe, wr->wr.atomic.remote_addr, wr->wr.atomic.rkey);
	encode_piece(wqe, 0, &wr->wr.atomic.compare_add, sizeof(uint64_t));
	set_length(wqe, sizeof(uint64_t));
}

VB_INLINE int encode_flush(const char *call, struct mapped_qp *qp, struct rxe_send_wqe *wqe,
			   const struct ibv_send_wr *wr)
{
	struct flush *flush = (struct flush *)&wqe->wr.wr;
	uint64_t length = wr->wr.atomic.compare_add;

	if (length > MAPPED_MAX_MESSAGE)
		return mapped_refuse_length(call, qp, length);
	flush->remote_addr = wr->wr.atomic.remote_addr;
	flush->length = (uint32_t)length;
	flush->rkey = wr->wr.atomic.rkey;
	flush->placement = (uint8_t)wr->wr.atomic.swap;
	flush->selectivity = (uint8_t)(wr->wr.atomic.swap >> 8);
	wqe->iova = wr->wr.atomic.remote_addr;
	set_length(wqe, (uint32_t)length);
	return 0;
}

VB_INLINE int encode_bind(const char *call, struct mapped_qp *qp, struct rxe_send_wqe *wqe,
			  const struct ibv_send_wr *wr)
{
	const struct ibv_mw_bind_info *info = &wr->bind_mw.bind_info;
	int error = mapped_check_bind(call, qp, wr->bind_mw.mw, info);

	if (error)
		return error;
	wqe->wr.wr.mw.addr = info->addr;
	wqe->wr.wr.mw.length = info->length;
	wqe->wr.wr.mw.mr_lkey = info->mr ? info->mr->lkey : 0;
	wqe->wr.wr.mw.mw_rkey = wr->bind_mw.mw->rkey;
	wqe->wr.wr.mw.rkey = wr->bind_mw.rkey;
	wqe->wr.wr.mw.access = info->mw_access_flags;
	return 0;
}

VB_INLINE int encode_operation(const char *call, struct mapped_qp *qp, void *entry,
			       const struct ibv_send_wr *wr)
{
	struct rxe_send_wqe *wqe = entry;
	enum ibv_wr_opcode opcode = wr->opcode;

	wqe->wr.wr_id = wr->wr_id;
	wqe->wr.opcode = opcode;
	wqe->wr.send_flags = wr->send_flags & MAPPED_COMMON_FLAGS;
	wqe->wr.ex.imm_data = wr->imm_data;
	/* The kernel's progress through the slot's last request. */
	memset((char *)wqe + sizeof(wqe->wr), 0, sizeof(*wqe) - sizeof(wqe->wr));

	/* A send ignores the target, and storing one costs less than telling the two apart. */
	if (vb_likely(opcode <= IBV_WR_RDMA_READ))
		set_target(wqe, wr->wr.rdma.remote_addr, wr->wr.rdma.rkey);
	else if (opcode <= IBV_WR_ATOMIC_FETCH_AND_ADD)
		encode_atomic(wqe, wr);
	else if (opcode == IBV_WR_BIND_MW)
		return encode_bind(call, qp, wqe, wr);
	else if (opcode == IBV_WR_FLUSH)
		return encode_flush(call, qp, wqe, wr);
	else if (opcode == IBV_WR_ATOMIC_WRITE)
		encode_atomic_write(wqe, wr);
	return 0;
}

VB_INLINE void encode_destination(void *entry, struct ibv_ah *ibv, uint32_t qp_num, uint32_t qkey)
{
	const struct rxe_ah *ah = rxe_ah_of(ibv);
	struct rxe_send_wqe *wqe = entry;

	wqe->wr.wr.ud.remote_qpn = qp_num;
	wqe->wr.wr.ud.remote_qkey = qkey;
	wqe->wr.wr.ud.pkey_index = 0;
	wqe->wr.wr.ud.ah_num = ah->number;
	if (vb_unlikely(!ah->number))
		wqe->wr.wr.ud.av = ah->address;
}

VB_INLINE void encode_sge(void *entry, uint32_t index, const struct ibv_sge *sge)
{
	((struct rxe_send_wqe *)entry)->dma.sge[index] =
		(struct rxe_sge){ sge->addr, sge->length, sge->lkey };
}

VB_INLINE int encode_end_of_sges(const char *call VB_UNUSED, struct mapped_qp *qp VB_UNUSED,
				 void *entry, uint32_t count, uint32_t length)
{
	struct rxe_send_wqe *wqe = entry;

	wqe->dma.num_sge = count;
	set_length(wqe, length);
	return 0;
}

VB_INLINE void encode_piece(void *entry, size_t offset, const void *data, size_t length)
{
	vb_copy((char *)entry + sizeof(struct rxe_send_wqe) + offset, data, length);
}

VB_INLINE void encode_end_of_pieces(struct mapped_qp *qp VB_UNUSED, void *entry, uint32_t length)
{
	struct rxe_send_wqe *wqe = entry;

	wqe->wr.send_flags |= IBV_SEND_INLINE;
	set_length(wqe, length);
}

VB_INLINE int encoder_publish_and_unlock(struct mapped_qp *qp, uint32_t count)
{
	rxe_ring_produce(&qp->sq.ring, count);
	vb_spin_unlock(&qp->sq.ring.lock);
	return vb_uverbs_doorbell_ring(&rxe_qp_of(qp)->doorbell);
}

void rxe_offer_builders(struct ibv_qp_ex *qp)
{
	vb_offer_builders(qp);
}

int rxe_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	return mapped_post_send("ibv_post_send", qp, wr, bad_wr);
}

static VB_COLD int post_bind(struct ibv_qp *qp, struct ibv_send_wr *wr)
{
	return mapped_post_send("ibv_bind_mw", qp, wr, NULL);
}

int rxe_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	return mapped_bind_mw(post_bind, qp, mw, bind);
}
