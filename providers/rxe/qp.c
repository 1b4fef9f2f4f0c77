/* Creating and modifying QPs. */
#include <inttypes.h>
#include <stdio.h>

#include "providers/rxe/rxe.h"

/* Bits of device_cap_flags_ex since Linux 6.2. */
#define DEVICE_FLUSHES (3ULL << 38)
#define DEVICE_WRITES_ATOMICALLY (1ULL << 40)

/* The room of 32 SGEs. No query tells it, and the kernel's refusal has no reason. */
#define MOST_INLINE 512U

static int add_recent_opcodes(struct ibv_context *context, uint32_t *opcodes)
{
	struct ibv_device_attr_ex device = { 0 };
	int error = vb_uverbs_query_device(context, &device, NULL);

	if (device.device_cap_flags_ex & DEVICE_FLUSHES)
		*opcodes |= MAPPED_OPCODE(FLUSH);
	if (device.device_cap_flags_ex & DEVICE_WRITES_ATOMICALLY)
		*opcodes |= MAPPED_OPCODE(ATOMIC_WRITE);
	return error;
}

static int find_opcodes(struct ibv_context *context, const struct ibv_qp_init_attr_ex *attr,
			uint32_t *opcodes)
{
	switch (attr->qp_type) {
	case IBV_QPT_UD:
		*opcodes = MAPPED_SENDS;
		return 0;
	case IBV_QPT_UC:
		*opcodes = MAPPED_SENDS | MAPPED_WRITES | MAPPED_OPCODE(BIND_MW);
		return 0;
	case IBV_QPT_RC:
		*opcodes = MAPPED_SENDS | MAPPED_WRITES | MAPPED_FETCHES | MAPPED_WINDOWS;
		if (attr->send_ops_flags & (IBV_QP_EX_WITH_FLUSH | IBV_QP_EX_WITH_ATOMIC_WRITE))
			return add_recent_opcodes(context, opcodes);
		return 0;
	default:
		return vb_fail(EOPNOTSUPP, "ibv_create_qp: qp_type is %s; %s has RC, UC and UD",
			       vb_qp_type_name(attr->qp_type), context->device->name);
	}
}

static int map(struct mapped_qp *qp, const struct rxe_create_qp_resp *response,
	       struct ibv_qp_init_attr_ex *attr)
{
	const char *call = "ibv_create_qp";
	struct ibv_context *context = qp->uverbs.ibv.context;
	struct ibv_qp_cap *cap = &attr->cap;
	size_t room =
		vb_max(cap->max_send_sge * sizeof(struct rxe_sge), (size_t)cap->max_inline_data);
	int error = rxe_ring_map(call, context, &response->sq_mi,
				 sizeof(struct rxe_send_wqe) + room, RXE_PRODUCER, &qp->sq.ring);

	if (attr->srq)
		cap->max_recv_sge = 0;
	else if (!error)
		error = rxe_ring_map(call, context, &response->rq_mi,
				     rxe_receive_size(cap->max_recv_sge), RXE_PRODUCER,
				     &qp->rq.ring);
	/* Older kernels answer with what was asked, whatever they made. */
	cap->max_send_wr = qp->sq.ring.mask;
	cap->max_recv_wr = qp->rq.ring.mask;
	return error;
}

/*
 * Recent kernels report a send that fails before it leaves, as with a wrong lkey, as merely
 * flushed. Its entry still has the real status.
 */
static void find_lost_error(struct mapped_qp *qp, const struct ibv_wc *wc)
{
	char cause[VB_SENTENCE_MAX];

	for (uint32_t i = 0; i <= qp->sq.ring.mask; i++) {
		const volatile struct rxe_send_wqe *wqe = mapped_ring_slot(&qp->sq.ring, i);
		struct ibv_wc lost = { .wr_id = wqe->wr.wr_id,
				       .status = wqe->status,
				       .qp_num = wc->qp_num };

		if (lost.status == IBV_WC_SUCCESS || lost.status == IBV_WC_WR_FLUSH_ERR)
			continue;
		vb_explain_wc(&lost, NULL);
		snprintf(cause, sizeof(cause),
			 "the send with wr_id 0x%" PRIx64
			 " failed with \"%s\", which the kernel may report as a flush",
			 lost.wr_id, ibv_wc_status_str(lost.status));
		vb_explain_flush(wc->qp_num, cause);
		return;
	}
}

static void on_error(struct mapped_qp *qp, const struct ibv_wc *wc, bool first)
{
	if (first && wc->status == IBV_WC_WR_FLUSH_ERR)
		find_lost_error(qp, wc);
	/* Some may have been posted between the kernel's flush and this news of it. */
	rxe_flush_receives(qp);
}

int rxe_qp_create(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
		  struct ibv_qp **created)
{
	struct rxe_create_qp_resp response = { 0 };
	struct mapped_qp *qp;
	uint32_t opcodes = 0;
	int error = find_opcodes(context, attr, &opcodes);

	/* The kernel fails any request with data, even inline, on a QP that has no SGE. */
	attr->cap.max_send_sge = vb_max(attr->cap.max_send_sge, 1U);
	if (!error)
		error = mapped_qp_create(context, attr, opcodes, VB_UDATA_OUT(response),
					 sizeof(struct rxe_qp), &qp);
	if (error == EINVAL && attr->cap.max_inline_data > MOST_INLINE)
		vb_explain("ibv_create_qp: cap.max_inline_data is %u; the most is %u",
			   attr->cap.max_inline_data, MOST_INLINE);
	if (error)
		return error;
	qp->on_error = on_error;
	error = map(qp, &response, attr) ?: mapped_qp_start(qp, &attr->cap);
	if (error) {
		mapped_qp_destroy(&qp->uverbs.ibv);
		return error;
	}
	mapped_qp_note_state(qp, IBV_QPS_RESET);
	vb_uverbs_doorbell_init(&rxe_qp_of(qp)->doorbell, &qp->uverbs);
	rxe_offer_builders(&qp->uverbs.ex);
	*created = &qp->uverbs.ibv;
	return 0;
}

static int change_state(struct mapped_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	bool had_sends = rxe_ring_has_requests(&qp->sq.ring);
	int error = vb_uverbs_modify_qp(&qp->uverbs, attr, mask, NULL);

	if (error)
		return error;
	mapped_qp_note_state(qp, attr->qp_state);
	/*
	 * A reset rewinds the kernel's requester before it drops the sends, whose cleared slots
	 * would then be sent as empty writes. A second reset finds the ring empty.
	 */
	if (attr->qp_state == IBV_QPS_RESET && had_sends)
		return vb_uverbs_modify_qp(&qp->uverbs, attr, IBV_QP_STATE, NULL);
	/* The kernel does not by itself start the sends that were posted in SQD. */
	if (attr->qp_state == IBV_QPS_RTS && rxe_ring_has_requests(&qp->sq.ring))
		return vb_uverbs_doorbell_ring(&rxe_qp_of(qp)->doorbell);
	return 0;
}

int rxe_qp_modify(struct ibv_qp *ibv, const struct ibv_qp_attr *attr, int mask)
{
	struct mapped_qp *qp = mapped_qp_of(ibv);
	int error;

	if (!(mask & IBV_QP_STATE))
		return vb_uverbs_modify_qp(&qp->uverbs, attr, mask, NULL);
	/* Each receive is then posted before the kernel's flush, or knows the new state. */
	vb_spin_lock(&qp->rq.ring.lock);
	error = change_state(qp, attr, mask);
	vb_spin_unlock(&qp->rq.ring.lock);
	return error;
}
