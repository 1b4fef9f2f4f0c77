/*
 * The one encoder of send-queue entries, for ibv_post_send() and ibv_wr_*(). A request is an
 * operation, then a destination if the QP's type needs one, then data. Each step that returns an
 * int may refuse, in the name of `call`.
 */
#ifndef VB_SOFT_ENCODER_H
#define VB_SOFT_ENCODER_H

#include <errno.h>
#include <inttypes.h>

#include "providers/soft/qp.h"
#include "providers/soft/window.h"

#define SOFT_KEPT_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED)

#define soft_refuse(error, call, qp, format, ...)                                                  \
	vb_fail(error, "%s(QP 0x%x): " format, call, (qp)->ibv.qp_num, ##__VA_ARGS__)

static const struct {
	uint16_t actions;
	uint8_t wc_opcode;
} soft_opcodes[] = {
	[IBV_WR_RDMA_WRITE] = { SOFT_WRITES, IBV_WC_RDMA_WRITE },
	[IBV_WR_RDMA_WRITE_WITH_IMM] = { SOFT_WRITES | SOFT_IMMEDIATE, IBV_WC_RDMA_WRITE },
	[IBV_WR_SEND] = { SOFT_SENDS, IBV_WC_SEND },
	[IBV_WR_SEND_WITH_IMM] = { SOFT_SENDS | SOFT_IMMEDIATE, IBV_WC_SEND },
	[IBV_WR_RDMA_READ] = { SOFT_READS, IBV_WC_RDMA_READ },
	[IBV_WR_ATOMIC_CMP_AND_SWP] = { SOFT_SWAPS, IBV_WC_COMP_SWAP },
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = { SOFT_ADDS, IBV_WC_FETCH_ADD },
	[IBV_WR_LOCAL_INV] = { SOFT_UNBINDS, IBV_WC_LOCAL_INV },
	[IBV_WR_BIND_MW] = { SOFT_BINDS, IBV_WC_BIND_MW },
	[IBV_WR_SEND_WITH_INV] = { SOFT_SENDS | SOFT_INVALIDATES, IBV_WC_SEND },
	[IBV_WR_FLUSH] = { SOFT_FLUSHES, IBV_WC_FLUSH },
	[IBV_WR_ATOMIC_WRITE] = { SOFT_STORES, IBV_WC_ATOMIC_WRITE },
};

int soft_refuse_opcode(const char *call, const struct soft_qp *qp, uint32_t opcode) VB_COLD;
/* `unposted` requests of a batch fill entries too. */
int soft_refuse_full(const char *call, const struct soft_qp *qp, uint32_t unposted) VB_COLD;
int soft_refuse_state(const char *call, const struct soft_qp *qp) VB_COLD;

/* The operations on windows, and flushes and atomic writes. */
int soft_encode_rare(const char *call, const struct soft_qp *qp, struct soft_send *send,
		     const struct ibv_send_wr *wr);

/* `last` is the highest opcode that the interface in use can express. */
VB_INLINE int soft_check_opcode(const char *call, const struct soft_qp *qp, uint32_t opcode,
				uint32_t last)
{
	if (vb_unlikely(opcode > last || !(qp->sq.opcodes >> opcode & 1)))
		return soft_refuse_opcode(call, qp, opcode);
	return 0;
}

VB_INLINE int soft_encode_operation(const char *call, const struct soft_qp *qp,
				    struct soft_send *send, const struct ibv_send_wr *wr,
				    uint16_t ordinal)
{
	uint16_t actions = soft_opcodes[wr->opcode].actions;

	send->wr_id = wr->wr_id;
	send->immediate = wr->imm_data;
	send->ordinal = ordinal;
	send->actions = actions;
	send->flags = (wr->send_flags & SOFT_KEPT_FLAGS) | qp->sq.always;
	send->wc_opcode = soft_opcodes[wr->opcode].wc_opcode;

	if (actions & SOFT_SENDS)
		return 0;
	if (actions & (SOFT_WRITES | SOFT_READS)) {
		send->remote.address = wr->wr.rdma.remote_addr;
		send->remote.key = wr->wr.rdma.rkey;
		return 0;
	}
	if (!(actions & SOFT_LOCAL)) {
		send->remote.address = wr->wr.atomic.remote_addr;
		send->remote.compare_add = wr->wr.atomic.compare_add;
		send->remote.swap = wr->wr.atomic.swap;
		send->remote.key = wr->wr.atomic.rkey;
	}
	return (actions & SOFT_ATOMIC) ? 0 : soft_encode_rare(call, qp, send, wr);
}

VB_INLINE int soft_encode_destination(const char *call, const struct soft_qp *qp,
				      struct soft_send *send, struct ibv_ah *ah, uint32_t qp_num,
				      uint32_t qkey)
{
	if (vb_unlikely(!ah))
		return soft_refuse(EINVAL, call, qp, "wr.ud.ah is NULL");
	if (vb_unlikely(ah->context != qp->ibv.context ||
			soft_ah_of(ah)->pd->object.handle != qp->pd_number))
		return soft_refuse(EINVAL, call, qp, "wr.ud.ah belongs to another PD");
	send->datagram.address = soft_ah_of(ah)->attr;
	send->datagram.qp_num = qp_num & SOFT_24_BITS;
	send->datagram.qkey = qkey;
	return 0;
}

VB_INLINE int soft_check_list(const char *call, const struct soft_qp *qp, const void *list,
			      int64_t count)
{
	if (vb_unlikely((uint64_t)count > qp->sq.max_sge))
		return soft_refuse(EINVAL, call, qp,
				   "num_sge is %" PRId64 "; the queue allows 0 to %u", count,
				   qp->sq.max_sge);
	if (vb_unlikely(!list && count))
		return soft_refuse(EINVAL, call, qp, "num_sge is %" PRId64 ", but sg_list is NULL",
				   count);
	return 0;
}

VB_INLINE void soft_encode_sges(struct soft_send *send, const struct ibv_sge *list, size_t count)
{
	uint64_t length = 0;

	for (size_t i = 0; i < count; i++) {
		send->sge[i] = list[i];
		length += list[i].length;
	}
	send->length = (uint32_t)vb_min(length, (uint64_t)UINT32_MAX);
}

/* `list` is of struct ibv_sge if `of_sges`, which is a constant, or of struct ibv_data_buf. */
VB_INLINE struct ibv_data_buf soft_piece(const void *list, bool of_sges, size_t index)
{
	const struct ibv_sge *sge = list;

	if (!of_sges)
		return ((const struct ibv_data_buf *)list)[index];
	return (struct ibv_data_buf){ (void *)(uintptr_t)sge[index].addr, sge[index].length };
}

VB_INLINE int soft_encode_inline(const char *call, const struct soft_qp *qp, struct soft_send *send,
				 uint32_t opcode, const void *list, bool of_sges, size_t count)
{
	char *data = (char *)send->sge;
	uint64_t length = 0;

	if (vb_unlikely(send->actions & SOFT_FETCHES))
		return soft_refuse(EINVAL, call, qp, "IBV_SEND_INLINE is not allowed with %s",
				   soft_opcode_name(opcode));
	for (size_t i = 0; i < count; i++)
		length += vb_min(soft_piece(list, of_sges, i).length, (size_t)UINT32_MAX);
	if (vb_unlikely(length > qp->sq.max_inline))
		return soft_refuse(EINVAL, call, qp,
				   "%" PRIu64 " bytes are inline, but max_inline_data is %u",
				   length, qp->sq.max_inline);

	send->length = (uint32_t)length;
	send->flags |= IBV_SEND_INLINE;
	for (size_t i = 0; i < count; i++) {
		const struct ibv_data_buf piece = soft_piece(list, of_sges, i);

		if (!piece.length)
			continue;
		if (vb_unlikely(!piece.addr))
			return soft_refuse(EINVAL, call, qp, "%s[%zu] is inline, but its addr is 0",
					   of_sges ? "sg_list" : "buf_list", i);
		vb_copy(data, piece.addr, piece.length);
		data += piece.length;
	}
	return 0;
}

/* Needs the lock. Starting again from the top keeps a deep queue in a few cache lines and pages. */
VB_INLINE void soft_rewind(struct soft_send_queue *queue)
{
	if (queue->completed == queue->posted)
		queue->base = queue->posted;
}

/* Needs the lock. Returns once no other thread has a batch open; refuses if this one has. */
int soft_await_batch(const char *call, struct soft_qp *qp) VB_COLD;

#endif
