/* Queue pairs. */
#include <string.h>

#include "libibverbs/core.h"
#include "libibverbs/layer/layer.h"

#define DEFINED_INIT_MASK ((IBV_QP_INIT_ATTR_SEND_OPS_FLAGS << 1) - 1)
#define DEFINED_SEND_OPS ((IBV_QP_EX_WITH_ATOMIC_WRITE << 1) - 1)
#define DEFINED_CREATE_FLAGS                                                                       \
	(IBV_QP_CREATE_BLOCK_SELF_MCAST_LB | IBV_QP_CREATE_SCATTER_FCS |                           \
	 IBV_QP_CREATE_CVLAN_STRIPPING | IBV_QP_CREATE_SOURCE_QPN |                                \
	 IBV_QP_CREATE_PCI_WRITE_END_PADDING)
#define DEFINED_ATTR_MASK (((IBV_QP_DEST_QPN << 1) - 1) | IBV_QP_RATE_LIMIT)

/* An XRC QP is one half of a connection, and one that spreads receives over WQs need not send. */
static bool has_send_queue(const struct ibv_qp_init_attr_ex *attr)
{
	return attr->qp_type != IBV_QPT_XRC_RECV &&
	       (!(attr->comp_mask & IBV_QP_INIT_ATTR_IND_TABLE) || attr->cap.max_send_wr);
}

static bool has_receive_queue(const struct ibv_qp_init_attr_ex *attr)
{
	return attr->qp_type != IBV_QPT_XRC_RECV && attr->qp_type != IBV_QPT_XRC_SEND &&
	       !(attr->comp_mask & IBV_QP_INIT_ATTR_IND_TABLE);
}

/* A field whose bit is clear may hold junk, or lie beyond the end of an older structure. */
static struct ibv_qp_init_attr_ex normalise(const struct ibv_qp_init_attr_ex *given)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_context = given->qp_context,
		.cap = given->cap,
		.qp_type = given->qp_type,
		.sq_sig_all = given->sq_sig_all,
		.comp_mask = given->comp_mask,
	};

	if (has_send_queue(given))
		attr.send_cq = given->send_cq;
	if (has_receive_queue(given)) {
		attr.recv_cq = given->recv_cq;
		attr.srq = given->srq;
	}
	if (attr.comp_mask & IBV_QP_INIT_ATTR_PD)
		attr.pd = given->pd;
	if (attr.comp_mask & IBV_QP_INIT_ATTR_XRCD)
		attr.xrcd = given->xrcd;
	if (attr.comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS)
		attr.create_flags = given->create_flags;
	if (attr.comp_mask & IBV_QP_INIT_ATTR_MAX_TSO_HEADER)
		attr.max_tso_header = given->max_tso_header;
	if (attr.comp_mask & IBV_QP_INIT_ATTR_IND_TABLE)
		attr.rwq_ind_tbl = given->rwq_ind_tbl;
	if (attr.comp_mask & IBV_QP_INIT_ATTR_RX_HASH)
		attr.rx_hash_conf = given->rx_hash_conf;
	if (attr.create_flags & IBV_QP_CREATE_SOURCE_QPN)
		attr.source_qpn = given->source_qpn;
	if (attr.comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		attr.send_ops_flags = given->send_ops_flags;
	return attr;
}

static int check_type(const char *call, enum ibv_qp_type type)
{
	switch (type) {
	case IBV_QPT_RC:
	case IBV_QPT_UC:
	case IBV_QPT_UD:
	case IBV_QPT_RAW_PACKET:
	case IBV_QPT_XRC_SEND:
	case IBV_QPT_XRC_RECV:
	case IBV_QPT_DRIVER:
		return 0;
	}
	return vb_fail(EINVAL, "%s: qp_type is %d, which is none of the IBV_QPT_ values", call,
		       type);
}

static int check_domain(const char *call, const struct ibv_qp_init_attr_ex *attr)
{
	if (attr->qp_type == IBV_QPT_XRC_RECV) {
		if (!(attr->comp_mask & IBV_QP_INIT_ATTR_XRCD))
			return vb_fail(EINVAL, "%s: an XRC_RECV QP needs IBV_QP_INIT_ATTR_XRCD",
				       call);
		return vb_require(call, attr->xrcd);
	}
	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD))
		return vb_fail(EINVAL, "%s: comp_mask lacks IBV_QP_INIT_ATTR_PD", call);
	return vb_require(call, attr->pd);
}

static int check_create(const char *call, struct ibv_context *context,
			const struct ibv_qp_init_attr_ex *attr)
{
	int error = vb_check_features(call, "comp_mask", attr->comp_mask, DEFINED_INIT_MASK);

	if (!error)
		error = vb_check_features(call, "create_flags", attr->create_flags,
					  DEFINED_CREATE_FLAGS);
	if (!error)
		error = vb_check_features(call, "send_ops_flags", attr->send_ops_flags,
					  DEFINED_SEND_OPS);
	error = error ?: check_type(call, attr->qp_type);
	error = error ?: check_domain(call, attr);
	if (has_send_queue(attr))
		error = error ?: vb_require(call, attr->send_cq);
	if (has_receive_queue(attr))
		error = error ?: vb_require(call, attr->recv_cq);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_IND_TABLE)
		error = error ?: vb_require(call, attr->rwq_ind_tbl);
	error = error ?: vb_check_owner(call, context, attr, pd);
	error = error ?: vb_check_owner(call, context, attr, xrcd);
	error = error ?: vb_check_owner(call, context, attr, send_cq);
	error = error ?: vb_check_owner(call, context, attr, recv_cq);
	error = error ?: vb_check_owner(call, context, attr, srq);
	return error ?: vb_check_owner(call, context, attr, rwq_ind_tbl);
}

static struct ibv_qp *publish(struct ibv_qp *qp, struct ibv_context *context,
			      const struct ibv_qp_init_attr_ex *attr)
{
	qp->context = context;
	qp->qp_context = attr->qp_context;
	qp->pd = attr->pd;
	qp->send_cq = attr->send_cq;
	qp->recv_cq = attr->recv_cq;
	qp->srq = attr->srq;
	qp->state = IBV_QPS_RESET;
	qp->qp_type = attr->qp_type;
	qp->events_completed = 0;
	pthread_mutex_init(&qp->mutex, NULL);
	if (!vb_has_layers(context))
		pthread_cond_init(&qp->cond, NULL);
	return qp;
}

static struct ibv_qp *create(const char *call, struct ibv_context *context,
			     const struct ibv_qp_init_attr_ex *given, struct ibv_qp_cap *granted)
{
	struct ibv_qp_init_attr_ex attr = normalise(given);
	struct ibv_qp *qp = NULL;
	int error = check_create(call, context, &attr);

	error = error ?: vb_invoke(call, context, qp.create, context, &attr, &qp);
	if (error)
		return vb_as_pointer(error, NULL);
	*granted = attr.cap;
	return publish(qp, context, &attr);
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	struct ibv_qp_init_attr_ex attr = { .comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd };
	int error = vb_require(__func__, pd) ?: vb_require(__func__, qp_init_attr);

	if (error)
		return vb_as_pointer(error, NULL);
	/* The extended structure starts as the plain one does. */
	memcpy(&attr, qp_init_attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	return create(__func__, pd->context, &attr, &qp_init_attr->cap);
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	const char *call = "ibv_create_qp_ex";
	int error = vb_require(call, attr);

	return error ? vb_as_pointer(error, NULL) : create(call, context, attr, &attr->cap);
}

static int check_open(const char *call, struct ibv_context *context,
		      const struct ibv_qp_open_attr *attr)
{
	const uint32_t needed =
		IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE;
	int error = vb_check_features(call, "comp_mask", attr->comp_mask,
				      IBV_QP_OPEN_ATTR_RESERVED - 1);

	if (!error && (attr->comp_mask & needed) != needed)
		error = vb_fail(EINVAL, "%s: comp_mask needs IBV_QP_OPEN_ATTR_NUM, _XRCD and _TYPE",
				call);
	if (!error && attr->qp_type != IBV_QPT_XRC_RECV)
		error = vb_fail(EINVAL, "%s: qp_type is %s; only an XRC_RECV QP can be opened",
				call, vb_qp_type_name(attr->qp_type));
	return error ?: vb_require(call, attr->xrcd) ?: vb_check_owner(call, context, attr, xrcd);
}

static struct ibv_qp *open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr)
{
	const char *call = "ibv_open_qp";
	struct ibv_qp_init_attr_ex opened = { .qp_type = IBV_QPT_XRC_RECV };
	struct ibv_qp *qp = NULL;
	int error = vb_needs(call, context, qp.open) ?: vb_require(call, attr);

	error = error ?: check_open(call, context, attr);
	error = error ?: vb_invoke(call, context, qp.open, attr->xrcd, attr->qp_num, &qp);
	if (error)
		return vb_as_pointer(error, NULL);
	if (attr->comp_mask & IBV_QP_OPEN_ATTR_CONTEXT)
		opened.qp_context = attr->qp_context;
	return publish(qp, context, &opened);
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
	int error = vb_require(__func__, qp) ?: vb_needs(__func__, qp->context, qp.is_extended);

	if (!error && !vb_context_of(qp->context)->ops->qp.is_extended(qp))
		error = vb_fail(EINVAL,
				"%s(QP 0x%x): it was made without IBV_QP_INIT_ATTR_SEND_OPS_FLAGS",
				__func__, qp->qp_num);
	return vb_as_pointer(error, qp);
}

/* A program from before rate_limit has no room for it, and does not know its bit. */
static void copy_attr(struct ibv_qp_attr *to, const struct ibv_qp_attr *from, int mask)
{
	memcpy(to, from, offsetof(struct ibv_qp_attr, rate_limit));
	if (mask & IBV_QP_RATE_LIMIT)
		to->rate_limit = from->rate_limit;
}

/* The public field is what the program last set or saw. Threads may modify and query at once. */
static void note_state(struct ibv_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	if (mask & IBV_QP_STATE)
		__atomic_store_n(&qp->state, attr->qp_state, __ATOMIC_RELAXED);
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	struct ibv_qp_attr newest = { 0 };
	int error = vb_require(__func__, qp) ?: vb_require(__func__, attr);

	if (!error)
		error = vb_check_features(__func__, "attr_mask", (unsigned int)attr_mask,
					  DEFINED_ATTR_MASK);
	if (error)
		return vb_as_errno(error);
	copy_attr(&newest, attr, attr_mask);
	/* Programs pass 32 random bits, and the kernel lets them. */
	newest.rq_psn &= VB_24_BITS;
	newest.sq_psn &= VB_24_BITS;
	error = vb_invoke(__func__, qp->context, qp.modify, qp, &newest, attr_mask);
	if (!error)
		note_state(qp, &newest, attr_mask);
	return vb_as_errno(error);
}

int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask,
		 struct ibv_qp_init_attr *init_attr)
{
	struct ibv_qp_attr newest = { 0 };
	struct ibv_qp_init_attr init = { 0 };
	int error = vb_require(__func__, qp) ?: vb_require(__func__, attr);

	/* The mask is only a hint, and some programs pass all ones. */
	error = error ?: vb_require(__func__, init_attr);
	if (!error)
		error = vb_invoke(__func__, qp->context, qp.query, qp, &newest,
				  attr_mask & DEFINED_ATTR_MASK, &init);
	if (error)
		return vb_as_errno(error);
	note_state(qp, &newest, attr_mask);
	/* All ones says nothing about the caller's age. */
	copy_attr(attr, &newest, attr_mask & ~DEFINED_ATTR_MASK ? 0 : attr_mask);
	init.qp_context = qp->qp_context;
	init.send_cq = qp->send_cq;
	init.recv_cq = qp->recv_cq;
	init.srq = qp->srq;
	init.qp_type = qp->qp_type;
	*init_attr = init;
	return 0;
}

int ibv_query_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	int error = vb_require(__func__, qp) ?: vb_needs(__func__, qp->context, qp.query_ece);

	error = error ?: vb_require(__func__, ece);
	return vb_as_errno(error ?: vb_invoke(__func__, qp->context, qp.query_ece, qp, ece));
}

int ibv_set_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	int error = vb_require(__func__, qp) ?: vb_needs(__func__, qp->context, qp.set_ece);

	error = error ?: vb_require(__func__, ece);
	error = error ?: vb_check_flags(__func__, "comp_mask", ece->comp_mask, 0);
	return vb_as_errno(error ?: vb_invoke(__func__, qp->context, qp.set_ece, qp, ece));
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	int error = vb_require(__func__, qp);

	return vb_as_errno(error ?: vb_invoke(__func__, qp->context, qp.destroy, qp));
}

/* It has no way to fail: 0 promises no order. */
int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags)
{
	const uint32_t defined =
		IBV_QUERY_QP_DATA_IN_ORDER_RETURN_CAPS | IBV_QUERY_QP_DATA_IN_ORDER_DEVICE_ONLY;
	const struct vb_qp_ops *ops;
	uint32_t caps;

	if (vb_require(__func__, qp) || vb_check_flags(__func__, "flags", flags, defined))
		return 0;
	ops = &vb_context_of(qp->context)->ops->qp;
	if (!ops->data_order ||
	    (op != IBV_WR_SEND && op != IBV_WR_RDMA_WRITE && op != IBV_WR_RDMA_READ))
		return 0;
	caps = ops->data_order(qp, op, flags & IBV_QUERY_QP_DATA_IN_ORDER_DEVICE_ONLY);
	if (!(flags & IBV_QUERY_QP_DATA_IN_ORDER_RETURN_CAPS))
		return !!(caps & IBV_QUERY_QP_DATA_IN_ORDER_WHOLE_MSG);
	if (caps & IBV_QUERY_QP_DATA_IN_ORDER_WHOLE_MSG)
		caps |= IBV_QUERY_QP_DATA_IN_ORDER_ALIGNED_128_BYTES;
	return (int)caps;
}

void vb_offer_qp(struct verbs_context *verbs)
{
	verbs->create_qp_ex = create_qp_ex;
	verbs->open_qp = open_qp;
}
