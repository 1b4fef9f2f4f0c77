/*
 * Posting sends: one command for a list, with no lock, unless it has inline data.
 *
 * We check what the command could not carry, or what would make the kernel drop the requests
 * before the bad one too. The kernel checks the rest, keys included, and we then look for its
 * reason.
 */
#include <inttypes.h>

#include "providers/hfi/hfi.h"
#include "providers/mapped/refuse.h"

#define CALL "ibv_post_send"

static uint64_t length_of(const struct ibv_send_wr *wr)
{
	uint64_t length = 0;

	for (int i = 0; i < wr->num_sge; i++)
		length += wr->sg_list[i].length;
	return length;
}

VB_INLINE bool has_opcode(uint32_t opcodes, const struct ibv_send_wr *wr)
{
	return (uint32_t)wr->opcode < 32 && (opcodes >> wr->opcode & 1);
}

VB_INLINE bool has_list(const struct mapped_qp *qp, const struct ibv_send_wr *wr)
{
	return (uint32_t)wr->num_sge <= qp->sq.max_sge && (wr->sg_list || !wr->num_sge);
}

VB_INLINE bool has_destination(const struct mapped_qp *qp, const struct ibv_send_wr *wr)
{
	return !qp->sq.addressing || wr->wr.ud.ah;
}

/* On a read or an atomic the flag means nothing, as with rdma-core. */
static bool has_inline_data(const struct mapped_qp *qp, const struct ibv_send_wr *wr)
{
	return (wr->send_flags & IBV_SEND_INLINE) && has_opcode(qp->sq.inline_opcodes, wr) &&
	       length_of(wr);
}

static int check(const struct mapped_qp *qp, const struct ibv_send_wr *wr)
{
	if (!has_opcode(qp->sq.opcodes, wr))
		return mapped_refuse_opcode(CALL, qp, wr->opcode);
	if (!has_list(qp, wr))
		return mapped_refuse_list(CALL, qp, wr->num_sge);
	if (!has_destination(qp, wr))
		return mapped_refuse_destination(CALL, qp, NULL);
	for (int i = 0, count = has_inline_data(qp, wr) ? wr->num_sge : 0; i < count; i++)
		if (wr->sg_list[i].length && !wr->sg_list[i].addr)
			return mapped_refuse_inline(CALL, qp, wr->opcode, 0);
	return 0;
}

static bool may_not_read(struct mapped_qp *qp)
{
	struct ibv_qp_init_attr init_attr = { 0 };
	struct ibv_qp_attr attr = { 0 };

	return !vb_uverbs_query_qp(&qp->uverbs.ibv, &attr, IBV_QP_MAX_QP_RD_ATOMIC, &init_attr) &&
	       !attr.max_rd_atomic;
}

static int explain_invalid(struct mapped_qp *qp, const struct ibv_send_wr *wr)
{
	bool atomic = wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
		      wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
	uint64_t length = length_of(wr);

	if (atomic && (!wr->num_sge || wr->sg_list->length < 8 || wr->sg_list->addr % 8))
		return mapped_refuse(EINVAL, CALL, qp,
				     "an atomic's first SGE must have 8 bytes, aligned to 8");
	if ((atomic || wr->opcode == IBV_WR_RDMA_READ) && may_not_read(qp))
		return mapped_refuse(EINVAL, CALL, qp,
				     "its max_rd_atomic is 0, which allows no read or atomic");
	if (qp->sq.addressing && wr->wr.ud.ah->pd->handle != qp->uverbs.ibv.pd->handle)
		return mapped_refuse_destination(CALL, qp, wr->wr.ud.ah);
	if (length > MAPPED_MAX_MESSAGE)
		return mapped_refuse_length(CALL, qp, length);
	if (qp->sq.addressing)
		return mapped_refuse(EINVAL, CALL, qp,
				     "the kernel refused wr_id 0x%" PRIx64 ": its %" PRIu64
				     " bytes must fit the MTU, each SGE lie in the region of its "
				     "lkey, and the AH's service level be in use",
				     wr->wr_id, length);
	/* The kernel goes by the opcode's value, so a SEND_WITH_INV needs that access too. */
	return mapped_refuse(EINVAL, CALL, qp,
			     "the kernel refused wr_id 0x%" PRIx64
			     ": each SGE must lie in the region of its lkey, in the QP's PD%s",
			     wr->wr_id,
			     wr->opcode >= IBV_WR_RDMA_READ ? ", with IBV_ACCESS_LOCAL_WRITE" : "");
}

static int refuse(int error, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	if (bad_wr)
		*bad_wr = wr;
	return error;
}

static VB_COLD int explain(struct mapped_qp *qp, int error, struct ibv_send_wr *wr,
			   struct ibv_send_wr **bad_wr)
{
	if (error == ENOMEM)
		mapped_refuse_full(CALL, qp);
	else if (error == EINVAL)
		explain_invalid(qp, wr);
	return refuse(error, wr, bad_wr);
}

VB_INLINE int submit(struct mapped_qp *qp, struct ibv_send_wr *first, size_t count, size_t sges,
		     struct ibv_send_wr **bad_wr)
{
	struct ibv_send_wr *refused;
	int error = vb_uverbs_post_send(&qp->uverbs.ibv, first, count, sges, &refused);

	return vb_unlikely(error) ? explain(qp, error, refused, bad_wr) : 0;
}

/* Posts up to the first request that is wrong or has inline data, and leaves `*at` there. */
static int post_run(struct mapped_qp *qp, struct ibv_send_wr **at, struct ibv_send_wr **bad_wr)
{
	struct ibv_send_wr *first = *at, *wr = first;
	size_t count = 0, sges = 0;
	int wrong = 0, error;

	for (; wr && !(wrong = check(qp, wr)) && !has_inline_data(qp, wr); wr = wr->next, count++)
		sges += (size_t)wr->num_sge;
	*at = wr;
	error = count ? submit(qp, first, count, sges, bad_wr) : 0;
	return !error && wrong ? refuse(wrong, wr, bad_wr) : error;
}

/* The requests before a refused one are posted all the same. */
static VB_COLD int post_slowly(struct mapped_qp *qp, struct ibv_send_wr *wr,
			       struct ibv_send_wr **bad_wr)
{
	/* The kernel refuses this too, but then names the wrong request. */
	int error = wr && mapped_qp_has(qp, MAPPED_CANNOT_SEND) ? mapped_admit_sender(CALL, qp) : 0;

	if (error)
		return refuse(error, wr, bad_wr);
	for (;; wr = wr->next) {
		error = post_run(qp, &wr, bad_wr);
		if (error || !wr)
			return error;
		error = hfi_inline_post(hfi_qp_of(&qp->uverbs.ibv), wr, length_of(wr));
		if (error)
			return explain(qp, error, wr, bad_wr);
	}
}

int hfi_post_send(struct ibv_qp *ibv, struct ibv_send_wr *first, struct ibv_send_wr **bad_wr)
{
	struct mapped_qp *qp = mapped_qp_of(ibv);
	size_t count = 0, sges = 0;

	if (vb_unlikely(!first || mapped_qp_has(qp, MAPPED_CANNOT_SEND)))
		return post_slowly(qp, first, bad_wr);
	for (const struct ibv_send_wr *wr = first; wr; wr = wr->next, count++) {
		if (vb_unlikely(!has_opcode(qp->sq.opcodes, wr) || !has_list(qp, wr) ||
				!has_destination(qp, wr) || (wr->send_flags & IBV_SEND_INLINE)))
			return post_slowly(qp, first, bad_wr);
		sges += (size_t)wr->num_sge;
	}
	return submit(qp, first, count, sges, bad_wr);
}
