/* Shared receive queues. */
#include "libibverbs/core.h"
#include "libibverbs/layer/layer.h"

/* A field whose bit is clear may hold junk, or lie beyond the end of an older structure. */
static struct ibv_srq_init_attr_ex normalise(const struct ibv_srq_init_attr_ex *given)
{
	struct ibv_srq_init_attr_ex attr = {
		.srq_context = given->srq_context,
		.attr = given->attr,
		.comp_mask = given->comp_mask | IBV_SRQ_INIT_ATTR_TYPE,
		.srq_type = IBV_SRQT_BASIC,
	};

	if (given->comp_mask & IBV_SRQ_INIT_ATTR_TYPE)
		attr.srq_type = given->srq_type;
	if (given->comp_mask & IBV_SRQ_INIT_ATTR_PD)
		attr.pd = given->pd;
	if (given->comp_mask & IBV_SRQ_INIT_ATTR_XRCD)
		attr.xrcd = given->xrcd;
	if (given->comp_mask & IBV_SRQ_INIT_ATTR_CQ)
		attr.cq = given->cq;
	if (given->comp_mask & IBV_SRQ_INIT_ATTR_TM)
		attr.tm_cap = given->tm_cap;
	return attr;
}

static int check_create(const char *call, struct ibv_context *context,
			const struct ibv_srq_init_attr_ex *attr)
{
	int error =
		vb_check_flags(call, "comp_mask", attr->comp_mask, IBV_SRQ_INIT_ATTR_RESERVED - 1);

	if (!error && !(attr->comp_mask & IBV_SRQ_INIT_ATTR_PD))
		error = vb_fail(EINVAL, "%s: comp_mask lacks IBV_SRQ_INIT_ATTR_PD", call);
	error = error ?: vb_require(call, attr->pd);
	error = error ?: vb_check_range(call, "srq_type", attr->srq_type, 0, IBV_SRQT_TM);
	if (attr->srq_type == IBV_SRQT_XRC)
		error = error ?: vb_needs(call, context, xrcd.open) ?: vb_require(call, attr->xrcd);
	if (attr->srq_type != IBV_SRQT_BASIC)
		error = error ?: vb_require(call, attr->cq);
	error = error ?: vb_check_owner(call, context, attr, pd);
	error = error ?: vb_check_owner(call, context, attr, xrcd);
	return error ?: vb_check_owner(call, context, attr, cq);
}

static struct ibv_srq *create(const char *call, struct ibv_context *context,
			      const struct ibv_srq_init_attr_ex *given,
			      struct ibv_srq_attr *granted)
{
	struct ibv_srq_init_attr_ex attr = normalise(given);
	struct ibv_srq *srq = NULL;
	int error = check_create(call, context, &attr);

	error = error ?: vb_invoke(call, context, srq.create, context, &attr, &srq);
	if (error)
		return vb_as_pointer(error, NULL);
	granted->max_wr = attr.attr.max_wr;
	granted->max_sge = attr.attr.max_sge;
	srq->context = context;
	srq->srq_context = attr.srq_context;
	srq->pd = attr.pd;
	srq->events_completed = 0;
	pthread_mutex_init(&srq->mutex, NULL);
	if (!vb_has_layers(context))
		pthread_cond_init(&srq->cond, NULL);
	return srq;
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *srq_init_attr)
{
	struct ibv_srq_init_attr_ex attr = { .comp_mask = IBV_SRQ_INIT_ATTR_PD, .pd = pd };
	int error = vb_require(__func__, pd) ?: vb_require(__func__, srq_init_attr);

	if (error)
		return vb_as_pointer(error, NULL);
	attr.srq_context = srq_init_attr->srq_context;
	attr.attr = srq_init_attr->attr;
	return create(__func__, pd->context, &attr, &srq_init_attr->attr);
}

static struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
	const char *call = "ibv_create_srq_ex";
	int error = vb_require(call, attr);

	return error ? vb_as_pointer(error, NULL) : create(call, context, attr, &attr->attr);
}

int ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr, int srq_attr_mask)
{
	int error = vb_require(__func__, srq) ?: vb_require(__func__, srq_attr);

	if (!error)
		error = vb_check_flags(__func__, "srq_attr_mask", (unsigned int)srq_attr_mask,
				       IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT);
	if (!error)
		error = vb_invoke(__func__, srq->context, srq.modify, srq, srq_attr, srq_attr_mask);
	return vb_as_errno(error);
}

int ibv_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr)
{
	struct ibv_srq_attr attr = { 0 };
	int error = vb_require(__func__, srq) ?: vb_require(__func__, srq_attr);

	error = error ?: vb_invoke(__func__, srq->context, srq.query, srq, &attr);
	if (!error)
		*srq_attr = attr;
	return vb_as_errno(error);
}

int ibv_destroy_srq(struct ibv_srq *srq)
{
	int error = vb_require(__func__, srq);

	return vb_as_errno(error ?: vb_invoke(__func__, srq->context, srq.destroy, srq));
}

static int get_srq_num(struct ibv_srq *srq, uint32_t *srq_num)
{
	const char *call = "ibv_get_srq_num";
	int error = vb_needs(call, srq->context, srq.number) ?: vb_require(call, srq_num);

	return vb_as_errno(error ?: vb_invoke(call, srq->context, srq.number, srq, srq_num));
}

void vb_offer_srq(struct verbs_context *verbs)
{
	verbs->create_srq_ex = create_srq_ex;
	verbs->get_srq_num = get_srq_num;
}
