/* Queue pairs: making and ending them, and multicast. */
#include "libibverbs/uverbs/diagnose.h"

static bool blame_capacities(const char *call, struct ibv_context *context,
			     const struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_device_attr_ex device = { 0 };
	const struct ibv_device_attr *most = &device.orig_attr;
	const struct ibv_qp_cap *cap = &attr->cap;

	if (vb_read_device(context, &device, NULL))
		return false;
	if (vb_blame_limit(call, "cap.max_send_wr", cap->max_send_wr, "max_qp_wr",
			   most->max_qp_wr) ||
	    vb_blame_limit(call, "cap.max_send_sge", cap->max_send_sge, "max_sge", most->max_sge))
		return true;
	return !attr->srq && (vb_blame_limit(call, "cap.max_recv_wr", cap->max_recv_wr, "max_qp_wr",
					     most->max_qp_wr) ||
			      vb_blame_limit(call, "cap.max_recv_sge", cap->max_recv_sge, "max_sge",
					     most->max_sge));
}

static bool blame_creation(const char *call, struct ibv_context *context, int error,
			   const struct ibv_qp_init_attr_ex *attr)
{
	if (error == EOPNOTSUPP)
		return vb_blame("%s: not supported by %s: a QP of type %s with create_flags 0x%x",
				call, context->device->name, vb_qp_type_name(attr->qp_type),
				attr->create_flags);
	if (error == EPERM && (attr->qp_type == IBV_QPT_RAW_PACKET ||
			       (attr->create_flags & IBV_QP_CREATE_SOURCE_QPN)))
		return vb_blame("%s: this kind of QP needs CAP_NET_RAW", call);
	if (blame_capacities(call, context, attr) || vb_blame_memlock(call, error, 0))
		return true;
	if (error == EINVAL && attr->create_flags && attr->qp_type != IBV_QPT_RAW_PACKET)
		return vb_blame("%s: %s refused it, probably since create_flags 0x%x does not suit "
				"a QP of type %s",
				call, context->device->name, attr->create_flags,
				vb_qp_type_name(attr->qp_type));
	/* No query tells this limit. */
	return error == EINVAL && attr->cap.max_inline_data &&
	       vb_blame("%s: %s refused it, probably since cap.max_inline_data, %u, is too large; "
			"no query gives the limit, so ask for less until it succeeds",
			call, context->device->name, attr->cap.max_inline_data);
}

static void adopt(struct vb_uverbs_qp *qp, struct ibv_context *context,
		  const struct ib_uverbs_create_qp_resp *response)
{
	qp->ibv.context = context;
	qp->ibv.handle = response->qp_handle;
	qp->ibv.qp_num = response->qpn;
}

/* The five capacities lie in this order in every structure that has them. */
_Static_assert(sizeof(struct ibv_qp_cap) == sizeof(struct ib_uverbs_qp_cap), "same capacities");

int vb_uverbs_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
			struct vb_uverbs_qp *qp, const struct vb_udata *udata)
{
	const char *call = "ibv_create_qp";
	bool in_xrcd = attr->qp_type == IBV_QPT_XRC_RECV;
	struct ib_uverbs_ex_create_qp request = {
		.user_handle = (uintptr_t)qp,
		.pd_handle = in_xrcd ? vb_xrcd_handle(attr->xrcd) : attr->pd->handle,
		.send_cq_handle = vb_handle(attr->send_cq),
		.recv_cq_handle = vb_handle(attr->recv_cq),
		.srq_handle = vb_handle(attr->srq),
		.max_send_wr = attr->cap.max_send_wr,
		.max_recv_wr = attr->cap.max_recv_wr,
		.max_send_sge = attr->cap.max_send_sge,
		.max_recv_sge = attr->cap.max_recv_sge,
		.max_inline_data = attr->cap.max_inline_data,
		.sq_sig_all = !!attr->sq_sig_all,
		.qp_type = attr->qp_type,
		.is_srq = !!attr->srq,
		.comp_mask = attr->rwq_ind_tbl ? IB_UVERBS_CREATE_QP_MASK_IND_TABLE : 0,
		.create_flags = attr->create_flags,
		.rwq_ind_tbl_handle = attr->rwq_ind_tbl ? attr->rwq_ind_tbl->ind_tbl_handle : 0,
		.source_qpn = attr->source_qpn,
	};
	/* The method tells of a source QP number by the field, and has a flag for sq_sig_all. */
	const uint32_t flags = (request.create_flags & ~IBV_QP_CREATE_SOURCE_QPN) |
			       (request.sq_sig_all ? IB_UVERBS_QP_CREATE_SQ_SIG_ALL : 0);
	struct ib_uverbs_ex_create_qp_resp response = { 0 };
	const struct vb_field fields[] = {
		VB_NEW(CREATE_QP_HANDLE, response.base.qp_handle),
		VB_IN(CREATE_QP_USER_HANDLE, request.user_handle),
		VB_CONSTANT(CREATE_QP_TYPE, request.qp_type),
		in_xrcd ? VB_OBJECT(CREATE_QP_XRCD_HANDLE, request.pd_handle)
			: VB_OBJECT(CREATE_QP_PD_HANDLE, request.pd_handle),
		VB_IF(attr->send_cq, VB_OBJECT(CREATE_QP_SEND_CQ_HANDLE, request.send_cq_handle)),
		VB_IF(attr->recv_cq, VB_OBJECT(CREATE_QP_RECV_CQ_HANDLE, request.recv_cq_handle)),
		VB_IF(attr->srq, VB_OBJECT(CREATE_QP_SRQ_HANDLE, request.srq_handle)),
		VB_IF(attr->rwq_ind_tbl,
		      VB_OBJECT(CREATE_QP_IND_TABLE_HANDLE, request.rwq_ind_tbl_handle)),
		VB_IN(CREATE_QP_CAP, attr->cap),
		VB_IF(flags, VB_IN(CREATE_QP_FLAGS, flags)),
		VB_IF(request.create_flags & IBV_QP_CREATE_SOURCE_QPN,
		      VB_IN(CREATE_QP_SOURCE_QPN, request.source_qpn)),
		VB_EVENT_FD(CREATE_QP_EVENT_FD, context),
		VB_BYTES(CREATE_QP_RESP_CAP, OUT, &response.base.max_send_wr, sizeof(attr->cap)),
		VB_OUT(CREATE_QP_RESP_QP_NUM, response.base.qpn),
	};
	struct vb_command command = { VB_ASK_EX(CREATE_QP, request, response),
				      VB_METHOD(QP, QP_CREATE, fields), .udata = udata };
	int error;

	if (!request.comp_mask && !request.create_flags)
		vb_command_make_plain(&command, sizeof(struct ib_uverbs_create_qp),
				      sizeof(response.base));
	error = vb_command_run(context, &command);
	if (error) {
		if (!blame_creation(call, context, error, attr))
			vb_blame_kernel(call, context, error);
		return error;
	}
	adopt(qp, context, &response.base);
	qp->extended = attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	attr->cap = VB_CAPACITIES(response.base);
	return 0;
}

int vb_uverbs_open_qp(struct ibv_xrcd *xrcd, uint32_t qp_num, struct vb_uverbs_qp *qp)
{
	const struct ib_uverbs_open_qp request = {
		.user_handle = (uintptr_t)qp,
		.pd_handle = vb_xrcd_handle(xrcd),
		.qpn = qp_num,
		.qp_type = IBV_QPT_XRC_RECV,
	};
	struct ib_uverbs_create_qp_resp response = { 0 };
	int error = vb_run(xrcd->context, VB_ASK(OPEN_QP, request, response));

	if (error == EINVAL)
		return vb_fail(error, "ibv_open_qp: the domain has no XRC_RECV QP 0x%x", qp_num);
	adopt(qp, xrcd->context, &response);
	return vb_explained("ibv_open_qp", xrcd->context, error, NULL);
}

int vb_uverbs_destroy_qp(struct vb_uverbs_qp *qp)
{
	const struct ib_uverbs_destroy_qp request = { .qp_handle = qp->ibv.handle };
	struct ib_uverbs_destroy_qp_resp response = { 0 };
	int error = vb_run(qp->ibv.context, VB_ASK(DESTROY_QP, request, response));

	if (vb_gone_is_fine(qp->ibv.context, error))
		return vb_explained(vb_call("ibv_destroy_qp", "QP", qp->ibv.qp_num).text,
				    qp->ibv.context, error, "a multicast group or a flow");
	vb_qp_await_acks(&qp->ibv, error ? qp->async_events : response.events_reported);
	return 0;
}

static int attach(struct ibv_qp *qp, const union ibv_gid *group, uint16_t lid)
{
	struct ib_uverbs_attach_mcast request = { .qp_handle = qp->handle, .mlid = lid };
	const struct vb_call call = vb_call("ibv_attach_mcast", "QP", qp->qp_num);
	int error;

	memcpy(request.gid, group->raw, sizeof(request.gid));
	error = vb_run(qp->context, VB_TELL(ATTACH_MCAST, request));
	if (error != EINVAL)
		return vb_explained(call.text, qp->context, error, NULL);
	if (qp->qp_type != IBV_QPT_UD)
		return vb_fail(error, "%s: it is of type %s; multicast needs UD", call.text,
			       vb_qp_type_name(qp->qp_type));
	return vb_fail(error,
		       "%s: the GID must be a multicast one, and on InfiniBand lid 0x%x must be "
		       "0xc000 to 0xfffe",
		       call.text, lid);
}

static int detach(struct ibv_qp *qp, const union ibv_gid *group, uint16_t lid)
{
	struct ib_uverbs_detach_mcast request = { .qp_handle = qp->handle, .mlid = lid };
	const struct vb_call call = vb_call("ibv_detach_mcast", "QP", qp->qp_num);
	int error;

	memcpy(request.gid, group->raw, sizeof(request.gid));
	error = vb_run_ending(qp->context, VB_TELL(DETACH_MCAST, request));
	if (error == EINVAL)
		return vb_fail(error, "%s: it is not attached to that GID with lid 0x%x", call.text,
			       lid);
	return vb_explained(call.text, qp->context, error, NULL);
}

static int modify(struct ibv_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	return vb_uverbs_modify_qp(vb_container_of(qp, struct vb_uverbs_qp, ibv), attr, mask, NULL);
}

static bool is_extended(struct ibv_qp *qp)
{
	return vb_container_of(qp, struct vb_uverbs_qp, ibv)->extended;
}

const struct vb_ops vb_plain_qp_ops = {
	.qp = { .modify = modify,
		.query = vb_uverbs_query_qp,
		.is_extended = is_extended,
		.attach = attach,
		.detach = detach },
};
