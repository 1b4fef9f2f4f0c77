/* Completion counters, which count a QP's finished operations in place of a CQ or beside one. */
#include "libibverbs/core.h"

#define DEFINED_OPERATIONS ((IBV_QP_ATTACH_COMP_CNTR_OP_REMOTE_RDMA_WRITE << 1) - 1)

int _ibv_query_comp_cntr_caps(struct ibv_context *context, struct ibv_comp_cntr_caps *caps,
			      size_t caps_size)
{
	const char *call = "ibv_query_comp_cntr_caps";
	struct ibv_comp_cntr_caps newest = { 0 };
	int error = vb_require(call, context) ?: vb_needs(call, context, comp_cntr.query_caps);

	error = error ?: vb_require(call, caps);
	error = error ?: vb_check_size(call, caps_size, sizeof(newest));
	error = error ?: vb_invoke(call, context, comp_cntr.query_caps, context, &newest);
	if (!error)
		vb_copy_out(caps, caps_size, &newest, sizeof(newest));
	return vb_as_errno(error);
}

struct ibv_comp_cntr *ibv_create_comp_cntr(struct ibv_context *context,
					   struct ibv_comp_cntr_init_attr *cc_attr)
{
	const char *call = __func__;
	struct ibv_comp_cntr *counter = NULL;
	int error = vb_require(call, context) ?: vb_needs(call, context, comp_cntr.create);

	error = error ?: vb_require(call, cc_attr);
	error = error ?: vb_check_flags(call, "comp_mask", cc_attr->comp_mask, 0);
	error = error ?: vb_check_flags(call, "flags", cc_attr->flags, 0);
	error = error ?: vb_check_range(call, "type", cc_attr->type, 0, IBV_COMP_CNTR_TYPE_BYTES);
	error = error
			?: vb_invoke(call, context, comp_cntr.create, context, cc_attr->type,
				     &counter);
	if (!error)
		counter->context = context;
	return vb_as_pointer(error, counter);
}

/* The whole of a verb whose first argument is `comp_cntr`. */
#define invoke(op, ...)                                                                            \
	vb_as_errno(vb_require(__func__, comp_cntr)                                                \
			    ?: vb_invoke(__func__, comp_cntr->context, comp_cntr.op, __VA_ARGS__))

int ibv_destroy_comp_cntr(struct ibv_comp_cntr *comp_cntr)
{
	return invoke(destroy, comp_cntr);
}

int ibv_set_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t value)
{
	return invoke(set, comp_cntr, VB_COUNT_SUCCESSES, value);
}

int ibv_set_err_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t value)
{
	return invoke(set, comp_cntr, VB_COUNT_ERRORS, value);
}

int ibv_inc_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t amount)
{
	return invoke(add, comp_cntr, VB_COUNT_SUCCESSES, amount);
}

int ibv_inc_err_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t amount)
{
	return invoke(add, comp_cntr, VB_COUNT_ERRORS, amount);
}

static int read_count(const char *call, struct ibv_comp_cntr *comp_cntr, enum vb_count which,
		      uint64_t *value)
{
	int error = vb_require(call, comp_cntr) ?: vb_require(call, value);

	return error
		       ?: vb_invoke(call, comp_cntr->context, comp_cntr.read, comp_cntr, which,
				    value);
}

int ibv_read_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t *value)
{
	return vb_as_errno(read_count(__func__, comp_cntr, VB_COUNT_SUCCESSES, value));
}

int ibv_read_err_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t *value)
{
	return vb_as_errno(read_count(__func__, comp_cntr, VB_COUNT_ERRORS, value));
}

int ibv_qp_attach_comp_cntr(struct ibv_qp *qp, struct ibv_comp_cntr *comp_cntr,
			    struct ibv_qp_attach_comp_cntr_attr *attr)
{
	const char *call = __func__;
	int error = vb_require(call, qp) ?: vb_needs(call, qp->context, comp_cntr.attach);

	error = error ?: vb_require(call, comp_cntr) ?: vb_require(call, attr);
	error = error ?: vb_check_owner_as(call, qp->context, comp_cntr, "comp_cntr");
	error = error ?: vb_check_flags(call, "comp_mask", attr->comp_mask, 0);
	error = error ?: vb_check_features(call, "op_mask", attr->op_mask, DEFINED_OPERATIONS);
	if (!error && !attr->op_mask)
		error = vb_fail(EINVAL, "%s: op_mask is 0; it must name an operation", call);
	error = error
			?: vb_invoke(call, qp->context, comp_cntr.attach, qp, comp_cntr,
				     attr->op_mask);
	return vb_as_errno(error);
}
