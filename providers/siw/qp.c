/* The life of a QP. */
#include <stdlib.h>

#include "providers/siw/siw.h"

#define OPCODES                                                                                    \
	(MAPPED_OPCODE(SEND) | MAPPED_OPCODE(SEND_WITH_INV) | MAPPED_OPCODE(RDMA_WRITE) |          \
	 MAPPED_OPCODE(RDMA_READ))

static int map(struct mapped_qp *qp, const struct siw_uresp_create_qp *response,
	       struct ibv_qp_init_attr_ex *attr)
{
	const char *call = "ibv_create_qp";
	struct ibv_context *context = qp->uverbs.ibv.context;
	bool receives = !attr->srq && response->num_rqe;
	int error = siw_ring_map(call, context, response->sq_key, response->num_sqe,
				 sizeof(struct siw_sqe), 0, &qp->sq.ring);

	if (!error && receives)
		error = siw_ring_map(call, context, response->rq_key, response->num_rqe,
				     sizeof(struct siw_rqe), 0, &qp->rq.ring);
	attr->cap = (struct ibv_qp_cap){
		.max_send_wr = response->num_sqe,
		.max_recv_wr = receives ? response->num_rqe : 0,
		.max_send_sge = SIW_MAX_SGE,
		.max_recv_sge = attr->srq ? 0 : SIW_MAX_SGE,
		.max_inline_data = SIW_MAX_INLINE,
	};

	/* iWARP has no RESET: a new QP is Idle, and takes receives. */
	qp->obstacles = MAPPED_CANNOT_SEND | (receives ? 0 : MAPPED_CANNOT_RECEIVE);
	return error ?: mapped_allocate(call, response->num_sqe, (void **)&siw_qp_of(qp)->staged);
}

int siw_qp_create(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
		  struct ibv_qp **created)
{
	struct siw_uresp_create_qp response = { 0 };
	struct mapped_qp *qp;
	int error;

	if (attr->qp_type != IBV_QPT_RC)
		return vb_fail(EOPNOTSUPP, "ibv_create_qp: qp_type is %s; %s has only RC",
			       vb_qp_type_name(attr->qp_type), context->device->name);
	/* The kernel makes no QP without a send queue. */
	attr->cap.max_send_wr = vb_max(attr->cap.max_send_wr, 1U);
	siw_ask_for_all_sges(&attr->cap.max_send_sge);
	if (attr->srq)
		attr->cap.max_recv_wr = attr->cap.max_recv_sge = 0;
	else
		siw_ask_for_all_sges(&attr->cap.max_recv_sge);
	error = mapped_qp_create(context, attr, OPCODES, VB_UDATA_OUT(response),
				 sizeof(struct siw_qp), &qp);
	if (error)
		return error;
	qp->on_error = siw_on_error;
	error = map(qp, &response, attr) ?: mapped_qp_start(qp, &attr->cap);
	if (error) {
		siw_qp_destroy(&qp->uverbs.ibv);
		return error;
	}
	/* The kernel would stop at such a request for ever. */
	qp->sq.inline_opcodes &= ~MAPPED_OPCODE(SEND_WITH_INV);
	siw_qp_of(qp)->flags = SIW_WQE_VALID | (attr->sq_sig_all ? SIW_WQE_SIGNALLED : 0);
	vb_uverbs_doorbell_init(&siw_qp_of(qp)->doorbell, &qp->uverbs);
	siw_offer_builders(&qp->uverbs.ex);
	*created = &qp->uverbs.ibv;
	return 0;
}

int siw_qp_modify(struct ibv_qp *ibv, const struct ibv_qp_attr *attr, int mask)
{
	struct mapped_qp *qp = mapped_qp_of(ibv);
	int error = vb_uverbs_modify_qp(&qp->uverbs, attr, mask, NULL);

	if (error || !(mask & IBV_QP_STATE) || attr->qp_state < IBV_QPS_SQD)
		return error;
	atomic_fetch_or(&qp->obstacles, MAPPED_MAY_HAVE_FAILED);
	siw_flush_leftovers(qp, &qp->sq.ring);
	siw_flush_leftovers(qp, &qp->rq.ring);
	return 0;
}

int siw_qp_destroy(struct ibv_qp *ibv)
{
	uint8_t *staged = siw_qp_of(mapped_qp_of(ibv))->staged;
	int error = mapped_qp_destroy(ibv);

	if (!error)
		free(staged);
	return error;
}
