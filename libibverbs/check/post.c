/* ibv_post_send(), ibv_bind_mw() and the posting of receives. */
#include "libibverbs/check/post.h"

#include <sched.h>

bool check_take_turn(struct check_qp *qp)
{
	uintptr_t self = check_thread();

	for (;;) {
		uintptr_t poster = 0;

		if (vb_likely(atomic_compare_exchange_strong(&qp->poster, &poster, self)))
			return true;
		if (poster == self)
			return false;
		sched_yield();
	}
}

void check_measure_sends(struct check_context *context, struct check_qp *qp, const char *call,
			 struct vb_site site)
{
	struct check_queue *queue = &qp->sends;
	size_t run = 0;

	vb_spin_lock(&context->lock);
	for (size_t at = queue->tail; at != queue->head; at--) {
		uint32_t flags = check_piece_at(queue, at - 1)->flags;

		if (flags & CHECK_SIGNALLED)
			break;
		run += flags & CHECK_LAST;
	}
	if (run && run >= queue->depth) {
		check_report(
			CHECK_UNSIGNALLED, site, NULL,
			"%s(QP 0x%x): %zu unsignalled request%s in a row fill the send queue of "
			"%u, and no completion will free it: an adapter refuses the next with "
			"ENOMEM",
			call, queue->number, run, check_plural(run), queue->depth);
		/* Some devices carry on. */
		check_forget(queue);
	}
	vb_spin_unlock(&context->lock);
	check_measure_cq(context, queue, call, site);
}

void check_measure_cq(struct check_context *context, const struct check_queue *posted,
		      const char *call, struct vb_site site)
{
	const struct check_queue *queue;
	struct check_cq *cq;
	uint64_t owed = 0;
	size_t queues = 0;

	vb_spin_lock(&context->lock);
	cq = posted->cq;
	vb_list_for_each(queue, &context->queues, in_context) {
		/* What exceeds a queue is another thread's, and about to be refused. */
		if (queue->cq == cq && queue->signalled) {
			owed += vb_min(queue->signalled, (size_t)queue->depth);
			queues++;
		}
	}
	if (cq && owed > cq->room) {
		check_report(CHECK_SMALL_CQ, site, NULL,
			     "%s(%s 0x%x): %" PRIu64 " requests on %zu queue%s will complete on "
			     "CQ 0x%x, which holds %" PRIu64
			     ": it overruns if polling falls behind",
			     call, posted->kind, posted->number, owed, queues, check_plural(queues),
			     cq->handle, cq->room);
		cq->room = UINT64_MAX;
	}
	vb_spin_unlock(&context->lock);
}

/* What came of recording a list. */
enum outcome {
	RECORDED,
	LOOKS_WRONG,
	/* It is a ring, or has junk at which the provider stops, so it was not read to its end. */
	ABANDONED
};

VB_INLINE bool is_junk(const struct check_queue *queue, const struct check_request *request,
		       size_t position)
{
	return vb_unlikely(request->sge_count > queue->max_sge ||
			   (request->sge_count && !request->sges) ||
			   position > check_most_requests(queue));
}

VB_INLINE enum outcome record_sends(struct check_context *context, struct check_qp *qp,
				    const struct ibv_send_wr *wr, const char *call,
				    struct vb_site site)
{
	struct check_request request = { .call = call, .site = site };
	bool looks_wrong;

	vb_spin_lock(&context->lock);
	for (size_t position = 0; wr; wr = wr->next) {
		request.wr_id = wr->wr_id;
		request.sges = wr->sg_list;
		request.sge_count = (unsigned int)wr->num_sge;
		check_describe_send(qp, &request, wr->opcode, wr->send_flags);
		if (is_junk(&qp->sends, &request, position++))
			break;
		check_record(context, &qp->sends, &request);
	}
	looks_wrong = check_sends_look_wrong(&qp->sends);
	vb_spin_unlock(&context->lock);
	return wr ? ABANDONED : looks_wrong ? LOOKS_WRONG : RECORDED;
}

static VB_COLD void abandon(struct check_context *context, struct check_queue *queue)
{
	vb_spin_lock(&context->lock);
	check_forget(queue);
	vb_spin_unlock(&context->lock);
}

static VB_COLD void withdraw_sends(struct check_context *context, struct check_qp *qp,
				   const struct ibv_send_wr *refused)
{
	vb_spin_lock(&context->lock);
	for (; refused; refused = refused->next)
		check_withdraw(&qp->sends, refused->wr_id);
	vb_spin_unlock(&context->lock);
}

static int post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	static const char call[] = "ibv_post_send";
	struct vb_site site = vb_site_of_caller();
	struct check_context *context = check_context_of(ibv->context);
	struct check_qp *qp = check_shadow_of(ibv);
	struct ibv_send_wr *refused = NULL;
	enum outcome outcome;
	int error;

	if (vb_unlikely(!qp || !check_take_turn(qp)))
		return check_below(ibv->context)->data.post_send(ibv, wr, bad_wr);
	outcome = record_sends(context, qp, wr, call, site);
	error = check_below(ibv->context)->data.post_send(ibv, wr, &refused);
	if (vb_unlikely(outcome == ABANDONED))
		abandon(context, &qp->sends);
	else if (vb_unlikely(error))
		withdraw_sends(context, qp, refused);
	if (vb_unlikely(error) && bad_wr)
		*bad_wr = refused;
	check_finish_sends(context, qp, outcome == LOOKS_WRONG, call, site);
	return error;
}

static int bind_mw(struct ibv_qp *ibv, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	static const char call[] = "ibv_bind_mw";
	struct vb_site site = vb_site_of_caller();
	struct check_context *context = check_context_of(mw->context);
	struct check_qp *qp = ibv->context == mw->context ? check_shadow_of(ibv) : NULL;
	struct ibv_send_wr wr = { .wr_id = bind->wr_id,
				  .opcode = IBV_WR_BIND_MW,
				  .send_flags = bind->send_flags };
	enum outcome outcome;
	int error;

	if (!qp || !check_take_turn(qp))
		return check_below(mw->context)->data.bind_mw(ibv, mw, bind);
	outcome = record_sends(context, qp, &wr, call, site);
	error = check_below(mw->context)->data.bind_mw(ibv, mw, bind);
	if (error)
		withdraw_sends(context, qp, &wr);
	check_finish_sends(context, qp, outcome == LOOKS_WRONG, call, site);
	return error;
}

VB_INLINE enum outcome record_receives(struct check_context *context, struct check_queue *queue,
				       const struct ibv_recv_wr *wr, const char *call,
				       struct vb_site site)
{
	struct check_request request = {
		.call = call, .site = site, .use = CHECK_WRITES, .is_signalled = true
	};
	bool looks_small;

	vb_spin_lock(&context->lock);
	for (size_t position = 0; wr; wr = wr->next) {
		request.wr_id = wr->wr_id;
		request.sges = wr->sg_list;
		request.sge_count = (unsigned int)wr->num_sge;
		if (is_junk(queue, &request, position++))
			break;
		check_record(context, queue, &request);
	}
	looks_small = check_cq_looks_small(queue);
	vb_spin_unlock(&context->lock);
	return wr ? ABANDONED : looks_small ? LOOKS_WRONG : RECORDED;
}

static VB_COLD void withdraw_receives(struct check_context *context, struct check_queue *queue,
				      const struct ibv_recv_wr *refused)
{
	vb_spin_lock(&context->lock);
	for (; refused; refused = refused->next)
		check_withdraw(queue, refused->wr_id);
	vb_spin_unlock(&context->lock);
}

/* The body of a function whose parameters are `ibv`, `wr` and `bad_wr`. */
#define POST_RECEIVES(call, queue, post)                                                           \
	({                                                                                         \
		struct vb_site site = vb_site_of_caller();                                         \
		struct check_context *context = check_context_of(ibv->context);                    \
		struct ibv_recv_wr *refused = NULL;                                                \
		enum outcome outcome = record_receives(context, queue, wr, call, site);            \
		int error = (post)(ibv, wr, &refused);                                             \
                                                                                                   \
		if (vb_unlikely(outcome == ABANDONED))                                             \
			abandon(context, queue);                                                   \
		else if (vb_unlikely(error))                                                       \
			withdraw_receives(context, queue, refused);                                \
		if (vb_unlikely(error) && bad_wr)                                                  \
			*bad_wr = refused;                                                         \
		if (outcome == LOOKS_WRONG)                                                        \
			check_measure_cq(context, queue, call, site);                              \
		error;                                                                             \
	})

static int post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	const struct vb_data_ops *below = &check_below(ibv->context)->data;
	struct check_qp *qp = check_shadow_of(ibv);

	if (vb_unlikely(!qp))
		return below->post_recv(ibv, wr, bad_wr);
	return POST_RECEIVES("ibv_post_recv", &qp->receives, below->post_recv);
}

static int post_srq_recv(struct ibv_srq *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct check_receiver *srq = check_shadow_of(ibv);

	return POST_RECEIVES("ibv_post_srq_recv", &srq->queue,
			     check_below(ibv->context)->data.post_srq_recv);
}

static int post_wq_recv(struct ibv_wq *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct check_receiver *wq = check_shadow_of(ibv);

	return POST_RECEIVES("ibv_post_wq_recv", &wq->queue, vb_below_wq(VB_LEVEL_CHECK, ibv));
}

void check_offer_post(struct vb_layer *layer)
{
	layer->ops.data.post_send = post_send;
	layer->ops.data.bind_mw = bind_mw;
	layer->ops.data.post_recv = post_recv;
	layer->ops.data.post_srq_recv = post_srq_recv;
	layer->wq_post_recv = post_wq_recv;
}
