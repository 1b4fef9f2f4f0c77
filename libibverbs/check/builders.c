/* ibv_wr_*(). A batch is noted as it is built, and recorded when it is completed. */
#include <stdlib.h>

#include "libibverbs/check/post.h"

#define below(ex) vb_below_qp(VB_LEVEL_CHECK, ex)

/* NULL outside a batch, which is the provider's to complain of. */
static struct check_batch *batch_of(struct ibv_qp_ex *ex)
{
	struct check_qp *qp = check_shadow_of(&ex->qp_base);

	if (!qp || atomic_load_explicit(&qp->poster, memory_order_relaxed) != check_thread())
		return NULL;
	return &qp->batch;
}

/* Returns the array, which may have moved. Without memory, the batch is lost. */
static void *extend(struct check_batch *batch, void *array, size_t *room, size_t needed,
		    size_t size)
{
	void *bigger;

	if (needed <= *room)
		return array;
	bigger = reallocarray(array, needed * 2, size);
	if (bigger)
		*room = needed * 2;
	else
		batch->is_lost = true;
	return bigger ?: array;
}

static void note_request(struct ibv_qp_ex *ex, enum ibv_wr_opcode opcode, struct vb_site site)
{
	struct check_batch *batch = batch_of(ex);

	if (!batch)
		return;
	batch->drafts = extend(batch, batch->drafts, &batch->draft_room, batch->draft_count + 1,
			       sizeof(*batch->drafts));
	if (batch->is_lost)
		return;
	/* The setter says whether the data is inline. */
	batch->drafts[batch->draft_count++] = (struct check_draft){
		.wr_id = ex->wr_id,
		.opcode = opcode,
		.flags = ex->wr_flags & ~IBV_SEND_INLINE,
		.site = site,
	};
}

static void note_sges(struct ibv_qp_ex *ex, const struct ibv_sge *list, size_t count,
		      struct vb_site site)
{
	struct check_batch *batch = batch_of(ex);
	const struct check_qp *qp = check_shadow_of(&ex->qp_base);
	struct check_draft *draft;

	/* The provider refuses too long a list unread. */
	if (!batch || !batch->draft_count || !list || !count || count > qp->sends.max_sge)
		return;
	batch->sges = extend(batch, batch->sges, &batch->sge_room, batch->sge_count + count,
			     sizeof(*list));
	if (batch->is_lost)
		return;
	draft = &batch->drafts[batch->draft_count - 1];
	draft->first_sge = batch->sge_count;
	draft->sge_count = count;
	draft->site = site;
	memcpy(batch->sges + batch->sge_count, list, count * sizeof(*list));
	batch->sge_count += count;
}

#define BUILDER(name, opcode, parameters, arguments)                                               \
	static void name(UNPACK parameters)                                                        \
	{                                                                                          \
		note_request(ex, opcode, vb_site_of_caller());                                     \
		below(ex)->name(UNPACK arguments);                                                 \
	}

/* clang-format off */
BUILDER(wr_send, IBV_WR_SEND, (struct ibv_qp_ex *ex), (ex))
BUILDER(wr_send_imm, IBV_WR_SEND_WITH_IMM, (struct ibv_qp_ex *ex, __be32 data), (ex, data))
BUILDER(wr_send_inv, IBV_WR_SEND_WITH_INV, (struct ibv_qp_ex *ex, uint32_t rkey), (ex, rkey))
BUILDER(wr_send_tso, IBV_WR_TSO,
	(struct ibv_qp_ex *ex, void *header, uint16_t size, uint16_t mss), (ex, header, size, mss))
BUILDER(wr_rdma_write, IBV_WR_RDMA_WRITE,
	(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t to), (ex, rkey, to))
BUILDER(wr_rdma_write_imm, IBV_WR_RDMA_WRITE_WITH_IMM,
	(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t to, __be32 data), (ex, rkey, to, data))
BUILDER(wr_rdma_read, IBV_WR_RDMA_READ,
	(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t from), (ex, rkey, from))
BUILDER(wr_atomic_cmp_swp, IBV_WR_ATOMIC_CMP_AND_SWP,
	(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t at, uint64_t compare, uint64_t swap),
	(ex, rkey, at, compare, swap))
BUILDER(wr_atomic_fetch_add, IBV_WR_ATOMIC_FETCH_AND_ADD,
	(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t at, uint64_t add), (ex, rkey, at, add))
BUILDER(wr_atomic_write, IBV_WR_ATOMIC_WRITE,
	(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t to, const void *data), (ex, rkey, to, data))
BUILDER(wr_flush, IBV_WR_FLUSH,
	(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t at, size_t length, uint8_t type,
	 uint8_t level), (ex, rkey, at, length, type, level))
BUILDER(wr_bind_mw, IBV_WR_BIND_MW,
	(struct ibv_qp_ex *ex, struct ibv_mw *mw, uint32_t rkey,
	 const struct ibv_mw_bind_info *info), (ex, mw, rkey, info))
BUILDER(wr_local_inv, IBV_WR_LOCAL_INV, (struct ibv_qp_ex *ex, uint32_t rkey), (ex, rkey))
/* clang-format on */

static void wr_set_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t addr, uint32_t length)
{
	note_sges(ex, &(struct ibv_sge){ addr, length, lkey }, 1, vb_site_of_caller());
	below(ex)->wr_set_sge(ex, lkey, addr, length);
}

static void wr_set_sge_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_sge *list)
{
	note_sges(ex, list, count, vb_site_of_caller());
	below(ex)->wr_set_sge_list(ex, count, list);
}

static void wr_start(struct ibv_qp_ex *ex)
{
	struct check_qp *qp = check_shadow_of(&ex->qp_base);

	if (qp) {
		/* What a second start does to the batch is the provider's affair. */
		qp->batch.is_lost = !check_take_turn(qp);
		qp->batch.draft_count = qp->batch.sge_count = 0;
	}
	below(ex)->wr_start(ex);
}

static void wr_abort(struct ibv_qp_ex *ex)
{
	below(ex)->wr_abort(ex);
	if (batch_of(ex))
		check_end_turn(check_shadow_of(&ex->qp_base));
}

static bool record_batch(struct check_context *context, struct check_qp *qp)
{
	const struct check_batch *batch = &qp->batch;
	bool looks_wrong;

	vb_spin_lock(&context->lock);
	if (batch->is_lost)
		check_forget(&qp->sends);
	for (size_t i = 0; !batch->is_lost && i < batch->draft_count; i++) {
		const struct check_draft *draft = &batch->drafts[i];
		struct check_request request = {
			.call = "ibv_wr_set_sge",
			.site = draft->site,
			.wr_id = draft->wr_id,
			.sges = draft->sge_count ? batch->sges + draft->first_sge : NULL,
			.sge_count = draft->sge_count,
		};

		check_describe_send(qp, &request, draft->opcode, draft->flags);
		check_record(context, &qp->sends, &request);
	}
	looks_wrong = check_sends_look_wrong(&qp->sends);
	vb_spin_unlock(&context->lock);
	return looks_wrong;
}

static int wr_complete(struct ibv_qp_ex *ex)
{
	struct vb_site site = vb_site_of_caller();
	struct check_context *context = check_context_of(ex->qp_base.context);
	struct check_qp *qp = check_shadow_of(&ex->qp_base);
	struct check_batch *batch = batch_of(ex);
	bool looks_wrong;
	int error;

	if (!batch)
		return below(ex)->wr_complete(ex);
	looks_wrong = record_batch(context, qp);
	error = below(ex)->wr_complete(ex);
	if (vb_unlikely(error)) {
		vb_spin_lock(&context->lock);
		for (size_t i = batch->draft_count; i; i--)
			check_withdraw(&qp->sends, batch->drafts[i - 1].wr_id);
		vb_spin_unlock(&context->lock);
	}
	check_finish_sends(context, qp, looks_wrong, "ibv_wr_complete", site);
	return error;
}

void check_offer_builders(struct vb_layer *layer)
{
	layer->qp_ex = (struct ibv_qp_ex){
		.wr_atomic_cmp_swp = wr_atomic_cmp_swp,
		.wr_atomic_fetch_add = wr_atomic_fetch_add,
		.wr_bind_mw = wr_bind_mw,
		.wr_local_inv = wr_local_inv,
		.wr_rdma_read = wr_rdma_read,
		.wr_rdma_write = wr_rdma_write,
		.wr_rdma_write_imm = wr_rdma_write_imm,
		.wr_send = wr_send,
		.wr_send_imm = wr_send_imm,
		.wr_send_inv = wr_send_inv,
		.wr_send_tso = wr_send_tso,
		.wr_set_sge = wr_set_sge,
		.wr_set_sge_list = wr_set_sge_list,
		.wr_start = wr_start,
		.wr_complete = wr_complete,
		.wr_abort = wr_abort,
		.wr_atomic_write = wr_atomic_write,
		.wr_flush = wr_flush,
	};
}
