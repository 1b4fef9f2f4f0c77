/*
 * ibv_wr_*(), on the encoder that send.h describes.
 *
 * The first refusal spoils the batch: later calls do nothing, and ibv_wr_complete() returns it.
 */
#ifndef VB_MAPPED_BUILDERS_H
#define VB_MAPPED_BUILDERS_H

#include "providers/builders.h"
#include "providers/mapped/send.h"

VB_INLINE void note(struct mapped_qp *qp, int error)
{
	if (vb_unlikely(error)) {
		qp->sq.batch.fault = error;
		qp->sq.batch.entry = NULL;
	}
}

VB_INLINE void open_batch(struct mapped_qp *qp)
{
	qp->sq.batch.count = 0;
	qp->sq.batch.fault = 0;
	qp->sq.batch.entry = NULL;
}

static VB_COLD void wait_and_open_batch(struct mapped_qp *qp)
{
	vb_spin_wait(&qp->sq.ring.lock);
	open_batch(qp);
}

static void wr_start(struct ibv_qp_ex *ex)
{
	struct mapped_qp *qp = mapped_qp_of(ex);

	if (!MAPPED_SEND_IS_LOCKED(qp) || vb_likely(vb_spin_try(&qp->sq.ring.lock)))
		open_batch(qp);
	else
		wait_and_open_batch(qp);
}

static void wr_abort(struct ibv_qp_ex *ex)
{
	vb_spin_unlock(&mapped_qp_of(ex)->sq.ring.lock);
}

static VB_COLD int complete_slowly(struct mapped_qp *qp)
{
	int error = qp->sq.batch.fault ? mapped_batch_error(qp) : admit("ibv_wr_complete", qp);

	if (!error && qp->sq.batch.count)
		return encoder_publish_and_unlock(qp, qp->sq.batch.count);
	wr_abort(&qp->uverbs.ex);
	return error;
}

static int wr_complete(struct ibv_qp_ex *ex)
{
	struct mapped_qp *qp = mapped_qp_of(ex);

	if (vb_unlikely(qp->sq.batch.fault || !qp->sq.batch.count ||
			mapped_qp_has(qp, MAPPED_CANNOT_SEND)))
		return complete_slowly(qp);
	return encoder_publish_and_unlock(qp, qp->sq.batch.count);
}

static VB_COLD void pass_over(struct mapped_qp *qp)
{
	note(qp, mapped_batch_error(qp));
}

VB_INLINE void build(const char *call, struct ibv_qp_ex *ex, struct ibv_send_wr wr)
{
	struct mapped_qp *qp = mapped_qp_of(ex);
	struct mapped_batch *batch = &qp->sq.batch;
	void *entry;
	int error;

	if (vb_unlikely(batch->fault))
		return pass_over(qp);
	wr.wr_id = ex->wr_id;
	wr.send_flags = ex->wr_flags;
	error = put_operation(call, qp, batch->count, &wr, IBV_WR_ATOMIC_WRITE, &entry);
	if (vb_unlikely(error))
		return note(qp, error);
	batch->count++;
	batch->fault = qp->sq.addressing;
	batch->opcode = wr.opcode;
	/* A flush and an atomic write have all their data already. */
	batch->entry = wr.opcode > MAPPED_LAST_CLASSIC_OPCODE ? NULL : entry;
}

static void wr_set_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t qp_num, uint32_t qkey)
{
	const char *call = "ibv_wr_set_ud_addr";
	struct mapped_qp *qp = mapped_qp_of(ex);

	if (vb_unlikely(!qp->sq.batch.entry))
		return mapped_refuse_setter(call, qp);
	qp->sq.batch.fault = 0;
	note(qp, put_destination(call, qp, qp->sq.batch.entry, ah, qp_num, qkey));
}

static void spoil(const char *call, struct ibv_qp_ex *ex, const char *why)
{
	struct mapped_qp *qp = mapped_qp_of(ex);

	if (qp->sq.batch.fault <= 0)
		note(qp, mapped_refuse(EINVAL, call, qp, "%s", why));
}

static void wr_set_xrc_srqn(struct ibv_qp_ex *ex, uint32_t srq_num VB_UNUSED)
{
	spoil("ibv_wr_set_xrc_srqn", ex, "it is no XRC QP");
}

/* Programs give a flush or an atomic write a list, though neither has a use for one. */
static VB_COLD void refuse_sges(const char *call, struct mapped_qp *qp)
{
	if (!qp->sq.batch.count || qp->sq.batch.opcode <= MAPPED_LAST_CLASSIC_OPCODE)
		mapped_refuse_setter(call, qp);
}

VB_INLINE void set_sges(const char *call, struct ibv_qp_ex *ex, const struct ibv_sge *list,
			size_t count)
{
	struct mapped_qp *qp = mapped_qp_of(ex);

	if (vb_unlikely(!qp->sq.batch.entry))
		return refuse_sges(call, qp);
	note(qp, put_sges(call, qp, qp->sq.batch.entry, list, count));
}

VB_INLINE void set_pieces(const char *call, struct ibv_qp_ex *ex, const struct ibv_data_buf *list,
			  size_t count)
{
	struct mapped_qp *qp = mapped_qp_of(ex);
	struct mapped_batch *batch = &qp->sq.batch;

	if (vb_unlikely(!batch->entry))
		return mapped_refuse_setter(call, qp);
	if (vb_unlikely(count && !list))
		return note(qp, mapped_refuse(EINVAL, call, qp, "the list is NULL"));
	note(qp, put_pieces(call, qp, batch->entry, batch->opcode, list, false, count));
}

#endif
