#include "providers/mapped/refuse.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#define NAME(opcode) [opcode] = #opcode

static const char *const opcode_names[] = {
	NAME(IBV_WR_RDMA_WRITE),
	NAME(IBV_WR_RDMA_WRITE_WITH_IMM),
	NAME(IBV_WR_SEND),
	NAME(IBV_WR_SEND_WITH_IMM),
	NAME(IBV_WR_RDMA_READ),
	NAME(IBV_WR_ATOMIC_CMP_AND_SWP),
	NAME(IBV_WR_ATOMIC_FETCH_AND_ADD),
	NAME(IBV_WR_LOCAL_INV),
	NAME(IBV_WR_BIND_MW),
	NAME(IBV_WR_SEND_WITH_INV),
	NAME(IBV_WR_TSO),
	NAME(IBV_WR_DRIVER1),
	NAME(IBV_WR_FLUSH),
	NAME(IBV_WR_ATOMIC_WRITE),
};

int mapped_refuse(int error, const char *call, const struct mapped_qp *qp, const char *format, ...)
{
	char reason[VB_SENTENCE_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	return vb_fail(error, "%s(QP 0x%x): %s", call, qp->uverbs.ibv.qp_num, reason);
}

int mapped_refuse_opcode(const char *call, const struct mapped_qp *qp, uint32_t opcode)
{
	const struct ibv_qp *ibv = &qp->uverbs.ibv;
	const char *name = opcode < VB_ARRAY_SIZE(opcode_names) ? opcode_names[opcode] : NULL;

	if (!name)
		return mapped_refuse(EINVAL, call, qp, "opcode %d is none of the IBV_WR_ values",
				     (int)opcode);
	if (qp->sq.opcodes >> opcode & 1)
		return mapped_refuse(EINVAL, call, qp,
				     "opcode %s can be posted only through ibv_wr_start", name);
	/* RC has every operation of a connection, so what it lacks the device lacks. */
	if (ibv->qp_type == IBV_QPT_RC && opcode != IBV_WR_TSO && opcode != IBV_WR_DRIVER1)
		return mapped_refuse(EOPNOTSUPP, call, qp, "%s does not support opcode %s%s",
				     ibv->context->device->name, name,
				     opcode >= IBV_WR_FLUSH ? ", or send_ops_flags lacked it" : "");
	return mapped_refuse(EINVAL, call, qp, "opcode %s is not allowed on a %s QP of %s", name,
			     vb_qp_type_name(ibv->qp_type), ibv->context->device->name);
}

int mapped_admit_sender(const char *call, struct mapped_qp *qp)
{
	if (!qp->sq.opcodes)
		return mapped_refuse(EINVAL, call, qp, "an XRC or DC target has no send queue");
	if (mapped_qp_has_reached(qp, IBV_QPS_RTS))
		return 0;
	return mapped_refuse(EINVAL, call, qp, "it is in %s; move it to RTS first",
			     vb_qp_state_name(qp->uverbs.ibv.state));
}

int mapped_refuse_full(const char *call, const struct mapped_qp *qp)
{
	return mapped_refuse(ENOMEM, call, qp,
			     "the send queue is full: none of its %u entries has been freed yet; "
			     "poll the CQ, and set IBV_SEND_SIGNALED on some requests",
			     qp->sq.depth);
}

int mapped_refuse_list(const char *call, const struct mapped_qp *qp, int64_t count)
{
	if (count >= 0 && count <= qp->sq.max_sge)
		return mapped_refuse(EINVAL, call, qp,
				     "num_sge is %" PRId64 ", but sg_list is NULL", count);
	return mapped_refuse(EINVAL, call, qp, "num_sge is %" PRId64 "; the queue allows 0 to %u",
			     count, qp->sq.max_sge);
}

int mapped_refuse_length(const char *call, const struct mapped_qp *qp, uint64_t length)
{
	return mapped_refuse(EINVAL, call, qp,
			     "the message has %" PRIu64 " bytes, and none may have more than 2 GiB",
			     length);
}

int mapped_refuse_inline(const char *call, const struct mapped_qp *qp, uint32_t opcode,
			 uint64_t length)
{
	if (!(qp->sq.inline_opcodes >> opcode & 1))
		return mapped_refuse(EINVAL, call, qp, "inline data is not allowed with %s",
				     opcode_names[opcode]);
	if (length <= qp->sq.max_inline)
		return mapped_refuse(EINVAL, call, qp, "a piece of inline data has the address 0");
	return mapped_refuse(EINVAL, call, qp,
			     "%" PRIu64 " bytes are inline, but max_inline_data is %u", length,
			     qp->sq.max_inline);
}

int mapped_refuse_destination(const char *call, const struct mapped_qp *qp, const struct ibv_ah *ah)
{
	if (!qp->sq.addressing)
		return mapped_refuse(EINVAL, call, qp, "a %s QP sends no datagrams",
				     vb_qp_type_name(qp->uverbs.ibv.qp_type));
	return mapped_refuse(EINVAL, call, qp, "the AH %s",
			     ah ? "belongs to another PD" : "is NULL");
}

int mapped_batch_error(struct mapped_qp *qp)
{
	struct mapped_batch *batch = &qp->sq.batch;

	if (batch->fault == MAPPED_UNADDRESSED)
		batch->fault =
			mapped_refuse(EINVAL, "ibv_wr_complete", qp,
				      "request %u of the batch lacks %s", batch->count,
				      qp->uverbs.ibv.qp_type == IBV_QPT_UD ? "ibv_wr_set_ud_addr"
									   : "its destination");
	return batch->fault;
}

void mapped_refuse_setter(const char *call, struct mapped_qp *qp)
{
	if (!qp->sq.batch.fault)
		qp->sq.batch.fault =
			mapped_refuse(EINVAL, call, qp, "it follows no operation that takes it");
}

int mapped_refuse_receive(const struct mapped_receive_queue *queue, bool srq,
			  struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	const char *call = srq ? "ibv_post_srq_recv(SRQ" : "ibv_post_recv(QP";
	uint32_t number = srq ? vb_container_of(queue, struct mapped_srq, queue)->uverbs.ibv.handle
			      : vb_container_of(queue, struct mapped_qp, rq)->uverbs.ibv.qp_num;

	if (bad_wr)
		*bad_wr = wr;
	if ((uint32_t)wr->num_sge > queue->max_sge)
		return vb_fail(EINVAL, "%s 0x%x): num_sge is %d; the queue allows 0 to %u", call,
			       number, wr->num_sge, queue->max_sge);
	if (wr->num_sge && !wr->sg_list)
		return vb_fail(EINVAL, "%s 0x%x): num_sge is %d, but sg_list is NULL", call, number,
			       wr->num_sge);
	return vb_fail(ENOMEM,
		       "%s 0x%x): the receive queue is full: its %u entries all await a message",
		       call, number, queue->depth);
}

int mapped_refuse_receiver(const struct mapped_qp *qp, struct ibv_recv_wr *wr,
			   struct ibv_recv_wr **bad_wr)
{
	const char *call = "ibv_post_recv";

	if (bad_wr)
		*bad_wr = wr;
	if (qp->uverbs.ibv.srq)
		return mapped_refuse(EINVAL, call, qp,
				     "it receives from an SRQ; use ibv_post_srq_recv");
	if (qp->uverbs.ibv.qp_type >= IBV_QPT_XRC_SEND)
		return mapped_refuse(EINVAL, call, qp, "an XRC or DC QP has no receive queue");
	if (!qp->rq.ring.slots)
		return mapped_refuse(ENOMEM, call, qp, "it was created with a max_recv_wr of 0");
	return mapped_refuse(EINVAL, call, qp, "it is in RESET; move it to INIT first");
}

int mapped_refuse_poll(const struct mapped_cq *cq, int wanted)
{
	return vb_fail(EINVAL, "ibv_poll_cq(CQ %u): num_entries is %d, below 0",
		       cq->uverbs.ibv.handle, wanted);
}

int mapped_refuse_cursor(const struct mapped_cq *cq, uint32_t comp_mask)
{
	return vb_fail(EINVAL, "ibv_start_poll(CQ %u): comp_mask is 0x%x; it must be 0",
		       cq->uverbs.ibv.handle, comp_mask);
}
