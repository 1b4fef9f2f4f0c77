/*
 * What the providers share whose queues are rings in mapped memory: the objects, and their lives.
 *
 * A provider adds its ring formats. It includes send.h, receive.h and poll.h in one file each, and
 * defines the few inline functions that they declare; they make the verbs from those.
 *
 * Each create takes the size of the provider's object, which starts with ours, and gives it zeroed.
 * The provider then maps the rings, or calls the destroy op if it cannot.
 */
#ifndef VB_MAPPED_OBJECTS_H
#define VB_MAPPED_OBJECTS_H

#include <errno.h>
#include <pthread.h>

#include "common/spinlock.h"
#include "libibverbs/uverbs/uverbs.h"

#define MAPPED_OPCODE(name) (1U << IBV_WR_##name)
#define MAPPED_SENDS (MAPPED_OPCODE(SEND) | MAPPED_OPCODE(SEND_WITH_IMM))
#define MAPPED_WRITES (MAPPED_OPCODE(RDMA_WRITE) | MAPPED_OPCODE(RDMA_WRITE_WITH_IMM))
#define MAPPED_FETCHES                                                                             \
	(MAPPED_OPCODE(RDMA_READ) | MAPPED_OPCODE(ATOMIC_CMP_AND_SWP) |                            \
	 MAPPED_OPCODE(ATOMIC_FETCH_AND_ADD))
#define MAPPED_WINDOWS                                                                             \
	(MAPPED_OPCODE(BIND_MW) | MAPPED_OPCODE(LOCAL_INV) | MAPPED_OPCODE(SEND_WITH_INV))

/* The send flags that any request may have. */
#define MAPPED_COMMON_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED)
#define MAPPED_MAX_MESSAGE (1ULL << 31)

/* The device can write all over a ring, so its shape and our place in it are kept here. */
struct mapped_ring {
	/* Held to post or poll, and to replace the ring. */
	struct vb_spinlock lock;
	/* The slot that we fill or read next; never above `mask`. */
	uint32_t next;
	/* For a reader: how far the device had written when we last looked. */
	uint32_t end;
	uint32_t mask, stride;
	char *slots;
	void *mapping;
	size_t size;
};

struct mapped_context {
	struct vb_uverbs_context uverbs;
	/* Covers `qps`, a search tree by number. Receive queues are locked under it. */
	pthread_mutex_t mutex;
	void *qps;
};

struct mapped_cq {
	struct vb_uverbs_cq uverbs;
	struct mapped_ring ring;
	/* The completion under the cursor of ibv_start_poll(). */
	const struct ibv_wc *current;
};

struct mapped_receive_queue {
	struct mapped_ring ring;
	uint32_t depth, max_sge;
};

struct mapped_srq {
	struct vb_uverbs_srq uverbs;
	struct mapped_receive_queue queue;
};

/* What lies between ibv_wr_start() and its end. */
struct mapped_batch {
	uint32_t count;
	/* 0, the first errno, or MAPPED_UNADDRESSED. */
	int fault;
	/* The request that setters add to, or NULL. */
	void *entry;
	enum ibv_wr_opcode opcode;
};

/* The latest request is a datagram, and has no destination yet. */
#define MAPPED_UNADDRESSED (-1)

struct mapped_send_queue {
	struct mapped_ring ring;
	uint32_t depth, max_sge, max_inline;
	/* Of MAPPED_OPCODE(): all that the QP can do, and those that may be inline. */
	uint32_t opcodes, inline_opcodes;
	/* MAPPED_UNADDRESSED if each request needs a destination, else 0. */
	int addressing;
	struct mapped_batch batch;
};

/* Reasons for a post to leave the fast path. */
enum mapped_obstacle {
	MAPPED_CANNOT_SEND = 1 << 0,
	MAPPED_CANNOT_RECEIVE = 1 << 1,
	/* It was moved to ERR, or one of its completions was an error. */
	MAPPED_MAY_HAVE_FAILED = 1 << 2,
};

struct mapped_qp {
	struct vb_uverbs_qp uverbs;
	_Atomic uint32_t obstacles;
	/* Its handle may already be another QP's. Only for those that no mapped_context lists. */
	_Atomic bool leaving;
	/* When it last gained MAPPED_MAY_HAVE_FAILED by a completion. */
	_Atomic uint64_t error_time;
	/*
	 * Sees each error completion with its number, once marked; `first` if it had no mark
	 * before. That may be a destroyed QP's, whose number it has taken. It must not take the
	 * send queue's lock, under which a program may poll.
	 */
	void (*on_error)(struct mapped_qp *qp, const struct ibv_wc *wc, bool first);
	struct mapped_send_queue sq VB_ALIGNED(VB_CACHE_LINE);
	struct mapped_receive_queue rq VB_ALIGNED(VB_CACHE_LINE);
};

#define mapped_context_of(ibv)                                                                     \
	vb_container_of(ibv, struct mapped_context, uverbs.base.verbs.context)
#define mapped_cq_of(cq) vb_container_of(cq, struct mapped_cq, uverbs.ibv)
#define mapped_qp_of(qp) vb_container_of(qp, struct mapped_qp, uverbs.ibv)
#define mapped_srq_of(srq) vb_container_of(srq, struct mapped_srq, uverbs.ibv)

/* Zeroed memory that starts a cache line, for free(). */
int mapped_allocate(const char *call, size_t size, void **memory);

/* For a driver's start() and stop(). */
int mapped_context_start(struct vb_uverbs_context *context, const struct vb_udata *udata);
void mapped_context_stop(struct vb_uverbs_context *context);
int mapped_context_add(struct mapped_qp *qp);
void mapped_context_remove(struct mapped_qp *qp);
/*
 * Marks the completion's QP, if it still exists, as one that may have failed. True if the QP has
 * more to tell than the status does, which is then in `cause`, a sentence.
 */
bool mapped_context_suspect(struct ibv_context *context, const struct ibv_wc *wc, char *cause);

/* Maps a ring of no shape yet. */
int mapped_ring_map(const char *call, struct ibv_context *context, uint64_t offset, size_t size,
		    struct mapped_ring *ring);
/* Lays `count` slots over the mapping, from `start` bytes in. Refuses what does not fit. */
int mapped_ring_shape(const char *call, struct mapped_ring *ring, size_t start, uint64_t count,
		      uint32_t stride);
void mapped_ring_unmap(struct mapped_ring *ring);
/* Unmaps `ring` and makes it `fresh`, but for its lock. */
void mapped_ring_replace(struct mapped_ring *ring, const struct mapped_ring *fresh);

VB_INLINE void *mapped_ring_slot(const struct mapped_ring *ring, uint32_t index)
{
	return ring->slots + (size_t)index * ring->stride;
}

/* Refuses wc_flags beyond those of struct ibv_wc and `wc_flags`, which may name a timestamp. */
int mapped_cq_create_offering(uint64_t wc_flags, struct ibv_context *context,
			      const struct ibv_cq_init_attr_ex *attr, const struct vb_udata *udata,
			      size_t size, struct mapped_cq **created);
#define mapped_cq_create(...) mapped_cq_create_offering(0, __VA_ARGS__)
int mapped_cq_destroy(struct ibv_cq *cq);
/* Sets the functions of an extended CQ that need no decoder. */
void mapped_cq_offer_readers(struct ibv_cq_ex *cq);
/* Records `cause`, which may be NULL, for a completion that is no flush and for later flushes. */
void mapped_explain_failure(const struct ibv_wc *wc, const char *cause) VB_COLD;
/* Explains an error completion, and tells its QP. */
void mapped_cq_note_error(struct mapped_cq *cq, const struct ibv_wc *wc) VB_COLD;

int mapped_srq_create(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr,
		      const struct vb_udata *udata, size_t size, struct mapped_srq **created);
int mapped_srq_destroy(struct ibv_srq *srq);

/* `opcodes` are those that the device has for this type of QP; send_ops_flags must keep to them. */
int mapped_qp_create(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
		     uint32_t opcodes, const struct vb_udata *udata, size_t size,
		     struct mapped_qp **created);
/* Ends its creation, once its rings are mapped. Posts are held to these capacities. */
int mapped_qp_start(struct mapped_qp *qp, const struct ibv_qp_cap *cap);
/* Sets the obstacles for a state that the program has chosen. */
void mapped_qp_note_state(struct mapped_qp *qp, enum ibv_qp_state state);
int mapped_qp_destroy(struct ibv_qp *qp);
/* Reports our capacities, for a driver that knows only the shape of the rings. */
int mapped_qp_query(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask,
		    struct ibv_qp_init_attr *init_attr);
/* Asks the kernel if it is in `state` or a later one, and settles MAPPED_MAY_HAVE_FAILED so. */
bool mapped_qp_has_reached(struct mapped_qp *qp, enum ibv_qp_state state);
/* Moves it to ERR, or has the kernel enter that state afresh. */
int mapped_qp_fail(struct mapped_qp *qp);

VB_INLINE bool mapped_qp_has(struct mapped_qp *qp, uint32_t obstacles)
{
	return atomic_load_explicit(&qp->obstacles, memory_order_relaxed) & obstacles;
}

#endif
