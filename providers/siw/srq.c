/* Shared receive queues. */
#include "providers/siw/siw.h"

int siw_srq_create(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr,
		   struct ibv_srq **created)
{
	struct siw_uresp_create_srq response = { 0 };
	struct mapped_srq *srq;
	int error;

	siw_ask_for_all_sges(&attr->attr.max_sge);
	error = mapped_srq_create(context, attr, VB_UDATA_OUT(response), sizeof(*srq), &srq);
	if (error)
		return error;
	error = siw_ring_map("ibv_create_srq", context, response.srq_key, response.num_rqe,
			     sizeof(struct siw_rqe), 0, &srq->queue.ring);
	if (error) {
		mapped_srq_destroy(&srq->uverbs.ibv);
		return error;
	}
	srq->queue.depth = attr->attr.max_wr = response.num_rqe;
	srq->queue.max_sge = attr->attr.max_sge = SIW_MAX_SGE;
	*created = &srq->uverbs.ibv;
	return 0;
}
