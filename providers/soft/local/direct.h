/* Copies that one process makes to or from another's memory: by a mapping, or by a system call. */
#ifndef VB_SOFT_LOCAL_DIRECT_H
#define VB_SOFT_LOCAL_DIRECT_H

#include "providers/soft/local/qp.h"

/* The most in one copy, which a deregistration may wait for. */
#define LOCAL_CHUNK SOFT_MOST_MAPPED

/* A range of the peer's memory, and what lets us touch it. */
struct local_reach {
	/* Ours, and the number of the one at its other end. */
	struct local_qp *qp;
	uint32_t peer_qp_num;
	const struct local_terms *terms;
	struct local_peer *peer;
	uint64_t iova;
	uint32_t key;
	uint32_t length;
	/* IBV_ACCESS_REMOTE_WRITE or IBV_ACCESS_REMOTE_READ; or 0 to read a send's data. */
	uint32_t access;
};

/* Where some of it is: in the peer's addresses, and in ours unless that is NULL. */
struct local_place {
	uint64_t remote;
	char *mapped;
};

/* For a read or a write of a QP that is synced. */
VB_INLINE struct local_reach local_reach_of(struct local_qp *qp, uint32_t key, uint64_t iova,
					    uint32_t length, uint32_t access)
{
	return (struct local_reach){
		qp, qp->soft.attr.dest_qp_num, &qp->terms, qp->peer, iova, key, length, access
	};
}

/*
 * Keeps the peer from revoking the range until local_direct_leave(), and finds `length` bytes at
 * `offset` in it. False if the peer does not allow it now; leaving must still follow.
 */
VB_INLINE bool local_direct_enter(const struct local_reach *reach, uint32_t offset, uint32_t length,
				  struct local_place *place)
{
	struct local_peer *peer = reach->peer;
	const struct local_terms *terms = reach->terms;
	const struct local_grant *grant = &peer->segment->grants[soft_key_index(reach->key)];
	struct soft_region region;
	uint64_t at;

	atomic_store_explicit(
		&peer->out.ring->copying,
		local_copying(reach->key, reach->peer_qp_num, (uint8_t)terms->generation),
		memory_order_relaxed);
	/* Pairs with the fence in grants.c: we see a revocation, or it waits for our mark. */
	vb_fence();
	if (vb_unlikely(!reach->key || (terms->rights & reach->access) != reach->access ||
			!local_terms_hold(peer, terms) || !local_peer_alive(peer) ||
			atomic_load_explicit(&grant->key, memory_order_acquire) != reach->key))
		return false;
	region = grant->region;
	if (vb_unlikely(!soft_region_grants(&region, terms->pd, reach->iova, reach->length,
					    reach->access)))
		return false;
	at = reach->iova - region.iova + offset;
	place->remote = region.address + at;
	place->mapped = (region.access & SOFT_KEY_SHARED)
				? local_view_at(&peer->heap, grant->heap_offset + at, length)
				: NULL;
	return true;
}

VB_INLINE void local_direct_leave(const struct local_reach *reach)
{
	atomic_store_explicit(&reach->peer->out.ring->copying, 0, memory_order_release);
}

/* Finds out, once, whether the system allows the calls. */
bool local_direct_probe(struct local_peer *peer) VB_COLD;

VB_INLINE bool local_direct_possible(struct local_peer *peer)
{
	return peer->copy == LOCAL_COPY_WORKS ||
	       (peer->copy == LOCAL_COPY_UNTRIED && local_direct_probe(peer));
}

/* A hint that the key's memory is in the peer's heap. */
VB_INLINE bool local_direct_mapped(const struct local_peer *peer, uint32_t key)
{
	const struct local_grant *grant = &peer->segment->grants[soft_key_index(key)];

	return (__atomic_load_n(&grant->region.access, __ATOMIC_RELAXED) & SOFT_KEY_SHARED) &&
	       peer->heap.start;
}

/* One system call, which nothing checks but the kernel. */
bool local_direct_call(struct local_peer *peer, bool write, const struct iovec *parts, int count,
		       uint64_t remote, size_t length);

/*
 * Copies `length` bytes at `offset` of the range. False if anything at all is amiss: the request
 * then takes the ring, so that only the responder ever judges it.
 */
bool local_direct_copy(const struct local_reach *reach, uint32_t offset, uint32_t length,
		       struct soft_buffers *buffers);

#endif
