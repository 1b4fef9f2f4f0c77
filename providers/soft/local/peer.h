/*
 * Another process of the fabric, or this one as its own peer. Any thread may create a peer, or doom
 * it; only the helper frees one, and never while it is making progress.
 */
#ifndef VB_SOFT_LOCAL_PEER_H
#define VB_SOFT_LOCAL_PEER_H

#include <sys/uio.h>

#include "providers/soft/local/attention.h"
#include "providers/soft/local/backoff.h"
#include "providers/soft/local/heap.h"
#include "providers/soft/local/node.h"
#include "providers/soft/local/outbox.h"

/* How the doom begins of a peer that was not dropped, but has gone. */
#define LOCAL_ENDED "has ended"
#define LOCAL_STARVED "was dropped, as this one is short of memory or descriptors"

/* The responder's end of a ring. */
struct local_inbox {
	struct local_ring *ring;
	uint32_t head;
	/* Data goes between the ring and a region through this, so that a fault is an error. */
	int fd;
	/* The next request is a datagram that waits for a receive; or one has waited too long. */
	bool holding;
	bool impatient;
	/* If the next request is for a group: which of its QPs have had their turn. */
	uint64_t group_place;
	/* Bytes of sends fetched since a turn last ended for that. */
	uint32_t pulled;
	/* Our own ring's tail at the last turn. */
	uint32_t our_tail;
	/* Full pieces that have passed through `fd`, up to a limit; and the ring is a huge page. */
	uint32_t pieces;
	bool huge;
};

/* See halves.h. */
struct local_lending {
	/* The QP whose half the peer is still copying, or NULL; and our end of that half. */
	struct local_qp *qp;
	struct iovec memory;
	/* The ring's tail after the last offer. */
	uint32_t position;
	/* Offers in a row that came to nothing. */
	uint32_t misses;
	struct local_backoff backoff;
	/* By how many steps our part exceeds a half; how often it has lately ended first, net. */
	int8_t lean;
	int8_t lead;
};

enum local_copy {
	LOCAL_COPY_UNTRIED,
	LOCAL_COPY_WORKS,
	LOCAL_COPY_FORBIDDEN
};

struct local_goal;

struct local_peer {
	struct local_inbox in;
	/* local_runs_serve(), or local_serve_captured(). */
	bool (*serve)(struct local_peer *peer, const struct local_goal *goal);
	/* NULL until its hello has come; nothing is sent before. */
	struct local_segment *segment;
	struct local_outbox out;
	/* QPs that have more to send here, and mail that found no room. */
	struct vb_list waiting;
	struct vb_list letters;
	uint32_t letter_count;
	/* The id of its helper thread, as in its segment's `life`. */
	uint32_t helper;
	int bell;
	enum local_copy copy;
	/* Why it is as good as lost, or NULL. */
	const char *doom;
	bool damaged;
	/* We are both enrolled: see fence.h. */
	bool fences_us;
	/* It is dropped for a shortage here, which it is told. It gets no more rights. */
	bool starved;
	bool cannot_pull;
	struct local_view heap;
	struct local_lending lending;
	/* A QP that failed while the peer pulled from it, and the tail after its last pull. */
	struct local_qp *pulled_qp;
	uint32_t pulled_until;

	uint64_t id;
	uint64_t nonce_address;
	/* The connected QPs whose other ends are there. */
	struct vb_list qps;
	/* Until it has gone with our hello. */
	int out_fd;
	/* Its capture file, unless that is ours too; or -1. */
	int capture_fd;
	/* Where `out.reaped` has stood still, and since when. */
	uint32_t watched;
	uint64_t watched_since;
	struct soft_timer greeting;
	struct soft_timer hold;
	struct soft_timer grace;
	struct soft_timer parting;
	struct vb_list node;
};

/* A peer that is not doomed, or NULL. */
struct local_peer *local_peer_find(uint64_t id);
/* Finds one, or creates one and, if `call_it`, starts to connect. NULL with errno. */
struct local_peer *local_peer_get(uint64_t id, bool call_it);
/* The peer that has this QP. NULL with errno, which is ESRCH if no process has it. */
struct local_peer *local_peer_of_qp(uint32_t qp_num);

/* Takes over the descriptors that came with a hello, even if it fails. */
void local_peer_attach(struct local_peer *peer, const struct local_hello *hello, bool visible,
		       int fds[LOCAL_FDS]);

/* `why` completes "the peer's process ...", and is a constant. */
void local_peer_doom(struct local_peer *peer, const char *why) VB_COLD;
void local_peer_damaged(struct local_peer *peer) VB_COLD;
/* Dooms one that is in good health, once it has stopped copying to or from our memory. */
void local_peer_break_off(struct local_peer *peer) VB_COLD;
/* Its socket closes once its last thread is gone; this allows for that never being seen. */
void local_peer_check_life(struct local_peer *peer);

bool local_peers_doomed(void);
/* The helper's: takes their last requests, fails what depends on them, and frees them. */
void local_peers_bury(void);
void local_peers_forget(bool forked);

VB_INLINE bool local_peer_alive(const struct local_peer *peer)
{
	return atomic_load_explicit(&peer->segment->life, memory_order_relaxed) == peer->helper;
}

VB_INLINE bool local_terms_hold(const struct local_peer *peer, const struct local_terms *terms)
{
	return atomic_load_explicit(&peer->segment->generations[terms->gate],
				    memory_order_relaxed) == terms->generation;
}

VB_INLINE void local_peer_wake(struct local_peer *peer)
{
	local_wake(peer->segment, peer->bell);
}

/* How much of our ring the peer has consumed. A value that cannot be right gives no progress. */
VB_INLINE uint32_t local_peer_head(struct local_peer *peer)
{
	const struct local_outbox *out = &peer->out;
	/* Pairs with the release in serve.c: verdicts and results are there. */
	uint32_t head = atomic_load_explicit(&out->ring->head, memory_order_acquire);

	if (vb_likely(head - out->reaped <= out->tail - out->reaped))
		return head;
	local_peer_damaged(peer);
	return out->reaped;
}

/* Has the peer consumed all that we put in the ring before its tail was `position`? */
VB_INLINE bool local_peer_has_consumed(struct local_peer *peer, uint32_t position)
{
	const struct local_outbox *out = &peer->out;
	uint32_t behind = position - out->reaped;

	/* A position outside the ring is one from long ago. */
	if (!behind || behind > out->tail - out->reaped)
		return true;
	return local_peer_head(peer) - out->reaped >= behind;
}

/* Frees what it can without completing anything, so it is safe between any two requests. */
VB_INLINE void local_peer_reclaim(struct local_peer *peer)
{
	if (!peer->out.awaited)
		local_outbox_free(&peer->out, local_peer_head(peer));
}

/* The same, but rarely, since the line with `head` has to come from the other core. */
VB_INLINE void local_peer_make_room(struct local_peer *peer)
{
	if (vb_unlikely(local_outbox_crowded(&peer->out)) &&
	    (peer->out.tail % 32 == 1 || peer->out.arena_tail != peer->out.arena_head))
		local_peer_reclaim(peer);
}

#endif
