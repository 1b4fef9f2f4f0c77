/* The life of a QP. */
#include "providers/hfi/hfi.h"

/* 0 for a type that there is not. hfi1 has LOCAL_INV too, but POST_SEND cannot carry it. */
static uint32_t opcodes_of(struct ibv_context *context, enum ibv_qp_type type)
{
	bool is_hfi1 = vb_uverbs_device_of(context->device)->driver->id == RDMA_DRIVER_HFI1;

	switch (type) {
	case IBV_QPT_UD:
		return MAPPED_SENDS;
	case IBV_QPT_UC:
		return MAPPED_SENDS | MAPPED_WRITES;
	case IBV_QPT_RC:
		return MAPPED_SENDS | MAPPED_WRITES | MAPPED_FETCHES |
		       (is_hfi1 ? MAPPED_OPCODE(SEND_WITH_INV) : 0);
	default:
		return 0;
	}
}

static void on_error(struct mapped_qp *qp, const struct ibv_wc *wc VB_UNUSED, bool first VB_UNUSED)
{
	/* Some may have been posted between the kernel's flush and this news of it. */
	hfi_flush_receives(qp);
}

int hfi_qp_create(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
		  struct ibv_qp **created)
{
	const char *call = "ibv_create_qp";
	uint32_t opcodes = opcodes_of(context, attr->qp_type);
	struct ibv_qp_cap *cap = &attr->cap;
	uint32_t inline_asked = cap->max_inline_data;
	uint64_t offset = 0;
	struct mapped_qp *qp;
	int error;

	if (!opcodes)
		return vb_fail(EOPNOTSUPP, "%s: qp_type is %s; %s has RC, UC and UD", call,
			       vb_qp_type_name(attr->qp_type), context->device->name);
	/* A batch is posted whole or not at all, and this kernel may refuse a list halfway. */
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		return vb_fail(
			EOPNOTSUPP,
			"ibv_create_qp_ex: comp_mask has IBV_QP_INIT_ATTR_SEND_OPS_FLAGS; %s "
			"sends only by ibv_post_send",
			context->device->name);
	error = mapped_qp_create(context, attr, opcodes, VB_UDATA_OUT(offset),
				 sizeof(struct hfi_qp), &qp);
	if (error)
		return error;
	qp->on_error = on_error;
	hfi_inline_init(hfi_qp_of(&qp->uverbs.ibv), inline_asked);
	if (attr->srq)
		cap->max_recv_wr = cap->max_recv_sge = 0;
	else
		error = hfi_map_receives(call, context, offset, cap->max_recv_wr, cap->max_recv_sge,
					 &qp->rq.ring);
	error = error ?: mapped_qp_start(qp, cap);
	if (error) {
		mapped_qp_destroy(&qp->uverbs.ibv);
		return error;
	}
	mapped_qp_note_state(qp, IBV_QPS_RESET);
	*created = &qp->uverbs.ibv;
	return 0;
}

int hfi_qp_modify(struct ibv_qp *ibv, const struct ibv_qp_attr *attr, int mask)
{
	struct mapped_qp *qp = mapped_qp_of(ibv);
	int error;

	if (!(mask & IBV_QP_STATE))
		return vb_uverbs_modify_qp(&qp->uverbs, attr, mask, NULL);
	/* Each receive is then posted before the kernel's flush, or knows the new state. */
	vb_spin_lock(&qp->rq.ring.lock);
	error = vb_uverbs_modify_qp(&qp->uverbs, attr, mask, NULL);
	if (!error)
		mapped_qp_note_state(qp, attr->qp_state);
	/* The kernel's reset leaves them for the next connection. */
	if (!error && attr->qp_state == IBV_QPS_RESET)
		hfi_withdraw_receives(&qp->rq.ring);
	vb_spin_unlock(&qp->rq.ring.lock);
	/* It may have failed unseen, and have had receives posted since. */
	if (!error && attr->qp_state == IBV_QPS_ERR)
		hfi_flush_receives(qp);
	return error;
}

int hfi_qp_destroy(struct ibv_qp *ibv)
{
	struct hfi_copies *copies = hfi_qp_of(ibv)->copies;
	int error = mapped_qp_destroy(ibv);

	if (!error)
		hfi_inline_free(copies);
	return error;
}
