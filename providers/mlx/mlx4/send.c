/*
 * Posting sends. The adapter reads ahead, and may run a request as soon as its owner bit turns,
 * doorbell or not. So the first word of each block is written after the rest of that block, and
 * only once the request is known to be good; the request's own first word comes last of all.
 */
#include <inttypes.h>

#include "common/copy.h"
#include "common/mmio.h"
#include "providers/mapped/window.h"
#include "providers/mlx/mlx4/mlx4.h"

/* Tells the compiler that a refusal is negative, so that no fast path allows for coming back. */
VB_INLINE int negated(int error)
{
	if (error <= 0)
		__builtin_unreachable();
	return -error;
}

static const uint8_t opcodes[] = {
	[IBV_WR_RDMA_WRITE] = MLX4_WRITE,
	[IBV_WR_RDMA_WRITE_WITH_IMM] = MLX4_WRITE_WITH_IMM,
	[IBV_WR_SEND] = MLX4_SEND,
	[IBV_WR_SEND_WITH_IMM] = MLX4_SEND_WITH_IMM,
	[IBV_WR_RDMA_READ] = MLX4_READ,
	[IBV_WR_ATOMIC_CMP_AND_SWP] = MLX4_COMPARE_SWAP,
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = MLX4_FETCH_ADD,
	[IBV_WR_LOCAL_INV] = MLX4_LOCAL_INV,
	[IBV_WR_BIND_MW] = MLX4_BIND,
	[IBV_WR_SEND_WITH_INV] = MLX4_SEND_WITH_INV,
};

/* ibv_bind_mw() posts through the same code, and only it binds a window of type 1. */
static VB_COLD const char *call_of(const struct ibv_send_wr *wr)
{
	bool classic_bind = wr->opcode == IBV_WR_BIND_MW && wr->bind_mw.mw &&
			    wr->bind_mw.mw->type == IBV_MW_TYPE_1;

	return classic_bind ? "ibv_bind_mw" : "ibv_post_send";
}

/* Writes the word that starts a pointer or inline data, which may replace a stamp. */
VB_INLINE void put_length(char *at, uint32_t word)
{
	/* The wmb() of set_data_seg() and build_mlx_header(): a block, then its first word. */
	vb_dma_publish();
	*(volatile __be32 *)at = htobe32(word);
}

/* Copies 1 to 60 bytes. For so few, a call or a string instruction is most of the cost. */
VB_INLINE void copy_part(char *to, const char *from, size_t length)
{
	if (length > 32) {
		memcpy(to, from, 32);
		memcpy(to + length - 32, from + length - 32, 32);
	} else {
		vb_copy_short(to, from, length);
	}
}

VB_INLINE void put_pointer(char *at, const struct ibv_sge *sge)
{
	struct mlx4_pointer *pointer = (struct mlx4_pointer *)at;

	pointer->key = htobe32(sge->lkey);
	pointer->address = htobe64(sge->addr);
	put_length(at, sge->length);
}

/*
 * Each put function below adds to a request that has `size` bytes so far. It returns the new size,
 * or an explained and negated errno.
 */

VB_INLINE int put_pointers(struct mlx4_qp *qp, const struct ibv_send_wr *wr, char *request,
			   int size)
{
	const struct ibv_sge *first = wr->sg_list, *sge = first;
	uint64_t length = 0;
	char *at;

	for (int left = wr->num_sge; left; left--, sge++) {
		length += sge->length;
		if (vb_likely(sge->length))
			size += (int)MLX4_UNIT;
	}
	if (vb_unlikely(length > MLX4_MAX_LENGTH))
		return negated(mapped_refuse(
			EINVAL, call_of(wr), &qp->mapped,
			"the message has %" PRIu64 " bytes; it must be below 2 GiB", length));
	for (at = request + size; sge != first;) {
		if (vb_likely((--sge)->length)) {
			at -= MLX4_UNIT;
			put_pointer(at, sge);
		}
	}
	return size;
}

static VB_NOINLINE int put_pieces(struct mlx4_qp *qp, const struct ibv_send_wr *wr, char *request,
				  int size)
{
	const struct ibv_sge *list = wr->sg_list;
	char *word = request + size, *to = word + sizeof(__be32);
	bool missing = false;
	uint64_t length = 0;

	for (int i = 0; i < wr->num_sge; i++) {
		length += list[i].length;
		missing |= list[i].length && !list[i].addr;
	}
	if (vb_unlikely(missing || length > qp->mapped.sq.max_inline))
		return -mapped_refuse_inline(call_of(wr), &qp->mapped, wr->opcode, length);
	if (!length)
		return size;
	for (int i = 0; i < wr->num_sge; i++) {
		const char *from = (const char *)(uintptr_t)list[i].addr;

		for (size_t left = list[i].length, part; left; left -= part, from += part) {
			if (!((uintptr_t)to % MLX4_BLOCK)) {
				put_length(word,
					   MLX4_INLINE | (uint32_t)(to - word - sizeof(__be32)));
				word = to;
				to += sizeof(__be32);
			}
			part = vb_min(left, MLX4_BLOCK - (uintptr_t)to % MLX4_BLOCK);
			copy_part(to, from, part);
			to += part;
		}
	}
	put_length(word, MLX4_INLINE | (uint32_t)(to - word - sizeof(__be32)));
	return (int)VB_ALIGN_UP((uint32_t)(to - request), MLX4_UNIT);
}

VB_INLINE int put_data(struct mlx4_qp *qp, const struct ibv_send_wr *wr, char *request, int size)
{
	const struct ibv_sge *sge = wr->sg_list;
	bool single = vb_likely(wr->num_sge == 1) && vb_likely(sge);
	uint32_t room = MLX4_BLOCK - (uint32_t)size % MLX4_BLOCK - sizeof(__be32);

	/* Every queue takes one entry. */
	if (!single &&
	    vb_unlikely((uint32_t)wr->num_sge > qp->mapped.sq.max_sge || (wr->num_sge && !sge)))
		return negated(mapped_refuse_list(call_of(wr), &qp->mapped, wr->num_sge));
	if (!(wr->send_flags & IBV_SEND_INLINE)) {
		if (!single || vb_unlikely(sge->length - 1 >= MLX4_MAX_LENGTH))
			return put_pointers(qp, wr, request, size);
		put_pointer(request + size, sge);
		return size + (int)MLX4_UNIT;
	}
	if (vb_unlikely(!(qp->mapped.sq.inline_opcodes >> wr->opcode & 1)))
		return negated(mapped_refuse_inline(call_of(wr), &qp->mapped, wr->opcode, 0));
	if (!single || sge->length - 1 >= vb_min(room, qp->mapped.sq.max_inline) ||
	    vb_unlikely(!sge->addr))
		return put_pieces(qp, wr, request, size);
	copy_part(request + size + sizeof(__be32), (const char *)(uintptr_t)sge->addr, sge->length);
	put_length(request + size, MLX4_INLINE | sge->length);
	return size + (int)VB_ALIGN_UP(sge->length + (uint32_t)sizeof(__be32), MLX4_UNIT);
}

VB_INLINE int put_remote(char *request, int size, uint64_t address, uint32_t key)
{
	*(struct mlx4_remote *)(request + size) =
		(struct mlx4_remote){ .address = htobe64(address), .key = htobe32(key) };
	return size + (int)sizeof(struct mlx4_remote);
}

VB_INLINE int put_atomic(const struct ibv_send_wr *wr, char *request, int size)
{
	bool swaps = wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP;

	size = put_remote(request, size, wr->wr.atomic.remote_addr, wr->wr.atomic.rkey);
	*(struct mlx4_atomic *)(request + size) = (struct mlx4_atomic){
		.operand = htobe64(swaps ? wr->wr.atomic.swap : wr->wr.atomic.compare_add),
		.compare = htobe64(swaps ? wr->wr.atomic.compare_add : 0),
	};
	return size + (int)sizeof(struct mlx4_atomic);
}

VB_INLINE int put_datagram(struct mlx4_qp *qp, const struct ibv_send_wr *wr, char *request,
			   int size)
{
	struct mlx4_datagram *datagram = (struct mlx4_datagram *)(request + size);
	struct ibv_ah *ah = wr->wr.ud.ah;

	if (vb_unlikely(!ah || ah->pd != qp->mapped.uverbs.ibv.pd))
		return negated(mapped_refuse_destination(call_of(wr), &qp->mapped, ah));
	*datagram = mlx4_ah_of(ah)->datagram;
	datagram->qp_num = htobe32(wr->wr.ud.remote_qpn);
	datagram->qkey = htobe32(wr->wr.ud.remote_qkey);
	return size + (int)sizeof(*datagram);
}

static VB_NOINLINE int put_bind(struct mlx4_qp *qp, const struct ibv_send_wr *wr, char *request,
				int size)
{
	const struct ibv_mw_bind_info *info = &wr->bind_mw.bind_info;
	const struct ibv_mw *mw = wr->bind_mw.mw;
	unsigned int access = info->mw_access_flags;
	int error = mapped_check_bind(call_of(wr), &qp->mapped, mw, info);

	if (error)
		return -error;
	*(struct mlx4_bind *)(request + size) = (struct mlx4_bind){
		.access = htobe32((access & IBV_ACCESS_REMOTE_READ ? MLX4_BIND_READ : 0) |
				  (access & IBV_ACCESS_REMOTE_WRITE ? MLX4_BIND_WRITE : 0) |
				  (access & IBV_ACCESS_REMOTE_ATOMIC ? MLX4_BIND_ATOMIC : 0)),
		.kind = htobe32((mw->type == IBV_MW_TYPE_2 ? MLX4_BIND_TYPE_2 : 0) |
				(access & IBV_ACCESS_ZERO_BASED ? MLX4_BIND_ZERO_BASED : 0)),
		.rkey = htobe32(wr->bind_mw.rkey),
		.lkey = htobe32(info->mr ? info->mr->lkey : 0),
		.address = htobe64(info->addr),
		.length = htobe64(info->length),
	};
	return size + (int)sizeof(struct mlx4_bind);
}

VB_INLINE int put_invalidate(const struct ibv_send_wr *wr, char *request, int size)
{
	*(struct mlx4_invalidate *)(request + size) =
		(struct mlx4_invalidate){ .key = htobe32(wr->invalidate_rkey) };
	return size + (int)sizeof(struct mlx4_invalidate);
}

/* All but the first two words. The opcode suits the QP. */
VB_INLINE int put_request(struct mlx4_qp *qp, const struct ibv_send_wr *wr, char *request,
			  bool addressed)
{
	struct mlx4_control *control = (struct mlx4_control *)request;
	enum ibv_wr_opcode opcode = wr->opcode;
	int size = sizeof(*control);

	control->flags = qp->control_flags[wr->send_flags / IBV_SEND_SIGNALED % 4];
	control->immediate = 0;
	if (opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		control->immediate = wr->imm_data;
	if (addressed && !qp->mapped.sq.addressing)
		control->flags |= htobe32(wr->qp_type.xrc.remote_srqn << 8);
	if (addressed && qp->mapped.sq.addressing) {
		size = put_datagram(qp, wr, request, size);
		if (vb_unlikely(size < 0))
			return size;
	} else if (opcode <= IBV_WR_RDMA_WRITE_WITH_IMM || opcode == IBV_WR_RDMA_READ) {
		size = put_remote(request, size, wr->wr.rdma.remote_addr, wr->wr.rdma.rkey);
	} else if (vb_likely(opcode <= IBV_WR_SEND_WITH_IMM)) {
		/* A send has nothing before its data. */
	} else if (opcode <= IBV_WR_ATOMIC_FETCH_AND_ADD) {
		size = put_atomic(wr, request, size);
	} else if (opcode == IBV_WR_SEND_WITH_INV) {
		control->immediate = htobe32(wr->invalidate_rkey);
	} else {
		/* Earlier requests may still use the key that this one changes. */
		control->flags |= htobe32(MLX4_CONTROL_STRONG_ORDER);
		return opcode == IBV_WR_BIND_MW ? put_bind(qp, wr, request, size)
						: put_invalidate(wr, request, size);
	}
	return put_data(qp, wr, request, size);
}

static VB_COLD int refuse(struct mlx4_qp *qp, const struct ibv_send_wr *wr)
{
	uint32_t opcode = wr->opcode;

	if (opcode >= VB_ARRAY_SIZE(opcodes) || !(qp->mapped.sq.opcodes >> opcode & 1))
		return mapped_refuse_opcode(call_of(wr), &qp->mapped, opcode);
	if (wr->send_flags & IBV_SEND_IP_CSUM)
		return mapped_refuse(EOPNOTSUPP, call_of(wr), &qp->mapped,
				     "send_flags has IBV_SEND_IP_CSUM, which this provider lacks");
	return mapped_refuse_full(call_of(wr), &qp->mapped);
}

VB_INLINE bool admits(struct mlx4_qp *qp, const struct ibv_send_wr *wr, uint32_t counter)
{
	uint32_t opcode = wr->opcode;

	return vb_likely(opcode < VB_ARRAY_SIZE(opcodes)) &&
	       vb_likely(qp->mapped.sq.opcodes >> opcode & 1) &&
	       vb_likely(!(wr->send_flags & IBV_SEND_IP_CSUM)) &&
	       vb_likely(!mlx4_is_full(&qp->sends, counter, qp->mapped.sq.depth));
}

/* A copy that goes by BlueFlame must say which request of which QP it is. */
VB_INLINE void hand_over(struct mlx4_qp *qp, const struct ibv_send_wr *wr, char *request, int size,
			 uint32_t counter, bool blueflame)
{
	struct mlx4_control *control = (struct mlx4_control *)request;
	uint32_t owner = counter & (qp->mapped.sq.ring.mask + 1) ? MLX4_CONTROL_OWNER : 0;
	uint32_t fence = wr->send_flags & IBV_SEND_FENCE ? MLX4_CONTROL_FENCE : 0;
	uint32_t number = blueflame ? (counter & 0xffff) << 8 : 0;

	control->shape =
		htobe32(fence | (uint32_t)size / MLX4_UNIT) | (blueflame ? qp->doorbell : 0);
	/* The wmb() before owner_opcode in _mlx4_ib_post_send(): the request, then that word. */
	vb_dma_publish();
	*(volatile __be32 *)&control->operation = htobe32(owner | number | opcodes[wr->opcode]);
}

/* Stamps the slot that the request of that count brings within the adapter's reach. */
VB_INLINE void stamp_ahead(struct mlx4_qp *qp, uint32_t counter)
{
	const struct mapped_ring *ring = &qp->mapped.sq.ring;
	uint32_t used;
	char *slot;

	if (ring->stride == MLX4_BLOCK)
		return;
	slot = mlx4_slot(ring, counter + qp->headroom);
	used = (be32toh(((struct mlx4_control *)slot)->shape) & MLX4_MAX_UNITS) * MLX4_UNIT;
	for (uint32_t at = MLX4_BLOCK; at < used; at += MLX4_BLOCK)
		*(volatile __be32 *)(slot + at) = htobe32(MLX4_STAMP);
}

/* The register is shared, so it is kept for where it spares the adapter its only fetch. */
VB_INLINE bool suits_blueflame(const struct mlx4_qp *qp, const struct ibv_send_wr *wr, int size)
{
	return ((wr->send_flags & IBV_SEND_INLINE) || wr->opcode == IBV_WR_RDMA_READ) &&
	       size > (int)MLX4_UNIT && (uint32_t)size <= qp->context->blueflame_size;
}

VB_INLINE void write_blueflame(struct mlx4_context *context, const char *request, int size)
{
	char *to;

	vb_spin_lock(&context->registers.lock);
	to = context->blueflame + context->registers.blueflame_offset;
	context->registers.blueflame_offset ^= context->blueflame_size;
	/* The wmb() before mlx4_bf_copy(): the adapter may drop the copy and fetch the original. */
	vb_mmio_begin();
	for (int at = 0; at < size; at += MLX4_BLOCK)
		vb_mmio_write_block(to + at, request + at);
	/* The wmb() after mlx4_bf_copy(): it is on its way before anyone uses this half again. */
	vb_mmio_flush();
	vb_spin_unlock(&context->registers.lock);
}

VB_INLINE void ring_doorbell(struct mlx4_qp *qp)
{
	/* The last wmb() of _mlx4_ib_post_send(): the owner bits, then the doorbell. */
	vb_mmio_begin();
	/* It names only the QP, so those of two CPUs may cross, and need no flush. */
	vb_mmio_write32(qp->context->uar + MLX4_UAR_SEND, qp->doorbell);
}

/* The requests before `wr`, up to `counter`, are posted all the same. */
static VB_COLD int end_early(struct mlx4_qp *qp, uint32_t counter, int error,
			     struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	if (counter != qp->sends.posted)
		ring_doorbell(qp);
	qp->sends.posted = counter;
	vb_spin_unlock(&qp->mapped.sq.ring.lock);
	if (bad_wr)
		*bad_wr = wr;
	return error;
}

VB_INLINE int post(struct mlx4_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr,
		   bool addressed)
{
	struct mapped_ring *ring = &qp->mapped.sq.ring;
	uint32_t counter;
	char *request;
	int size;

	vb_spin_lock(&ring->lock);
	for (counter = qp->sends.posted;; counter++, wr = wr->next) {
		if (vb_unlikely(!admits(qp, wr, counter)))
			return end_early(qp, counter, refuse(qp, wr), wr, bad_wr);
		request = mlx4_slot(ring, counter);
		qp->sends.ids[counter & ring->mask] = wr->wr_id;
		size = put_request(qp, wr, request, addressed);
		if (vb_unlikely(size < 0))
			return end_early(qp, counter, -size, wr, bad_wr);
		if (!wr->next)
			break;
		hand_over(qp, wr, request, size, counter, false);
		stamp_ahead(qp, counter);
	}
	if (suits_blueflame(qp, wr, size) && counter == qp->sends.posted) {
		hand_over(qp, wr, request, size, counter, true);
		write_blueflame(qp->context, request, size);
	} else {
		hand_over(qp, wr, request, size, counter, false);
		ring_doorbell(qp);
	}
	/* The headroom has one slot to spare, so that this can wait until the request is away. */
	stamp_ahead(qp, counter);
	qp->sends.posted = counter + 1;
	vb_spin_unlock(&ring->lock);
	return 0;
}

static VB_NOINLINE int post_connected(struct mlx4_qp *qp, struct ibv_send_wr *wr,
				      struct ibv_send_wr **bad_wr)
{
	return post(qp, wr, bad_wr, false);
}

static VB_NOINLINE int post_addressed(struct mlx4_qp *qp, struct ibv_send_wr *wr,
				      struct ibv_send_wr **bad_wr)
{
	return post(qp, wr, bad_wr, true);
}

VB_INLINE int post_by_type(struct mlx4_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	return qp->addressed ? post_addressed(qp, wr, bad_wr) : post_connected(qp, wr, bad_wr);
}

static VB_COLD int post_unready(struct mlx4_qp *qp, struct ibv_send_wr *wr,
				struct ibv_send_wr **bad_wr)
{
	int error;

	if (!wr)
		return 0;
	error = mapped_admit_sender(call_of(wr), &qp->mapped);
	if (!error)
		return post_by_type(qp, wr, bad_wr);
	if (bad_wr)
		*bad_wr = wr;
	return error;
}

int mlx4_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct mlx4_qp *qp = mlx4_qp_of(ibv);

	if (vb_unlikely(!wr || mapped_qp_has(&qp->mapped, MAPPED_CANNOT_SEND)))
		return post_unready(qp, wr, bad_wr);
	return post_by_type(qp, wr, bad_wr);
}

static VB_COLD int post_bind(struct ibv_qp *qp, struct ibv_send_wr *wr)
{
	return mlx4_post_send(qp, wr, NULL);
}

int mlx4_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	return mapped_bind_mw(post_bind, qp, mw, bind);
}
