/* The shadows of CQs, QPs, SRQs and WQs. */
#include <stdlib.h>

#include "libibverbs/check/post.h"

static void lock_both(struct check_context *context)
{
	pthread_mutex_lock(&context->control);
	vb_spin_lock(&context->lock);
}

static void unlock_both(struct check_context *context)
{
	vb_spin_unlock(&context->lock);
	pthread_mutex_unlock(&context->control);
}

static void release_cq(struct check_context *context VB_UNUSED, struct check_object *object)
{
	vb_list_remove(&((struct check_cq *)object)->in_context);
}

static int create_cq(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr,
		     bool extended, struct ibv_cq **made)
{
	struct check_cq *cq = check_new(sizeof(*cq), "CQ", "ibv_destroy_cq");
	int error = cq ? check_below(context)->cq.create(context, attr, extended, made) : ENOMEM;

	if (error)
		return check_adopt(context, cq, NULL, error);
	cq->handle = (*made)->handle;
	cq->channel = attr->channel;
	cq->room = attr->flags & IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN ? UINT64_MAX
								   : (uint64_t)(*made)->cqe;
	cq->object.release = release_cq;
	check_shadow_of(*made) = cq;
	vb_spin_lock(&check_context_of(context)->lock);
	vb_list_append(&check_context_of(context)->cqs, &cq->in_context);
	vb_spin_unlock(&check_context_of(context)->lock);
	return check_adopt(context, cq, *made, 0);
}

static int resize_cq(struct ibv_cq *ibv, int entries)
{
	struct check_context *context = check_context_of(ibv->context);
	struct check_cq *cq = check_shadow_of(ibv);
	int error = check_below(ibv->context)->cq.resize(ibv, entries);

	vb_spin_lock(&context->lock);
	if (cq->room != UINT64_MAX)
		cq->room = (uint64_t)ibv->cqe;
	vb_spin_unlock(&context->lock);
	return error;
}

static void release_queue(struct check_queue *queue)
{
	check_forget(queue);
	vb_list_remove(&queue->in_context);
	free(queue->pieces);
}

/* An SRQ's receives count against a CQ only while all of its QPs have that one. */
static void count_against(struct check_queue *queue, struct check_cq *cq)
{
	if (queue->cq)
		queue->cq->owed -= queue->signalled;
	queue->cq = cq;
	if (cq)
		cq->owed += queue->signalled;
}

static void release_qp(struct check_context *context, struct check_object *object)
{
	struct check_qp *qp = (struct check_qp *)object;
	struct check_queue *shared = qp->receives.shared;

	check_forget_qp(qp, true);
	if (shared && !--shared->sharers)
		count_against(shared, NULL);
	check_table_remove(&context->qps_by_number, &qp->by_number);
	release_queue(&qp->sends);
	release_queue(&qp->receives);
	free(qp->batch.drafts);
	free(qp->batch.sges);
}

/* Whether a child can still complete its parent's requests depends on the device. */
static void qp_forked(struct check_object *object)
{
	struct check_qp *qp = (struct check_qp *)object;

	check_forget(&qp->sends);
	check_forget(&qp->receives);
	if (qp->poster != check_thread())
		check_end_turn(qp);
}

static void describe_qp(struct check_qp *qp, struct ibv_qp *ibv,
			const struct ibv_qp_init_attr_ex *attr)
{
	struct check_queue queue = {
		.pd = attr->pd->handle, .kind = "QP", .number = ibv->qp_num, .qp = ibv
	};

	qp->object.release = release_qp;
	qp->object.forked = qp_forked;
	qp->signals_all = attr->sq_sig_all;
	qp->sends = qp->receives = queue;
	qp->sends.depth = attr->cap.max_send_wr;
	qp->sends.max_sge = attr->cap.max_send_sge;
	qp->sends.cq = attr->send_cq ? check_shadow_of(attr->send_cq) : NULL;
	qp->receives.depth = attr->cap.max_recv_wr;
	qp->receives.max_sge = attr->cap.max_recv_sge;
	qp->receives.cq = attr->recv_cq ? check_shadow_of(attr->recv_cq) : NULL;
	if (attr->srq)
		qp->receives.shared = &((struct check_receiver *)check_shadow_of(attr->srq))->queue;
}

static int create_qp(struct ibv_context *ibv, struct ibv_qp_init_attr_ex *attr,
		     struct ibv_qp **made)
{
	struct check_context *context = check_context_of(ibv);
	struct check_qp *qp = check_new(sizeof(*qp), "QP", "ibv_destroy_qp");
	int error = qp ? check_below(ibv)->qp.create(ibv, attr, made) : ENOMEM;
	struct check_queue *shared;

	/* An XRC_RECV QP has no queues. */
	if (error || !attr->pd || attr->qp_type == IBV_QPT_XRC_RECV)
		return check_adopt(ibv, qp, error ? NULL : *made, error);
	describe_qp(qp, *made, attr);
	check_shadow_of(*made) = qp;
	shared = qp->receives.shared;
	lock_both(context);
	/* A DC target has no number yet, so its completions cannot be traced to its SRQ. */
	if (shared && attr->qp_type == IBV_QPT_DRIVER) {
		check_forget(shared);
		shared->is_untracked = true;
	}
	if (shared)
		count_against(shared, !shared->sharers++ || shared->cq == qp->receives.cq
					      ? qp->receives.cq
					      : NULL);
	check_table_add(&context->qps_by_number, &qp->by_number, (*made)->qp_num);
	vb_list_append(&context->queues, &qp->sends.in_context);
	vb_list_append(&context->queues, &qp->receives.in_context);
	unlock_both(context);
	return check_adopt(ibv, qp, *made, 0);
}

static int modify_qp(struct ibv_qp *ibv, const struct ibv_qp_attr *attr, int mask)
{
	struct check_context *context = check_context_of(ibv->context);
	struct check_qp *qp = check_shadow_of(ibv);
	int error = check_below(ibv->context)->qp.modify(ibv, attr, mask);

	if (error || !qp || !(mask & IBV_QP_STATE))
		return error;
	vb_spin_lock(&context->lock);
	if (attr->qp_state == IBV_QPS_ERR || attr->qp_state == IBV_QPS_RESET)
		check_forget_qp(qp, attr->qp_state == IBV_QPS_ERR);
	else /* On iWARP the connection takes it further, unseen. */
		qp->has_run = true;
	vb_spin_unlock(&context->lock);
	return 0;
}

/* The program may learn of completions from the counter alone. */
static int attach_counter(struct ibv_qp *ibv, struct ibv_comp_cntr *counter, uint32_t operations)
{
	struct check_context *context = check_context_of(ibv->context);
	struct check_qp *qp = check_shadow_of(ibv);
	int error = check_below(ibv->context)->comp_cntr.attach(ibv, counter, operations);

	if (error || !qp)
		return error;
	vb_spin_lock(&context->lock);
	qp->is_counted = true;
	check_forget_qp(qp, true);
	vb_spin_unlock(&context->lock);
	return 0;
}

static void set_qp(struct check_context *context, struct check_qp *qp, struct ibv_qp *ibv)
{
	pthread_mutex_lock(&context->control);
	qp->sends.qp = qp->receives.qp = ibv;
	pthread_mutex_unlock(&context->control);
}

static int destroy_qp(struct ibv_qp *ibv)
{
	struct ibv_context *context = ibv->context;
	struct check_qp *qp = check_shadow_of(ibv);
	void *shadow = check_find(context, ibv);
	int error;

	if (qp)
		set_qp(check_context_of(context), qp, NULL);
	error = check_below(context)->qp.destroy(ibv);
	if (qp && error)
		set_qp(check_context_of(context), qp, ibv);
	return check_drop(context, shadow, error);
}

static void release_receiver(struct check_context *context VB_UNUSED, struct check_object *object)
{
	release_queue(&((struct check_receiver *)object)->queue);
}

static void receiver_forked(struct check_object *object)
{
	check_forget(&((struct check_receiver *)object)->queue);
}

static int adopt_receiver(struct ibv_context *ibv, struct check_receiver *receiver,
			  const void *object)
{
	struct check_context *context = check_context_of(ibv);

	receiver->object.release = release_receiver;
	receiver->object.forked = receiver_forked;
	receiver->queue.kind = receiver->object.kind;
	lock_both(context);
	vb_list_append(&context->queues, &receiver->queue.in_context);
	unlock_both(context);
	return check_adopt(ibv, receiver, object, 0);
}

static int create_srq(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr,
		      struct ibv_srq **made)
{
	struct check_receiver *srq = check_new(sizeof(*srq), "SRQ", "ibv_destroy_srq");
	int error = srq ? check_below(context)->srq.create(context, attr, made) : ENOMEM;

	if (error)
		return check_adopt(context, srq, NULL, error);
	/* The completions of an XRC SRQ name a QP that may be any process's. */
	srq->queue = (struct check_queue){ .depth = attr->attr.max_wr,
					   .max_sge = attr->attr.max_sge,
					   .pd = attr->pd->handle,
					   .number = (*made)->handle,
					   .is_untracked = attr->srq_type != IBV_SRQT_BASIC };
	check_shadow_of(*made) = srq;
	return adopt_receiver(context, srq, *made);
}

static int create_wq(struct ibv_context *context, struct ibv_wq_init_attr *attr,
		     struct ibv_wq **made)
{
	struct check_receiver *wq = check_new(sizeof(*wq), "WQ", "ibv_destroy_wq");
	int error = wq ? check_below(context)->wq.create(context, attr, made) : ENOMEM;

	if (error)
		return check_adopt(context, wq, NULL, error);
	wq->queue = (struct check_queue){ .max_sge = attr->max_sge,
					  .pd = attr->pd->handle,
					  .number = (*made)->wq_num,
					  .is_untracked = true };
	check_shadow_of(*made) = wq;
	return adopt_receiver(context, wq, *made);
}

#define DESTROY(kind)                                                                              \
	static int destroy_##kind(struct ibv_##kind *ibv)                                          \
	{                                                                                          \
		struct ibv_context *context = ibv->context;                                        \
		void *shadow = check_shadow_of(ibv);                                               \
                                                                                                   \
		return check_drop(context, shadow, check_below(context)->kind.destroy(ibv));       \
	}

DESTROY(cq)
DESTROY(srq)
DESTROY(wq)

void check_offer_queues(struct vb_layer *layer)
{
	struct vb_ops *ops = &layer->ops;

	ops->cq.create = create_cq;
	ops->cq.resize = resize_cq;
	ops->cq.destroy = destroy_cq;
	ops->qp.create = create_qp;
	ops->qp.modify = modify_qp;
	ops->qp.destroy = destroy_qp;
	ops->comp_cntr.attach = attach_counter;
	ops->srq.create = create_srq;
	ops->srq.destroy = destroy_srq;
	ops->wq.create = create_wq;
	ops->wq.destroy = destroy_wq;
}
