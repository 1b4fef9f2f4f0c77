/* Creating, querying and destroying QPs. */
#include "providers/soft/qp.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "providers/soft/comp_cntr.h"
#include "providers/soft/groups.h"
#include "providers/soft/post.h"
#include "providers/soft/requester.h"
#include "providers/soft/target_qp.h"

static const char call[] = "ibv_create_qp";

static int check_capacities(const struct ibv_qp_cap *cap)
{
	const struct {
		const char *name;
		uint32_t value, most;
	} fields[] = {
		{ "max_send_wr", cap->max_send_wr, SOFT_MAX_WR },
		{ "max_recv_wr", cap->max_recv_wr, SOFT_MAX_WR },
		{ "max_send_sge", cap->max_send_sge, SOFT_MAX_SGE },
		{ "max_recv_sge", cap->max_recv_sge, SOFT_MAX_SGE },
		{ "max_inline_data", cap->max_inline_data, SOFT_MAX_INLINE },
	};

	for (size_t i = 0; i < VB_ARRAY_SIZE(fields); i++) {
		if (fields[i].value > fields[i].most)
			return vb_fail(EINVAL, "%s: cap.%s is %u; the most is %u", call,
				       fields[i].name, fields[i].value, fields[i].most);
	}
	return 0;
}

static bool has_type(const struct soft_device *device, enum ibv_qp_type type)
{
	if (type == IBV_QPT_XRC_SEND || type == IBV_QPT_XRC_RECV)
		return device->link->xrc;
	if (type == IBV_QPT_UC || type == IBV_QPT_UD)
		return device->protocol != SOFT_IWARP;
	return type == IBV_QPT_RC;
}

static int check_request(const struct ibv_qp_init_attr_ex *attr, const struct soft_device *soft)
{
	static const char *const types[] = {
		[SOFT_INFINIBAND] = "RC, UC, UD and XRC",
		[SOFT_ROCE] = "RC, UC and UD",
		[SOFT_IWARP] = "only RC",
	};
	const char *device = soft_device_name(soft);
	uint64_t lacking = attr->send_ops_flags & ~soft_send_ops(soft, attr->qp_type);
	uint32_t extras =
		attr->comp_mask &
		~(uint32_t)(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD |
			    IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS);

	if (!has_type(soft, attr->qp_type))
		return vb_fail(EOPNOTSUPP, "%s: qp_type is %s (%d); %s has %s", call,
			       vb_qp_type_name(attr->qp_type), attr->qp_type, device,
			       types[soft->protocol]);
	if (attr->srq && soft_srq_of(attr->srq)->xrcd)
		return vb_fail(EINVAL, "%s: srq is an XRC SRQ, which only XRC_RECV QPs feed", call);
	if (lacking)
		return vb_fail(EOPNOTSUPP,
			       "%s_ex: send_ops_flags has 0x%" PRIx64 ", which a %s QP of %s lacks",
			       call, lacking, vb_qp_type_name(attr->qp_type), device);
	if (attr->create_flags & ~(uint32_t)IBV_QP_CREATE_BLOCK_SELF_MCAST_LB)
		return vb_fail(EOPNOTSUPP,
			       "%s_ex: create_flags is 0x%x; %s has only "
			       "IBV_QP_CREATE_BLOCK_SELF_MCAST_LB",
			       call, attr->create_flags, device);
	if (extras)
		return vb_fail(EOPNOTSUPP, "%s_ex: %s does not support the comp_mask bits 0x%x",
			       call, device, extras);
	return 0;
}

static void release(struct soft_qp *qp)
{
	soft_send_queue_release(&qp->sq);
	soft_recv_queue_release(&qp->own_rq);
	free(qp->landing);
	free(qp);
}

static void count_uses(struct soft_qp *qp, int change)
{
	qp->pd->object.users += change;
	qp->send_cq->object.users += change;
	qp->recv_cq->object.users += change;
	if (qp->srq)
		qp->srq->object.users += change;
	if (qp->type != IBV_QPT_RC)
		qp->rq->unreliable_users += change;
}

static void detach(struct soft_qp *qp)
{
	if (qp->type == IBV_QPT_UD)
		soft_requester_linger(qp);
	qp->doomed = true;
	soft_qp_reset(qp);
	soft_comp_cntr_detach(qp);
	qp->link->qp_destroy(qp);
	soft_ledger_remove(qp);
	count_uses(qp, -1);
	soft_object_remove(&qp->object);
}

static void discard(struct soft_object *object)
{
	struct soft_qp *qp = vb_container_of(object, struct soft_qp, object);

	soft_groups_detach_all(qp);
	detach(qp);
	release(qp);
}

static int build(struct soft_qp *qp, const struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_qp_cap *cap = &qp->attr.cap;
	bool xrc = attr->qp_type == IBV_QPT_XRC_SEND;
	int error;

	qp->type = xrc ? IBV_QPT_RC : attr->qp_type;
	qp->addressed = xrc || qp->type == IBV_QPT_UD;
	qp->pd = soft_pd_of(attr->pd);
	qp->pd_number = qp->pd->object.handle;
	qp->send_cq = soft_cq_of(attr->send_cq);
	qp->recv_cq = xrc ? qp->send_cq : soft_cq_of(attr->recv_cq);
	qp->srq = attr->srq ? soft_srq_of(attr->srq) : NULL;
	qp->rq = qp->srq ? &qp->srq->queue : &qp->own_rq;
	qp->blocks_own_multicast = attr->create_flags & IBV_QP_CREATE_BLOCK_SELF_MCAST_LB;
	vb_list_init(&qp->starved);
	vb_list_init(&qp->failing);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		soft_offer_builders(&qp->ex);

	*cap = attr->cap;
	cap->max_recv_wr = qp->srq || xrc ? 0 : cap->max_recv_wr;
	cap->max_recv_sge = qp->srq || xrc ? 0 : vb_max(cap->max_recv_sge, 1U);
	error = check_capacities(cap);
	if (!error)
		error = soft_send_queue_init(&qp->sq, cap, qp->type, attr->sq_sig_all, call);
	if (!error)
		error = soft_recv_queue_init(&qp->own_rq, &cap->max_recv_wr, cap->max_recv_sge,
					     qp->pd_number, call);
	if (error)
		return error;
	qp->sq.opcodes &= qp->device->opcodes;
	qp->landing = malloc(qp->rq->stride);
	return qp->landing ? 0 : soft_no_memory(call, qp->rq->stride);
}

static int attach(struct soft_qp *qp, struct soft_context *context)
{
	int error = soft_object_add(&qp->object, context, SOFT_QP, discard, call);

	if (error)
		return error;
	soft_device_refresh(qp->device);
	qp->max_message =
		qp->type == IBV_QPT_UD ? soft_mtu_bytes(qp->device->port.mtu) : SOFT_MAX_MESSAGE;
	error = qp->link->qp_create(qp);
	if (error) {
		soft_object_remove(&qp->object);
		return error;
	}
	count_uses(qp, 1);
	soft_ledger_add(qp);
	return 0;
}

int soft_qp_create(struct ibv_context *ibv, struct ibv_qp_init_attr_ex *attr,
		   struct ibv_qp **created)
{
	struct soft_context *context = soft_context_of(ibv);
	struct soft_engine *engine = context->engine;
	int error = check_request(attr, context->device);
	struct soft_qp *qp;

	if (error)
		return error;
	if (attr->qp_type == IBV_QPT_XRC_RECV) {
		attr->cap = (struct ibv_qp_cap){ 0 };
		return soft_target_qp_create(attr->xrcd, created);
	}
	qp = calloc(1, context->device->link->qp_size);
	if (!qp)
		return soft_no_memory(call, context->device->link->qp_size);
	qp->engine = engine;
	qp->device = context->device;
	qp->link = context->device->link;

	error = build(qp, attr);
	if (!error) {
		soft_enter(engine);
		error = attach(qp, context);
		soft_leave(engine);
	}
	if (error) {
		release(qp);
		return error;
	}
	attr->cap = qp->attr.cap;
	qp->ibv.handle = qp->object.handle;
	*created = &qp->ibv;
	return 0;
}

int soft_qp_query(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask VB_UNUSED,
		  struct ibv_qp_init_attr *init_attr)
{
	struct soft_qp *qp = soft_qp_of(ibv);

	soft_enter(qp->engine);
	soft_catch_up(qp->device, false);
	*attr = qp->attr;
	attr->qp_state = qp->state;
	if (qp->type == IBV_QPT_XRC_RECV)
		soft_target_qp_query(qp, attr);
	attr->cur_qp_state = attr->qp_state;
	attr->sq_draining = qp->draining;
	attr->sq_psn &= SOFT_24_BITS;
	attr->rq_psn &= SOFT_24_BITS;
	soft_leave(qp->engine);

	*init_attr = (struct ibv_qp_init_attr){
		.qp_context = ibv->qp_context,
		.send_cq = ibv->send_cq,
		.recv_cq = ibv->recv_cq,
		.srq = ibv->srq,
		.cap = attr->cap,
		.qp_type = ibv->qp_type,
		.sq_sig_all = !!qp->sq.always,
	};
	return 0;
}

bool soft_qp_is_extended(struct ibv_qp *ibv)
{
	return soft_qp_of(ibv)->ex.wr_start;
}

int soft_qp_destroy(struct ibv_qp *ibv)
{
	struct soft_qp *qp = soft_qp_of(ibv);
	int error;

	if (qp->type == IBV_QPT_XRC_RECV)
		return soft_target_qp_destroy(ibv);
	soft_enter(qp->engine);
	error = soft_groups_check_detached(qp);
	if (!error)
		detach(qp);
	soft_leave(qp->engine);
	if (error)
		return error;

	vb_qp_await_acks(ibv, qp->object.events_read);
	release(qp);
	return 0;
}
