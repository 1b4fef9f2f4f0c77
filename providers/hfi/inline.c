/*
 * Inline data, which these adapters lack. The kernel grants none, ignores IBV_SEND_INLINE and reads
 * the buffer later, when a program that trusts the flag may have reused it. So we copy the data to
 * a region of our own, which a QP gets when it first needs one.
 */
#include <sys/mman.h>

#include "common/copy.h"
#include "providers/hfi/hfi.h"

/* What other adapters may grant unasked, and the most that they grant at all. */
#define LEAST_ROOM 256U
#define MOST_ROOM 1024U

/*
 * The kernel holds at most sq.depth requests and ends them in order, so of one slot more than that
 * the next is always free. A forked child posts to the same queue, and so shares all of this.
 */
struct hfi_copies {
	/* Held until the kernel has the request, so that slots are queued in their order. */
	struct vb_spinlock lock;
	uint32_t next;
	struct ibv_mr *mr;
	char slots[] VB_ALIGNED(VB_CACHE_LINE);
};

void hfi_inline_init(struct hfi_qp *qp, uint32_t asked)
{
	qp->inline_room = vb_min(vb_max(asked, LEAST_ROOM), MOST_ROOM);
}

static size_t size_of_copies(const struct hfi_qp *qp)
{
	return sizeof(struct hfi_copies) + (qp->mapped.sq.depth + (size_t)1) * qp->inline_room;
}

static struct hfi_copies *make_copies(const struct hfi_qp *qp)
{
	size_t size = size_of_copies(qp);
	struct hfi_copies *copies =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (copies == MAP_FAILED)
		return NULL;
	/* The kernel wants write access for the data of a SEND_WITH_INV. */
	copies->mr = ibv_reg_mr(qp->mapped.uverbs.ibv.pd, copies, size, IBV_ACCESS_LOCAL_WRITE);
	if (!copies->mr) {
		munmap(copies, size);
		return NULL;
	}
	/* ibv_fork_init() keeps regions from a child, which shared pages do not need. */
	madvise(copies, size, MADV_DOFORK);
	return copies;
}

static struct hfi_copies *find_copies(struct hfi_qp *qp)
{
	struct hfi_copies *copies;

	vb_spin_lock(&qp->mapped.sq.ring.lock);
	if (!qp->copies)
		qp->copies = make_copies(qp);
	copies = qp->copies;
	vb_spin_unlock(&qp->mapped.sq.ring.lock);
	return copies;
}

void hfi_inline_free(struct hfi_copies *copies)
{
	if (copies) {
		size_t size = copies->mr->length;

		ibv_dereg_mr(copies->mr);
		munmap(copies, size);
	}
}

static int post_copy(struct hfi_qp *qp, struct hfi_copies *copies, struct ibv_send_wr wr)
{
	struct ibv_sge sge = { .lkey = copies->mr->lkey };
	struct ibv_send_wr *refused;
	char *slot;
	int error;

	vb_spin_lock(&copies->lock);
	slot = copies->slots + (size_t)copies->next * qp->inline_room;
	for (const struct ibv_sge *piece = wr.sg_list; wr.num_sge; wr.num_sge--, piece++) {
		if (!piece->length)
			continue;
		vb_copy(slot + sge.length, (const void *)(uintptr_t)piece->addr, piece->length);
		sge.length += piece->length;
	}
	sge.addr = (uintptr_t)slot;
	wr.sg_list = &sge;
	wr.num_sge = 1;
	error = vb_uverbs_post_send(&qp->mapped.uverbs.ibv, &wr, 1, 1, &refused);
	if (!error)
		copies->next = copies->next == qp->mapped.sq.depth ? 0 : copies->next + 1;
	vb_spin_unlock(&copies->lock);
	return error;
}

int hfi_inline_post(struct hfi_qp *qp, struct ibv_send_wr *wr, uint64_t length)
{
	struct hfi_copies *copies = length <= qp->inline_room ? find_copies(qp) : NULL;
	struct ibv_send_wr *refused;

	if (copies)
		return post_copy(qp, copies, *wr);
	/* With rdma-core it works if the lkeys are good, and so it must here. */
	vb_log(VB_LOG_WARN,
	       "ibv_post_send(QP 0x%x): %s, so the inline data is read later, by its lkeys",
	       qp->mapped.uverbs.ibv.qp_num,
	       length > qp->inline_room ? "it is more than the QP asked for, or than 1 KiB"
					: "no memory could be registered for a copy");
	return vb_uverbs_post_send(&qp->mapped.uverbs.ibv, wr, 1, (size_t)wr->num_sge, &refused);
}
