/*
 * Breaks one of rdmavt's rules, which its model must report. It is built against rdma-core, and
 * finds the rings by standing before mmap(). "none" does the same by hand without a fault.
 */
#include <dlfcn.h>
#include <rdma/rvt-abi.h>
#include <sys/mman.h>

#include "faults.h"

#define DEPTH 4
#define ENTRIES 16
#define SLOT_SIZE (sizeof(struct rvt_rwqe) + sizeof(struct rvt_wqe_sge))

static void *last_ring;

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	__typeof__(&mmap) real = dlsym(RTLD_NEXT, "mmap");

	if (!(flags & MAP_SHARED))
		return real(address, size, protection, flags, fd, offset);
	size += planted("map_size") * getpagesize();
	offset += planted("map_offset") * getpagesize();
	protection &= ~(planted("map_read_only") ? PROT_WRITE : 0);
	return last_ring = real(address, size, protection, flags, fd, offset);
}

static void post_receive(volatile struct rvt_rwq *ring)
{
	volatile struct rvt_rwqe *slot =
		(struct rvt_rwqe *)((char *)ring->wq + ring->head.val * SLOT_SIZE);

	slot->num_sge = 1 + planted("receive_size");
	ring->head.val = (ring->head.val + 1) % (DEPTH + 1);
}

/* The kernel reads the ring when the QP fails. */
static void flush_receives(struct ibv_pd *pd, struct ibv_cq *cq)
{
	struct ibv_qp_init_attr shape = {
		.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC, .cap = { 1, DEPTH, 1, 1, 0 }
	};
	struct ibv_qp *qp = ibv_create_qp(pd, &shape);
	volatile struct rvt_rwq *ring = last_ring;

	need(qp, "QP");
	move_to(qp, IBV_QPS_INIT);
	for (int i = 0; i < DEPTH; i++)
		post_receive(ring);
	ring->head.val += planted("receive_head");
	ring->tail.val += planted("receive_tail");
	move_to(qp, IBV_QPS_ERR);
	for (int i = 0; i < DEPTH; i++)
		await_completion(cq);
	need(!ibv_destroy_qp(qp), "destroying the QP");
}

/* The kernel counts an SRQ's receives when it is resized, even if it then refuses. */
static void fill_an_srq(struct ibv_pd *pd)
{
	struct ibv_srq *srq =
		ibv_create_srq(pd, &(struct ibv_srq_init_attr){ .attr = { DEPTH, 1, 0 } });
	volatile struct rvt_rwq *ring = last_ring;

	need(srq, "SRQ");
	for (int i = 0; i < DEPTH; i++)
		post_receive(ring);
	need(ibv_modify_srq(srq, &(struct ibv_srq_attr){ .max_wr = 1 }, IBV_SRQ_MAX_WR), "shrunk");
	if (!planted("receive_overrun"))
		return;
	post_receive(ring);
	ibv_modify_srq(srq, &(struct ibv_srq_attr){ .max_wr = 1 }, IBV_SRQ_MAX_WR);
}

int main(int argc, char **argv)
{
	volatile struct rvt_cq_wc *ring;
	struct ibv_pd *pd = open_pd();
	struct ibv_cq *cq;

	choose_fault(argc, argv);
	need((cq = ibv_create_cq(pd->context, ENTRIES, NULL, NULL, 0)), "CQ");
	ring = last_ring;
	flush_receives(pd, cq);
	fill_an_srq(pd);
	ring->head.val += planted("cq_head");
	ring->tail.val += planted("cq_overrun") + planted("cq_tail") * ENTRIES;
	return ibv_destroy_cq(cq);
}
