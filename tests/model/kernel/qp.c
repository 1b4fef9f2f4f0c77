/* Making and ending queue pairs. */
#include "tests/model/kernel/kernel.h"

struct vb_list model_qps = VB_LIST_INIT(model_qps);

static bool is_offered(unsigned type)
{
	if (type == IBV_QPT_RAW_PACKET && !port_is_ethernet())
		return false;
	if (type == IBV_QPT_DRIVER)
		return device->qp_types & 1;
	return type && type < 32 && (device->qp_types >> type & 1);
}

static struct object *use(struct call *call, struct object *qp, enum kind kind, uint32_t handle)
{
	struct object *used = object_find(call, kind, handle);

	object_use(qp, used);
	return used;
}

/* An XRC target has only its domain, and an XRC initiator has nothing to receive with. */
static int attach(struct call *call, struct object *object)
{
	const struct ib_uverbs_ex_create_qp *request = call->request;
	struct qp *qp = &object->qp;
	struct object *used;

	if (qp->type == IBV_QPT_XRC_RECV) {
		used = use(call, object, XRCD, request->pd_handle);
		qp->xrcd = used ? used->xrcd : NULL;
		return used ? 0 : EINVAL;
	}
	if (!(used = use(call, object, PD, request->pd_handle)))
		return EINVAL;
	qp->pd = &used->pd;
	if (!(used = use(call, object, CQ, request->send_cq_handle)))
		return EINVAL;
	qp->send_cq = &used->cq;
	if (qp->type == IBV_QPT_XRC_SEND) {
		qp->attr.cap.max_recv_wr = qp->attr.cap.max_recv_sge = 0;
		return 0;
	}
	if (!(used = use(call, object, CQ, request->recv_cq_handle)))
		return EINVAL;
	qp->recv_cq = &used->cq;
	if (!request->is_srq)
		return 0;
	if (!(used = use(call, object, SRQ, request->srq_handle)) || used->srq.xrcd)
		return EINVAL;
	qp->srq = &used->srq;
	return 0;
}

int create_qp(struct call *call)
{
	const struct ib_uverbs_ex_create_qp *request = call->request;
	struct ib_uverbs_ex_create_qp_resp *response = call->response;
	struct object *object;
	struct qp *qp;
	int error;

	if (!is_offered(request->qp_type) || request->comp_mask || request->create_flags)
		return EOPNOTSUPP;
	object = object_create(call, QP);
	if (!object)
		return ENOMEM;
	object->user_handle = request->user_handle;
	qp = &object->qp;
	*qp = (struct qp){
		.context = &call->file->context,
		.number = object->number,
		.type = request->qp_type,
		.signal_all = request->sq_sig_all,
		.attr.cap = { request->max_send_wr, request->max_recv_wr, request->max_send_sge,
			      request->max_recv_sge, request->max_inline_data },
	};
	error = attach(call, object) ?: subscribe_async(call, object);
	error = error ?: device->create_qp(qp, &call->udata);
	if (error)
		return object_settle(object, error);
	vb_list_append(&model_qps, &qp->node);
	transport_create_qp(qp);
	response->base.qp_handle = object->handle;
	/* A DC target learns its number on the way to RTR. */
	response->base.qpn = qp->type == MODEL_QPT_DCT ? 0 : qp->number;
	response->base.max_send_wr = qp->attr.cap.max_send_wr;
	response->base.max_recv_wr = qp->attr.cap.max_recv_wr;
	response->base.max_send_sge = qp->attr.cap.max_send_sge;
	response->base.max_recv_sge = qp->attr.cap.max_recv_sge;
	response->base.max_inline_data = qp->attr.cap.max_inline_data;
	response->response_length = sizeof(*response);
	return 0;
}

int open_qp(struct call *call)
{
	const struct ib_uverbs_open_qp *request = call->request;
	struct ib_uverbs_create_qp_resp *response = call->response;
	struct object *object, *domain = object_find(call, XRCD, request->pd_handle);
	struct qp *qp = qp_find(request->qpn);

	if (!domain || !qp || request->qp_type != IBV_QPT_XRC_RECV || qp->xrcd != domain->xrcd)
		return EINVAL;
	object = object_create(call, OPENED_QP);
	if (!object)
		return ENOMEM;
	object->user_handle = request->user_handle;
	object_use(object, domain);
	if (object_settle(object, subscribe_async(call, object)))
		return EBADF;
	object->target = object_of(qp, qp);
	object->opened = object->target->opened;
	object->target->opened = object;
	response->qp_handle = object->handle;
	response->qpn = qp->number;
	return 0;
}

struct object *qp_of_handle(const struct call *call, uint32_t handle)
{
	struct object *opened = object_find(call, OPENED_QP, handle);

	return opened ? opened->target : object_find(call, QP, handle);
}

int destroy_qp(struct call *call)
{
	const struct ib_uverbs_destroy_qp *request = call->request;
	struct ib_uverbs_destroy_qp_resp *response = call->response;
	uint32_t reported[2] = { 0 };
	enum kind kind = object_find(call, OPENED_QP, request->qp_handle) ? OPENED_QP : QP;
	int error = object_destroy(call, kind, request->qp_handle, reported);

	response->events_reported = reported[1];
	return error;
}
