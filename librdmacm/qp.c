/* Makes and destroys an id's QP, SRQ and CQs. A verb that fails here has explained itself. */
#include "libibverbs/provider.h"
#include "librdmacm/id.h"

/* `pd` is the one that the program names, or NULL, and becomes the one to use. */
static int choose_pd(struct cm_id *id, struct ibv_pd **pd)
{
	int error = cm_check_device(id);

	if (error)
		return error;
	if (!*pd)
		*pd = id->rdma.pd ? id->rdma.pd : id->device->pd;
	if ((*pd)->context != id->rdma.verbs)
		return cm_fail(id, EINVAL, "the PD belongs to another context than id->verbs");
	return 0;
}

/* A CQ that the id owns has a channel of its own, and the id as its context. */
static int create_cq(struct cm_id *id, uint32_t entries, struct ibv_cq **cq,
		     struct ibv_comp_channel **channel)
{
	int error;

	*channel = ibv_create_comp_channel(id->rdma.verbs);
	if (!*channel)
		return errno;
	*cq = ibv_create_cq(id->rdma.verbs, vb_min(vb_max(entries, 1U), (uint32_t)INT32_MAX),
			    &id->rdma, *channel, 0);
	if (*cq)
		return 0;
	error = errno;
	ibv_destroy_comp_channel(*channel);
	*channel = NULL;
	return error;
}

/* A program may have put one CQ or channel in both places. */
static void destroy_cqs(struct rdma_cm_id *id)
{
	if (id->recv_cq)
		ibv_destroy_cq(id->recv_cq);
	if (id->send_cq && id->send_cq != id->recv_cq)
		ibv_destroy_cq(id->send_cq);
	if (id->recv_cq_channel)
		ibv_destroy_comp_channel(id->recv_cq_channel);
	if (id->send_cq_channel && id->send_cq_channel != id->recv_cq_channel)
		ibv_destroy_comp_channel(id->send_cq_channel);
	id->recv_cq = id->send_cq = NULL;
	id->recv_cq_channel = id->send_cq_channel = NULL;
}

static uint32_t receive_depth(const struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_srq_attr shared;

	if (attr->srq && !ibv_query_srq(attr->srq, &shared))
		return shared.max_wr;
	return attr->cap.max_recv_wr;
}

/* The CQs that this makes go to `made`, and are the id's only once the QP exists. */
static int choose_cqs(struct cm_id *id, struct ibv_qp_init_attr_ex *attr, struct rdma_cm_id *made)
{
	bool receives = attr->qp_type != IBV_QPT_XRC_SEND;
	int error = 0;

	if (!attr->send_cq)
		attr->send_cq = id->rdma.send_cq;
	if (!attr->recv_cq && receives)
		attr->recv_cq = id->rdma.recv_cq;
	if (!attr->send_cq) {
		error = create_cq(id, attr->cap.max_send_wr, &made->send_cq,
				  &made->send_cq_channel);
		attr->send_cq = made->send_cq;
	}
	if (!error && !attr->recv_cq && receives) {
		error = create_cq(id, receive_depth(attr), &made->recv_cq, &made->recv_cq_channel);
		attr->recv_cq = made->recv_cq;
	}
	return error;
}

static void adopt_cqs(struct rdma_cm_id *id, const struct rdma_cm_id *made)
{
	if (made->send_cq) {
		id->send_cq = made->send_cq;
		id->send_cq_channel = made->send_cq_channel;
	}
	if (made->recv_cq) {
		id->recv_cq = made->recv_cq;
		id->recv_cq_channel = made->recv_cq_channel;
	}
}

static int create_and_start_qp(struct cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_qp *qp = ibv_create_qp_ex(id->rdma.verbs, attr);
	int error;

	if (!qp)
		return errno;
	error = cm_qp_start(id, qp);
	if (error)
		ibv_destroy_qp(qp);
	else
		id->rdma.qp = qp;
	return error;
}

/* An XRC_RECV QP has no queues: messages go to the SRQs of its domain. */
static int choose_xrcd(struct cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	int error = 0;

	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_XRCD) || !attr->xrcd)
		error = cm_device_xrcd(id->device, &attr->xrcd);
	if (!error)
		attr->comp_mask |= IBV_QP_INIT_ATTR_XRCD;
	return error;
}

/* Changes `attr` even when it fails. */
static int create_qp(struct cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	struct rdma_cm_id made = { 0 };
	int error;

	if (id->rdma.qp)
		return cm_fail(id, EINVAL, "the id has a QP already");
	if (attr->qp_type != id->rdma.qp_type)
		return cm_fail(id, EINVAL, "qp_type is %s (%d); the id's port space needs %s",
			       vb_qp_type_name(attr->qp_type), attr->qp_type,
			       vb_qp_type_name(id->rdma.qp_type));
	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD))
		attr->pd = NULL;
	attr->comp_mask |= IBV_QP_INIT_ATTR_PD;
	if (!attr->srq && attr->qp_type != IBV_QPT_XRC_RECV)
		attr->srq = id->rdma.srq;
	error = choose_pd(id, &attr->pd);
	if (!error)
		error = attr->qp_type == IBV_QPT_XRC_RECV ? choose_xrcd(id, attr)
							  : choose_cqs(id, attr, &made);
	if (!error)
		error = create_and_start_qp(id, attr);
	if (error) {
		destroy_cqs(&made);
		return error;
	}
	adopt_cqs(&id->rdma, &made);
	id->rdma.pd = attr->pd;
	return 0;
}

/* In place, since the program's structure may be older and shorter than ours. */
static int create_qp_or_restore(struct cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_qp_init_attr given;
	int error;

	if (!attr)
		return cm_fail(id, EINVAL, "qp_init_attr is NULL");
	memcpy(&given, attr, sizeof(given));
	error = create_qp(id, attr);
	if (error) {
		attr->send_cq = given.send_cq;
		attr->recv_cq = given.recv_cq;
		attr->srq = given.srq;
	}
	return error;
}

int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *qp_init_attr)
{
	struct cm_id *held = cm_enter(id, __func__);

	return held ? cm_leave(held, create_qp_or_restore(held, qp_init_attr)) : -1;
}

int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	struct cm_id *held = cm_enter(id, __func__);
	struct ibv_qp_init_attr_ex attr = { 0 };
	int error;

	if (!held)
		return -1;
	if (!qp_init_attr)
		return cm_leave(held, cm_fail(held, EINVAL, "qp_init_attr is NULL"));
	/* The old structure is the start of the new one, whose comp_mask lies in its padding. */
	memcpy(&attr, qp_init_attr, sizeof(*qp_init_attr));
	attr.comp_mask = IBV_QP_INIT_ATTR_PD;
	attr.pd = pd;
	error = create_qp(held, &attr);
	if (!error)
		memcpy(qp_init_attr, &attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	return cm_leave(held, error);
}

/* In a forked child, a kernel device's objects are not copies: destroying one ends the parent's. */
static bool is_the_parents(struct rdma_cm_id *id)
{
	return cm_inbox_inherited(&cm_id_of(id)->inbox) && id->verbs &&
	       !vb_device_of(id->verbs->device)->cm;
}

void rdma_destroy_qp(struct rdma_cm_id *id)
{
	struct ibv_qp *qp;
	bool locking;

	if (!id)
		return;
	/* Destroying waits for acknowledgements, so the lock covers only the pointer. */
	locking = !cm_inbox_inherited(&cm_id_of(id)->inbox);
	if (locking) {
		cm_lock(cm_id_of(id), __func__);
		cm_groups_detach(cm_id_of(id));
	}
	qp = id->qp;
	id->qp = NULL;
	if (locking)
		cm_unlock(cm_id_of(id));
	if (is_the_parents(id))
		return;
	if (qp)
		ibv_destroy_qp(qp);
	if (!cm_id_of(id)->srq_has_cq)
		destroy_cqs(id);
}

/* An XRC SRQ completes its own receives, so a CQ made for it is the id's recv_cq. */
static int complete_xrc_srq(struct cm_id *id, struct ibv_srq_init_attr_ex *attr,
			    struct rdma_cm_id *made)
{
	int error = 0;

	if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_XRCD) || !attr->xrcd)
		error = cm_device_xrcd(id->device, &attr->xrcd);
	if (!error && (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_CQ) || !attr->cq)) {
		if (!id->rdma.recv_cq)
			error = create_cq(id, attr->attr.max_wr, &made->recv_cq,
					  &made->recv_cq_channel);
		attr->cq = id->rdma.recv_cq ?: made->recv_cq;
	}
	if (!error)
		attr->comp_mask |= IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
	return error;
}

static int create_srq(struct cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
	struct rdma_cm_id made = { 0 };
	int error;

	if (!attr)
		return cm_fail(id, EINVAL, "attr is NULL");
	if (id->rdma.srq)
		return cm_fail(id, EINVAL, "the id has an SRQ already");
	if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_PD))
		attr->pd = NULL;
	if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE))
		attr->srq_type =
			id->rdma.qp_type == IBV_QPT_XRC_RECV ? IBV_SRQT_XRC : IBV_SRQT_BASIC;
	attr->comp_mask |= IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_TYPE;
	if (attr->srq_type != IBV_SRQT_BASIC && attr->srq_type != IBV_SRQT_XRC)
		return cm_fail(id, EOPNOTSUPP,
			       "srq_type is %d; an id takes only IBV_SRQT_BASIC and IBV_SRQT_XRC",
			       attr->srq_type);
	error = choose_pd(id, &attr->pd);
	if (!error && attr->srq_type == IBV_SRQT_XRC)
		error = complete_xrc_srq(id, attr, &made);
	if (error)
		return error;
	id->rdma.srq = ibv_create_srq_ex(id->rdma.verbs, attr);
	if (!id->rdma.srq) {
		error = errno;
		if (made.recv_cq)
			attr->cq = NULL;
		destroy_cqs(&made);
		return error;
	}
	adopt_cqs(&id->rdma, &made);
	id->srq_has_cq = attr->srq_type == IBV_SRQT_XRC && attr->cq == id->rdma.recv_cq;
	id->rdma.pd = attr->pd;
	return 0;
}

int rdma_create_srq_ex(struct rdma_cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
	struct cm_id *held = cm_enter(id, __func__);

	return held ? cm_leave(held, create_srq(held, attr)) : -1;
}

int rdma_create_srq(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct ibv_srq_init_attr_ex extended = { .comp_mask = IBV_SRQ_INIT_ATTR_PD, .pd = pd };
	struct cm_id *held = cm_enter(id, __func__);
	int error;

	if (!held)
		return -1;
	if (!attr)
		return cm_leave(held, cm_fail(held, EINVAL, "attr is NULL"));
	extended.srq_context = attr->srq_context;
	extended.attr = attr->attr;
	error = create_srq(held, &extended);
	if (!error)
		attr->attr = extended.attr;
	return cm_leave(held, error);
}

void rdma_destroy_srq(struct rdma_cm_id *id)
{
	if (!id || !id->srq || is_the_parents(id) || ibv_destroy_srq(id->srq))
		return;
	id->srq = NULL;
	if (cm_id_of(id)->srq_has_cq && !id->qp)
		destroy_cqs(id);
	cm_id_of(id)->srq_has_cq = false;
}
