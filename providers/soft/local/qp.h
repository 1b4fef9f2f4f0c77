/* A QP as the local link knows it. */
#ifndef VB_SOFT_LOCAL_QP_H
#define VB_SOFT_LOCAL_QP_H

#include "providers/soft/local/causes.h"
#include "providers/soft/local/peer.h"
#include "providers/soft/qp.h"

/* What a capture counts for a responder. */
struct local_rendering {
	/* How many more packets than requests there have been. */
	uint32_t extra_packets;
	uint32_t messages;
};

struct local_qp {
	struct soft_qp soft;

	/* As a requester. NULL if there is no way to the other end; then `no_way` says why. */
	struct local_peer *peer;
	/* As in every request. */
	uint32_t target, source;
	/* What the other end last said, while `synced`; its credits; and how its counter runs. */
	struct local_terms terms;
	union local_credits credits;
	uint16_t ordinal_offset;
	/* Requests that await an outcome, the reads and atomics among them, and how many may. */
	uint16_t in_flight;
	uint16_t fetches;
	uint16_t window;
	/* The ring's tail after this QP's last request. */
	uint32_t last_position;
	bool synced;
	bool syncing;
	/* After a refusal, until `timer` or the other end says to go on. */
	bool paused;
	/* Of the work request in hand: it must take the ring; it has begun to. */
	bool ring_only;
	bool in_ring;
	/* One-sided requests in quick succession, and when the last one ended. */
	uint8_t streak;
	uint64_t streak_at;
	/* The last short write to mapped memory, and where that was here. Only for prefetching. */
	uint64_t last_written;
	const void *last_written_at;
	/* On a peer's list, if there is more to send. */
	struct vb_list waiting;

	/* As a responder: the number of the QP that it listens to, or 0. */
	uint32_t listens_to;
	uint32_t gate;
	/* The credits that it has offered, up to own_rq.offered. */
	uint32_t valid_from;
	uint16_t offered_length;
	uint32_t shortest_at;
	uint16_t offered_epoch;
	/* A sender has been told of this generation, and may use the credits. */
	bool has_creditor;
	/* A datagram has waited in vain for a receive, and the queue's `freed` at that time. */
	bool neglected;
	uint32_t neglected_at;

	/* The latest refusal, the work request that it was for, and when that first met it. */
	uint8_t refusal;
	bool warned;
	uint32_t refused_counter;
	uint64_t refused_since;
	/* A request of its own has been answered since RESET. */
	bool heard;
	/* The peer left in good order, so the next send fails only after local_qp_linger(). */
	bool lingers;
	const char *no_way;
	struct soft_timer timer;
	/* XRC: an SRQ that `peer` has; and the id of a peer that has just ended, or 0, and when. */
	uint32_t srq_num;
	uint64_t lost;
	uint64_t lost_at;
	/* On peer->qps. */
	struct vb_list node;
	struct local_rendering rendering;
};

static inline struct local_qp *local_qp_of(struct soft_qp *qp)
{
	return vb_container_of(qp, struct local_qp, soft);
}

/* Link ops. */
int local_qp_create(struct soft_qp *soft);
void local_qp_destroy(struct soft_qp *soft);
int local_qp_connect(struct soft_qp *soft, const struct ibv_qp_attr *attr);
void local_qp_changed(struct soft_qp *soft, int mask);
void local_qp_resume(struct soft_qp *soft);

/* For another link's QP: one with a number of `series`, and its way to a QP of this fabric. */
struct local_series;
int local_qp_create_in(struct soft_qp *soft, struct local_series *series);
int local_qp_reach(struct local_qp *qp, uint32_t target);

/* Stops awaiting the requests in the ring. They may yet be carried out, unless recalled (xrc.h). */
void local_qp_abandon(struct local_qp *qp);

/*
 * How long a send waits before it fails for a peer that left in good order. Programs post more than
 * they need, and count on finishing before an adapter's time-out would tell them.
 */
uint64_t local_qp_linger(const struct local_qp *qp);

/* Has the QP transmit when the peer is next looked at. */
static inline void local_qp_wait(struct local_qp *qp, struct local_peer *peer)
{
	if (vb_list_empty(&qp->waiting))
		vb_list_append(&peer->waiting, &qp->waiting);
}

/* Checks every receive again, and makes every sender forget the credits that it has read. */
void local_qps_renew_credits(void);

/* Voids the rights and credits that the peer has been given. */
void local_qps_shut_out(struct local_peer *peer);
void local_qps_lose_peer(struct local_peer *peer, bool abruptly);

/* Does the address name the fabric's one port? */
VB_INLINE bool local_address_reaches(const struct ibv_ah_attr *address)
{
	const struct soft_port *port = &local_node.device.port;

	return address->dlid == port->lid &&
	       (!address->is_global ||
		!memcmp(&address->grh.dgid, port->gids, sizeof(*port->gids)));
}

#endif
