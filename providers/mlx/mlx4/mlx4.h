/*
 * The provider for ConnectX-3. Its queues lie in our own memory, which the kernel pins, and it
 * rings through a mapped page of registers. The objects extend those of providers/mapped, whose
 * rings give the lock and the shape; the places in them are counters that run freely.
 *
 * Locks are taken in this order: the context's mutex, a CQ, a work queue, the registers. The
 * functions that comments name are those of the kernel's driver.
 */
#ifndef VB_MLX4_MLX4_H
#define VB_MLX4_MLX4_H

#include <endian.h>

#include "providers/mapped/objects.h"
#include "providers/mlx/common/buffer.h"
#include "providers/mlx/common/records.h"
#include "providers/mlx/common/table.h"
#include "providers/mlx/mlx4/hardware.h"

#define MLX4_MAX_PORTS 2

struct mlx4_port {
	bool known, ethernet;
	int gids;
};

struct mlx4_context {
	struct vb_uverbs_context uverbs;
	struct ibv_device_attr limits;
	uint32_t cqe_size;
	struct mlx_records records;
	/* Covers `ports`. Nothing is locked under it, so a cursor's owner may take it. */
	pthread_mutex_t ports_mutex;
	struct mlx4_port ports[MLX4_MAX_PORTS];
	/* Covers changes to the tables, and keeps what is in them alive. */
	pthread_mutex_t mutex;
	struct mlx_table qps, xrc_srqs;
	char *uar;
	/* A register that takes a whole request, in two halves used in turn. The size may be 0. */
	char *blueflame;
	uint32_t blueflame_size;
	struct {
		struct vb_spinlock lock;
		uint32_t blueflame_offset;
	} registers;
};

struct mlx4_pd {
	struct ibv_pd ibv;
	uint32_t number;
};

struct mlx4_ah {
	struct ibv_ah ibv;
	/* All but the QP number and the Q_Key. */
	struct mlx4_datagram datagram;
};

/* What the kernel pins for a queue. */
struct mlx4_memory {
	struct mlx_buffer buffer;
	__be32 *record;
};

struct mlx4_cq {
	struct mapped_cq mapped;
	/* Written under the ring's lock, and read without it to arm. */
	_Atomic uint32_t consumed;
	uint32_t number;
	struct mlx4_context *context;
	struct mlx4_memory memory;
	/* Under the cursor. The entry goes back to the adapter when that moves on. */
	const struct mlx4_cqe *entry;
	struct ibv_wc decoded;
};

struct mlx4_srq {
	struct mapped_srq mapped;
	/* The ends of the list of free entries. The last stays unused, to be linked from. */
	uint32_t first_free, last_free;
	uint16_t posted;
	/* Only for XRC. */
	uint32_t number;
	struct mlx4_cq *cq;
	struct mlx4_memory memory;
	uint64_t ids[];
};

struct mlx4_progress {
	/* Under the ring's lock. */
	uint32_t posted;
	/* Written under the CQ's lock. */
	_Atomic uint32_t completed;
	/* The wr_id in each slot. */
	uint64_t *ids;
};

/* An XRC_RECV QP lives in the kernel, and has no memory here. */
struct mlx4_qp {
	struct mapped_qp mapped;
	struct mlx4_progress sends;
	/* How many slots the adapter may read ahead. */
	uint32_t headroom;
	/* A control segment's flags, by IBV_SEND_SIGNALED and IBV_SEND_SOLICITED. */
	__be32 control_flags[4];
	__be32 doorbell;
	/* Each request names its destination: a datagram's, or an SRQ. */
	bool addressed;
	struct mlx4_context *context;
	struct mlx4_progress receives VB_ALIGNED(VB_CACHE_LINE);
	struct mlx4_memory memory;
	struct mlx4_srq *srq;
	bool on_ethernet;
	uint64_t ids[];
};

#define mlx4_context_of(ibv) vb_container_of(ibv, struct mlx4_context, uverbs.base.verbs.context)
#define mlx4_pd_of(pd) vb_container_of(pd, struct mlx4_pd, ibv)
#define mlx4_ah_of(ah) vb_container_of(ah, struct mlx4_ah, ibv)
#define mlx4_cq_of(cq) vb_container_of(cq, struct mlx4_cq, mapped.uverbs.ibv)
#define mlx4_srq_of(srq) vb_container_of(srq, struct mlx4_srq, mapped.uverbs.ibv)
#define mlx4_qp_of(qp) vb_container_of(qp, struct mlx4_qp, mapped.uverbs.ibv)

/* The slot of a free-running counter. */
VB_INLINE void *mlx4_slot(const struct mapped_ring *ring, uint32_t counter)
{
	return mapped_ring_slot(ring, counter & ring->mask);
}

VB_INLINE bool mlx4_is_full(struct mlx4_progress *progress, uint32_t posted, uint32_t depth)
{
	/* Pairs with complete() in poll.c: a slot's wr_id has been read before it is reused. */
	return posted - atomic_load_explicit(&progress->completed, memory_order_acquire) >= depth;
}

/* NULL if the adapter has not written that entry yet. */
VB_INLINE struct mlx4_cqe *mlx4_cqe_at(const struct mapped_ring *ring, uint32_t counter)
{
	struct mlx4_cqe *cqe = mlx4_slot(ring, counter);
	uint8_t kind = *(volatile uint8_t *)&cqe->kind;

	return !(kind & MLX4_CQE_OWNER) == !(counter & (ring->mask + 1)) ? cqe : NULL;
}

/* The SRQ of a completion that came through an XRC_RECV QP, which may be another process's. */
static inline struct mlx4_srq *mlx4_xrc_srq_of(struct mlx4_context *context,
					       const struct mlx4_cqe *cqe)
{
	if (!(be32toh(cqe->qp_num) & MLX4_XRC_TARGET) || (cqe->kind & MLX4_CQE_OF_SEND))
		return NULL;
	return mlx_table_find(&context->xrc_srqs, be32toh(cqe->source));
}

int mlx4_context_start(struct vb_uverbs_context *uverbs);
void mlx4_context_stop(struct vb_uverbs_context *uverbs);
int mlx4_query_device(struct ibv_context *context, struct ibv_device_attr_ex *attr);
int mlx4_find_port(const char *call, struct mlx4_context *context, uint8_t number,
		   struct mlx4_port *port);
/* Refuses a `value` above the device's limit, which is called `limit_name`. */
int mlx4_check_limit(const char *call, const char *name, uint32_t value, const char *limit_name,
		     int limit);
int mlx4_memory_alloc(const char *call, struct mlx4_context *context, size_t size,
		      struct mlx4_memory *memory);
void mlx4_memory_free(struct mlx4_context *context, struct mlx4_memory *memory);
/* Takes a destroyed object, whose CQs have been cleaned, out of its table. */
void mlx4_unlist(struct mlx4_context *context, struct mlx_table *table, uint32_t number,
		 void *object);

int mlx4_pd_alloc(struct ibv_context *context, struct ibv_pd **allocated);
int mlx4_pd_import(struct ibv_context *context, uint32_t handle, struct ibv_pd **imported);
int mlx4_pd_dealloc(struct ibv_pd *pd);
int mlx4_ah_create(struct ibv_pd *pd, const struct ibv_ah_attr *attr, struct ibv_ah **created);
int mlx4_ah_destroy(struct ibv_ah *ah);

int mlx4_cq_create(struct ibv_context *ibv, const struct ibv_cq_init_attr_ex *attr, bool extended,
		   struct ibv_cq **created);
int mlx4_cq_resize(struct ibv_cq *ibv, int entries);
int mlx4_cq_destroy(struct ibv_cq *ibv);
int mlx4_cq_arm(struct ibv_cq *ibv, int solicited_only);
/*
 * Drops the completions of a QP that makes no more, and frees their entries if it has an SRQ. With
 * no QP, drops those of an XRC SRQ. Does nothing once the object has lost its place in the table.
 */
void mlx4_cq_clean(struct mlx4_cq *cq, const struct mlx4_qp *qp, struct mlx4_srq *srq);
void mlx4_cq_offer_cursor(struct mlx4_cq *cq);
int mlx4_poll_cq(struct ibv_cq *cq, int wanted, struct ibv_wc *wc);

int mlx4_srq_create(struct ibv_context *ibv, struct ibv_srq_init_attr_ex *attr,
		    struct ibv_srq **created);
int mlx4_srq_destroy(struct ibv_srq *ibv);
/* Frees the entry that a completion names, and returns its wr_id. */
uint64_t mlx4_srq_complete(struct mlx4_srq *srq, const struct mlx4_cqe *cqe);

/* The shape of a QP's rings, before the kernel makes it. */
struct mlx4_plan {
	struct ibv_qp_cap cap;
	uint32_t opcodes;
	uint32_t send_slots, send_stride, headroom;
	/* 0 for a QP without a receive ring. */
	uint32_t receive_slots, receive_stride;
};

/* `plan` starts zeroed. */
int mlx4_plan_qp(struct ibv_context *ibv, const struct ibv_qp_init_attr_ex *attr,
		 struct mlx4_plan *plan);
int mlx4_qp_create(struct ibv_context *ibv, struct ibv_qp_init_attr_ex *attr,
		   struct ibv_qp **created);
int mlx4_qp_open(struct ibv_xrcd *xrcd, uint32_t qp_num, struct ibv_qp **opened);
int mlx4_qp_modify(struct ibv_qp *ibv, const struct ibv_qp_attr *attr, int mask);
int mlx4_qp_destroy(struct ibv_qp *ibv);

int mlx4_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
int mlx4_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind);
int mlx4_post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int mlx4_post_srq_recv(struct ibv_srq *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

#endif
