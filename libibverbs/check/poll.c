/* Completions, which end the records of requests. An empty poll takes no lock. */
#include "libibverbs/check/record.h"

VB_INLINE void complete(struct check_context *context, uint32_t qp_num, uint64_t wr_id,
			enum ibv_wc_status status, enum ibv_wc_opcode opcode)
{
	struct check_entry *entry = check_table_find(&context->qps_by_number, qp_num);
	struct check_qp *qp;

	if (vb_unlikely(!entry))
		return;
	qp = vb_container_of(entry, struct check_qp, by_number);
	if (vb_unlikely(status != IBV_WC_SUCCESS))
		check_forget_qp(qp, true);
	else if (opcode & IBV_WC_RECV)
		check_complete_receive(qp, wr_id, opcode == IBV_WC_RECV_RDMA_WITH_IMM);
	else
		check_complete_send(qp, wr_id);
}

static VB_NOINLINE int complete_all(struct ibv_cq *cq, int count, const struct ibv_wc *wc)
{
	struct check_context *context = check_context_of(cq->context);

	vb_spin_lock(&context->lock);
	for (int i = 0; i < count; i++)
		complete(context, wc[i].qp_num, wc[i].wr_id, wc[i].status, wc[i].opcode);
	vb_spin_unlock(&context->lock);
	return count;
}

static int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *wc)
{
	int count = check_below(cq->context)->data.poll_cq(cq, most, wc);

	return count > 0 ? complete_all(cq, count, wc) : count;
}

/* Every provider can read these fields, whatever wc_flags asked for. */
static VB_NOINLINE int complete_current(struct ibv_cq_ex *cq)
{
	const struct ibv_cq_ex *below = vb_provider_cq(cq);
	struct ibv_wc wc;

	wc.wr_id = cq->wr_id;
	wc.status = cq->status;
	wc.qp_num = below->read_qp_num(cq);
	wc.opcode = below->read_opcode(cq);
	complete_all(ibv_cq_ex_to_cq(cq), 1, &wc);
	return 0;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	return vb_below_cq(VB_LEVEL_CHECK, cq)->start_poll(cq, attr) ?: complete_current(cq);
}

static int next_poll(struct ibv_cq_ex *cq)
{
	return vb_below_cq(VB_LEVEL_CHECK, cq)->next_poll(cq) ?: complete_current(cq);
}

void check_offer_poll(struct vb_layer *layer)
{
	layer->ops.data.poll_cq = poll_cq;
	layer->cq_ex.start_poll = start_poll;
	layer->cq_ex.next_poll = next_poll;
}
