/*
 * Shorthand for the common verbs on an id's own QP, PD and CQs. A call that returns int gives 0, or
 * -1 and sets errno. `context` becomes the completion's wr_id; `flags` is enum ibv_send_flags.
 */
#ifndef RDMA_VERBS_H
#define RDMA_VERBS_H

#include <assert.h> /* programs rely on getting it from here */
#include <errno.h>

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#ifdef __cplusplus
extern "C" {
#endif

/* From the verbs' way of failing to librdmacm's. */
static inline int rdma_seterrno(int error)
{
	if (!error)
		return 0;
	errno = error;
	return -1;
}

int rdma_create_srq(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
int rdma_create_srq_ex(struct rdma_cm_id *id, struct ibv_srq_init_attr_ex *attr);
void rdma_destroy_srq(struct rdma_cm_id *id);

/* Memory to send from and receive into. */
static inline struct ibv_mr *rdma_reg_msgs(struct rdma_cm_id *id, void *addr, size_t length)
{
	return ibv_reg_mr(id->pd, addr, length, IBV_ACCESS_LOCAL_WRITE);
}

/* Memory that the peer may also read. */
static inline struct ibv_mr *rdma_reg_read(struct rdma_cm_id *id, void *addr, size_t length)
{
	return ibv_reg_mr(id->pd, addr, length, IBV_ACCESS_REMOTE_READ | IBV_ACCESS_LOCAL_WRITE);
}

/* Memory that the peer may also write. */
static inline struct ibv_mr *rdma_reg_write(struct rdma_cm_id *id, void *addr, size_t length)
{
	return ibv_reg_mr(id->pd, addr, length, IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_LOCAL_WRITE);
}

static inline int rdma_dereg_mr(struct ibv_mr *mr)
{
	return rdma_seterrno(ibv_dereg_mr(mr));
}

/* Inline data needs no region, so `mr` may be NULL. The device checks the bounds. */
static inline struct ibv_sge verbena_cm_sge(void *addr, size_t length, const struct ibv_mr *mr)
{
	struct ibv_sge sge = { (uintptr_t)addr, (uint32_t)length, mr ? mr->lkey : 0 };

	return sge;
}

/* Posts `wr`, of which the caller has set only the opcode and the destination. */
static inline int verbena_cm_post(struct rdma_cm_id *id, struct ibv_send_wr *wr, void *context,
				  struct ibv_sge *sgl, int nsge, int flags)
{
	struct ibv_send_wr *refused;

	wr->next = NULL;
	wr->num_sge = nsge;
	wr->send_flags = (unsigned int)flags;
	wr->sg_list = sgl;
	wr->wr_id = (uintptr_t)context;
	return rdma_seterrno(ibv_post_send(id->qp, wr, &refused));
}

/* Goes to the id's SRQ, if it has one. */
static inline int rdma_post_recvv(struct rdma_cm_id *id, void *context, struct ibv_sge *sgl,
				  int nsge)
{
	struct ibv_recv_wr wr = { (uintptr_t)context, NULL, sgl, nsge };
	struct ibv_recv_wr *refused;

	return rdma_seterrno(id->srq ? ibv_post_srq_recv(id->srq, &wr, &refused)
				     : ibv_post_recv(id->qp, &wr, &refused));
}

static inline int rdma_post_sendv(struct rdma_cm_id *id, void *context, struct ibv_sge *sgl,
				  int nsge, int flags)
{
	struct ibv_send_wr wr;

	wr.opcode = IBV_WR_SEND;
	return verbena_cm_post(id, &wr, context, sgl, nsge, flags);
}

static inline int rdma_post_readv(struct rdma_cm_id *id, void *context, struct ibv_sge *sgl,
				  int nsge, int flags, uint64_t remote_addr, uint32_t rkey)
{
	struct ibv_send_wr wr;

	wr.opcode = IBV_WR_RDMA_READ;
	wr.wr.rdma.remote_addr = remote_addr;
	wr.wr.rdma.rkey = rkey;
	return verbena_cm_post(id, &wr, context, sgl, nsge, flags);
}

static inline int rdma_post_writev(struct rdma_cm_id *id, void *context, struct ibv_sge *sgl,
				   int nsge, int flags, uint64_t remote_addr, uint32_t rkey)
{
	struct ibv_send_wr wr;

	wr.opcode = IBV_WR_RDMA_WRITE;
	wr.wr.rdma.remote_addr = remote_addr;
	wr.wr.rdma.rkey = rkey;
	return verbena_cm_post(id, &wr, context, sgl, nsge, flags);
}

static inline int rdma_post_recv(struct rdma_cm_id *id, void *context, void *addr, size_t length,
				 struct ibv_mr *mr)
{
	struct ibv_sge sge = verbena_cm_sge(addr, length, mr);

	return rdma_post_recvv(id, context, &sge, 1);
}

static inline int rdma_post_send(struct rdma_cm_id *id, void *context, void *addr, size_t length,
				 struct ibv_mr *mr, int flags)
{
	struct ibv_sge sge = verbena_cm_sge(addr, length, mr);

	return rdma_post_sendv(id, context, &sge, 1, flags);
}

static inline int rdma_post_read(struct rdma_cm_id *id, void *context, void *addr, size_t length,
				 struct ibv_mr *mr, int flags, uint64_t remote_addr, uint32_t rkey)
{
	struct ibv_sge sge = verbena_cm_sge(addr, length, mr);

	return rdma_post_readv(id, context, &sge, 1, flags, remote_addr, rkey);
}

static inline int rdma_post_write(struct rdma_cm_id *id, void *context, void *addr, size_t length,
				  struct ibv_mr *mr, int flags, uint64_t remote_addr, uint32_t rkey)
{
	struct ibv_sge sge = verbena_cm_sge(addr, length, mr);

	return rdma_post_writev(id, context, &sge, 1, flags, remote_addr, rkey);
}

static inline int rdma_post_ud_send(struct rdma_cm_id *id, void *context, void *addr, size_t length,
				    struct ibv_mr *mr, int flags, struct ibv_ah *ah,
				    uint32_t remote_qpn)
{
	struct ibv_sge sge = verbena_cm_sge(addr, length, mr);
	struct ibv_send_wr wr;

	wr.opcode = IBV_WR_SEND;
	wr.wr.ud.ah = ah;
	wr.wr.ud.remote_qkey = RDMA_UDP_QKEY;
	wr.wr.ud.remote_qpn = remote_qpn;
	return verbena_cm_post(id, &wr, context, &sge, 1, flags);
}

/*
 * An empty poll leads in turn to arming the CQ and to sleeping. The poll between the two catches a
 * completion that came too early to raise an event.
 */
static inline int verbena_cm_wait(struct ibv_cq *cq, struct ibv_comp_channel *channel,
				  struct ibv_wc *wc)
{
	int armed, found;

	for (armed = 0; (found = ibv_poll_cq(cq, 1, wc)) == 0; armed = !armed) {
		struct ibv_cq *woken;
		void *cq_context;

		if (!armed) {
			if (rdma_seterrno(ibv_req_notify_cq(cq, 0)))
				return -1;
		} else {
			if (ibv_get_cq_event(channel, &woken, &cq_context))
				return -1;
			ibv_ack_cq_events(woken, 1);
		}
	}
	return found > 0 ? found : rdma_seterrno(-found);
}

/* These wait for one completion, and return 1 or -1. The CQ and its channel must not be shared. */

static inline int rdma_get_send_comp(struct rdma_cm_id *id, struct ibv_wc *wc)
{
	return verbena_cm_wait(id->send_cq, id->send_cq_channel, wc);
}

static inline int rdma_get_recv_comp(struct rdma_cm_id *id, struct ibv_wc *wc)
{
	return verbena_cm_wait(id->recv_cq, id->recv_cq_channel, wc);
}

#ifdef __cplusplus
}
#endif

#endif
