/*
 * The provider for ConnectX-4 and later, and Connect-IB. Rings lie in our memory, which the kernel
 * pins; the adapter learns of new work from a record beside them, and from a register.
 *
 * Counters run freely, and are masked to find a slot. Locks nest in this order: a send queue's, the
 * context's mutex, a CQ's, an SRQ's. A doorbell's is taken last.
 */
#ifndef VB_MLX5_MLX5_H
#define VB_MLX5_MLX5_H

#include <endian.h>

#include "common/mmio.h"
#include "providers/mlx/mlx5/objects.h"

/* Unlocking is a plain store, and needs no such condition. */
VB_INLINE void mlx5_lock(struct vb_spinlock *lock, bool locked)
{
	if (locked)
		vb_spin_lock(lock);
}

VB_INLINE uint32_t mlx5_pointer_length(const struct mlx5_pointer *pointer)
{
	return be32toh(pointer->length) ?: MLX5_MAX_LENGTH;
}

/* The draft's data is `length` bytes, which have been copied in. */
VB_INLINE void mlx5_draft_end_inline(struct mlx5_draft *draft, uint32_t length)
{
	struct mlx5_inline *segment = draft->data;

	segment->length = htobe32(MLX5_INLINE | length);
	draft->control->units =
		draft->header + (length ? MLX5_UNITS(sizeof(*segment) + length) : 0);
}

/* ah.c */
int mlx5_port_link(struct ibv_context *context, uint8_t port, enum mlx5_link *link);
int mlx5_ah_create(struct ibv_pd *pd, const struct ibv_ah_attr *attr, struct ibv_ah **created);
int mlx5_ah_destroy(struct ibv_ah *ah);

/* buffer.c: a record fills `buffer` only if a program gave its memory. */
int mlx5_buffer_alloc(const char *call, struct mlx5_context *context, size_t size,
		      struct mlx5_buffer *buffer);
void mlx5_buffer_free(struct mlx5_buffer *buffer);
int mlx5_record_alloc(const char *call, struct mlx5_context *context, struct mlx5_buffer *buffer,
		      union mlx5_record **record);
void mlx5_record_free(struct mlx5_context *context, struct mlx5_buffer *buffer,
		      union mlx5_record *record);

/* builders.c */
void mlx5_offer_builders(struct mlx5_qp *qp);
void mlx5_set_dc_addr(struct mlx5dv_qp_ex *direct, struct ibv_ah *ah, uint32_t dct_num,
		      uint64_t key);

/* clock.c */
/* The register of the adapter's cycles: two big-endian words. EOPNOTSUPP if it is hidden. */
int mlx5_clock_counter(const char *call, struct mlx5_context *context, void **counter);
int mlx5_read_cycles(struct ibv_context *context, uint64_t *cycles);
int mlx5_clock_read(const char *call, struct mlx5_context *context,
		    struct mlx5_ib_clock_info *clock);
/* Only after that has succeeded once. */
uint64_t mlx5_clock_nanoseconds(const struct mlx5_context *context, uint64_t timestamp);

/* context.c */
int mlx5_context_start(struct vb_uverbs_context *uverbs);
void mlx5_context_stop(struct vb_uverbs_context *uverbs);
int mlx5_query_device(struct ibv_context *context, struct ibv_device_attr_ex *attr);
struct mlx5_options *mlx5_options(void);

/* cq.c */
int mlx5_cq_create(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr,
		   bool extended, struct ibv_cq **created);
int mlx5_cq_resize(struct ibv_cq *cq, int entries);
int mlx5_cq_destroy(struct ibv_cq *cq);
int mlx5_cq_arm(struct ibv_cq *cq, int solicited_only);
/*
 * Drops the completions of a QP that makes no more, and frees their entries if it has an SRQ. With
 * no QP, drops those of an XRC SRQ. The caller has locked the CQ.
 */
void mlx5_cq_purge(struct mlx5_cq *cq, const struct mlx5_qp *qp, struct mlx5_srq *srq);
/* For a completion whose QP is not in the table. NULL unless it is a receive of such an SRQ. */
struct mlx5_srq *mlx5_cq_find_xrc(const struct mlx5_cq *cq, const struct mlx5_cqe *cqe);

VB_INLINE struct mlx5_cqe *mlx5_cq_slot(const struct mapped_ring *ring, uint32_t counter)
{
	return mapped_ring_slot(ring, counter & ring->mask);
}

VB_INLINE uint32_t mlx5_cq_key(const struct mlx5_cq *cq, const struct mlx5_cqe *cqe)
{
	return be32toh(*(const __be32 *)((const char *)cqe + cq->key_offset)) & MLX5_24_BITS;
}

VB_INLINE uint8_t mlx5_cq_owner(const struct mapped_ring *ring, uint32_t counter)
{
	return !!(counter & (ring->mask + 1));
}

/* Whether the adapter has written the completion with that counter, in its slot `cqe`. */
VB_INLINE bool mlx5_cq_has(const struct mlx5_cq *cq, uint32_t counter, const struct mlx5_cqe *cqe)
{
	uint8_t last = __atomic_load_n(&cqe->kind_owner, __ATOMIC_RELAXED);

	if (((last ^ counter >> cq->order) & MLX5_CQE_OWNER) ||
	    last >= MLX5_CQE_UNUSED << MLX5_CQE_KIND_SHIFT)
		return false;
	/* The adapter writes that byte last. As the rmb() in the kernel's mlx5_poll_one(). */
	vb_dma_consume();
	return true;
}

/* Gives the adapter back the slots that have been consumed. */
VB_INLINE void mlx5_cq_release(struct mlx5_cq *cq)
{
	/*
	 * They are read before the adapter may overwrite them. This is one barrier more than the
	 * kernel's mlx5_ib_poll_cq() has before mlx5_cq_set_ci().
	 */
	vb_dma_consume();
	__atomic_store_n(&cq->record->cq.consumed, htobe32(cq->consumed & MLX5_24_BITS),
			 __ATOMIC_RELAXED);
}

/* dc.c: says nothing if the states and the mask are right. */
void mlx5_explain_dc_modify(const struct mlx5_qp *qp, enum ibv_qp_state to, int mask) VB_COLD;

/* direct_builders.c */
void mlx5_offer_direct_builders(struct mlx5_qp *qp);

/* domain.c */
int mlx5_pd_alloc(struct ibv_context *context, struct ibv_pd **created);
int mlx5_pd_import(struct ibv_context *context, uint32_t handle, struct ibv_pd **imported);
int mlx5_pd_alloc_parent(const struct ibv_parent_domain_init_attr *attr, struct ibv_pd **created);
int mlx5_pd_dealloc(struct ibv_pd *pd);
/* Notes that an object has joined or left it. The kernel does not know of parent domains. */
void mlx5_pd_count(struct ibv_pd *pd, int change);
int mlx5_td_alloc(struct ibv_context *context, struct ibv_td **created);
int mlx5_td_dealloc(struct ibv_td *td);

/* frame.c: each moves a raw packet's header from the draft's data into its struct mlx5_frame. */
int mlx5_lift_listed_header(const char *call, struct mlx5_qp *qp);
void mlx5_lift_inline_header(struct mlx5_qp *qp, uint32_t length);

/* mr.c */
int mlx5_mr_reg(struct ibv_pd *pd, const struct ibv_mr_init_attr *attr, struct ibv_mr **created);
int mlx5_mr_rereg(struct ibv_mr *mr, int change, struct ibv_pd *pd,
		  const struct ibv_mr_init_attr *attr, enum ibv_rereg_mr_err_code *verdict);
int mlx5_mr_dereg(struct ibv_mr *mr);
int mlx5_mr_import(struct ibv_pd *pd, uint32_t handle, struct ibv_mr **imported);
int mlx5_mr_unimport(struct ibv_mr *mr);
/* Where this process has the memory that `pointer` names, or NULL if it has not mapped it. */
void *mlx5_mr_locate(struct mlx5_context *context, const struct mlx5_pointer *pointer);

/* plan.c */

/* What a QP has before the kernel makes it. */
struct mlx5_plan {
	enum mlx5_transport transport;
	struct ibv_qp_cap cap;
	uint32_t opcodes, transport_units, frame_header, send_blocks;
	/* Its buffer is the receive ring, the send ring, and room to run past that. */
	size_t send_offset, size;
};

int mlx5_plan_qp(const struct mlx5_context *context, const struct ibv_qp_init_attr_ex *attr,
		 struct mlx5_plan *plan);

/* poll.c */
int mlx5_poll_cq(struct ibv_cq *cq, int wanted, struct ibv_wc *wc);
void mlx5_offer_cursor(struct mlx5_cq *cq, uint64_t wc_flags);

/* qp.c */
int mlx5_qp_create(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
		   struct ibv_qp **created);
int mlx5_qp_open(struct ibv_xrcd *xrcd, uint32_t qp_num, struct ibv_qp **opened);
int mlx5_qp_modify(struct ibv_qp *qp, const struct ibv_qp_attr *attr, int mask);
int mlx5_qp_destroy(struct ibv_qp *qp);

/* receive.c */
int mlx5_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int mlx5_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

VB_INLINE void mlx5_publish_receives(__be32 *record, uint16_t count)
{
	/*
	 * The entries, then the record. As the wmb() in the kernel's mlx5_ib_post_recv() and
	 * mlx5_ib_post_srq_recv().
	 */
	vb_dma_publish();
	__atomic_store_n(record, htobe32(count), __ATOMIC_RELAXED);
}

/* send.c */
int mlx5_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
void mlx5_send_init(struct mlx5_qp *qp, bool signal_all);

/* send_any.c */
int mlx5_post_any(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
int mlx5_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind);

/* srq.c */
int mlx5_srq_create(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr,
		    struct ibv_srq **created);
int mlx5_srq_destroy(struct ibv_srq *srq);
int mlx5_srq_number(struct ibv_srq *srq, uint32_t *number);

/* Puts an entry that the adapter has finished with at the end of the free list. */
VB_INLINE void mlx5_srq_recycle(struct mlx5_srq *srq, uint32_t index)
{
	struct mapped_ring *ring = &srq->base.queue.ring;
	struct mlx5_srq_entry *last;

	mlx5_lock(&ring->lock, srq->locked);
	last = mapped_ring_slot(ring, srq->last);
	last->next = htobe32(index);
	srq->last = index;
	vb_spin_unlock(&ring->lock);
}

/* table.c */
/* Gives MLX5_NO_USER_INDEX where completions are of version 0. That may be freed too. */
int mlx5_index_alloc(const char *call, struct mlx5_context *context, uint32_t *index);
void mlx5_index_free(struct mlx5_context *context, uint32_t index);
/* Both leave no completion of an earlier QP with that key. */
int mlx5_table_add(struct mlx5_context *context, struct mlx5_qp *qp);
void mlx5_table_remove(struct mlx5_context *context, struct mlx5_qp *qp);
/* Drops its completions from both of its CQs. */
void mlx5_table_purge(struct mlx5_qp *qp);

/* window.c */
int mlx5_mw_alloc(struct ibv_pd *pd, enum ibv_mw_type type, struct ibv_mw **created);
int mlx5_mw_dealloc(struct ibv_mw *mw);
/* Each finishes the draft, whose control segment has been started. */
int mlx5_encode_bind(const char *call, struct mlx5_qp *qp, const struct ibv_mw *mw, uint32_t rkey,
		     struct ibv_mw_bind_info info) VB_COLD;
int mlx5_encode_invalidation(struct mlx5_qp *qp, uint32_t rkey) VB_COLD;

/* uar.c */
#define MLX5_DOORBELLS 16U
/* The last so many serve one QP each, and need no lock. */
#define MLX5_PRIVATE_DOORBELLS 4U
#define MLX5_MAX_THREAD_DOMAINS 512U

/* Since Linux 5.7 we allocate UARs and choose among them; before, the kernel did both. */
static inline bool mlx5_chooses_uars(const struct mlx5_context *context)
{
	return !context->limits.tot_bfregs;
}

int mlx5_uars_start(struct mlx5_context *context);
void mlx5_uars_stop(struct mlx5_context *context);
/* `td` may be NULL. */
struct mlx5_doorbell *mlx5_doorbell_choose(struct mlx5_context *context, const struct mlx5_td *td);
/* One that only a thread domain's QPs will use. */
int mlx5_doorbell_reserve(struct mlx5_context *context, struct mlx5_doorbell **doorbell);
/* The one that the kernel has chosen. */
int mlx5_doorbell_accept(struct mlx5_context *context, uint32_t number,
			 struct mlx5_doorbell **doorbell);
void mlx5_doorbell_release(struct mlx5_context *context, struct mlx5_doorbell *doorbell);
/* Maps one of the pages that the kernel names by a command and an index. */
int mlx5_map_page(const char *call, struct mlx5_context *context, enum mlx5_ib_mmap_cmd command,
		  uint32_t index, int protection, void **page);

#endif
