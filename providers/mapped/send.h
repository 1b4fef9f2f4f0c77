/*
 * ibv_post_send(), made from the one encoder of the including file; builders.h makes ibv_wr_*()
 * from the same parts.
 *
 * A post builds a batch in place, in the ring's free slots, and the device sees none of it until
 * it is published. So a batch is discarded by forgetting it.
 */
#ifndef VB_MAPPED_SEND_H
#define VB_MAPPED_SEND_H

#include "common/copy.h"
#include "providers/mapped/refuse.h"

/* Only builders make a flush or an atomic write: see providers/builders.h. */
#define MAPPED_LAST_CLASSIC_OPCODE IBV_WR_DRIVER1

/* An encoder defines this first if a program can promise to post from one thread at a time. */
#ifndef MAPPED_SEND_IS_LOCKED
#define MAPPED_SEND_IS_LOCKED(qp) true
#endif

/*
 * The encoder. All of it runs under the send queue's lock, on requests that suit the QP. What
 * returns an int may refuse, with an explained errno.
 */

/* Decides about a post to a QP that has MAPPED_CANNOT_SEND. */
static int encoder_admit(const char *call, struct mapped_qp *qp);
/* Finds the entry for the request at `position` in the batch. False if the ring is full. */
VB_INLINE bool encoder_entry(struct mapped_qp *qp, uint32_t position, void **entry);
/* Everything of `wr` but its data and destination. The entry is then a request with no data. */
VB_INLINE int encode_operation(const char *call, struct mapped_qp *qp, void *entry,
			       const struct ibv_send_wr *wr);
VB_INLINE void encode_destination(void *entry, struct ibv_ah *ah, uint32_t qp_num, uint32_t qkey);
/* Data is a series of one of these two, and then its end. */
VB_INLINE void encode_sge(void *entry, uint32_t index, const struct ibv_sge *sge);
VB_INLINE void encode_piece(void *entry, size_t offset, const void *data, size_t length);
VB_INLINE int encode_end_of_sges(const char *call, struct mapped_qp *qp, void *entry,
				 uint32_t count, uint32_t length);
VB_INLINE void encode_end_of_pieces(struct mapped_qp *qp, void *entry, uint32_t length);
/* Gives the device the first `count` requests, at least one, and drops the lock. */
VB_INLINE int encoder_publish_and_unlock(struct mapped_qp *qp, uint32_t count);

VB_INLINE int admit(const char *call, struct mapped_qp *qp)
{
	return vb_unlikely(mapped_qp_has(qp, MAPPED_CANNOT_SEND)) ? encoder_admit(call, qp) : 0;
}

/* `last` is the highest opcode that the interface in use can express. */
VB_INLINE int put_operation(const char *call, struct mapped_qp *qp, uint32_t position,
			    const struct ibv_send_wr *wr, uint32_t last, void **entry)
{
	uint32_t opcode = wr->opcode;

	if (vb_unlikely(opcode > last) || vb_unlikely(!(qp->sq.opcodes >> opcode & 1)))
		return mapped_refused(mapped_refuse_opcode(call, qp, opcode));
	if (vb_unlikely(!encoder_entry(qp, position, entry)))
		return mapped_refused(mapped_refuse_full(call, qp));
	return encode_operation(call, qp, *entry, wr);
}

/* An imported PD is another structure with the same handle. A second load spares a register. */
VB_INLINE bool is_in_pd(const struct ibv_ah *ah, const struct ibv_pd *pd)
{
	return vb_likely(ah->pd == pd) ||
	       __atomic_load_n(&ah->pd, __ATOMIC_RELAXED)->handle == pd->handle;
}

VB_INLINE int put_destination(const char *call, struct mapped_qp *qp, void *entry,
			      struct ibv_ah *ah, uint32_t qp_num, uint32_t qkey)
{
	if (vb_unlikely(!qp->sq.addressing || !ah || !is_in_pd(ah, qp->uverbs.ibv.pd)))
		return mapped_refused(mapped_refuse_destination(call, qp, ah));
	encode_destination(entry, ah, qp_num, qkey);
	return 0;
}

VB_INLINE bool list_fits(const struct mapped_qp *qp, const void *list, size_t count)
{
	return vb_likely(count <= qp->sq.max_sge) && vb_likely(list || !count);
}

VB_INLINE int put_sges(const char *call, struct mapped_qp *qp, void *entry,
		       const struct ibv_sge *list, size_t count)
{
	uint64_t length = 0;

	if (vb_unlikely(!list_fits(qp, list, count)))
		return mapped_refused(mapped_refuse_list(call, qp, (ssize_t)count));
	for (uint32_t i = 0; i < count; i++) {
		length += list[i].length;
		encode_sge(entry, i, &list[i]);
	}
	if (vb_unlikely(length > MAPPED_MAX_MESSAGE))
		return mapped_refused(mapped_refuse_length(call, qp, length));
	return encode_end_of_sges(call, qp, entry, (uint32_t)count, (uint32_t)length);
}

/* Inline data comes as a list of struct ibv_sge, or else of struct ibv_data_buf. */
VB_INLINE struct ibv_data_buf piece_at(const void *list, bool sges, size_t index)
{
	const struct ibv_sge *sge = list;

	if (!sges)
		return ((const struct ibv_data_buf *)list)[index];
	return (struct ibv_data_buf){ (void *)(uintptr_t)sge[index].addr, sge[index].length };
}

static VB_COLD int refuse_pieces(const char *call, struct mapped_qp *qp, uint32_t opcode,
				 const void *list, bool sges, size_t count)
{
	uint64_t length = 0;

	for (size_t i = 0; i < count; i++)
		if (__builtin_add_overflow(length, piece_at(list, sges, i).length, &length))
			length = UINT64_MAX;
	return mapped_refuse_inline(call, qp, opcode, length);
}

VB_INLINE int put_pieces(const char *call, struct mapped_qp *qp, void *entry, uint32_t opcode,
			 const void *list, bool sges, size_t count)
{
	size_t length = 0;

	if (vb_unlikely(!(qp->sq.inline_opcodes >> opcode & 1)))
		return mapped_refused(mapped_refuse_inline(call, qp, opcode, 0));
	for (size_t i = 0; i < count; i++) {
		struct ibv_data_buf piece = piece_at(list, sges, i);

		if (vb_unlikely(piece.length > qp->sq.max_inline - length ||
				(!piece.addr && piece.length)))
			return mapped_refused(
				count == 1 ? mapped_refuse_inline(call, qp, opcode, piece.length)
					   : refuse_pieces(call, qp, opcode, list, sges, count));
		if (vb_likely(piece.addr))
			encode_piece(entry, length, piece.addr, piece.length);
		length += piece.length;
	}
	encode_end_of_pieces(qp, entry, (uint32_t)length);
	return 0;
}

VB_INLINE int put_data(const char *call, struct mapped_qp *qp, void *entry,
		       const struct ibv_send_wr *wr, size_t count)
{
	if (vb_unlikely(!list_fits(qp, wr->sg_list, count)))
		return mapped_refused(mapped_refuse_list(call, qp, (ssize_t)count));
	if (vb_likely(!(wr->send_flags & IBV_SEND_INLINE)))
		return put_sges(call, qp, entry, wr->sg_list, count);
	return put_pieces(call, qp, entry, wr->opcode, wr->sg_list, true, count);
}

static VB_NOINLINE int put_any_data(const char *call, struct mapped_qp *qp, void *entry,
				    const struct ibv_send_wr *wr)
{
	return put_data(call, qp, entry, wr, (size_t)(ssize_t)wr->num_sge);
}

VB_INLINE int put_request(const char *call, struct mapped_qp *qp, uint32_t position,
			  const struct ibv_send_wr *wr)
{
	void *entry;
	int error = put_operation(call, qp, position, wr, MAPPED_LAST_CLASSIC_OPCODE, &entry);

	if (!error && vb_unlikely(qp->sq.addressing))
		error = put_destination(call, qp, entry, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
					wr->wr.ud.remote_qkey);
	if (vb_unlikely(error))
		return error;
	if (vb_likely(wr->num_sge == 1))
		return put_data(call, qp, entry, wr, 1);
	return put_any_data(call, qp, entry, wr);
}

/* The `count` requests before `refused` are posted all the same. */
static VB_COLD int end_early(struct mapped_qp *qp, uint32_t count, int error,
			     struct ibv_send_wr *refused, struct ibv_send_wr **bad_wr)
{
	if (count)
		encoder_publish_and_unlock(qp, count);
	else
		vb_spin_unlock(&qp->sq.ring.lock);
	if (error && bad_wr)
		*bad_wr = refused;
	return error;
}

VB_INLINE int mapped_post_send(const char *call, struct ibv_qp *ibv, struct ibv_send_wr *first,
			       struct ibv_send_wr **bad_wr)
{
	struct mapped_qp *qp = mapped_qp_of(ibv);
	struct ibv_send_wr *wr = first;
	uint32_t count = 0;
	int error;

	if (MAPPED_SEND_IS_LOCKED(qp))
		vb_spin_lock(&qp->sq.ring.lock);
	if (vb_unlikely(!wr))
		return end_early(qp, 0, 0, wr, bad_wr);
	error = admit(call, qp);
	if (vb_unlikely(error))
		return end_early(qp, 0, error, wr, bad_wr);
	do {
		error = put_request(call, qp, count, wr);
		if (vb_unlikely(error))
			return end_early(qp, count, error, wr, bad_wr);
		count++;
		wr = wr->next;
	} while (wr);

	error = encoder_publish_and_unlock(qp, count);
	if (vb_unlikely(error) && bad_wr)
		*bad_wr = first;
	return error;
}

#endif
