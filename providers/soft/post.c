/* ibv_post_send() and ibv_bind_mw(). */
#include "providers/soft/post.h"

#include "providers/soft/encoder.h"
#include "providers/soft/requester.h"

static const char send_call[] = "ibv_post_send";
const char soft_bind_call[] = "ibv_bind_mw";

VB_INLINE int append(const char *call, struct soft_qp *qp, const struct ibv_send_wr *wr)
{
	struct soft_send_queue *queue = &qp->sq;
	struct soft_send *send;
	int error = soft_check_opcode(call, qp, wr->opcode, IBV_WR_SEND_WITH_INV)
			    ?: soft_check_list(call, qp, wr->sg_list, wr->num_sge);

	if (vb_unlikely(error))
		return error;
	if (vb_unlikely(queue->posted - queue->freed >= queue->depth))
		return soft_refuse_full(call, qp, 0);
	send = soft_send_at(queue, queue->posted);
	error = soft_encode_operation(call, qp, send, wr, queue->ordinal);
	if (qp->addressed) {
		if (qp->type == IBV_QPT_UD)
			error = soft_encode_destination(call, qp, send, wr->wr.ud.ah,
							wr->wr.ud.remote_qpn,
							wr->wr.ud.remote_qkey);
		else if (!(send->actions & SOFT_LOCAL))
			send->remote.srq_num = wr->qp_type.xrc.remote_srqn;
	}

	if (!(wr->send_flags & IBV_SEND_INLINE))
		soft_encode_sges(send, wr->sg_list, (size_t)wr->num_sge);
	else if (!error)
		error = soft_encode_inline(call, qp, send, wr->opcode, wr->sg_list, true,
					   (size_t)wr->num_sge);
	if (vb_unlikely(error))
		return error;

	queue->ordinal += !!(send->actions & SOFT_TAKES_RECEIVE);
	queue->posted++;
	return 0;
}

static VB_COLD int admit(const char *call, struct soft_qp *qp)
{
	int error = soft_await_batch(call, qp);

	return !error && qp->state < IBV_QPS_RTS ? soft_refuse_state(call, qp) : error;
}

/* Needs the lock, and drops it. */
VB_INLINE int post(const char *call, struct ibv_qp *ibv, struct ibv_send_wr *wr,
		   struct ibv_send_wr **bad_wr)
{
	struct soft_qp *qp = soft_qp_of(ibv);
	struct soft_engine *engine = qp->engine;
	int error = 0;

	if (vb_unlikely(qp->state < IBV_QPS_RTS || qp->sq.builder)) {
		error = admit(call, qp);
		if (error)
			goto unlock;
	}
	soft_rewind(&qp->sq);
	for (; wr; wr = wr->next) {
		error = append(call, qp, wr);
		if (vb_unlikely(error))
			break;
	}
	soft_requester_start(qp);
unlock:
	soft_unlock(engine);
	if (vb_unlikely(error) && bad_wr)
		*bad_wr = wr;
	return error;
}

int soft_post_send_locked(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	return post(send_call, ibv, wr, bad_wr);
}

int soft_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	soft_lock(soft_qp_of(ibv)->engine);
	return post(send_call, ibv, wr, bad_wr);
}

struct soft_send *soft_post_admitted(struct soft_qp *qp, const struct ibv_send_wr *wr)
{
	soft_rewind(&qp->sq);
	append(send_call, qp, wr);
	return soft_send_at(&qp->sq, qp->sq.posted - 1);
}

int soft_post_bind(struct ibv_qp *ibv, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct ibv_send_wr wr = {
		.wr_id = bind->wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags,
		.bind_mw = { mw, ibv_inc_rkey(mw->rkey), bind->bind_info },
	};
	int error;

	/* The call comes through the window's context, so nothing has looked at the QP. */
	if (!ibv || ibv->context != mw->context)
		return vb_fail(EINVAL, "%s: qp %s", soft_bind_call,
			       ibv ? "belongs to another context" : "is NULL");
	soft_lock(soft_qp_of(ibv)->engine);
	error = post(soft_bind_call, ibv, &wr, NULL);
	if (!error)
		mw->rkey = wr.bind_mw.rkey;
	return error;
}
