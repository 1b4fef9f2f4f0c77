/* Completion queues. */
#ifndef VB_SOFT_CQ_H
#define VB_SOFT_CQ_H

#include "providers/soft/channel.h"
#include "providers/soft/cursor.h"

enum soft_arming {
	SOFT_UNARMED,
	/* Unarmed too, and no completion has come since the last event. */
	SOFT_ANNOUNCED,
	SOFT_ARMED_SOLICITED,
	SOFT_ARMED
};

struct soft_completion {
	struct ibv_wc wc;
	/* As on an adapter, polling is what frees queue entries: it adds `frees` to `*freed`. */
	uint32_t *freed;
	uint32_t frees;
};

struct soft_cq {
	union {
		struct ibv_cq ibv;
		struct ibv_cq_ex ex;
	};
	struct soft_engine *engine;
	/* The device's. */
	const struct soft_link_ops *link;
	struct soft_completion *entries;
	/* The capacity, and the mask of the ring, which is one larger. */
	uint32_t mask;
	uint32_t first;
	uint32_t count;
	union {
		struct {
			/* enum soft_arming */
			uint8_t armed;
			bool stamped;
		};
		/* Either, so that a plain CQ pays for one test. */
		uint16_t watched;
	};
	bool overrun;
	bool ignores_overrun;

	struct soft_device *device;
	struct soft_cursor cursor;
	/* If `stamped`: a ring beside `entries`, and the IBV_WC_EX_WITH_ flags of its clocks. */
	struct soft_stamp *stamps;
	uint32_t clocks;
	struct soft_pd *parent;

	struct soft_channel *channel;
	struct vb_list ready;
	uint32_t notices_queued;
	uint32_t notices_read;
	struct soft_object object;
};

static inline struct soft_cq *soft_cq_of(struct ibv_cq *cq)
{
	return vb_container_of(cq, struct soft_cq, ibv);
}

int soft_cq_create(struct ibv_context *ibv, const struct ibv_cq_init_attr_ex *attr, bool extended,
		   struct ibv_cq **created);
int soft_cq_resize(struct ibv_cq *ibv, int entries);
int soft_cq_destroy(struct ibv_cq *ibv);
int soft_cq_poll(struct ibv_cq *ibv, int wanted, struct ibv_wc *wc);
int soft_cq_arm(struct ibv_cq *ibv, int solicited_only);

/* The rest need the lock. */

/*
 * The CQ has no room for a completion of `qp`: both fail, and this returns NULL. A CQ that ignores
 * overruns loses its oldest completion instead.
 */
struct soft_completion *soft_cq_overrun(struct soft_cq *cq, struct soft_qp *qp) VB_COLD;
/* EOVERFLOW, explained. */
int soft_cq_report_overrun(const struct soft_cq *cq, const char *call) VB_COLD;

/* Stamps the newest completion, and raises its event. */
void soft_cq_announce(struct soft_cq *cq, bool urgent);

/* Removes a QP's completions, as if they had been polled. */
void soft_cq_purge(struct soft_cq *cq, uint32_t qp_num);
/* The same for the queue that has this `freed`. */
void soft_cq_purge_queue(struct soft_cq *cq, const uint32_t *freed);

VB_INLINE bool soft_cq_is_full(const struct soft_cq *cq)
{
	return cq->count == cq->mask || cq->overrun;
}

/* The place for the next completion, or NULL after an overrun. */
VB_INLINE struct soft_completion *soft_cq_reserve(struct soft_cq *cq, struct soft_qp *qp)
{
	if (vb_unlikely(soft_cq_is_full(cq)))
		return soft_cq_overrun(cq, qp);
	return &cq->entries[(cq->first + cq->count) & cq->mask];
}

/* `urgent`: solicited, or an error. */
VB_INLINE void soft_cq_commit(struct soft_cq *cq, bool urgent)
{
	cq->count++;
	if (vb_unlikely(cq->watched))
		soft_cq_announce(cq, urgent);
}

/* Removes the oldest completions, whose queue entries the caller has freed. */
VB_INLINE void soft_cq_consume(struct soft_cq *cq, uint32_t count)
{
	cq->count -= count;
	/* Starting again from the top keeps a large CQ in a few cache lines. */
	cq->first = cq->count ? (cq->first + count) & cq->mask : 0;
}

#endif
