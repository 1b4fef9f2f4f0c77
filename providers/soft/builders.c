/*
 * ibv_wr_*(). A batch is built in the send queue's free entries without the engine's lock, since
 * the program may poll or post elsewhere meanwhile. `builder` keeps other threads out of them.
 */
#include "providers/builders.h"

#include "providers/soft/encoder.h"
#include "providers/soft/post.h"
#include "providers/soft/requester.h"

/* A fault that the next setter mends: the last request has no destination yet. */
#define UNADDRESSED (-1)

VB_INLINE struct soft_qp *qp_of(struct ibv_qp_ex *ex)
{
	return soft_qp_of(&ex->qp_base);
}

VB_INLINE void note(struct soft_batch *batch, int error)
{
	if (vb_unlikely(error)) {
		batch->fault = error;
		batch->last = NULL;
	}
}

VB_INLINE uint32_t room_in(const struct soft_send_queue *queue)
{
	return queue->depth - (queue->posted - queue->freed);
}

static void wr_start(struct ibv_qp_ex *ex)
{
	struct soft_qp *qp = qp_of(ex);
	struct soft_send_queue *queue = &qp->sq;
	int error = 0;

	soft_lock(qp->engine);
	if (vb_unlikely(queue->builder))
		error = soft_await_batch("ibv_wr_start", qp);
	queue->builder = soft_thread();
	soft_rewind(queue);
	qp->batch = (struct soft_batch){ .room = room_in(queue),
					 .ordinal = queue->ordinal,
					 .fault = error };
	soft_unlock(qp->engine);
}

/* Needs the lock. */
VB_INLINE void close_batch(struct soft_qp *qp)
{
	/* A builder that comes without a start must not write in the queue. */
	qp->batch = (struct soft_batch){ .fault = EINVAL };
	qp->sq.builder = 0;
}

static void wr_abort(struct ibv_qp_ex *ex)
{
	struct soft_qp *qp = qp_of(ex);

	soft_lock(qp->engine);
	if (qp->sq.builder == soft_thread())
		close_batch(qp);
	soft_unlock(qp->engine);
}

static VB_COLD int batch_error(struct soft_qp *qp)
{
	if (qp->batch.fault != UNADDRESSED)
		return qp->batch.fault;
	return soft_refuse(EINVAL, "ibv_wr_complete", qp, "request %u of the batch lacks %s",
			   qp->batch.count,
			   qp->type == IBV_QPT_UD ? "ibv_wr_set_ud_addr" : "ibv_wr_set_xrc_srqn");
}

static int wr_complete(struct ibv_qp_ex *ex)
{
	static const char call[] = "ibv_wr_complete";
	struct soft_qp *qp = qp_of(ex);
	int error = 0;

	soft_lock(qp->engine);
	if (vb_unlikely(qp->sq.builder != soft_thread())) {
		soft_unlock(qp->engine);
		return soft_refuse(EINVAL, call, qp, "this thread has not called ibv_wr_start");
	}
	if (vb_unlikely(qp->batch.fault)) {
		error = batch_error(qp);
	} else if (vb_unlikely(qp->state < IBV_QPS_RTS)) {
		error = soft_refuse_state(call, qp);
	} else {
		qp->sq.posted += qp->batch.count;
		qp->sq.ordinal = qp->batch.ordinal;
		soft_requester_start(qp);
	}
	close_batch(qp);
	soft_unlock(qp->engine);
	return error;
}

/* Completions may have been polled since the start. */
static VB_COLD int find_room(const char *call, struct soft_qp *qp)
{
	struct soft_batch *batch = &qp->batch;
	int error = 0;

	soft_lock(qp->engine);
	if (qp->sq.builder != soft_thread()) {
		error = soft_refuse(EINVAL, call, qp, "this thread has not called ibv_wr_start");
	} else {
		batch->room = room_in(&qp->sq);
		if (batch->count >= batch->room)
			error = soft_refuse_full(call, qp, batch->count);
	}
	soft_unlock(qp->engine);
	return error;
}

VB_INLINE void build(const char *call, struct ibv_qp_ex *ex, struct ibv_send_wr wr)
{
	struct soft_qp *qp = qp_of(ex);
	struct soft_batch *batch = &qp->batch;
	struct soft_send *send;
	uint16_t actions;
	int error;

	if (vb_unlikely(batch->fault))
		return note(batch, batch_error(qp));
	error = soft_check_opcode(call, qp, wr.opcode, IBV_WR_ATOMIC_WRITE);
	if (vb_unlikely(!error && batch->count >= batch->room))
		error = find_room(call, qp);
	if (vb_unlikely(error))
		return note(batch, error);

	actions = soft_opcodes[wr.opcode].actions;
	wr.wr_id = ex->wr_id;
	wr.send_flags = ex->wr_flags;
	send = soft_send_at(&qp->sq, qp->sq.posted + batch->count++);
	send->length = 0;
	batch->last = send;
	batch->opcode = wr.opcode;
	if (qp->addressed && !(actions & SOFT_LOCAL))
		batch->fault = UNADDRESSED;
	note(batch, soft_encode_operation(call, qp, send, &wr, batch->ordinal));
	batch->ordinal += !!(actions & SOFT_TAKES_RECEIVE);
}

static void spoil(const char *call, struct ibv_qp_ex *ex, const char *why)
{
	struct soft_qp *qp = qp_of(ex);

	if (qp->batch.fault <= 0)
		note(&qp->batch, soft_refuse(EINVAL, call, qp, "%s", why));
}

/* The request that a setter is for, which has none of `unfit`; or NULL. */
VB_INLINE struct soft_send *subject(const char *call, struct soft_qp *qp, uint16_t unfit)
{
	struct soft_send *send = qp->batch.last;

	if (vb_likely(send && !(send->actions & unfit)))
		return send;
	spoil(call, &qp->ex, "it follows no operation that takes it");
	return NULL;
}

static void wr_set_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t qp_num, uint32_t qkey)
{
	static const char call[] = "ibv_wr_set_ud_addr";
	struct soft_qp *qp = qp_of(ex);
	struct soft_send *send = subject(call, qp, 0);

	if (vb_unlikely(!send || qp->type != IBV_QPT_UD))
		return spoil(call, ex, "it is no UD QP");
	qp->batch.fault = 0;
	note(&qp->batch, soft_encode_destination(call, qp, send, ah, qp_num, qkey));
}

static void wr_set_xrc_srqn(struct ibv_qp_ex *ex, uint32_t srq_num)
{
	static const char call[] = "ibv_wr_set_xrc_srqn";
	struct soft_qp *qp = qp_of(ex);
	struct soft_send *send = subject(call, qp, 0);

	if (vb_unlikely(!send || !soft_qp_sends_xrc(qp)))
		return spoil(call, ex, "it is no XRC QP");
	qp->batch.fault = 0;
	if (!(send->actions & SOFT_LOCAL))
		send->remote.srq_num = srq_num;
}

/* These have their data already. The others that need none ignore it, as in ibv_post_send(). */
#define SEALED (SOFT_STORES | SOFT_FLUSHES)

VB_INLINE void set_sges(const char *call, struct ibv_qp_ex *ex, const struct ibv_sge *list,
			size_t count)
{
	struct soft_qp *qp = qp_of(ex);
	struct soft_send *send = subject(call, qp, 0);
	int error;

	/* Programs give a flush a list, though it has no use for one. */
	if (vb_unlikely(!send || (send->actions & SEALED)))
		return;
	error = soft_check_list(call, qp, list, (int64_t)count);
	if (vb_unlikely(error))
		return note(&qp->batch, error);
	send->flags &= ~IBV_SEND_INLINE;
	soft_encode_sges(send, list, count);
}

VB_INLINE void set_pieces(const char *call, struct ibv_qp_ex *ex, const struct ibv_data_buf *list,
			  size_t count)
{
	struct soft_qp *qp = qp_of(ex);
	struct soft_send *send = subject(call, qp, SEALED);

	if (vb_unlikely(!send || (count && !list)))
		return spoil(call, ex, "the list is NULL");
	note(&qp->batch, soft_encode_inline(call, qp, send, qp->batch.opcode, list, false, count));
}

void soft_offer_builders(struct ibv_qp_ex *ex)
{
	vb_offer_builders(ex);
}
