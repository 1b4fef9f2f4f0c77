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
