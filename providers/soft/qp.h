/* Queue pairs. */
#ifndef VB_SOFT_QP_H
#define VB_SOFT_QP_H

#include "libibverbs/ranges.h"
#include "providers/soft/cq.h"
#include "providers/soft/send_queue.h"
#include "providers/soft/srq.h"

/* QP numbers and packet sequence numbers. */
#define SOFT_24_BITS ((uint32_t)VB_24_BITS)

struct soft_qp {
	union {
		struct ibv_qp ibv;
		struct ibv_qp_ex ex;
	};
	struct soft_engine *engine;
	struct soft_device *device;
	/* The device's. */
	const struct soft_link_ops *link;
	/* In `account`, or else the device's. */
	struct soft_traffic *traffic;
	union {
		struct {
			union {
				/* An injected fault has made it `deaf` to all that arrives. */
				struct {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
					enum ibv_qp_state state : 16;
					unsigned int : 15, deaf : 1;
#else
					unsigned int deaf : 1, : 15;
					enum ibv_qp_state state : 16;
#endif
				};
				/* What an arrival meets: the state, or less than any if deaf. */
				int32_t hearing;
			};
			/* Its link may start only the requests before sq.drain_to: see fault/. */
			uint32_t gated;
		};
		/* All of those, so that a QP without faults pays for one test. */
		uint64_t gait;
	};
	/* How it behaves: both halves of an XRC connection are RC here. */
	enum ibv_qp_type type;
	uint32_t pd_number;
	uint32_t max_message;
	struct soft_cq *send_cq;
	struct soft_cq *recv_cq;
	struct soft_srq *srq;
	/* The SRQ's queue, or own_rq. */
	struct soft_recv_queue *rq;
	/* `landing` has the receive of a message that is partly here. */
	bool landing_held;
	/* In SQD, with requests still in progress. */
	bool draining;
	/* A request has arrived since RESET. */
	bool contacted;
	/* It failed because its peer ended, and its next send will be told so. */
	bool orphaned;
	/* It failed with RETRY_EXC_ERR. */
	bool gave_up;
	/* It is the parent process's, and the link here knows nothing of it. */
	bool inherited;
	/* Some entry of `tallies` is set. */
	bool tallied;
	/* How many copies to or from its buffers a peer is still making. Its flush must wait. */
	uint8_t pinned;
	/* Each request names its destination: it is UD or XRC_SEND. */
	bool addressed;
	struct soft_send_queue sq;
	struct soft_recv_queue own_rq;
	struct soft_batch batch;

	/* The link advances sq_psn and rq_psn. */
	struct ibv_qp_attr attr;
	struct soft_recv *landing;
	/* On the receive queue's list. */
	struct vb_list starved;
	/* On the engine's list, between entering ERR and being flushed. */
	struct vb_list failing;
	struct soft_tally *tallies[SOFT_TALLIES];
	/* Its multicast groups, and whether it gets no copy of what it sends to them. */
	struct soft_attachment *attachments;
	bool blocks_own_multicast;
	/* It is being destroyed, so it will never be connected again. */
	bool doomed;
	/* Set if this is no program's QP, but the responder of an XRC target. */
	struct soft_target *target;
	struct soft_qp_account *account;
	/* On the engine's list. */
	struct vb_list counting;
	struct soft_pd *pd;
	struct soft_object object;
};

static inline struct soft_qp *soft_qp_of(struct ibv_qp *qp)
{
	return vb_container_of(qp, struct soft_qp, ibv);
}

static inline bool soft_qp_sends_xrc(const struct soft_qp *qp)
{
	return qp->addressed && qp->type == IBV_QPT_RC;
}

int soft_qp_create(struct ibv_context *ibv, struct ibv_qp_init_attr_ex *attr,
		   struct ibv_qp **created);
int soft_qp_query(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask,
		  struct ibv_qp_init_attr *init_attr);
int soft_qp_modify(struct ibv_qp *ibv, const struct ibv_qp_attr *attr, int mask);
int soft_qp_destroy(struct ibv_qp *ibv);
bool soft_qp_is_extended(struct ibv_qp *ibv);

/* The rest need the lock. */

/* The steps of soft_qp_modify(). A refusal is explained. */
int soft_qp_check_modify(struct soft_qp *qp, const struct ibv_qp_attr *attr, int mask);
/* Only the device's own limits, without the core's rules for transitions and masks. */
int soft_qp_check_limits(struct soft_qp *qp, const struct ibv_qp_attr *attr, int mask);
/* Makes a change that has been checked. May drop the lock. */
int soft_qp_change(struct soft_qp *qp, const struct ibv_qp_attr *attr, int mask);
void soft_qp_store_attributes(struct ibv_qp_attr *own, const struct ibv_qp_attr *attr, int mask);

void soft_qp_raise(struct soft_qp *qp, enum ibv_event_type event) VB_COLD;

/* Enters ERR for the engine's cause, which it leaves alone. The flush follows at soft_unlock(). */
void soft_qp_fail(struct soft_qp *qp) VB_COLD;
/* The same, with an asynchronous event. */
void soft_qp_abort(struct soft_qp *qp, enum ibv_event_type event) VB_COLD;
void soft_qp_flush(struct soft_qp *qp) VB_COLD;
/* Takes one from `pinned`. The last lets a flush that has been waiting go ahead. */
void soft_qp_unpin(struct soft_qp *qp);

/* Enters RESET, and returns once no peer touches its memory. May drop the lock meanwhile. */
void soft_qp_reset(struct soft_qp *qp);

void soft_qp_forked(struct soft_qp *qp);

#endif
