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
#include <infiniband/mlx5dv.h>
#include <rdma/mlx5-abi.h>

#include "common/mmio.h"
#include "providers/mapped/objects.h"
#include "providers/mlx/common/buffer.h"
#include "providers/mlx/common/records.h"
#include "providers/mlx/common/table.h"
#include "providers/mlx/mlx5/hardware.h"

/* A send register. Its two halves are used in turn. */
struct mlx5_doorbell {
	/* Taken only if `locked`; covers `turn` and the register. */
	struct vb_spinlock lock;
	bool locked;
	/* `turn` is 0 or `half`. A descriptor of up to `half` bytes is written whole: BlueFlame. */
	uint32_t turn, half;
	/* NULL until its page is mapped. */
	char *reg;
	/* Under the context's mutex. */
	uint32_t uar, users;
} VB_ALIGNED(VB_CACHE_LINE);

struct mlx5_context;

/* Zeroed memory for the adapter: our own, or else a program's, to go back to `source`. */
struct mlx5_buffer {
	struct mlx_buffer memory;
	struct mlx5dv_ctx_allocators source;
};

/* The user indexes below `count` are taken, but for a stack of those given back. */
struct mlx5_indexes {
	uint32_t *vacant;
	uint32_t count, vacancies, room;
};

/* What mlx5dv_create_cq() and mlx5dv_create_qp() add to the call that they make. */
struct mlx5_options {
	/* 0 for the context's. */
	uint32_t cqe_size;
	bool pad_cqes, never_scatter, always_scatter;
	/* Of MLX5_QP_FLAG_, among them the type of a DC QP. */
	uint32_t qp_flags;
	uint64_t dc_key;
};

/* All that libmlx5 calls. It reads our objects, and does not link to the provider. */
struct mlx5_direct_ops {
	/* The calling thread's. */
	struct mlx5_options *(*options)(void);
	int (*read_clock)(const char *call, struct mlx5_context *context,
			  struct mlx5_ib_clock_info *clock);
	int (*describe)(struct mlx5_context *context, struct mlx5dv_context *attr);
	int (*query_port)(struct mlx5_context *context, uint32_t port, struct mlx5dv_port *info);
};

struct mlx5_context {
	struct vb_uverbs_context uverbs;
	struct mlx5_ib_alloc_ucontext_resp limits;
	const struct mlx5_direct_ops *direct;
	struct mlx_records records;
	/* From the environment. */
	bool locked, blueflame, scatter;
	uint32_t cqe_size;
	/* Of enum mlx5_link, or 0 until asked for. */
	_Atomic uint8_t links[UINT8_MAX + 1];
	/* Whether `regions` has ever held anything: see mr.c. */
	_Atomic bool translates;
	struct mlx_table regions;

	/* Covers changes to all that follows, and the counts of domains' users. */
	pthread_mutex_t mutex;
	/* The first takes no descriptors. After the `pooled` ones come those of thread domains. */
	struct mlx5_doorbell *doorbells;
	uint32_t doorbell_count, pooled;
	/* The first's page, through which CQs are armed. */
	void *arm_page;
	const struct mlx5_ib_clock_info *clock;
	void *counter_page;
	struct mlx5dv_ctx_allocators allocators;
	struct mlx5_indexes indexes;
	/* By key: see table.c. A poll reads it without the mutex. */
	struct mlx_table qps;
};

enum mlx5_link {
	MLX5_LINK_INFINIBAND = 1,
	MLX5_LINK_INFINIBAND_GLOBAL,
	MLX5_LINK_ETHERNET,
};

struct mlx5_td {
	struct ibv_td ibv;
	struct mlx5_doorbell *doorbell;
	/* Parent domains. */
	uint32_t users;
};

struct mlx5_pd {
	struct ibv_pd ibv;
	/* An imported PD has none. */
	uint32_t number;
	bool has_number;
	/* Parent domains made from it, and a parent domain's QPs. */
	uint32_t users;
	/* Only a parent domain has these. */
	struct mlx5_pd *base;
	struct mlx5_td *td;
};

struct mlx5_ah {
	struct ibv_ah ibv;
	struct mlx5_address address;
	bool in_kernel;
};

/* Of base.ring it uses the lock, mask and stride; `slots` is the first struct mlx5_cqe. */
struct mlx5_cq {
	struct mapped_cq base;
	uint32_t consumed;
	/* The ring has 2 to this power of slots. */
	uint32_t order;
	bool locked;
	union mlx5_record *record;
	struct mlx_table *qps;
	/* Where a completion has its QP's key. */
	size_t key_offset;
	/* The XRC SRQs that complete here. */
	struct mlx5_srq *srqs;
	/* Under the cursor of ibv_start_poll(). */
	struct ibv_wc wc;
	__be64 timestamp;
	struct mlx5_buffer buffer, record_buffer;
	uint32_t number;
	/* Or NULL. */
	struct ibv_pd *parent_domain;
	/* The program reads the ring itself, so we do not know how far it has come. */
	bool exposed;
};

/* base.queue.ring.next is the entry to fill next, and `last` ends the list of free ones. */
struct mlx5_srq {
	struct mapped_srq base;
	uint32_t last;
	uint32_t posted;
	bool locked;
	uint64_t *ids;
	union mlx5_record *record;
	struct mlx5_buffer buffer, record_buffer;
	uint32_t number;
	/* For XRC: its user index, what its completions call it, its CQ, and the next there. */
	uint32_t index, key;
	struct mlx5_cq *cq;
	struct mlx5_srq *next;
};

/* What a completion needs to know of a request, kept at the index of its first block. */
struct mlx5_request {
	uint64_t id;
	/* Its place among all of the QP's requests, counting from 1. */
	uint32_t ordinal;
	enum ibv_wc_opcode opcode;
};

/* Where a request starts. */
struct mlx5_position {
	/* Of blocks. */
	uint32_t counter;
	/* The request before it changes a key, which it must wait for. */
	uint32_t follows_key;
};

/* The request being built. It may run past the ring's end, into room that is left there. */
struct mlx5_draft {
	struct mlx5_control *control;
	/* Where its data starts, and how many units come before that. */
	void *data;
	uint32_t header;
	/* In the batch, counting from 1. */
	uint32_t place;
	struct mlx5_position at;
	/* The request before it. */
	struct mlx5_control *previous;
};

enum mlx5_transport {
	MLX5_RC,
	MLX5_UC,
	MLX5_UD,
	MLX5_DC_INITIATOR,
	MLX5_DC_TARGET,
	MLX5_XRC_TARGET,
	/* These two have a segment of their own after the control segment. */
	MLX5_XRC_INITIATOR,
	MLX5_RAW_PACKET,
};

/* What a receive's completion tells of where it came from. */
enum mlx5_origin {
	MLX5_FROM_INFINIBAND,
	MLX5_FROM_ROCE,
	MLX5_FROM_ETHERNET,
};

/* An XRC_RECV QP and a DC target have no rings, record or doorbell. */
struct mlx5_qp {
	struct mapped_qp base;
	uint64_t *receive_ids;
	union mlx5_record *record;
	/* In the record, or `receives_held` while the adapter must not see them. */
	__be32 *receive_count, receives_held;
	bool locked;
	enum mlx5_origin origin;

	struct mlx5_draft draft VB_ALIGNED(VB_CACHE_LINE);
	struct mlx5_request *requests;
	struct mlx5_doorbell *doorbell;
	char *send_end;
	struct mlx5_position next;
	uint32_t sends_posted;
	/* The units that every transfer starts with: control, and then any that `transport` has. */
	uint32_t transport_units;
	enum mlx5_transport transport;
	/* How much of a raw packet goes in its struct mlx5_frame. */
	uint32_t frame_header;
	/* The IBV_WR_ values below this may take the short way: see put_plain(). */
	uint32_t plain_opcodes;
	__be32 control_qp_num;
	/* A control segment's flags by `follows_key`, then by fence, signaled and solicited. */
	__be32 control_flags[2][8];

	/* Written under a CQ's lock, and read by posts. */
	_Atomic uint32_t sends_done VB_ALIGNED(VB_CACHE_LINE);
	_Atomic uint32_t receives_done;

	struct mlx5_buffer buffer, record_buffer;
	struct mlx5dv_qp_ex direct;
	/* Its user index, and what its completions call it. */
	uint32_t index, key;
	/* The kernel has destroyed it, and has given its number to another. */
	_Atomic bool superseded;
};

#define mlx5_context_of(ibv) vb_container_of(ibv, struct mlx5_context, uverbs.base.verbs.context)
#define mlx5_pd_of(pd) vb_container_of(pd, struct mlx5_pd, ibv)
#define mlx5_ah_of(ah) vb_container_of(ah, struct mlx5_ah, ibv)
#define mlx5_cq_of(cq) vb_container_of(cq, struct mlx5_cq, base.uverbs.ibv)
#define mlx5_qp_of(qp) vb_container_of(qp, struct mlx5_qp, base.uverbs.ibv)
#define mlx5_qp_of_direct(ex) vb_container_of(ex, struct mlx5_qp, direct)
#define mlx5_srq_of(srq) vb_container_of(srq, struct mlx5_srq, base.uverbs.ibv)

/* Unlocking is a plain store, and needs no such condition. */
VB_INLINE void mlx5_lock(struct vb_spinlock *lock, bool locked)
{
	if (locked)
		vb_spin_lock(lock);
}

static inline uint64_t mlx5_power_of_two(uint64_t least)
{
	return least > 1 ? 1ULL << (64 - __builtin_clzll(least - 1)) : 1;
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
/* The register of the adapter's cycles: two big-endian words. NULL if the kernel does not show it.
 */
void *mlx5_clock_counter(struct mlx5_context *context);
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
/* Notes that a QP has joined or left it. */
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

/* window.c: each finishes the draft, whose control segment has been started. */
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
